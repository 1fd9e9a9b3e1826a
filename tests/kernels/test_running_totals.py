"""Regrouped sums and products keep what NumPy's get from going in sequence."""

import numpy as np
import pytest
from support import agree, assert_same, run_python
from tuning import tuned

import vkarray as vk


@pytest.fixture(params=["as this device", "as a GPU"])
def _each_tiling(request):
    with tuned(gpu=request.param == "as a GPU"):
        yield


def check_steps(dtype, shape, axis, low=0.0):
    """Each step of a running total has the sign of its term, and none is taken at a zero."""
    rng = np.random.default_rng(0)
    terms = (rng.uniform(low, 1, shape) * 10.0 ** rng.integers(-8, 1, shape) * (rng.random(shape) < 0.5)).astype(dtype)
    totals = np.asarray(np.cumsum(vk.asarray(terms), axis))
    steps = np.diff(totals, axis=axis, prepend=totals.dtype.type(0))
    assert ((steps == 0) | (np.sign(steps) == np.sign(terms))).all()
    bound = 100 * np.finfo(dtype).eps * np.cumsum(abs(terms), axis, "f8")
    assert (abs(totals - np.cumsum(terms, axis, np.longdouble)) <= bound).all()


@pytest.mark.usefixtures("_each_tiling")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_running_total_never_falls_and_stays_put_at_a_zero(dtype):
    for shape, axis in [((1_200_007,), 0), ((3, 70_001), 1), ((999, 253), 1), ((9001, 7), 1), ((2, 90_001, 3), 1)]:
        check_steps(dtype, shape, axis)
    check_steps(dtype, (100_003,), 0, low=-1)


@pytest.mark.parametrize("settings", [{"VKARRAY_DISABLE": "subgroups"}, {"LP_NATIVE_VECTOR_WIDTH": "128"}])
def test_running_totals_with_other_subgroups(settings):
    code = """
    from kernels.test_running_totals import check_steps, tuned
    with tuned(shrunk=["TILES_PER_PART", "SCAN_FAN"]):
        for shape in [(2, 70_001), (99, 253), (11, 1500)]:
            check_steps("f4", shape, 1)
    """
    run_python(code, **settings)


@pytest.mark.usefixtures("_each_tiling")
def test_a_survival_curve_never_rises():
    rng = np.random.default_rng(1)
    factors = (1 - rng.random(200_000) * 1e-4 * (rng.random(200_000) < 0.5)).astype("f4")
    steps = np.diff(np.asarray(np.cumprod(vk.asarray(factors))))
    assert (steps <= 0).all() and not steps[factors[1:] == 1].any()


def factor_patterns(dtype, n):
    """Powers of two, whose products are exact. Some running products leave the range, and later ones would return."""
    big = 2.0 ** (np.finfo(dtype).maxexp * 3 // 4)
    patterns = np.ones((10, n))
    patterns[0] = np.resize([0.5, -2], n)
    patterns[1], patterns[1, 0] = 32, 0
    patterns[2] = np.resize([1 / big, big, big, 1 / big], n)
    patterns[3, [3, n // 3, n // 2, -2]] = big, -big, 1 / big, 1 / big
    patterns[4, [3, n // 3, n // 2, -2]] = 1 / big, 1 / big, -big, big
    patterns[5, [3, n // 3, -3]] = big, big, 0
    patterns[6, [3, n // 3, -3]] = 1 / big, 1 / big, np.inf
    patterns[7, n // 2] = np.nan
    patterns[8, : n // 3], patterns[8, n // 3 :] = big, -0.25
    patterns[9, : n // 3], patterns[9, n // 3 :] = 1 / big, -4
    return patterns.astype(dtype)


@pytest.mark.usefixtures("_each_tiling")
@pytest.mark.parametrize("n", [1000, 40_003])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_products_overflow_and_vanish_only_where_numpys_do(dtype, n):
    def program(x):
        return np.cumprod(x, 1), x.prod(1), x.T.copy().prod(0), x[0].prod(), x[:, ::-1].prod(1), x.prod(1, initial=0)

    agree(program, factor_patterns(dtype, n))


def test_many_short_running_products_are_numpys_to_the_bit():
    factors = 1 + np.random.default_rng(3).normal(0, 0.01, (3, 400, 252))
    agree(lambda x: (np.cumprod(x, -1), np.cumprod(x, -1).strides, x.prod(-1)), factors)


def test_products_over_several_axes_follow_the_order_in_memory(storage):
    x = factor_patterns("f4", 2400).reshape(10, 4, 20, 30)
    agree(lambda x: (x.prod((1, 2, 3), keepdims=True), x.T.prod((0, 1, 2)), x.prod((2, 3))), x, storage=storage)


@pytest.mark.parametrize("dtype", ["f2", "c8", "c16"])
def test_products_of_other_dtypes_carry_their_exponents_too(dtype):
    x = np.array([[0.5, 2] * 2000, [0] + [32] * 3999], dtype) * (1j if dtype[0] == "c" else 1)
    agree(lambda x: (abs(np.cumprod(x, 1)), abs(np.nanprod(x, 1))), x)


def test_a_long_product_of_ordinary_factors_is_accurate():
    x = np.exp(np.random.default_rng(2).normal(0, 0.1, 300_000))
    assert_same(np.cumprod(vk.asarray(x)), np.cumprod(x.astype(np.longdouble)).astype("f8"), close=30)


def test_products_by_index_go_in_sequence():
    def program(x):
        totals = np.ones_like(x[:2])
        np.multiply.at(totals, np.arange(x.size) // 1000, x)
        return np.multiply.reduceat(x, [0, 1000]), totals

    agree(program, factor_patterns("f4", 1000)[1:3].ravel())
