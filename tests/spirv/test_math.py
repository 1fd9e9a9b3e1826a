"""What the elementary functions promise beyond the error bounds of test_accuracy.py, run on the driver."""

import inspect
import subprocess
import sys
from dataclasses import replace

import mpmath
import numpy as np
import pytest
from shaders import assert_all, run
from support import ROOT

from spirv import F32, F64, I32, Kernel, Target, math
from spirv.math import approximate, bits, division, pairs, remainder
from tools.accuracy.measure import flushes, fuses, identical, subnormal
from tools.accuracy.sampling import any_bits, combinations, landmarks
from vkarray.device import default_device

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture(params=["fma_as_found", "fma_unfused"])
def target(request, dtype):
    """Asks for the repaired division everywhere, and for both ways to an exact product where the driver has both."""
    fused = request.param == "fma_as_found" and fuses(dtype)
    return replace(default_device().adapter.target, fused_fma=fused, exact_divide_sqrt=())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_pow_is_exact_where_the_result_is_representable(dtype, target, rng):
    info = np.finfo(dtype)
    cases = [(2, n, 2.0**n) for n in range(info.minexp, info.maxexp)]
    cases += [(b, n, b**n) for b in range(-200, 200) for n in range(40) if abs(b**n) <= 2 / float(info.eps)]
    cases += [(b * b, n / 2, b**n) for b in range(200) for n in (1, 3)]
    cases += [(x, 1, x) for x in any_bits(rng, dtype, 50_000).tolist() if not abs(x) < info.tiny]
    x, y, expected = np.array(cases, dtype).T
    got = run(math.pow, x, y, target=target)
    assert_all(identical(got, expected), x, y, got)


def test_powers_and_roots_are_exact_where_the_result_is_representable(dtype, target):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp, info.maxexp).astype(dtype)
    powers = np.ldexp(dtype(1), exponents.astype(int))
    np.testing.assert_array_equal(run(math.exp2, exponents, target=target), powers)
    np.testing.assert_array_equal(run(math.log2, powers, target=target), exponents)
    digits = np.arange(int(np.log10(info.tiny)), int(np.log10(info.max)) + 1)
    tens = np.array([float(f"1e{n}") for n in digits], dtype)
    np.testing.assert_array_equal(run(math.log10, tens, target=target), digits)
    roots = np.arange(-255, 256, dtype=dtype) / 8
    np.testing.assert_array_equal(run(math.cbrt, roots * roots * roots, target=target), roots)
    np.testing.assert_array_equal(run(math.hypot, 3 * roots, 4 * roots, target=target), 5 * abs(roots))


@pytest.mark.parametrize("name", ["asin", "acos", "atan", "atan2"])
def test_multiples_of_pi_are_the_nearest_floats(name, dtype, target):
    reference = getattr(np, name)
    operands = combinations(*[np.array([0, -0.0, 1, -1, np.inf, -np.inf], dtype)] * reference.nin)
    got = run(getattr(math, name), *operands, target=target)
    assert_all(identical(got, reference(*operands.astype(float)).astype(dtype)), *operands, got)


@pytest.mark.parametrize("name", ["log", "log2", "log10", "cbrt"])
def test_subnormal_arguments_count_even_on_a_device_that_flushes_them(name, dtype, rng):
    x = (np.finfo(dtype).tiny * 2 ** rng.uniform(-np.finfo(dtype).nmant, 0, 1000)).astype(dtype)
    np.testing.assert_array_max_ulp(run(getattr(math, name), x), getattr(np, name)(x), 2)


def spoil(monkeypatch, name, steps, *modules):
    """Make a seed as bad as Vulkan allows, on drivers whose built-ins are better."""
    seed = getattr(approximate, name)
    for module in modules:
        monkeypatch.setattr(module, name, lambda x: bits.neighbour(seed(x), steps))


@pytest.mark.parametrize("steps", [-3, 3])
def test_fmod_is_exact(dtype, target, steps, rng, monkeypatch):
    spoil(monkeypatch, "reciprocal", steps, remainder)
    count = 10_000
    divisors = rng.normal(size=count).astype(dtype)
    parts = [
        rng.normal(size=(2, count)) * 2.0 ** rng.integers(-70, 70, (2, count)),
        [divisors * np.rint(2 ** rng.uniform(0, np.finfo(dtype).nmant + 3, count)) / 2, divisors],
        any_bits(rng, dtype, 2 * count).reshape(2, count),
        combinations(landmarks(dtype), landmarks(dtype)),
    ]
    x, y = np.hstack(parts, dtype=dtype)
    got = run(math.fmod, x, y, target=target)
    assert_all(identical(got, np.fmod(x, y)), x, y, got)


def test_frexp_and_ldexp_are_exact_subnormals_included(dtype, rng):
    x = np.concatenate([any_bits(rng, dtype, 50_000), landmarks(dtype)])
    significand, exponent = np.frexp(x)
    assert_all(identical(run(lambda x: math.frexp(x)[0], x), significand), x)
    assert_all(run(lambda x: math.frexp(x)[1], x) == np.where(np.isfinite(x), exponent, 0), x)
    info = np.finfo(dtype)
    n = rng.integers(info.minexp - info.nmant - 3, info.maxexp + 3, x.size) - exponent
    assert_all(identical(run(math.ldexp, x, n), np.ldexp(x, n)), x, n)


def nearly_halfway_quotients(rng, dtype, count):
    """Integers x and y whose quotient is as close to a tie as any can be: x * 2**(p + 1) = odd * y +- 1."""
    precision = np.finfo(dtype).nmant + 1
    divisors = (rng.integers(2 ** (precision - 1), 2**precision, count) | 1).tolist()
    return np.array([(sign * pow(2, -precision - 1, y) % y, y) for y in divisors for sign in (1, -1)], dtype).T


@pytest.mark.parametrize("steps", [-3, 0, 3])
def test_divide_rounds_correctly(dtype, target, steps, rng, monkeypatch):
    spoil(monkeypatch, "reciprocal", steps, approximate, division)
    count, info = 50_000, np.finfo(dtype)
    parts = [
        rng.normal(size=(2, count)) * 2.0 ** rng.integers(-55, 55, (2, count)),
        any_bits(rng, dtype, 2 * count).reshape(2, count),
        [rng.uniform(0, 4, count) * info.tiny, rng.integers(1, 40, count) / 4],
        nearly_halfway_quotients(rng, dtype, 2000),
        combinations(landmarks(dtype), landmarks(dtype)),
    ]
    x, y = np.hstack(parts, dtype=dtype)
    got = run(math.divide, x, y, target=target)
    flushed = flushes(dtype) & subnormal(x / y, dtype) & (got == 0)
    assert_all(identical(got, x / y) | flushed, x, y, got)


@pytest.mark.parametrize("steps", [-3, 0, 3])
def test_sqrt_rounds_correctly(dtype, target, steps, rng, monkeypatch):
    spoil(monkeypatch, "reciprocal_sqrt", steps, division)
    count, eps = 50_000, np.finfo(dtype).eps
    nearly_halfway = 1 + np.arange(-1000, 1000) * (float(eps) / 2)
    parts = [rng.uniform(0, 4, count), any_bits(rng, dtype, count), nearly_halfway, landmarks(dtype)]
    x = np.concatenate(parts, dtype=dtype)
    got = run(math.sqrt, x, target=target)
    assert_all(identical(got, np.sqrt(x)), x, got)


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc", "rint", "sqrt", "divide"])
def test_exact_functions_match_numpy_on_the_device_as_it_is(name, dtype, rng):
    x = np.concatenate([np.arange(-40, 40) / 4, any_bits(rng, dtype, 10_000), landmarks(dtype)], dtype=dtype)
    operands = [x]
    if name == "divide":
        operands = np.hstack([[x, rng.permutation(x)], combinations(landmarks(dtype), landmarks(dtype))])
    got, expected = run(getattr(math, name), *operands), getattr(np, name)(*operands)
    excused = flushes(dtype) & subnormal(np.array([*operands, expected]), dtype).any(axis=0)
    assert_all(identical(got, expected) | excused, *operands, got)


@pytest.mark.parametrize("name", ["trunc", "rint"])
def test_rounding_built_from_floor_matches_numpy(name, dtype):
    wholes = (2.0 ** np.arange(np.finfo(dtype).nmant + 3))[:, None] + np.arange(-4, 5) / 2
    x = np.concatenate([wholes.ravel(), [np.inf, np.nan]], dtype=dtype)
    x = np.concatenate([x, np.nextafter(x, dtype(0)), np.nextafter(x, dtype(np.inf))])
    x = np.concatenate([x, -x])
    x = x[~subnormal(x, dtype)]
    got = run(getattr(math, name), x, target=replace(default_device().adapter.target, rounds_by_floor=(32, 64)))
    assert_all(identical(got, getattr(np, name)(x)), x, got)


def test_sign_and_class_come_from_the_bits(dtype):
    x, y = combinations(landmarks(dtype), landmarks(dtype))
    assert run(math.copysign, x, y).tobytes() == np.copysign(x, y).tobytes()
    np.testing.assert_array_equal(run(math.signbit, x), np.signbit(x))
    np.testing.assert_array_equal(run(math.isfinite, x), np.isfinite(x))


@pytest.mark.parametrize(("operation", "exact"), [(pairs.two_sum, mpmath.fadd), (pairs.two_product, mpmath.fmul)])
def test_pairs_hold_the_exact_result(operation, exact, dtype, target, rng):
    x, y = (rng.normal(size=(2, 500)) * 2.0 ** rng.integers(-20, 20, (2, 500))).astype(dtype)
    high = run(lambda x, y: operation(x, y).high, x, y, target=target)
    low = run(lambda x, y: operation(x, y).low, x, y, target=target)
    for a, b, c, d in np.stack([x, y, high, low], axis=1).tolist():
        assert exact(a, b, exact=True) == mpmath.fadd(c, d, exact=True)


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("type", [F32, F64], ids=str)
def test_code_is_valid_and_float32_needs_no_float64(type, fused):
    k = Kernel(Target(fused_fma=fused), 1, 4)
    operands = {"n": k.parameter(I32, 0), "y": k.parameter(type, 2)}
    for name in math.__all__:
        function = getattr(math, name)
        function(*(operands.get(p, k.parameter(type, 0)) for p in inspect.signature(function).parameters))
    assert type is F64 or F64 not in k.module.types
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=k.encode(), check=True)


def test_tables_are_what_their_generator_derives():
    subprocess.run([sys.executable, "-m", "tools.coefficients", "--check"], cwd=ROOT, check=True)


def test_long_division_by_multiplying_is_exact():
    rng = np.random.default_rng(0)
    edges = np.array([((1 << bits) + step) % (1 << 64) for bits in range(65) for step in (-2, -1, 0, 1)], "u8")
    drawn = rng.integers(0, 1 << 64, (2, 200_000), "u8") >> rng.integers(0, 64, (2, 200_000), "u8")
    x, y = np.concatenate([np.reshape(np.meshgrid(edges, edges), (2, -1)), drawn], 1)
    y = np.maximum(y, 1)
    x, y = np.concatenate([x, x // y * y, x // y * y - 1]), np.tile(y, 3)  # Whole multiples are the closest calls.
    target = replace(default_device().adapter.target, miscompiles_long_division=True)
    np.testing.assert_array_equal(run(lambda a, b: a // b, x, y, target=target), x // y)
    np.testing.assert_array_equal(run(lambda a, b: a % b, x, y, target=target), x % y)
