"""The complex functions, and the places where they are hardest to get right."""

from collections.abc import Callable

import numpy as np
from mpmath import mp

from spirv import cmath

from .measure import Function
from .sampling import Sampler, combinations, landmarks

BOUND = 8


def _join(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.stack([x, y], axis=-1).astype(float).view(complex).ravel()


def _polar(s: Sampler, modulus: np.ndarray) -> np.ndarray:
    return modulus * np.exp(1j * s.uniform(-np.pi, np.pi))


def _plane(s: Sampler) -> list[np.ndarray]:
    """Points of every size and direction. mpmath has no signed zeros, so they stay off the axes."""
    marks = landmarks(s.dtype)
    marks = marks[np.isfinite(marks) & (marks != 0)]
    return [
        _join(s.uniform(-3, 3), s.uniform(-3, 3)),
        _join(s.binades(-60, 60), s.binades(-60, 60)),
        _join(s.anything(), s.anything()),
        _polar(s, s.anything()),
        _join(s.uniform(-1, 1), s.uniform(-1, 1)) * s.info.max,
        _join(*combinations(marks, marks)),
    ]


def _growing(s: Sampler) -> list[np.ndarray]:
    """Near overflow, and near the zeros and poles on the imaginary axis."""
    quarter_turns = np.rint(s.uniform(-9, 9)) * (np.pi / 2)
    reals = [s.uniform(-45, 45), s.uniform(s.underflow, s.overflow), s.overflow + s.uniform(-1, 2)]
    return [*(_join(x, s.uniform(-7, 7)) for x in reals), _join(s.binades(-60, 1), s.near(quarter_turns))]


def _branching(s: Sampler) -> list[np.ndarray]:
    """Along the unit circle and the real axis, and around the branch points where they meet."""
    beside = s.binades(s.info.minexp, 0)
    ends = np.sign(s.uniform(-1, 1))
    return [_polar(s, s.near(1)), _join(s.uniform(-3, 3), beside), _join(ends, beside), ends + _polar(s, s.near(1) - 1)]


def _swapped(crowds: Callable) -> Callable:
    return lambda s: [_join(z.imag, z.real) for z in crowds(s)]


def _unary(name: str, crowds: Callable, exact: Callable | None = None, reference: Callable | None = None) -> Function:
    ufunc = getattr(np, name)
    # mpmath's own formulas cancel where one part is far smaller than the other, or than 1.
    exact = mp.workprec(2400)(exact or getattr(mp, name))
    return Function(
        f"{ufunc.__name__} (complex)",
        BOUND,
        getattr(cmath, name),
        reference or ufunc,
        exact,
        lambda s: np.concatenate([*_plane(s), *crowds(s)]),
        (np.complex64, np.complex128),
    )


def _settled(function: Callable, axis: complex) -> Callable:
    """mpmath overflows on huge exponents, long after the function has stopped changing."""

    def clamped(z: mp.mpc) -> mp.mpc:
        z /= axis
        return function(mp.mpc(max(-3000, min(z.real, 3000)), z.imag) * axis)

    return clamped


def _log1p(z: np.ndarray) -> np.ndarray:
    """NumPy's loses the real part of a small argument."""
    return np.where(abs(z) < 0.5, 2 * np.arctanh(z / (2 + z)), np.log(1 + z))


def _expm1(z: np.ndarray) -> np.ndarray:
    """NumPy's overflows early."""
    return np.where(z.real < 1, np.expm1(z), np.exp(z) - 1)


def _exp2(z: np.ndarray) -> np.ndarray:
    """NumPy's angle overflows and loses digits. The second costs only a poorer choice of points to look at."""
    return np.exp2(z.real) * np.exp(1j * (z.imag * np.log(z.real.dtype.type(2))))


def _power(z: np.ndarray, w: np.ndarray) -> np.ndarray:
    """NumPy's overflows on the way to a negative power."""
    return np.where(np.isfinite(z**w), z**w, np.exp(w * np.log(z)))


def _quotients(s: Sampler) -> np.ndarray:
    points = np.concatenate(_plane(s))
    return np.hstack([[points, s.rng.permutation(points)], [points, np.concatenate(_plane(s))]])


def _powers(s: Sampler) -> np.ndarray:
    """Bases of every kind, with whole exponents and with ones that spread the results over the whole range."""
    bases = np.concatenate([*_plane(s)[:5], _polar(s, s.near(1)), 1 + _polar(s, s.binades(-s.info.nmant, 0))])
    bases = bases.astype(np.result_type(s.dtype, 1j)).astype(complex)
    logarithms = np.resize(_join(s.uniform(s.underflow, s.overflow), s.uniform(-700, 700)), bases.size)
    whole = np.resize(np.rint(s.binades(0, 7)), bases.size)
    small = np.resize(_polar(s, s.uniform(0, 1)), bases.size)
    points = np.hstack([[bases, logarithms / np.log(bases)], [bases, whole], [bases, small]])
    return points[:, np.isfinite(points).all(axis=0)]


def _binary(name: str, build: Callable, reference: Callable, exact: Callable, arguments: Callable) -> Function:
    return Function(f"{name} (complex)", BOUND, build, reference, exact, arguments, (np.complex64, np.complex128))


FUNCTIONS = [
    _unary("absolute", _branching, abs),
    _unary("sign", _branching),
    _unary("reciprocal", _branching, lambda z: 1 / z),
    _binary("divide", cmath.divide, np.divide, lambda z, w: z / w, _quotients),
    _unary("sqrt", _branching),
    _unary("exp", _growing, _settled(mp.exp, 1)),
    _unary("exp2", lambda s: [z / np.log(2) for z in _growing(s)], _settled(lambda z: 2**z, 1), _exp2),
    _unary("expm1", _growing, _settled(mp.expm1, 1), _expm1),
    _unary("log", _branching),
    _unary("log2", _branching, lambda z: mp.log(z, 2)),
    _unary("log10", _branching),
    _unary("log1p", lambda s: [z - 1 for z in _branching(s)], lambda z: mp.log(1 + z), _log1p),
    _binary("power", cmath.pow, _power, mp.power, _powers),
    *(_unary(name, _swapped(_growing), _settled(getattr(mp, name), 1j)) for name in ("sin", "cos", "tan")),
    *(_unary(name, _growing, _settled(getattr(mp, name), 1)) for name in ("sinh", "cosh", "tanh")),
    *(_unary(name, _branching) for name in ("asin", "acos", "acosh", "atanh")),
    *(_unary(name, _swapped(_branching)) for name in ("atan", "asinh")),
]
