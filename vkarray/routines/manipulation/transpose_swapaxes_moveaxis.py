"""Views with their axes in another order."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...arrays import VkArray, as_array, implements
from .reshape_ravel_squeeze_expand_dims import ndim


@implements(np.transpose)
def transpose(a: Any, axes: Any = None) -> VkArray:
    array = as_array(a)
    axes = range(array.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, array.ndim, "axes")
    if len(axes) != array.ndim:
        raise ValueError("axes don't match array")
    return array.copy() if array._scalar else array._with_view(array._view.permuted(axes))


@implements(np.swapaxes)
def swapaxes(a: Any, axis1: int, axis2: int) -> VkArray:
    a = as_array(a)
    axes, first, second = list(range(a.ndim)), normalize_axis_index(axis1, a.ndim), normalize_axis_index(axis2, a.ndim)
    axes[first], axes[second] = second, first
    return transpose(a, axes)


@implements(np.matrix_transpose)
def matrix_transpose(x: Any, /) -> VkArray:
    if ndim(x) < 2:
        raise ValueError(f"Input array must be at least 2-dimensional, but it is {ndim(x)}")
    return swapaxes(x, -1, -2)


@implements(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> VkArray:
    a = as_array(a)
    # Strides that number the axes show where NumPy moves each.
    numbered = np.lib.stride_tricks.as_strided(np.empty(0, np.int8), (0,) * a.ndim, range(a.ndim))
    return transpose(a, np.moveaxis(numbered, source, destination).strides)


@implements(np.rollaxis)
def rollaxis(a: Any, axis: int, start: int = 0) -> VkArray:
    rank = ndim(a)
    axis, before = normalize_axis_index(axis, rank), start + rank if start < 0 else start
    if not 0 <= before <= rank:
        raise np.exceptions.AxisError(f"'start' arg requires {-rank} <= start < {rank + 1}, but {start} was passed in")
    return moveaxis(a, axis, before - (axis < before))
