"""Eigenvalue and singular value decompositions of stacks that are not empty, by two-sided Jacobi rotations.

Each function returns the values and then the vectors. The values are NaN for a matrix that is not finite.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ..arrays import VkArray, eager
from ..kernels.linalg.jacobi import widest
from ..kernels.linalg.jacobi_blocks import sweep_blocks
from ..kernels.linalg.jacobi_small import decompose_small
from .creation import positions
from .matrices import MATRIX, real_dtype
from .selection import take_along_unchecked

_MOST_SWEEPS = 100


def adjoint(a: Any) -> Any:
    return np.conjugate(a.mT) if a.dtype.kind == "c" else a.mT


def decompose_hermitian(a: VkArray) -> list[Any]:
    """As `eigh`, from the lower triangles."""
    if a.shape[-1] <= widest(a.device, a.dtype, hermitian=True):
        return _in_one_dispatch(a, sides=1)
    below = np.tril(a, -1)
    scaled, scale = _normalised(np.where(_identity(a), np.real(a), below + adjoint(below)))
    diagonal, vectors = _in_blocks(scaled, sides=1)
    return [np.real(diagonal) * scale, vectors]


def decompose_general(a: VkArray, mode: str) -> list[Any]:
    """As `svd`. `mode` is that of the `qr` which makes a tall matrix square; with "r", only the values are of use."""
    rows, columns = a.shape[-2:]
    if rows == columns <= widest(a.device, a.dtype, hermitian=False):
        return _in_one_dispatch(a, sides=2)
    if rows < columns:
        values, u, vh = decompose_general(a.mT, mode)
        return [values, vh.mT, u.mT]
    scaled, scale = _normalised(a)
    if rows == columns:
        diagonal, left, right = _in_blocks(scaled, sides=2)
        phases = np.where(diagonal == 0, 1, np.sign(diagonal))
        return [abs(diagonal) * scale, left * phases[..., None, :], adjoint(right)]
    factors: Any = np.linalg.qr(scaled, mode)  # type: ignore[call-overload]
    q, r = (None, factors) if mode == "r" else factors
    values, u, vh = decompose_general(r[..., :columns, :], mode)
    if q is not None:
        u = np.concatenate([q[..., :columns] @ u, q[..., columns:]], axis=-1)
    return [values * scale, u, vh]


def _in_one_dispatch(a: VkArray, sides: int) -> list[Any]:
    shapes, dtypes = [a.shape[:-1], *[a.shape] * sides], [real_dtype(a.dtype), *[a.dtype] * sides]
    outputs = [eager.allocate(a, shape, dtype) for shape, dtype in zip(shapes, dtypes)]
    decompose_small(a.device, math.prod(a.shape[:-2]), a.shape[-1], eager.source(a), *outputs)
    return [eager.result(output, shape, a) for output, shape in zip(outputs, shapes)]


def _identity(a: VkArray) -> Any:
    index = positions(a, a.shape[-1])
    return index[:, None] == index


def _normalised(a: Any) -> tuple[Any, Any]:
    """Matrices whose largest parts are near 1, and the powers of two that restore their values.

    One that is not finite becomes zero, and its factor NaN.
    """
    size = np.maximum(abs(a.real), abs(a.imag)) if a.dtype.kind == "c" else abs(a)
    peak = size.max(MATRIX, keepdims=True)
    finite, limit = np.isfinite(peak), -np.finfo(a.dtype).minexp
    exponent, one = np.frexp(peak)[1].clip(-limit, limit), np.ones_like(peak)
    return np.where(finite, a * np.ldexp(one, -exponent), 0), np.where(finite, np.ldexp(one, exponent), np.nan)[..., 0]


def _norm(a: Any) -> Any:
    return np.sqrt(np.real(a * np.conjugate(a)).sum(MATRIX))


def _in_blocks(a: Any, sides: int) -> list[Any]:
    """The sorted diagonal that rotations leave of normalised matrices, and the vectors of one side or both."""
    # A step of the QR algorithm parts large values from small ones, which halves the sweeps for an ill-conditioned matrix.
    vectors = [np.linalg.qr(a).Q]
    if sides == 2:
        vectors.append(np.linalg.qr(adjoint(a) @ vectors[0]).Q)
    rounding = np.finfo(a.dtype).eps * _norm(a)
    # Each vector goes through thousands of rotations, whose errors add up. So the last sweep or two start afresh,
    # from the nearly diagonal matrix that the vectors really give.
    for roundings in (64, 2):
        diagonal, *vectors = _converge([adjoint(vectors[0]) @ a @ vectors[-1], *vectors], roundings * rounding)
    return [diagonal, *vectors]


def _converge(planes: list[Any], allowed: Any) -> list[Any]:
    """Sweep a matrix and its vectors until the norm of what is off its diagonal is within `allowed`."""
    work: Any = np.stack(planes)
    hermitian = len(planes) == 2
    count, n, on_diagonal = allowed.size, work.shape[-1], _identity(planes[0])
    for _ in range(_MOST_SWEEPS):
        work = _sorted(work, hermitian)
        remaining = _norm(np.where(on_diagonal, 0, work[0]))
        if not (remaining > allowed).any():
            return [np.diagonal(work[0], 0, *MATRIX), *map(_orthonormalised, work[1:])]
        tolerances, buffer = eager.source(np.stack([allowed, remaining]) / (2 * n)), eager.contiguous(work, copy=True)
        sweep_blocks(work.device, count, n, tolerances, buffer, hermitian=hermitian)
        work = eager.result(buffer, work.shape, work)
    raise LinAlgError("Eigenvalues did not converge" if hermitian else "SVD did not converge")


def _sorted(work: Any, hermitian: bool) -> Any:
    """With the diagonal in order. Close values then share a band; apart, they would slow convergence to linear."""
    diagonal = np.diagonal(work[0], 0, *MATRIX)
    order = np.argsort(np.real(diagonal) if hermitian else -abs(diagonal), axis=-1)
    work = take_along_unchecked(work, order[None, ..., None, :], work.ndim - 1)
    return np.concatenate([take_along_unchecked(work[:1], order[None, ..., None], work.ndim - 2), work[1:]])


def _orthonormalised(v: Any) -> Any:
    """A Newton-Schulz step, which squares the distance to the nearest unitary matrix."""
    return v - v @ (adjoint(v) @ v - _identity(v)) * 0.5
