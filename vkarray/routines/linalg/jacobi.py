"""Two-sided Jacobi rotations, for eigenvectors and singular vectors of stacks that are not empty."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray
from ...arrays.algorithms import computed, computed_together, contiguous, layout_for
from ...arrays.repeats.replay import repeated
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


def refined(a: Any, values: Any, v: Any) -> tuple[Any, Any]:
    """Better eigenvectors from good orthonormal ones, and whether they still need sweeps or are out of order.

    Rotations whose angles have negligible squares commute, so one product makes them all.
    """
    misfit = repeated(_misfit, a, values, v)
    return repeated(_turned, v, misfit, values), repeated(_is_rough, a, misfit, values)


def _misfit(a: Any, values: Any, v: Any) -> Any:
    return adjoint(v) @ (a @ v - v * values[..., None, :])


def _couplings(misfit: Any, values: Any) -> tuple[Any, Any, Any]:
    """Those of each pair of vectors, the gaps between their values, and whether the angles are slight."""
    below, gaps = np.tril(misfit, -1), values[..., None, :] - values[..., None]
    couplings = below + adjoint(below)
    return couplings, gaps, abs(couplings) < abs(gaps) * math.sqrt(np.finfo(values.dtype).eps / values.shape[-1])


def _turned(v: Any, misfit: Any, values: Any) -> Any:
    couplings, gaps, is_slight = _couplings(misfit, values)
    return v + v @ np.where(is_slight, couplings / gaps, 0)


def _is_rough(a: Any, misfit: Any, values: Any) -> Any:
    couplings, _, is_slight = _couplings(misfit, values)
    # The diagonal has the rounding errors of the values too, so it is allowed more.
    remaining = np.where(on_diagonal(a), misfit * 0.25, np.where(is_slight, 0, couplings))
    return (np.linalg.matrix_norm(remaining, keepdims=True) > 2 * _rounding(a)).any()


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
    excess = repeated(_excess, v)
    distance = float(repeated(_largest_norm, excess))
    if distance > 0.5:
        return _orthonormalised(np.linalg.qr(v).Q)
    v = repeated(_corrected, v, excess)
    while (distance := distance**2) > np.finfo(v.dtype).eps:
        v = _orthonormalised(v)
    return v


def _orthonormalised(v: Any) -> Any:
    """A Newton-Schulz step, which squares the distance to the nearest unitary matrix."""
    return repeated(_corrected, v, repeated(_excess, v))


def _excess(v: Any) -> Any:
    return adjoint(v) @ v - on_diagonal(v)


def _largest_norm(a: Any) -> Any:
    return np.linalg.matrix_norm(a).max()


def _corrected(v: Any, excess: Any) -> Any:
    return v - v @ excess * 0.5
