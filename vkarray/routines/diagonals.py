"""Diagonals and triangles of matrices, and their indices."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import VkArray, as_array, assign, implements, new_array
from ..layout.views import View
from .advanced_indexing import cycled, destination
from .creation import diagonal_offsets, ones
from .masks import nonzero
from .ranges import arange
from .views import diagonal, shape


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


def _require_cube(extents: tuple[int, ...], *, or_any_matrix: bool = False) -> None:
    if len(extents) < 2:
        raise ValueError("array must be at least 2-d")
    if len(set(extents)) > 1 and not (or_any_matrix and len(extents) == 2):
        raise ValueError("All dimensions of input must be of equal length")


@implements(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    a = destination(a, "fill_diagonal")
    _require_cube(a.shape, or_any_matrix=True)
    values = as_array(val, a, a.dtype)
    if wrap and a.shape[0] > a.shape[1]:
        a.flat[:: a.shape[1] + 1] = values
    elif values.size:
        line = a._with_view(View(a._view.offset, (min(a.shape),), (sum(a._view.strides),)))
        assign(line, cycled(values, line.shape))


def _device(arr: Any) -> Any:
    return arr.device if isinstance(arr, VkArray) else None


@implements(np.diag_indices)
def diag_indices(n: int, ndim: int = 2, *, device: Any = None) -> tuple[VkArray, ...]:
    return (arange(n, device=device),) * ndim


@implements(np.diag_indices_from)
def diag_indices_from(arr: Any) -> tuple[VkArray, ...]:
    _require_cube(shape(arr))
    return diag_indices(len(arr), len(shape(arr)), device=_device(arr))


@implements(np.tril_indices)
def tril_indices(n: int, k: int = 0, m: int | None = None, *, device: Any = None) -> tuple[VkArray, ...]:
    return nonzero(diagonal_offsets(n, m, device) <= k)


@implements(np.triu_indices)
def triu_indices(n: int, k: int = 0, m: int | None = None, *, device: Any = None) -> tuple[VkArray, ...]:
    return nonzero(diagonal_offsets(n, m, device) >= k)


def _from_matrix(indices: Callable[..., tuple[VkArray, ...]]) -> Callable[..., tuple[VkArray, ...]]:
    def indices_from(arr: Any, k: int = 0) -> tuple[VkArray, ...]:
        if len(extents := shape(arr)) != 2:
            raise ValueError("input array must be 2-d")
        return indices(extents[0], k, extents[1], device=_device(arr))

    return indices_from


tril_indices_from = implements(np.tril_indices_from)(_from_matrix(tril_indices))
triu_indices_from = implements(np.triu_indices_from)(_from_matrix(triu_indices))


@implements(np.mask_indices)
def mask_indices(n: int, mask_func: Callable[..., Any], k: Any = 0) -> tuple[VkArray, ...]:
    return nonzero(mask_func(ones((n, n), int), k))
