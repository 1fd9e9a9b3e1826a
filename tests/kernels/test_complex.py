"""The complex loops, run on the driver. Their error bounds are tested with those of the accuracy table."""

import subprocess

import numpy as np
import pytest
from shaders import assert_all, run

from spirv import F32, F64, Complex, Kernel, Target
from tools.accuracy.measure import identical
from vkarray.kernels.ops import OPS

UFUNCS = {u.__name__: u for u in vars(np._core.umath).values() if isinstance(u, np.ufunc) and u.signature is None}
ORDERS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "maximum", "minimum", "fmax", "fmin"]
EXACT = [*ORDERS, "clip", "isnan", "isinf", "isfinite", "negative", "conjugate", "rint"]
LOGICAL = {"logical_and", "logical_or", "logical_xor", "logical_not"}  # Their operands are cast to bool.
COMPLEX = sorted({name for name, u in UFUNCS.items() if any(t[0] == "D" for t in u.types) and name[0] != "_"} - LOGICAL)
FUNCTIONS = [name for name in COMPLEX if UFUNCS[name].nin == 1 and name not in [*EXACT, "reciprocal"]]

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


def standard(name, z):
    """NumPy's result, except where the array API standard fixes another."""
    x, y, result = z.real, z.imag, UFUNCS[name](z)
    if name == "sign":
        result[np.isnan(z)] = complex(np.nan, np.nan)
    elif name == "expm1":
        result = np.exp(z) - 1
    elif name == "tanh":
        result.imag[np.isinf(x)] = np.copysign(0, y)[np.isinf(x)]
        result.real[x == 0] = x[x == 0]
    elif name == "tan":
        result.imag, result.real = parts(standard("tanh", np.stack([y, x], axis=1).view(z.dtype).ravel()))
    return result


def assert_same_class(got, expected, *operands):
    """Zeros, infinities and NaN are the same part by part, and other numbers close by norm.

    The standard leaves a sign open where the other part, or the argument, is NaN.
    """
    ours, theirs = parts(got), parts(expected)
    open_sign = np.isnan(expected) | np.isnan(operands).any(axis=0)
    ours, theirs = np.where(open_sign, abs(ours), ours), np.where(open_sign, abs(theirs), theirs)
    ordinary = np.isfinite(theirs) & (theirs != 0)
    norm = np.linalg.norm(np.where(ordinary, theirs, 0).astype(np.longdouble), axis=0)
    close = ordinary & (abs(ours - theirs) < 16 * np.finfo(got.dtype).eps * norm)
    assert_all((identical(ours, theirs) | close).all(axis=0), *operands, got, expected)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_branch_cuts_and_special_values_are_those_of_the_standard(name, dtype):
    z = plane([0.0, 0.5, 1.0, 2.0, 4.0, np.inf, np.nan], dtype)
    assert_same_class(compute(name, z), standard(name, z), z)


def test_power_has_numpys_special_values(dtype):
    z, w = plane([0.0, 0.75, 2.0, np.inf, np.nan], dtype), plane([0.0, 0.25, 1.0, 2.0, 3.0, 5.0, np.inf, np.nan], dtype)
    z, w = (grid.ravel() for grid in np.meshgrid(z, w))
    # C99 leaves the signs of exp(-inf + nan j) open, and they follow those of the processor's NaN.
    assert_same_class(compute("power", z, w), z**w, z, w, np.where((z**w == 0) & (z != 0), w * np.log(z), 0))


def test_whole_powers_of_whole_numbers_are_exact(dtype):
    z, n = np.meshgrid(plane([1.0, 2.0, 3.0], dtype), np.arange(11))
    expected = np.array([complex(base) ** int(times) for base, times in zip(z.flat, n.flat)])
    np.testing.assert_array_equal(compute("power", z.ravel(), n.ravel().astype(dtype)), expected)


@pytest.mark.parametrize(("name", "base", "count"), [("log2", 2.0, 100), ("log10", 10.0, 10)])
def test_logarithms_of_powers_of_the_base_are_exact(name, base, count, dtype):
    n = np.arange(count)
    np.testing.assert_array_equal(compute(name, (base**n).astype(dtype)), n)


def test_modulus_on_an_axis_is_exact_at_every_size(dtype):
    info = np.finfo(dtype)
    x = np.ldexp(np.random.default_rng(0).uniform(1, 2, 2 * info.maxexp - 2), np.arange(info.minexp, info.maxexp))
    x = x.astype(info.dtype)
    np.testing.assert_array_equal(compute("absolute", np.concatenate([-x, 1j * x])), np.tile(x, 2))


@pytest.mark.parametrize("name", ["log", "log1p", "expm1", "exp", "sinh", "tanh", "sqrt", "arcsin", "arctanh"])
def test_a_tiny_imaginary_part_carries_the_derivative(name, dtype):
    """What complex-step differentiation relies on, and an error by norm does not show."""
    z = (np.linspace(0.05, 0.95, 50) + 1e-20j).astype(dtype)
    expected = UFUNCS[name](z.astype(np.clongdouble)).imag
    np.testing.assert_allclose(compute(name, z).imag, expected, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("type", [F32, F64], ids=str)
def test_every_loop_is_valid_code_and_complex64_needs_no_float64(type, fused):
    k = Kernel(Target(fused_fma=fused), 1, 4)
    z = Complex(k.parameter(type, 0), k.parameter(type, 2))
    for name in COMPLEX:
        OPS[name].by_kind["c"](*[z] * UFUNCS[name].nin)
    assert (F64 in k.module.types) == (type is F64)
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=k.encode(), check=True)
