"""Matrices made from a diagonal or a triangle."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, assign, implements, new_array
from ..indexing.diagonal_fill_diagonal import diagonal
from .eye_identity_tri import diagonal_offsets


def _triangle(m: Any, k: int, keeps: np.ufunc) -> Any:
    m = as_array(m)
    if not m.ndim:
        raise TypeError("a 0-D array has no triangles")
    rows, columns = (m.shape * 2)[-2:]
    return np.where(keeps(diagonal_offsets(rows, columns, m.device), k), m, m.dtype.type())


@implements(np.tril)
def tril(m: Any, k: int = 0) -> Any:
    return _triangle(m, k, np.less_equal)


@implements(np.triu)
def triu(m: Any, k: int = 0) -> Any:
    return _triangle(m, k, np.greater_equal)


@implements(np.diag)
def diag(v: Any, k: int = 0) -> VkArray:
    v = as_array(v)
    if v.ndim not in (1, 2):
        raise ValueError("Input must be 1- or 2-d.")
    return diagflat(v, k) if v.ndim == 1 else diagonal(v, k)


@implements(np.diagflat)
def diagflat(v: Any, k: int = 0) -> VkArray:
    v = as_array(v)
    matrix = new_array(v, (v.size + abs(operator.index(k)),) * 2, v.dtype)
    assign(matrix._with_view(diagonal(matrix, k)._view), v.reshape(-1), fusable=True)
    return matrix
