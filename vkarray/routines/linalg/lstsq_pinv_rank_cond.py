"""What follows from singular values: ranks, condition numbers, pseudo-inverses and least squares."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, arrays, as_array, cast, deliver, implements, new_array
from ...kernels.common.elements import DType
from .common import MATRIX, adjoint, common_dtype, real_dtype, require_matrix, require_stack
from .eigh_svd import svd
from .norm import norm
from .solve_inv_det import inverse, solve

_NOT_GIVEN: Any = object()


def _widened(dtype: DType) -> DType:
    """NumPy's default cutoffs suit double precision, in which it finds the singular values of every dtype."""
    return np.promote_types(dtype, np.float64)


def _rounding(a: VkArray, dtype: DType) -> float:
    """The share of the largest singular value that the others may owe to rounding."""
    return max(a.shape[-2:]) * float(np.finfo(dtype).eps)


def _for_each(cutoff: Any, values: Any) -> Any:
    """One number, or one for each matrix, ready to meet its singular values."""
    if type(cutoff) in (int, float):
        return cutoff
    return as_array(cutoff, values, _widened(values.dtype))[..., None]


def _significant(values: Any, share: Any) -> Any:
    return values > _for_each(share, values) * values[..., :1]


def _reciprocals(values: Any, kept: Any) -> Any:
    return np.where(kept, 1 / values, 0)


@implements(np.linalg.matrix_rank)
def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank takes tol or rtol, not both")
    a = as_array(A)
    if a.ndim < 2:
        return int(bool(a.any()))
    values = svd(a, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return (values > _for_each(tol, values)).sum(-1)
    return _significant(values, _rounding(a, values.dtype) if rtol is None else rtol).sum(-1)


@implements(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    require_stack(x := as_array(x))
    if 0 in x.shape[-2:]:
        raise LinAlgError("cond is not defined on empty arrays")
    if p in (None, 2, -2):
        values = svd(x, compute_uv=False)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        inverted = inverse(x, checked=False)
        inverted = np.where(np.isfinite(inverted).all(MATRIX, keepdims=True), inverted, math.nan)
        ratio = norm(x, p, MATRIX) * norm(inverted, p, MATRIX)
    # A NaN that was not in the matrix comes of its being singular.
    singular: Any = np.isnan(ratio) & ~np.isnan(x).any(MATRIX)
    return deliver(as_array(np.where(singular, math.inf, ratio)))


@implements(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _NOT_GIVEN) -> Any:
    if rcond is not None and rtol is not _NOT_GIVEN:
        raise ValueError("pinv takes rcond or rtol, not both")
    require_stack(a := as_array(a))
    if 0 in a.shape[-2:]:
        return new_array(a, a.mT.shape, a.dtype)
    dtype = common_dtype(a)
    u, values, vh = svd(cast(a, _widened(dtype)), full_matrices=False, hermitian=hermitian)
    if rtol is not _NOT_GIVEN:
        rcond = _rounding(a, dtype) if rtol is None else rtol
    elif rcond is None:
        rcond = 1e-15 if values.dtype == np.float64 else _rounding(a, dtype)
    kept = _significant(values, rcond)
    if kept.shape != values.shape:
        raise ValueError(f"pinv: the cutoff must be one number, or broadcast to the stack's shape {a.shape[:-2]}")
    return cast(adjoint(vh) @ (_reciprocals(values, kept)[..., None] * adjoint(u)), dtype)


@implements(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> tuple[Any, Any, Any, Any]:
    a, b = arrays(a, b)
    is_vector = b.ndim == 1
    require_matrix(a, b := b[:, None] if is_vector else b)
    if len(a) != len(b):
        raise LinAlgError(f"Incompatible dimensions: a has {len(a)} rows, but b has {len(b)}")
    dtype, (rows, columns) = common_dtype(a, b), a.shape
    a, b = (cast(x, _widened(dtype)) for x in (a, b))
    share = _rounding(a, a.dtype) if rcond is None else float(rcond)
    # To LAPACK, a share that is not between 0 and 1 stands for the unit roundoff.
    share = share if 0 < share < 1 else float(np.finfo(a.dtype).epsneg)
    x, values = _by_triangle(a, b, share) if rows >= columns > 0 and b.size else _by_svd(a, b, share)
    rank, real = _significant(values, share).sum(dtype=np.int32), real_dtype(dtype)
    if rows > columns and rank == columns:
        misfit = b - a @ x
        residuals = cast(np.real(misfit * np.conjugate(misfit)).sum(0), real)
    else:
        residuals = new_array(a, (0,), real)
    return cast(x[:, 0] if is_vector else x, dtype), residuals, rank, cast(values, real)


def _by_svd(a: Any, b: Any, share: float) -> tuple[Any, Any]:
    """The shortest solution of least squares, and the singular values."""
    u, values, vh = svd(a, full_matrices=False)
    return adjoint(vh) @ (_reciprocals(values, _significant(values, share))[:, None] * (adjoint(u) @ b)), values


def _by_triangle(a: Any, b: Any, share: float) -> tuple[Any, Any]:
    """The same, from the QR factors of a matrix that is not wide. If its rank is full, no singular vector is needed."""
    n = a.shape[1]
    if b.shape[1] == 1:
        # As a last column, `b` is reflected along with the others. Of several, one with a NaN could spoil the rest.
        both: Any = np.linalg.qr(np.concatenate([a, b], axis=1), "r")
        r, reflected = both[:n, :n], both[:n, n:]
    else:
        q, r = np.linalg.qr(a)
        reflected = adjoint(q) @ b
    values = svd(r, compute_uv=False)
    if values[-1] > max(share, _rounding(a, a.dtype)) * values[0]:
        return solve(r, reflected), values
    return _by_svd(r, reflected, share)
