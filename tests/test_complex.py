"""The complex loops, run on the driver. Their error bounds are tested with those of the accuracy table."""


import numpy as np
import pytest
from shaders import run
from test_math import assert_all, identical

from vkarray.kernels.ops import OPS

UFUNCS = {u.__name__: u for u in vars(np._core.umath).values() if isinstance(u, np.ufunc) and u.signature is None}
ORDERS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "maximum", "minimum", "fmax", "fmin"]
EXACT = [*ORDERS, "clip", "isnan", "isinf", "isfinite", "negative", "conjugate", "rint"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(params=[np.complex64, np.complex128])
def dtype(request):
    return request.param


def compute(name, *operands):
    return run(OPS[name].by_kind["c"], *operands)


def parts(z):
    return np.stack([z.real, z.imag]) if z.dtype.kind == "c" else z[None]


def plane(sizes, dtype):
    """Every number whose parts have these sizes, in all four quadrants."""
    line = np.array([*sizes, *(-size for size in sizes)], np.finfo(dtype).dtype)
    return np.stack(np.meshgrid(line, line), axis=-1).view(dtype).ravel()


def combinations(z, count):
    return [grid.ravel() for grid in np.meshgrid(*[z] * count)]


def scattered(dtype, count, seed=0):
    return np.random.default_rng(seed).normal(size=2 * count).view(complex).astype(dtype)


@pytest.mark.parametrize("name", EXACT)
def test_exact_operations_match_numpy(name, dtype):
    operands = combinations(plane([0.0, 0.5, 1.5, np.inf, np.nan], dtype), UFUNCS[name].nin)
    got, expected = compute(name, *operands), UFUNCS[name](*operands)
    assert got.dtype == expected.dtype
    assert_all(identical(parts(got), parts(expected)).all(axis=0), *operands, got, expected)


@pytest.mark.parametrize("name", ["divide", "reciprocal"])
def test_quotients_round_as_numpy_does(name, dtype):
    special = combinations(plane([0.0, 1.0, 3.0, np.inf, np.nan], dtype), 2)
    operands = np.hstack([special, scattered(dtype, 20_000).reshape(2, -1)])[: UFUNCS[name].nin]
    got, expected = compute(name, *operands), UFUNCS[name](*operands)
    assert_all(identical(parts(got), parts(expected)).all(axis=0), *operands, got, expected)
