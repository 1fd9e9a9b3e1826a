"""Two-sided Jacobi rotations, for eigenvectors and singular vectors of stacks that are not empty."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray
from ...arrays.algorithms import computed, computed_together, contiguous, layout_for
from ...graph import Algorithm
from ...kernels.linalg.jacobi_blocks import sweep_blocks
from ...kernels.linalg.jacobi_small import decompose_small
from ...kernels.linalg.jacobi_sweeps import put_in_order
from ..creation.common import positions
from .common import MATRIX, adjoint, flag_layout, real_dtype, stack

_MOST_SWEEPS = 100


def in_one_dispatch(a: VkArray, sides: int) -> list[Any]:
    shapes, dtypes = [a.shape[:-1], *[a.shape] * sides], [real_dtype(a.dtype), *[a.dtype] * sides]
    matrices = contiguous(a, (math.prod(a.shape[:-2]), *a.shape[-2:]))
    layouts = [layout_for([a], shape, dtype) for shape, dtype in zip(shapes, dtypes)]
    return computed_together(Algorithm(decompose_small), [matrices], layouts, sides)


def on_diagonal(a: VkArray) -> Any:
    index = positions(a, a.shape[-1])
    return index[:, None] == index


def _rounding(a: Any) -> Any:
    return np.finfo(a.dtype).eps * np.linalg.matrix_norm(a, keepdims=True)


def refined(a: Any, v: Any) -> tuple[Any, Any]:
    """Better eigenvectors from good orthonormal ones, and whether they still need sweeps.

    Rotations whose angles have negligible squares commute, so one product makes them all.
    """
    projected = adjoint(v) @ (a @ v)
    values, below = np.diagonal(projected, 0, *MATRIX).real, np.tril(projected, -1)
    couplings, gaps = below + adjoint(below), values[..., None, :] - values[..., None]
    is_slight = abs(couplings) < abs(gaps) * math.sqrt(np.finfo(a.dtype).eps / a.shape[-1])
    remaining = np.linalg.matrix_norm(np.where(is_slight, 0, couplings), keepdims=True)
    return v + v @ np.where(is_slight, couplings / gaps, 0), (remaining > 2 * _rounding(a)).any()


def in_blocks(a: Any, vectors: list[Any]) -> list[Any]:
    """For normalised matrices, and a unitary first guess at the vectors of one side or both.

    Returns the values, the diagonal that rotations leave, and those vectors.
    """
    rounding, sides = _rounding(a), len(vectors)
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


def orthonormal(v: Any) -> Any:
    """Orthonormal columns in the place of any others. Those that are nearly so move little."""
    excess = adjoint(v) @ v - on_diagonal(v)
    distance = float(np.linalg.matrix_norm(excess).max())
    if distance > 0.5:
        return _orthonormalised(np.linalg.qr(v).Q)
    v = v - v @ excess * 0.5
    while (distance := distance**2) > np.finfo(v.dtype).eps:
        v = _orthonormalised(v)
    return v


def _orthonormalised(v: Any) -> Any:
    """A Newton-Schulz step, which squares the distance to the nearest unitary matrix."""
    return v - v @ (adjoint(v) @ v - on_diagonal(v)) * 0.5
