"""Every loop of every elementwise ufunc that NumPy has, over our dtypes, through the public API."""

import operator
from functools import cache

import numpy as np
import pytest
from shaders import assert_all

import vkarray as vk
from tools.accuracy import FUNCTIONS
from tools.accuracy.measure import flushes, identical, subnormal
from tools.accuracy.sampling import any_bits, combinations, landmarks

CODES = "?bhilqBHILQefdFD"
COUNT = 4099  # The same for every loop, so that they can share a kernel.
INEXACT = {function.name for function in FUNCTIONS} | {"float_power"}
# Which of two zeros these return depends on the processor, in NumPy too.
EXTREMES = {"maximum", "minimum", "fmax", "fmin", "clip"}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def loops(ufunc):
    """The dtypes of each loop, inputs first. `long` and `long long` are one."""
    codes = [signature.replace("->", "") for signature in ufunc.types]
    return list(dict.fromkeys(tuple(map(np.dtype, loop)) for loop in codes if set(loop) <= set(CODES)))


UFUNCS = {
    ufunc.__name__: ufunc
    for ufunc in [*vars(np).values(), np._core.umath.clip]
    if isinstance(ufunc, np.ufunc) and ufunc.signature is None and loops(ufunc)
}


@cache
def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        return landmarks(dtype)
    if dtype.kind == "c":
        line = np.array([0, -0.0, 0.5, -1.5, np.inf, -np.inf, np.nan], np.finfo(dtype).dtype)
        return np.ascontiguousarray(combinations(line, line).T).view(dtype).ravel()
    info = np.iinfo(dtype)
    sizes = [0, 1, 2, 3, 7, 12, info.bits - 1, info.bits, info.bits + 1, 127, 2**32, info.max // 2 + 1, info.max]
    return np.array(sorted({n for size in sizes for n in (size, -size, -size - 1) if info.min <= n <= info.max}), dtype)


def ordinary_values(rng, dtype, count):
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    if dtype.kind == "c":
        return rng.normal(size=2 * count).view(complex).astype(dtype)
    small = (rng.normal(size=count) * (3 if dtype.kind == "f" else 40)).astype(dtype if dtype.kind == "f" else int)
    return np.where(rng.random(count) < 0.5, small.astype(dtype), any_bits(rng, dtype, count))


def operands_for(name, dtypes):
    """Combinations of edge values (all of them, unless there are three operands), then random ones."""
    rng = np.random.default_rng(0)
    edges = [edge_values(dtype) for dtype in dtypes]
    picks = rng.permutation(combinations(*(np.arange(len(e)) for e in edges)), axis=1)[:, :3000]
    operands = [np.append(e[p], ordinary_values(rng, e.dtype, COUNT - len(p))) for e, p in zip(edges, picks)]
    if dtypes[0].kind in "iu" and name == "power":  # Negative exponents are an error.
        operands[1] = np.maximum(operands[1], 0)
    if dtypes[0].kind in "iu" and name == "reciprocal":  # NumPy casts 1.0 / 0 to an integer, which is undefined.
        operands[0][operands[0] == 0] = 1
    if dtypes[0].kind == "f" and name in ("fmax", "fmin"):  # C libraries disagree about signalling NaNs.
        operands = [np.where(np.isnan(x), np.nan, x) for x in operands]
    return operands


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def expected_results(ufunc, operands, loop):
    results = as_tuple(ufunc(*operands, signature=loop))
    if ufunc is np.floor_divide and loop[0].kind == "f":  # The array API standard's rule.
        return [np.where(np.isinf(operands).any(axis=0), np.divide(*operands), results[0])]
    if ufunc is np.nextafter:  # Its rule again: before 2.5, NumPy's float16 stayed at the first of two zeros.
        return [np.where(np.equal(*operands), operands[1], results[0])]
    return results


def agree_as_reals(name, operands, got, expected):
    good = identical(got, expected)
    if name in EXTREMES:
        good |= got == expected
    if name in INEXACT and operands[0].dtype.kind == "f":
        # Both libraries may be 4 ULP off in float32 and float64; test_accuracy.py holds ours to its bounds.
        size = np.maximum(abs(expected), abs(np.maximum(*operands))) if "logaddexp" in name else abs(expected)
        allowed = np.spacing(np.minimum(size, np.finfo(got.dtype).max / 2)) * (1 if got.dtype == np.float16 else 4)
        good |= (got != expected) & (abs(got - expected) <= allowed)
    return good


def agree_by_norm(name, operands, got, expected):
    """test_complex.py checks the special values part by part."""
    size = np.maximum(abs(expected), name in ("expm1", "log1p"))  # NumPy's own cancel near zero.
    close = abs(got - expected) <= 16 * np.finfo(got.dtype).eps * size
    good = np.where(np.isfinite(expected), close, ~np.isfinite(got))
    # The array API standard has special values of its own for these two.
    return good | ~np.isfinite(operands[0]) if name in ("expm1", "sign") else good


def flushed(name, operands, got, expected):
    """Where this device may have taken a subnormal for zero."""
    dtype = operands[0].dtype
    if dtype.char not in "fdFD" or not flushes(dtype.type):
        return False
    values = [*operands, expected, np.fmod(*operands)] if name in ("remainder", "divmod") else [*operands, expected]
    rounded_up = (got == 0) & (abs(expected) == np.finfo(dtype).tiny)
    return rounded_up | np.any([subnormal(x, dtype) for x in values], axis=0)


@pytest.mark.parametrize("name", UFUNCS)
def test_every_loop_gives_numpys_answer(name):
    ufunc = UFUNCS[name]
    cases = [(loop, operands_for(name, loop[: ufunc.nin])) for loop in loops(ufunc)]
    with vk.profile() as profile:
        pending = [as_tuple(ufunc(*map(vk.asarray, operands))) for _, operands in cases]
        vk.evaluate(*(result for results in pending for result in results))
    assert not profile.fallbacks
    for (loop, operands), results in zip(cases, pending):
        for result, expected in zip(results, expected_results(ufunc, operands, loop), strict=True):
            assert isinstance(result, vk.VkArray)
            assert result.dtype == expected.dtype, loop
            got = np.asarray(result)
            if got.dtype.kind in "biu":
                good = got == expected
            elif loop[0].kind == "c":
                good = agree_by_norm(name, operands, got, expected)
            else:
                good = agree_as_reals(name, operands, got, expected)
            assert_all(good | flushed(name, operands, got, expected), *operands, got, expected)


def test_numpys_list_was_found():
    assert {"add", "clip", "divmod", "bitwise_count", "nextafter"} <= set(UFUNCS)
    assert len(loops(np.add)) == 14


@pytest.mark.parametrize(
    ("integer", "real", "bits"),
    [("i8", "f4", 40), ("u8", "f4", 40), ("i4", "f4", 30), ("u4", "f4", 30), ("i8", "f8", 60)],
)
def test_a_cast_to_float_and_back_rounds(integer, real, bits):
    """Drivers delete such a pair of casts unless they are marked as exact."""
    x = 2**bits + np.arange(5, dtype=integer)
    assert vk.asarray(x).astype(real).astype(integer).tolist() == [2**bits] * 5


def test_floor_division_by_a_subnormal_is_never_a_fraction():
    tiny = np.finfo(np.float32).tiny
    quotients = np.asarray(vk.asarray(tiny * np.arange(1, 50, dtype=np.float32)) // (tiny * np.float32(0.37)))
    np.testing.assert_array_equal(quotients, np.floor(quotients))


# Each step is (function, positions of its operands among the inputs and earlier results). Together they offer a
# driver products to contract, sums to reassociate, and quotients and roots to simplify.
STEPS = [
    (operator.mul, 0, 1), (operator.add, 3, 2), (operator.sub, 4, 3), (operator.add, 0, 1), (operator.sub, 6, 1),
    (operator.truediv, 3, 1), (operator.truediv, 0, 2), (operator.mul, 9, 2), (operator.truediv, 9, 1),
    (operator.mul, 0, 0), (np.sqrt, 12), (np.sqrt, 1), (operator.mul, 14, 14), (operator.truediv, 2, 14),
    (operator.mul, 3, 2), (operator.sub, 12, 17),
]  # fmt: skip


def follow_steps(inputs, settle=lambda x: None):
    values = list(inputs)
    for function, *positions in STEPS:
        values.append(function(*(values[i] for i in positions)))
        settle(values[-1])
    return values[len(inputs) :]


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_arithmetic_is_bit_identical_to_numpy(dtype, fused):
    rng, count = np.random.default_rng(0), 100_003
    reach = np.finfo(dtype).maxexp // 4  # Keeps every float32 and float64 step in the normal range.
    inputs = (rng.choice([-1, 1], (3, count)) * 2.0 ** rng.uniform(-reach, reach, (3, count))).astype(dtype)
    arrays = [vk.asarray(x) for x in inputs]
    with vk.profile() as profile:
        results = follow_steps(arrays) if fused else follow_steps(arrays, vk.evaluate)
        vk.evaluate(*results)
    assert profile.dispatches < len(STEPS) / 4 if fused else profile.dispatches == len(STEPS)
    for step, result, expected in zip(STEPS, results, follow_steps(inputs)):
        assert identical(np.asarray(result), expected).all(), step
