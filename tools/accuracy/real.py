"""The real functions, their bounds, and the places where they are hardest to get right."""

from collections.abc import Callable

import numpy as np
import scipy.special
from mpmath import mp, mpf

from spirv import math

from .measure import Function, flushes
from .sampling import Sampler, everywhere


def _function(name: str, bound: float, crowds: Callable, exact: Callable | None = None, **options: object) -> Function:
    reference = getattr(np, name, None) or getattr(scipy.special, name)
    exact = exact or getattr(mp, name)
    return Function(reference.__name__, bound, getattr(math, name), reference, exact, everywhere(crowds), **options)


def _exponents(s: Sampler) -> list[np.ndarray]:
    ends = [s.uniform(s.overflow - 1, s.overflow + 1), s.uniform(s.underflow - 1, s.underflow + 40)]
    return [s.uniform(-2, 2), s.uniform(-45, 45), s.uniform(s.underflow - 2, s.overflow + 2), *ends]


def _positives(s: Sampler) -> list[np.ndarray]:
    return [s.uniform(0.3, 3), s.near(1), s.uniform(0, 1000), s.uniform(0, s.info.tiny)]


def _angles(s: Sampler) -> list[np.ndarray]:
    # Of all floats of each type, these are the nearest to a multiple of pi / 2.
    hardest = np.array([16367173 * 2.0**72, 6381956970095103 * 2.0**797])
    quarter_turns = np.rint(s.binades(0, s.info.nmant)) * (np.pi / 2)
    return [s.uniform(-7, 7), s.binades(0, 42), quarter_turns, s.near(np.pi / 4), hardest]


def _around_one(s: Sampler) -> list[np.ndarray]:
    return [s.uniform(-1, 1), s.uniform(0.4, 0.8), s.uniform(1, 3), s.near(1), s.near(-1)]


def _points(s: Sampler) -> list[np.ndarray]:
    x = s.anything()
    return [[s.uniform(-2, 2), s.uniform(-2, 2)], [x, s.near(x)], [x, x * s.binades(-30, 30)]]


def _powers(s: Sampler) -> list[np.ndarray]:
    """Bases of every kind, with exponents that spread the results over the whole range."""
    bases = [x.astype(s.dtype) for x in (s.uniform(0.6, 1.5), s.near(1), abs(s.anything()))]
    spread = [[x, s.uniform(s.underflow - 2, s.overflow + 2) / np.log(x)] for x in bases]
    return [*spread, [s.uniform(-10, 10), np.rint(s.uniform(-30, 30))], [s.uniform(0, 10), s.uniform(-4, 4)]]


def _logarithms(s: Sampler) -> list[np.ndarray]:
    x = s.binades(-10, 10)
    return [[s.uniform(-3, 3), s.uniform(-3, 3)], [x, s.near(x)], [s.binades(-120, 0), s.uniform(s.underflow, 0)]]


def _log_sum(name: str, bound: float, base: mpf) -> Function:
    def exact(x: mpf, y: mpf) -> mpf:
        return max(x, y) + mp.log1p(mp.power(base, -min(abs(x - y), 2000))) / mp.log(base)

    def larger_addend(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        info, larger = np.finfo(x.dtype), np.maximum(x, y)
        size = np.maximum(abs(larger), getattr(np, name)(x, y) - larger)
        return np.maximum(size, info.tiny / info.epsneg) if flushes(x.dtype.type) else size

    return _function(name, bound, _logarithms, exact, floor=larger_addend)


def _settled(function: Callable) -> Callable:
    """mpmath overflows on huge arguments, long after the function has stopped changing."""
    return lambda x: function(max(-100, min(x, 100)))


FUNCTIONS = [
    _function("exp", 1, _exponents),
    _function("exp2", 1.5, lambda s: [x / np.log(2) for x in _exponents(s)], lambda x: 2**x),
    _function("expm1", 1.5, _exponents),
    _function("log", 1, _positives),
    _function("log2", 2, _positives, lambda x: mp.log(x, 2)),
    _function("log10", 2, _positives),
    _function("log1p", 1.5, lambda s: [s.uniform(-1, 2), s.near(-1), s.uniform(0, 4 / s.info.eps)]),
    _log_sum("logaddexp", 2.5, mp.e),
    _log_sum("logaddexp2", 3.5, mpf(2)),
    _function("pow", 1, _powers, mp.power),
    _function("cbrt", 1, _positives, lambda x: mp.sign(x) * mp.cbrt(abs(x))),
    _function("hypot", 1.5, _points),
    _function("sin", 2, _angles),
    _function("cos", 2, _angles),
    _function("tan", 3.5, _angles),
    _function("asin", 2.5, _around_one),
    _function("acos", 2, _around_one),
    _function("atan", 2, _around_one),
    _function("atan2", 2.5, _points, lambda y, x: mp.atan2(y, x) if y else mp.pi * (x < 0)),
    _function("sinh", 2.5, _exponents),
    _function("cosh", 2, _exponents),
    _function("tanh", 2, _exponents),
    _function("asinh", 2.5, _around_one),
    _function("acosh", 3, _around_one),
    _function("atanh", 2.5, _around_one),
    _function("erf", 1.5, lambda s: [s.uniform(-1.5, 1.5), s.uniform(-7, 7)], _settled(mp.erf)),
    _function("erfc", 3, lambda s: [s.uniform(-1, 2), s.uniform(-7, np.sqrt(-s.underflow) + 1)], _settled(mp.erfc)),
]
