"""The measurement of one function in one dtype."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import mpmath
import numpy as np

from spirv import Target, fma
from tests.shaders import run
from vkarray.device import default_device

from .sampling import Sampler

_WORKING_BITS = 160  # A huge exponent in pow uses up 60 of these.
_WIDER = {"f": "d", "d": "g", "F": "D", "D": "G"}


@dataclass(frozen=True)
class Function:
    name: str
    bound: float  # In ULP.
    build: Callable  # Of Values or Complexes.
    reference: Callable  # From NumPy or SciPy: gives the special cases, and shows where to look closer.
    exact: Callable  # Of mpmath numbers.
    arguments: Callable[[Sampler], np.ndarray]  # One row for each operand.
    dtypes: tuple[type, type] = (np.float32, np.float64)
    # Of the operand arrays: a size whose ULP is the unit wherever the result is smaller still.
    floor: Callable[..., np.ndarray] | None = None


@dataclass(frozen=True)
class Worst:
    error: float
    operands: list[complex]
    result: complex


@cache
def fuses(dtype: type) -> bool:
    eps = np.finfo(dtype).eps
    return bool(run(fma, *np.array([[1 + eps], [1 - eps], [-1]], eps.dtype))[0] != 0)


@cache
def flushes(dtype: type) -> bool:
    """Whether any instruction takes a subnormal for zero. NVIDIA's float32 `*` does not, but its fma and `>` do."""
    tiny = np.finfo(dtype).tiny
    operands = np.array([[tiny / 2], [0.5], [0]], tiny.dtype)
    probes = [lambda x, y, zero: x * y, lambda x, y, zero: x + zero, fma, lambda x, y, zero: x > zero]
    return any(run(probe, *operands)[0] == 0 for probe in probes)


def targets(dtype: type) -> list[Target]:
    """Every way to an exact product that this driver has, each with the repaired division."""
    target = default_device().adapter.target
    return [replace(target, fused_fma=fused, exact_divide_sqrt=()) for fused in sorted({False, fuses(dtype)})]


def subnormal(x: np.ndarray, dtype: type) -> np.ndarray:
    tiny = np.finfo(dtype).tiny
    return ((x.real != 0) & (abs(x.real) < tiny)) | ((x.imag != 0) & (abs(x.imag) < tiny))


def identical(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Equal with zeros of the same sign, or both NaN."""
    return ((x == y) & (np.signbit(x) == np.signbit(y))) | (np.isnan(x) & np.isnan(y))


@np.errstate(all="ignore")
def measure(function: Function, dtype: type, count: int, checked: int, seed: int = 0) -> Worst:
    """The largest error under any of `targets`, with `count` arguments in each crowd.

    All are compared with the reference in a wider type. mpmath then judges the `checked` worst and as many others.
    """
    rng = np.random.default_rng(seed)
    operands = np.atleast_2d(function.arguments(Sampler(rng, np.finfo(dtype).dtype.type, count))).astype(dtype)
    if flushes(dtype):
        operands = operands[:, ~subnormal(operands, dtype).any(axis=0)]
    wide = _in_wider_type(function.reference, operands)
    size = abs(wide) if function.floor is None else np.maximum(abs(wide), function.floor(*operands))
    candidates = []
    for target in targets(dtype):
        got = run(function.build, *operands, target=target)
        unit = _ulp(size, got.dtype)
        errors, ordinary = _screen(operands, got, wide, unit)
        doubtful = np.flatnonzero(ordinary)
        chosen = np.union1d(doubtful[np.argsort(errors[doubtful])[-checked:]], rng.choice(doubtful, checked))
        errors[ordinary] = 0
        with mpmath.workprec(_WORKING_BITS):
            for i in chosen:
                exact = function.exact(*map(mpmath.mpmathify, operands[:, i].tolist()))
                errors[i] = abs(exact - got[i].item()) / float(unit[i])
        i = errors.argmax()
        candidates.append(Worst(float(errors[i]), operands[:, i].tolist(), got[i].item()))
    return max(candidates, key=lambda worst: np.nan_to_num(worst.error, nan=np.inf))


def _in_wider_type(reference: Callable, operands: np.ndarray) -> np.ndarray:
    try:
        return reference(*operands.astype(_WIDER[operands.dtype.char]))
    except TypeError:  # SciPy has few loops for long doubles.
        return reference(*operands)


def _ulp(size: np.ndarray, dtype: np.dtype) -> np.ndarray:
    info = np.finfo(dtype)
    return np.ldexp(float(info.epsneg), np.frexp(np.clip(size, info.tiny, info.max))[1])


def _screen(operands: np.ndarray, got: np.ndarray, wide: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Errors against the reference, and which of them are ordinary: neither special cases nor flushed results."""
    expected, finite = wide.astype(got.dtype), np.isfinite(operands).all(axis=0)
    errors = (abs(got - wide) / unit).astype(float)
    special = ~np.isfinite(expected) | ~np.isfinite(got) | ((expected == 0) & (got == 0))
    # Complex special values have tests of their own.
    right = ~finite | (np.isfinite(expected) == np.isfinite(got)) if got.dtype.kind == "c" else identical(got, expected)
    errors[special] = np.where(right, 0, np.inf)[special]
    # A flushed part is off by less than the smallest normal number.
    tiny = np.finfo(got.dtype).tiny
    flushed = flushes(got.dtype.type) & subnormal(wide, got.dtype) & (abs(got - wide) < 2 * tiny)
    errors[flushed] = 0
    return errors, finite & ~special & ~flushed
