"""The exponential of a matrix: a Pade approximant for a power-of-two fraction of it, and then repeated squaring."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import cast
from ...arrays.repeats.replay import repeated
from ...routines.creation.common import positions
from ...routines.linalg.common import MATRIX, identity
from ...routines.linalg.solve_inv_det import eliminated
from ..serving import serves
from .arguments import for_lapack

_DEGREE = 13
_PADE = [math.comb(_DEGREE, j) / math.perm(2 * _DEGREE, j) for j in range(_DEGREE + 1)]
_REACH = 4.25  # The approximant is exact to double precision for norms up to this (Al-Mohy and Higham, 2009).


@serves("linalg")
def expm(A: Any) -> Any:
    """Each matrix of a stack is scaled for itself. The one wait is for the most squarings that any of them needs."""
    (a,) = for_lapack(A, integers=np.float64)
    a = a.reshape(1, 1) if a.size == 1 and a.ndim < 2 else a
    if a.ndim < 2 or a.shape[-2] != a.shape[-1]:
        raise LinAlgError(f"a square matrix or a stack of them is needed, not an array of shape {a.shape}")
    if not a.size or a.shape[-1] == 1:
        return np.exp(a)
    first = repeated(_halvings_for_range, a)
    base = repeated(_halved, a, first)
    square = base @ base
    fourth = square @ square
    sixth = fourth @ square
    further = repeated(_halvings_for_accuracy, fourth, sixth)
    halvings = first + further
    most = int(halvings.max())
    powers = [repeated(_halved, x, further, n) for n, x in ((1, base), (2, square), (4, fourth), (6, sixth))]
    odd, even = powers[0] @ repeated(_half_of_terms, 1, *powers[1:]), repeated(_half_of_terms, 0, *powers[1:])
    result = eliminated(even - odd, even + odd, a.dtype, a.shape)[0]
    is_known = repeated(_known_entries, a)
    for left in reversed(range(most)):
        result = repeated(_squared, result, a, halvings, is_known, left)
    return repeated(_with_known, result, a, is_known)


def _norm(a: Any) -> Any:
    return abs(a).sum(-2, keepdims=True).max(-1, keepdims=True)


def _halvings(excess: Any) -> Any:
    """Those that bring a number below 1. None can help one that is not finite."""
    return np.where(np.isfinite(excess), np.maximum(np.frexp(excess)[1], 0), 0)


def _halvings_for_range(a: Any) -> Any:
    """So that the sixth power cannot overflow."""
    return _halvings(_norm(a) * 2.0 ** -(np.finfo(a.dtype).maxexp // 8))


def _halvings_for_accuracy(fourth: Any, sixth: Any) -> Any:
    """Roots of the norms of powers bound the error, and may be far below the norm. Needless squarings lose digits."""
    return _halvings(np.maximum(_norm(fourth) ** (1 / 4), _norm(sixth) ** (1 / 6)) / _REACH)


def _halved(x: Any, halvings: Any, power: int = 1) -> Any:
    return x * np.ldexp(cast(np.ones_like(halvings), x.real.dtype), halvings * -power)


def _half_of_terms(first: int, square: Any, fourth: Any, sixth: Any) -> Any:
    """The polynomial in the square that has every other coefficient of the numerator, from the `first` on."""
    c = _PADE[first::2]
    low = c[3] * sixth + c[2] * fourth + c[1] * square + c[0] * identity(square, square.shape, square.dtype)
    return sixth @ (c[6] * sixth + c[5] * fourth + c[4] * square) + low


def _known_entries(a: Any) -> Any:
    """A triangle's diagonal, which squaring would round, and its zeros, of which an overflow would make NaN."""
    above, below = (x.any(MATRIX, keepdims=True) for x in (np.triu(a, 1), np.tril(a, -1)))
    column = positions(a, a.shape[-1])
    return (~above & (column >= column[:, None])) | (~below & (column <= column[:, None]))


def _with_known(x: Any, a: Any, is_known: Any) -> Any:
    on_diagonal = identity(a, a.shape, np.dtype(bool))
    return np.where(is_known, np.where(on_diagonal, np.exp(np.diagonal(a, 0, -2, -1))[..., None], 0), x)


def _squared(x: Any, a: Any, halvings: Any, is_known: Any, left: int) -> Any:
    """The step after which so many are `left`. A matrix that needs no more than those is not touched yet."""
    x = _with_known(x, _halved(a, np.minimum(halvings, left + 1)), is_known)
    return np.where(halvings > left, x @ x, x)
