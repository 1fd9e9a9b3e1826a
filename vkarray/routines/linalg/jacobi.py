"""Eigenvalue and singular value decompositions of stacks that are not empty, by two-sided Jacobi rotations.

Each function returns the values and then the vectors. The values are NaN for a matrix that is not finite.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray
from ...arrays.algorithms import computed, computed_together, contiguous, layout_for
from ...graph import Algorithm
from ...kernels.linalg.jacobi import widest
from ...kernels.linalg.jacobi_blocks import sweep_blocks
from ...kernels.linalg.jacobi_small import decompose_small
from ...kernels.linalg.jacobi_sweeps import put_in_order
from ..creation.common import positions
from . import condensed
from .common import MATRIX, adjoint, flag_layout, real_dtype, stack

_MOST_SWEEPS = 100


def decompose_hermitian(a: VkArray, *, with_vectors: bool) -> list[Any]:
    """As `eigh`, from the lower triangles. Vectors that are not asked for may be None."""
    if a.shape[-1] <= widest(a.device, a.dtype, hermitian=True):
        return _in_one_dispatch(a, sides=1)
    below = np.tril(a, -1)
    scaled, scale = _normalised(np.where(_on_diagonal(a), np.real(a), below + adjoint(below)))
    if not with_vectors:
        return [condensed.eigenvalues(scaled) * scale, None]
    values, _, vectors = _in_blocks(scaled, sides=1)
    return [values * scale, vectors]


def decompose_general(a: VkArray, mode: str) -> list[Any]:
    """As `svd`. `mode` is that of the `qr` which makes a tall matrix square; with "r", the vectors may be None."""
    rows, columns = a.shape[-2:]
    small = widest(a.device, a.dtype, hermitian=False)
    if rows == columns <= small:
        return _in_one_dispatch(a, sides=2)
    if rows < columns:
        values, u, vh = decompose_general(a.mT, mode)
        return [values, None, None] if mode == "r" else [values, vh.mT, u.mT]
    scaled, scale = _normalised(a)
    if mode == "r" and columns > small and 2 * rows < 3 * columns:
        return [condensed.singular_values(scaled) * scale, None, None]
    if rows == columns:
        values, diagonal, left, right = _in_blocks(scaled, sides=2)
        phases = np.where(diagonal == 0, 1, np.sign(diagonal))
        return [values * scale, left * phases[..., None, :], adjoint(right)]
    factors: Any = np.linalg.qr(scaled, mode)  # type: ignore[call-overload]
    q, r = (None, factors) if mode == "r" else factors
    values, u, vh = decompose_general(r[..., :columns, :], mode)
    if q is not None:
        u = np.concatenate([q[..., :columns] @ u, q[..., columns:]], axis=-1)
    return [values * scale, u, vh]


def _in_one_dispatch(a: VkArray, sides: int) -> list[Any]:
    shapes, dtypes = [a.shape[:-1], *[a.shape] * sides], [real_dtype(a.dtype), *[a.dtype] * sides]
    matrices = contiguous(a, (math.prod(a.shape[:-2]), *a.shape[-2:]))
    layouts = [layout_for([a], shape, dtype) for shape, dtype in zip(shapes, dtypes)]
    return computed_together(Algorithm(decompose_small), [matrices], layouts, sides)


def _on_diagonal(a: VkArray) -> Any:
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


def _in_blocks(a: Any, sides: int) -> list[Any]:
    """For normalised matrices: the values, the diagonal that rotations leave, and the vectors of one side or both."""
    # A step of the QR algorithm parts large values from small ones, and so halves the sweeps if they are far apart.
    vectors = [np.linalg.qr(a).Q]
    if sides == 2:
        vectors.append(np.linalg.qr(adjoint(a) @ vectors[0]).Q)
    rounding = np.finfo(a.dtype).eps * np.linalg.matrix_norm(a, keepdims=True)
    # Each vector goes through thousands of rotations, whose errors add up. So the last sweep or two start afresh,
    # from the nearly diagonal matrix that the vectors really give.
    for roundings in (64, 2):
        work: Any = np.stack([adjoint(vectors[0]) @ a @ vectors[-1], *vectors])
        values, (rotated, *vectors) = _diagonalised(work, roundings * rounding, hermitian=sides == 1)
        vectors = [_orthonormalised(v) for v in vectors]
    return [values, np.diagonal(rotated, 0, *MATRIX), *vectors]


def _diagonalised(work: Any, allowed: Any, *, hermitian: bool) -> tuple[Any, Any]:
    """Rotate until the norm of what is off each diagonal is within `allowed`. See `put_in_order`."""
    dtype, real, batch = work.dtype, allowed.dtype, work.shape[1:-2]
    results = (work.shape, dtype), (work.shape[1:-1], real), ((*batch, 1, 2), real)
    layouts = [*(layout_for([work], *result) for result in results), flag_layout(work)]
    for _ in range(_MOST_SWEEPS):
        operands = [stack(work, dtype), stack(allowed, real)]
        work, values, tolerances, is_unfinished = computed_together(
            Algorithm(put_in_order), operands, layouts, hermitian
        )
        if not is_unfinished:
            return values, work
        operands = [stack(work, dtype, spoilt=True), stack(tolerances, real)]
        work = computed(Algorithm(sweep_blocks, overwrites=(0,)), operands, layouts[0], hermitian)
    raise LinAlgError("Eigenvalues did not converge" if hermitian else "SVD did not converge")


def _orthonormalised(v: Any) -> Any:
    """A Newton-Schulz step, which squares the distance to the nearest unitary matrix."""
    return v - v @ (adjoint(v) @ v - _on_diagonal(v)) * 0.5
