"""Eigenvalues and singular values by way of tridiagonal and bidiagonal form, for matrices scaled to about 1."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import new_array
from ...arrays.algorithms import computed, computed_together, layout_for
from ...arrays.repeats.replay import repeated
from ...graph import Algorithm
from ...kernels.linalg.bisection import largest_eigenvalues
from ...kernels.linalg.condensed import BETAS, DIAGONAL, NOTES, TAUS, bidiagonalise, headroom, tridiagonalise
from ...kernels.linalg.inverse_iteration import solve_shifted
from ..creation.common import positions
from .common import adjoint, stack
from .triangular import substituted

_BLOCK = 128  # Reflectors that act together.


def eigenvalues(a: Any) -> Any:
    """Both triangles are read."""
    return repeated(_values, _tridiagonal(a, kept=2)[0])


def eigenpairs(a: Any) -> tuple[Any, Any]:
    """The eigenvalues, and unit vectors with small residuals.

    Each is found alone, so those of close values are far from orthogonal, and may even be alike or zero.
    """
    notes, reflectors = _tridiagonal(a, kept=a.shape[-1])
    values = repeated(_values, notes)
    return values, repeated(_vectors, notes, reflectors, values)


def _values(notes: Any) -> Any:
    return _largest(_row(notes, DIAGONAL), _row(notes, BETAS), notes.shape[-1])


def _vectors(notes: Any, reflectors: Any, values: Any) -> Any:
    diagonal, beside = _row(notes, DIAGONAL), _row(notes, BETAS)
    z: Any = np.broadcast_to(_noise(values), reflectors.shape)
    for _ in range(2):
        operands = [
            stack(z, z.dtype, spoilt=True),
            *(stack(x, z.dtype) for x in (diagonal, beside, values[..., None, :])),
        ]
        z = computed(Algorithm(solve_shifted, overwrites=(0,)), operands, layout_for([notes], z.shape, z.dtype))
        z = z / np.linalg.norm(z, axis=-2, keepdims=True)
    return _reflected(np.where(np.isfinite(z), z, 0), np.triu(reflectors, 1), notes[..., TAUS, :])


def singular_values(a: Any) -> Any:
    """Of matrices that are not wide.

    With their negatives, they are the eigenvalues of Golub and Kahan's matrix. That has a zero diagonal, and beside it
    the entries of the bidiagonal form.
    """
    *batch, m, n = a.shape
    work, layout = stack(a * headroom(a.dtype), a.dtype, spoilt=True), layout_for([a], (*batch, NOTES, m + n), a.dtype)
    beside = _row(computed(Algorithm(bidiagonalise, overwrites=(0,)), [work], layout), BETAS)[..., : 2 * n]
    return abs(_largest(new_array(a, beside.shape, beside.dtype, 0), beside, n)[..., ::-1])


def _tridiagonal(a: Any, kept: int) -> list[Any]:
    *batch, _, n = a.shape
    layouts = [layout_for([a], (*batch, rows, n), a.dtype) for rows in (NOTES, kept)]
    work = stack(a * headroom(a.dtype), a.dtype, spoilt=True)
    return computed_together(Algorithm(tridiagonalise, overwrites=(0,)), [work], layouts, kept)


def _row(notes: Any, row: int) -> Any:
    return notes[..., row : row + 1, :].real * (1 / headroom(notes.dtype))


def _largest(diagonal: Any, beside: Any, count: int) -> Any:
    layout = layout_for([diagonal], (*diagonal.shape[:-2], count), diagonal.dtype)
    return computed(Algorithm(largest_eigenvalues), [stack(x, x.dtype) for x in (diagonal, beside)], layout, count)


def _noise(values: Any) -> Any:
    """A square of numbers between -1 and 1 that look random, and are the same every time."""
    index = positions(values, values.shape[-1]).astype(np.uint32)
    bits = index[:, None] * 0x10001 + index * 0x9E3779B1
    for _ in range(3):
        bits = (bits ^ bits >> 15) * 0x2C1B3C6D + 1
    return bits.astype(values.dtype) * 2.0**-31 - 1


def _reflected(z: Any, reflectors: Any, taus: Any) -> Any:
    """The product of the reflectors, whose vectors are given as rows, and `z`.

    A block of them is `1 - V T V^H`, and the inverse of T is `V^H V` above the diagonal and `1 / tau` on it.
    """
    *batch, n = taus.shape
    count = -(-n // _BLOCK)
    size = -(-n // count)
    # Reflectors that change nothing fill the last block.
    rows, weights = (new_array(z, (*batch, count * size, columns), taus.dtype, 0) for columns in (n, 1))
    rows[..., :n, :], weights[..., :n, 0] = reflectors, taus
    v, tau = rows.reshape(*batch, count, size, n).mT, weights.reshape(*batch, count, size, 1)
    weighted = substituted(tau * (adjoint(v) @ v), tau * adjoint(v), lower=False, unit=True)
    for block in reversed(range(count)):
        z = z - v[..., block, :, :] @ (weighted[..., block, :, :] @ z)
    return z
