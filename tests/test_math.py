"""The elementary functions, run on the driver and compared with wider arithmetic."""

import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import mpmath
import numpy as np
import pytest
import scipy.special
from shaders import run

from spirv import F32, F64, I64, U64, Kernel, Target, fma, math
from spirv.math import bits, division, pairs
from vkarray.device import default_device

ULP = {"exp": 1, "expm1": 1.5, "log": 1, "log1p": 1.5, "tanh": 2, "erf": 1.5, "erfc": 3, "pow": 1}
UNARY = [name for name in ULP if name != "pow"]
BINARY = ["copysign", "divide", "pow"]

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


@cache
def fuses(dtype):
    eps = np.finfo(dtype).eps
    return bool(run(fma, *np.array([[1 + eps], [1 - eps], [-1]], dtype))[0] != 0)


@cache
def flushes(dtype):
    return bool(run(lambda x, y: x * y, *np.array([[np.finfo(dtype).tiny], [0.5]], dtype))[0] == 0)


def subnormal(x, dtype):
    return (x != 0) & (abs(x) < np.finfo(dtype).tiny)


def any_bits(rng, dtype, count):
    """Every exponent is equally likely; subnormals and NaNs occur."""
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)


def landmarks(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny / 3, info.tiny, info.eps, 0.5, 1 - info.epsneg, 1, 1 + info.eps]
    sizes += [1.5, 2, 2.5, 3, 1 / info.eps - 0.5, 1 / info.eps + 1, 2 / info.eps, info.max, np.inf, np.nan]
    return np.concatenate([np.array(sizes, dtype), -np.array(sizes, dtype)])


def all_pairs(x, y):
    return [grid.ravel() for grid in np.meshgrid(x, y)]


def arguments(rng, name, dtype, count):
    """Points spread over the whole domain, and crowded where the method changes or the result leaves the range."""
    info = np.finfo(dtype)
    overflow, underflow = np.log(float(info.max)), np.log(float(info.smallest_subnormal))
    spans = {
        "exp": [(-2, 2), (underflow - 2, overflow + 2), (overflow - 1, overflow + 1), (underflow - 1, underflow + 40)],
        "expm1": [(-1.2, 1.2), (-45, 45), (0, overflow), (overflow - 1, overflow + 1)],
        "log": [(0.3, 3), (0.99, 1.01), (0, 1000), (0, info.tiny)],
        "log1p": [(-1, 2), (-0.01, 0.01), (0, 4 / info.eps), (-1, -1 + 1000 * info.eps)],
        "tanh": [(-1.2, 1.2), (-22, 22)],
        "erf": [(-1.5, 1.5), (-7, 7)],
        "erfc": [(-1, 2), (-7, 7), (0, np.sqrt(-underflow) + 1)],
    }[name]
    small = rng.uniform(-1, 1, count) * 2.0 ** rng.uniform(-60, 0, count)
    parts = [rng.uniform(float(low), float(high), count) for low, high in spans]
    return np.concatenate([*parts, small, any_bits(rng, dtype, count), landmarks(dtype)], dtype=dtype)


def pow_arguments(rng, dtype, count):
    """Bases of every kind, with exponents that spread the results over the whole range."""
    info = np.finfo(dtype)
    near_one = 1 + rng.uniform(-1, 1, count) * 2.0 ** rng.uniform(-info.nmant, 0, count)
    x = np.concatenate([rng.uniform(0.6, 1.5, count), near_one, abs(any_bits(rng, dtype, count))], dtype=dtype)
    y = rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 2, x.size) / np.log2(x)
    x = np.concatenate([x, rng.uniform(-10, 10, count), rng.uniform(0, 10, count)], dtype=dtype)
    return x, np.concatenate([y, rng.integers(-30, 30, count), rng.uniform(-4, 4, count)], dtype=dtype)


def ulp_errors(name, got, *operands):
    """Infinite where a zero, an infinity or a NaN is wrong. Results that the device flushes count as right."""
    dtype, info = got.dtype.type, np.finfo(got.dtype)
    reference = getattr(np, name, None) or getattr(scipy.special, name)
    wide = reference(*(x.astype(np.float64) for x in operands))
    expected, difference = wide.astype(dtype), abs(got - wide)
    ulp = np.maximum(np.ldexp(float(info.epsneg), np.frexp(wide)[1]), float(info.smallest_subnormal))
    ulp[wide == 0] = info.smallest_subnormal
    errors = difference / ulp
    ordinary = np.isfinite(expected) & np.isfinite(got) & ((expected != 0) | (got != 0))
    if dtype is np.float64:
        exact = getattr(mpmath, "power" if name == "pow" else name)
        with mpmath.workprec(160):  # A huge exponent in pow uses up 60 of these bits.
            for i in np.flatnonzero(ordinary & np.isfinite(operands).all(axis=0)):
                # mpmath overflows on huge arguments of erfc, long after the function has settled.
                point = [float(np.clip(x[i], -100, 100) if name == "erfc" else x[i]) for x in operands]
                errors[i] = abs(exact(*point) - float(got[i])) / float(ulp[i])
    errors[~ordinary] = np.where(identical(got, expected), 0, np.inf)[~ordinary]
    if flushes(dtype):
        # Only erf can take a subnormal argument to a normal result without reading its bits.
        flushed = subnormal(operands[0] if name == "erf" else wide, dtype)
        errors[flushed & identical(got, np.copysign(0, expected))] = 0
    return errors


def identical(x, y):
    return ((x == y) & (np.signbit(x) == np.signbit(y))) | (np.isnan(x) & np.isnan(y))


def assert_all(good, *columns):
    assert good.all(), f"{(~good).sum()} wrong, such as\n{np.stack(columns, axis=1)[~good][:10].tolist()}"


def sample_size(dtype):
    return 100_000 if dtype is np.float32 else 400  # Only float64 needs mpmath.


@pytest.mark.parametrize("name", UNARY)
def test_accurate_over_the_whole_domain(name, dtype, target, rng):
    x = arguments(rng, name, dtype, sample_size(dtype))
    got = run(getattr(math, name), x, target=target)
    errors = ulp_errors(name, got, x)
    assert_all(errors < ULP[name], x, got, errors)


def test_pow_is_accurate_and_has_the_special_cases_of_c99(dtype, target, rng):
    exponents = landmarks(dtype)
    if flushes(dtype):
        exponents = exponents[~subnormal(exponents, dtype)]
    x, y = np.hstack([pow_arguments(rng, dtype, sample_size(dtype)), all_pairs(landmarks(dtype), exponents)])
    got = run(math.pow, x, y, target=target)
    errors = ulp_errors("pow", got, x, y)
    assert_all(errors < ULP["pow"], x, y, got, errors)


def test_pow_is_exact_where_the_result_is_representable(dtype, target, rng):
    info = np.finfo(dtype)
    cases = [(2, n, 2.0**n) for n in range(info.minexp, info.maxexp)]
    cases += [(b, n, b**n) for b in range(-200, 200) for n in range(40) if abs(b**n) <= 2 / float(info.eps)]
    cases += [(b * b, n / 2, b**n) for b in range(200) for n in (1, 3)]
    cases += [(x, 1, x) for x in any_bits(rng, dtype, 50_000).tolist() if not abs(x) < info.tiny]
    x, y, expected = np.array(cases, dtype).T
    got = run(math.pow, x, y, target=target)
    assert_all(identical(got, expected), x, y, got)


def spoil(monkeypatch, name, steps):
    """Make a seed as bad as Vulkan allows, on drivers whose built-ins are better."""
    seed = getattr(division, name)
    monkeypatch.setattr(division, name, lambda x: bits.neighbour(seed(x), steps))


def nearly_halfway_quotients(rng, dtype, count):
    """Integers x and y whose quotient is as close to a tie as any can be: x * 2**(p + 1) = odd * y +- 1."""
    precision = np.finfo(dtype).nmant + 1
    divisors = (rng.integers(2 ** (precision - 1), 2**precision, count) | 1).tolist()
    return np.array([(sign * pow(2, -precision - 1, y) % y, y) for y in divisors for sign in (1, -1)], dtype).T


@pytest.mark.parametrize("steps", [-3, 0, 3])
def test_divide_rounds_correctly(dtype, target, steps, rng, monkeypatch):
    spoil(monkeypatch, "reciprocal", steps)
    count, info = 50_000, np.finfo(dtype)
    parts = [
        rng.normal(size=(2, count)) * 2.0 ** rng.integers(-55, 55, (2, count)),
        any_bits(rng, dtype, 2 * count).reshape(2, count),
        [rng.uniform(0, 4, count) * info.tiny, rng.integers(1, 40, count) / 4],
        nearly_halfway_quotients(rng, dtype, 2000),
        all_pairs(landmarks(dtype), landmarks(dtype)),
    ]
    x, y = np.hstack(parts, dtype=dtype)
    got = run(math.divide, x, y, target=target)
    flushed = flushes(dtype) & subnormal(x / y, dtype) & (got == 0)
    assert_all(identical(got, x / y) | flushed, x, y, got)


@pytest.mark.parametrize("steps", [-3, 0, 3])
def test_sqrt_rounds_correctly(dtype, target, steps, rng, monkeypatch):
    spoil(monkeypatch, "reciprocal_sqrt", steps)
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
        operands = np.hstack([[x, rng.permutation(x)], all_pairs(landmarks(dtype), landmarks(dtype))])
    got, expected = run(getattr(math, name), *operands), getattr(np, name)(*operands)
    excused = flushes(dtype) & subnormal(np.array([*operands, expected]), dtype).any(axis=0)
    assert_all(identical(got, expected) | excused, *operands, got)


def test_sign_and_class_come_from_the_bits(dtype):
    x, y = all_pairs(landmarks(dtype), landmarks(dtype))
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
def test_code_is_valid_and_float32_needs_no_wider_type(type, fused):
    k = Kernel(Target(fused_fma=fused), 1, 4)
    x, y = k.parameter(type, 0), k.parameter(type, 2)
    for name in math.__all__:
        getattr(math, name)(*((x, y) if name in BINARY else (x,)))
    assert type is F64 or not {F64, I64, U64} & set(k.module.types)
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=k.encode(), check=True)


def test_tables_are_what_their_generator_derives():
    subprocess.run([sys.executable, "-m", "tools.coefficients", "--check"], cwd=Path(__file__).parents[1], check=True)
