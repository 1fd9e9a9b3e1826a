"""The special functions, their bounds, and the places where they are hardest to get right."""

from collections.abc import Callable

import numpy as np
import scipy.special
from mpmath import mp, mpf

from vkarray.kernels.ops import OPS

from .measure import Function
from .sampling import Sampler, everywhere


def _function(
    name: str, bound: float, crowds: Callable, exact: Callable, reference: Callable | None = None, **options: object
) -> Function:
    reference = reference or getattr(scipy.special, name)
    return Function(name, bound, OPS[name].by_kind["f"], reference, exact, everywhere(crowds), **options)


def _probabilities(s: Sampler) -> list[np.ndarray]:
    return [s.uniform(0, 1), s.uniform(0, 0.01), s.near(0.5), s.near(1), np.exp(s.uniform(s.underflow, 0))]


def _factorials(s: Sampler) -> list[np.ndarray]:
    whole = np.rint(s.uniform(-40, 4))
    return [s.uniform(0, 3), s.uniform(-10, 10), s.uniform(-190, 180), whole + s.binades(-s.info.nmant, -1)]


def _ndtri(p: mpf) -> mpf:
    """One Newton step from SciPy's value doubles its digits."""
    x = mpf(scipy.special.ndtri(float(p)))
    return x - (mp.ncdf(x) - p) / mp.npdf(x)


def _gamma(x: np.ndarray) -> np.ndarray:
    """SciPy's has the wrong sign on zeros far to the left, and reaches them early."""
    sign = np.where(np.floor(x) % 2 == 0, 1, -1)
    return np.where((x < -170) & (x % 1 > 0), sign * np.exp(scipy.special.gammaln(x)), scipy.special.gamma(x))


def _gammaln(x: np.ndarray) -> np.ndarray:
    """SciPy's overflows on subnormals."""
    return np.where(abs(x) < 1e-300, -np.log(abs(x)), scipy.special.gammaln(x))


def _i0(x: np.ndarray) -> np.ndarray:
    """SciPy's overflows early."""
    half = np.exp(abs(x) / 2)
    return np.where(np.isinf(half) | (abs(x) < 700), scipy.special.i0(x), scipy.special.i0e(x) * half * half)


def _clamped(x: mpf) -> mpf:
    """mpmath overflows on huge arguments, long after the function has stopped changing."""
    return max(-1000, min(x, 1000))


FUNCTIONS = [
    _function("erfinv", 4, lambda s: [s.uniform(-1, 1), s.uniform(0.99, 1), s.near(1), s.near(-1)], mp.erfinv),
    _function(
        "ndtr",
        5,
        lambda s: [s.uniform(-3, 3), s.uniform(-np.sqrt(-2 * s.underflow), 9)],
        lambda x: mp.ncdf(_clamped(x)),
    ),
    _function("ndtri", 5, _probabilities, _ndtri),
    _function(
        "expit",
        3,
        lambda s: [s.uniform(-3, 3), s.uniform(-40, 40), s.uniform(s.underflow, 0)],
        lambda x: 1 / (1 + mp.exp(-_clamped(x))),
    ),
    _function("logit", 3, _probabilities, lambda p: mp.log(p / (1 - p))),
    _function("xlogy", 3, lambda s: [[s.uniform(-3, 3), s.near(1)]], lambda x, y: x * mp.log(y)),
    _function("gamma", 1.5, _factorials, mp.gamma, _gamma),
    _function(
        "gammaln", 3, _factorials, lambda x: mp.loggamma(x).real, _gammaln, floor=lambda x: np.where(x < -2, 1, 0)
    ),
    _function(
        "i0",
        6,
        lambda s: [s.uniform(-10, 10), s.uniform(0, s.overflow), s.overflow + s.uniform(0, 5)],
        lambda x: mp.besseli(0, x),
        _i0,
    ),
]
