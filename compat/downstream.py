"""Making one call to a library with ndarrays and with VkArrays, and comparing the two."""

import inspect

import numpy as np
import pytest
from support import assert_same, leaves

import vkarray as vk

# Libraries read flags, counts and extremes. That comes to fewer bytes than any array that the tests pass.
FEW_BYTES = 600


def cases(table):
    """A test for each name in a table of calls."""
    return pytest.mark.parametrize("name", list(table))


def check(call, data, *, stays=True, unwrap=lambda result: result, close=1000, terms=None, normwise=None):
    """The call gives NumPy's results as VkArrays. If it `stays`, the library downloads no array on the way.

    The names of the call's parameters choose its arguments: the namespace for `xp`, and otherwise from `data`.
    The tolerances are those of `assert_same`. `terms` may also be True, for the same call on absolute values, or one
    number for every element.
    """

    def arguments(xp, data=data):
        return [xp if name == "xp" else xp.array(data[name]) for name in inspect.signature(call).parameters]

    expected = leaves(unwrap(call(*arguments(np))))
    if terms is True:
        terms = unwrap(call(*arguments(np, {name: abs(x) for name, x in data.items()})))
    elif np.isscalar(terms):
        terms = [terms] * len(expected)
    with vk.profile() as profile:
        got = leaves(unwrap(call(*arguments(vk))))
    assert not stays or profile.downloaded < FEW_BYTES, f"{profile.downloaded} bytes were downloaded"
    expected = [pytest.approx(x, rel=1e-10) if type(x) is float else x for x in expected]
    assert_same(got, expected, close=close, terms=terms, normwise=normwise)
