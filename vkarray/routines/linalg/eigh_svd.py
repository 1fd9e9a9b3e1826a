"""Eigenvalues of Hermitian matrices, and singular values."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, as_array, cast, implements, new_array
from ..indexing.take import take_along_unchecked
from .common import adjoint, common_dtype, identity, real_dtype, require_square, require_stack
from .decompositions import decompose_general, decompose_hermitian


class EighResult(NamedTuple):
    eigenvalues: VkArray
    eigenvectors: VkArray


class SVDResult(NamedTuple):
    U: VkArray
    S: VkArray
    Vh: VkArray


@implements(np.linalg.eigh)
def eigh(a: Any, UPLO: str = "L") -> EighResult:
    values, vectors = _hermitian(a, UPLO, with_vectors=True)
    return EighResult(values, _in_c_order(vectors))


@implements(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    return _hermitian(a, UPLO, with_vectors=False)[0]


def _hermitian(a: Any, UPLO: str, *, with_vectors: bool) -> tuple[Any, Any]:
    if UPLO.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    a = as_array(a)
    require_square(a)
    a = cast(a, common_dtype(a))
    if not a.size or a.shape[-1] == 1:
        return np.diagonal(a, 0, -2, -1).real.copy(), new_array(a, a.shape, a.dtype, 1)
    lower = a if UPLO.upper() == "L" else adjoint(a)
    values, vectors = decompose_hermitian(lower, with_vectors=with_vectors)
    # LAPACK has a formula for 2 x 2 matrices, which cannot fail.
    if a.shape[-1] > 2 and np.isnan(values).any():
        _raise_unless_infinite(np.tril(lower), values, "Eigenvalues did not converge")
    return values, vectors


@implements(np.linalg.svd)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    a = as_array(a)
    require_stack(a)
    a = cast(a, common_dtype(a))
    if hermitian and not compute_uv:
        return _in_c_order(np.sort(abs(eigvalsh(a)))[..., ::-1])
    if hermitian:
        values, u, vh = _from_eigenvalues(*eigh(a))
    elif not a.size:
        values, u, vh = _of_nothing(a, full_matrices)
    else:
        values, u, vh = decompose_general(a, "r" if not compute_uv else "complete" if full_matrices else "reduced")
        if np.isnan(values).any():
            _raise_unless_infinite(a, values, "SVD did not converge")
    return SVDResult(_in_c_order(u), values, _in_c_order(vh)) if compute_uv else values


@implements(np.linalg.svdvals)
def svdvals(x: Any, /) -> Any:
    return svd(x, compute_uv=False)


def _in_c_order(a: Any) -> Any:
    return a if a.flags.c_contiguous else a.copy()


def _raise_unless_infinite(a: Any, values: Any, message: str) -> None:
    """As in NumPy, an infinite entry gives NaN values quietly, but a NaN is an error."""
    if np.isnan(a).any() or (np.isnan(values[..., 0]) & np.isfinite(a).all((-2, -1))).any():
        raise LinAlgError(message)


def _from_eigenvalues(values: Any, vectors: Any) -> list[Any]:
    order: Any = np.argsort(abs(values), axis=-1)[..., ::-1]
    values = take_along_unchecked(values, order, values.ndim - 1)
    u = take_along_unchecked(vectors, order[..., None, :], values.ndim)
    return [abs(values), u, adjoint(u * np.copysign(1, values)[..., None, :])]


def _of_nothing(a: VkArray, full_matrices: bool) -> list[Any]:
    *stack, rows, columns = a.shape
    fewer = min(rows, columns)
    shapes = [(rows, rows), (columns, columns)] if full_matrices else [(rows, fewer), (fewer, columns)]
    bases = [identity(a, (*stack, *shape), a.dtype).copy() for shape in shapes]
    return [new_array(a, (*stack, fewer), real_dtype(a.dtype)), *bases]
