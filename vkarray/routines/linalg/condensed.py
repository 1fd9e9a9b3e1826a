"""Eigenvalues and singular values by way of tridiagonal and bidiagonal form, for matrices whose entries are near 1."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import new_array
from ...arrays.algorithms import computed, computed_together, layout_for
from ...graph import Algorithm
from ...kernels.linalg.bisection import largest_eigenvalues
from ...kernels.linalg.condensed import BETAS, DIAGONAL, NOTES, bidiagonalise, headroom, tridiagonalise
from .common import stack


def eigenvalues(a: Any) -> Any:
    """Both triangles are read."""
    notes, _ = _tridiagonal(a, kept=2)
    return _largest(_row(notes, DIAGONAL), _row(notes, BETAS), a.shape[-1])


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
