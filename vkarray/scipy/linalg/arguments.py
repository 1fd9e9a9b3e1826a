"""SciPy's rules for the dtypes and shapes of matrices, and its checks of their elements."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, arrays, cast
from ...arrays.repeats.replay import repeated
from ...errors import warn_at_user
from ...layout.views import broadcast_shapes
from ..serving import from_scipy

_NOT_FINITE = 2  # A status. It hides 1, which stands for a failure.


def for_lapack(*given: Any, integers: Any = np.float32) -> list[Any]:
    """Arrays of one inexact dtype. Booleans and integers count as at least `integers`."""
    operands = arrays(*given)
    least = (np.promote_types(x.dtype, np.float32 if x.dtype.kind in "fc" else integers) for x in operands)
    dtype = np.result_type(*least)
    return [cast(x, dtype) for x in operands]


def require_matrices(a: VkArray, *, square: bool = False) -> None:
    if a.ndim < 2 or (square and a.shape[-2] != a.shape[-1]):
        raise ValueError(f"a {'square ' * square}matrix or a stack of them is needed, not an array of shape {a.shape}")


def right_sides(a: VkArray, b: Any) -> Any:
    """`b` as a matrix for each member of both stacks. `a` has a column for each row of a solution."""
    if not b.ndim or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
        raise ValueError(f"a matrix of shape {a.shape} cannot have a right-hand side of shape {b.shape}")
    b = b[:, None] if b.ndim == 1 else b
    shape = (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:])
    return b if b.shape == shape else np.broadcast_to(b, shape)


def shaped_for(b: VkArray, x: Any) -> Any:
    """The solution for what `right_sides` made of `b`."""
    return x[..., 0] if b.ndim == 1 else x


def transposed(a: Any, trans: Any) -> Any:
    """`trans` is LAPACK's: 0 or "N" for the matrix itself, 1 or "T" for its transpose, 2 or "C" for its adjoint."""
    if trans in (0, "N"):
        return a
    if trans not in (1, "T", 2, "C"):
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return np.conjugate(a.mT) if trans in (2, "C") and a.dtype.kind == "c" else a.mT


def has_failed(check_finite: bool, *operands: VkArray, flag: Any = None) -> bool:
    """Whether a scalar flag is raised, unless an operand that is to be checked is not finite. It takes one wait."""
    checked = [x for x in operands if x.size] if check_finite else []
    if not checked:
        return flag is not None and bool(flag)
    if (status := int(repeated(_status, flag, *checked))) == _NOT_FINITE:
        raise ValueError("an array has an infinity or a NaN in it; pass check_finite=False to go on regardless")
    return bool(status)


def _status(flag: Any, *operands: Any) -> Any:
    is_finite = functools.reduce(operator.and_, (np.isfinite(x).all() for x in operands))
    return np.where(is_finite, 0 if flag is None else flag != 0, _NOT_FINITE)


def require_finite(check_finite: bool, *operands: VkArray) -> None:
    has_failed(check_finite, *operands)


def require_regular(check_finite: bool, *operands: VkArray, flag: Any) -> None:
    if has_failed(check_finite, *operands, flag=flag):
        raise LinAlgError("a matrix is singular: one of its pivots is zero")


def warn_of(message: str) -> None:
    """With SciPy's LinAlgWarning or, without SciPy, the class that it derives from."""
    try:
        category = from_scipy("linalg", "LinAlgWarning").LinAlgWarning
    except ModuleNotFoundError:
        category = RuntimeWarning
    warn_at_user(message, category)
