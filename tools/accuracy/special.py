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


def _growing(order: int) -> Function:
    def reference(x: np.ndarray) -> np.ndarray:
        """SciPy's overflows early."""
        half = np.exp(abs(x) / 2)
        plain, scaled = (getattr(scipy.special, f"i{order}{suffix}")(x) for suffix in ("", "e"))
        return np.where(np.isinf(half) | (abs(x) < 700), plain, scaled * half * half)

    def crowds(s: Sampler) -> list[np.ndarray]:
        return [s.uniform(-10, 10), s.uniform(0, s.overflow), s.overflow + s.uniform(0, 5)]

    return _function(f"i{order}", 6, crowds, lambda x: mp.besseli(order, x), reference)


def _oscillating(order: int) -> Function:
    def reference(x: np.ndarray) -> np.ndarray:
        """SciPy's rounds the phase, so far out this is Hankel's expansion."""
        size, plain = abs(x), getattr(scipy.special, f"j{order}")(x)
        terms = np.cumprod([1j * (4 * order**2 - (2 * n - 1) ** 2) / (8 * n) / size for n in range(1, 20)], axis=0)
        waves = (1 + terms.sum(0)) * np.exp(1j * size) * (1 - 1j) * (-1j * np.sign(x)) ** order
        return np.where(size > 25, waves.real / np.sqrt(np.pi) / np.sqrt(size), plain)

    def crowds(s: Sampler) -> list[np.ndarray]:
        return [s.uniform(-6, 6), s.uniform(4, 40), s.uniform(0, 1e4)]

    def height(x: np.ndarray) -> np.ndarray:
        return np.where(abs(x) > 1, 0.8 / np.sqrt(abs(x)), 0)

    return _function(f"j{order}", 10, crowds, lambda x: mp.besselj(order, x), reference, floor=height)


def _erfcx(x: mpf) -> mpf:
    return mp.exp(x**2) * mp.erfc(x) if x < 100 else mp.hyperu(0.5, 0.5, x**2) / mp.sqrt(mp.pi)


def _shapes(s: Sampler) -> np.ndarray:
    """Positive arguments of `betaln`. With negative ones, the rounding of their sum may decide the result."""
    small, wide = (lambda: s.uniform(0, 20)), (lambda: abs(s.binades(-60, 60)))
    return np.hstack([[small(), small()], [small() / 8, small()], [small() / 8, wide()], [wide(), wide()]])


def _betaln(a: mpf, b: mpf) -> mpf:
    with mp.extraprec(128):
        return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def _betaln_of_arrays(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """SciPy's cancels for large arguments. This lifts the larger by recurrence, and goes on by Stirling's series."""
    a, b = np.maximum(a, b).astype(np.longdouble), np.minimum(a, b).astype(np.longdouble)
    lifted = sum(np.log1p(b / (a + n)) for n in range(32)) + sum(np.log1p((a + 32) / (b + n)) for n in range(32))
    a, b = a + 32, b + 32
    rest = sum(
        c * (a**-n + b**-n - (a + b) ** -n) for n, c in {1: 1 / 12, 3: -1 / 360, 5: 1 / 1260, 7: -1 / 1680}.items()
    )
    return lifted - (a - 0.5) * np.log1p(b / a) - b * np.log1p(a / b) + np.log(2 * np.pi / b) / 2 + rest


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
    _growing(0),
    _growing(1),
    _oscillating(0),
    _oscillating(1),
    _function("erfcx", 4, lambda s: [s.uniform(-3, 3), s.uniform(-np.sqrt(s.overflow) - 1, 40)], _erfcx),
    _function(
        "psi",
        6,
        lambda s: [*_factorials(s), s.near(1.4616321449683623)],
        mp.digamma,
        floor=lambda x: np.where(x < 0, np.log(3 + abs(x)), 0),
    ),
    Function("betaln", 8, OPS["betaln"].by_kind["f"], _betaln_of_arrays, _betaln, _shapes, floor=lambda a, b: 1),
    _function("entr", 3, _probabilities, lambda x: -x * mp.log(x)),
    _function(
        "rel_entr",
        4,
        lambda s: [[s.uniform(0, 1), s.uniform(0, 1)], [x := s.uniform(0, 1), s.near(x)]],
        lambda x, y: x * mp.log(x / y),
    ),
    _function("xlog1py", 4, lambda s: [[s.uniform(-3, 3), s.uniform(-1, 3)]], lambda x, y: x * mp.log1p(y)),
]
