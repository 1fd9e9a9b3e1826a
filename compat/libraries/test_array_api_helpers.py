"""array-api-compat and array-api-extra, on which libraries build their support for the standard."""

import array_api_compat as compat
import array_api_extra as xpx
import numpy as np
import pytest
from downstream import cases, check
from support import assert_same, covariance_terms, sample

import vkarray as vk

DATA = {"m": sample("f8", (12, 12)), "odd": sample("f8", 100, special=True), "i": abs(sample("i8", 100))}

EXTRA = {
    "at": lambda m: (xpx.at(m, m > 0).add(1.0, copy=True), xpx.at(m)[1].set(2.0), m),
    "apply_where": lambda xp, m: xpx.apply_where(m > 0, m, xp.sqrt, fill_value=0.0),
    "shapes": lambda m: (xpx.atleast_nd(m, ndim=4), xpx.pad(m, 2), xpx.create_diagonal(m[0], offset=1)),
    "cov": lambda m: xpx.cov(m),
    "kron": lambda m: xpx.kron(m, m[:2]),
    "special values": lambda odd: (xpx.isclose(odd, odd[::-1]), xpx.nan_to_num(odd)),
    "sets": lambda i: (xpx.nunique(i), xpx.setdiff1d(i, i[:9]), xpx.isin(i, i[:9])),
    "one_hot": lambda i: xpx.one_hot(i, 51),
    "lazy_apply": lambda xp, m: xpx.lazy_apply(xp.square, m),
}


def test_the_namespace_is_vkarray(storage):
    x = vk.ones((2, 4, 3), storage=storage)
    assert compat.array_namespace(x, x.sum(), 1.0, None) is vk
    assert compat.array_namespace(x, api_version="2024.12") is vk
    assert compat.is_array_api_obj(x)
    assert not compat.is_lazy_array(x)
    assert compat.size(x) == 24
    with pytest.raises(TypeError, match="Multiple namespaces"):
        compat.array_namespace(x, np.ones(3))


def test_device_and_to_device(storage):
    x = vk.asarray(DATA["m"], storage=storage)
    assert compat.device(x) is x.device
    assert vk.zeros(3, device=compat.device(x)).device is x.device
    for device in vk.__array_namespace_info__().devices():
        moved = compat.to_device(x, device)
        assert compat.device(moved) is device
        assert_same(moved, DATA["m"])


@cases(EXTRA)
def test_array_api_extra(name):
    check(EXTRA[name], DATA, close=1, terms=covariance_terms(np.cov(DATA["m"])) if name == "cov" else None)
