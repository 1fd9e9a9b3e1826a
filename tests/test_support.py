"""The comparison that the other tests rely on notices a small element that is wrong beside a large one."""

import numpy as np
import pytest
from support import LINE, agree, assert_same

import vkarray as vk


def rejects(got, expected, **bound):
    try:
        assert_same(vk.asarray(got), np.asarray(expected), **bound)
    except AssertionError:
        return True
    return False


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
def test_each_element_is_judged_by_its_own_size(dtype):
    eps = np.finfo(dtype).eps
    expected = np.array([1 / eps, eps, 0], dtype)
    assert not rejects(expected * (1 + eps), expected, close=1)
    assert rejects(expected * np.array([1, 2, 1], dtype), expected, close=1)
    assert rejects(expected + np.array([0, 0, eps], dtype), expected, close=1)


def test_terms_excuse_only_their_own_element():
    assert not rejects([1e-15, 1e-20], [0, 1e-20], close=1, terms=np.array([1, 1e-20]))
    assert rejects([0, 1e-15], [0, 1e-20], close=1, terms=np.array([1, 1e-20]))
    assert rejects([1.0], [2.0], close=1, terms=np.array([np.inf]))


def test_a_norm_excuses_only_its_own_line():
    expected = np.array([[1, 0], [1e-20, 0]])
    assert not rejects(np.array([[1, 1e-15], [1e-20, 0]]), expected, close=1, normwise=LINE)
    assert rejects(np.array([[1, 0], [1e-20, 1e-15]]), expected, close=1, normwise=LINE)


def test_what_is_not_finite_must_match():
    odd = np.array([np.nan, np.inf, -np.inf, 1e308])
    assert not rejects(odd, odd, close=1)
    for i, other in enumerate(np.roll(odd, 1)):
        assert rejects(np.where(np.arange(4) == i, other, odd), odd, close=1, normwise=LINE)


def test_only_a_subnormal_result_may_be_flushed():
    assert not rejects(np.float32([0]), np.float32([1e-39]), close=1)
    assert rejects(np.float32([0]), np.float32([1e-37]), close=1)


def test_agree_takes_terms_from_absolute_values():
    def off_by(error):
        return lambda x: x.sum(1) + np.array(error) * isinstance(x, vk.VkArray)

    rows = np.array([[1, -1], [1e-20, -1e-20]])
    agree(off_by([1e-15, 0]), rows, close=1, terms=True)
    for error, terms in ([0, 1e-30], True), ([1e-15, 0], None):
        with pytest.raises(AssertionError, match="1 of 2 elements"):
            agree(off_by(error), rows, close=1, terms=terms)


def test_an_input_that_numpy_leaves_alone_must_not_change_at_all():
    def program(x):
        x *= 1 + 2e-16 * isinstance(x, vk.VkArray)

    with pytest.raises(AssertionError):
        agree(program, np.ones(2), close=1)
