"""Picking elements along an axis."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import graph
from ...arrays import VkArray, as_array, cast, deliver, implements
from ...arrays.convert import holds_arrays, host_array
from ...layout.views import View, broadcast_shapes
from .bounds import require_in_bounds


def checked_indices(indices: Any, like: VkArray, extent: int, axis: int, mode: str = "raise") -> VkArray:
    """Integers on the device that lie in `range(-extent, extent)`. Checking ones that are there waits for it."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    if isinstance(indices, list | tuple) and holds_arrays(indices):
        indices = as_array(indices)
    elif not isinstance(indices, VkArray):
        indices = host_array(indices, np.intp if np.size(indices) == 0 else None)
    if indices.dtype.kind not in "biu":
        raise TypeError(
            f"Cannot cast array data from {indices.dtype!r} to dtype('int64') according to the rule 'same_kind'"
        )
    if mode == "raise" or not extent:
        require_in_bounds([(indices, axis, extent)])
    indices = as_array(indices, like)
    if mode == "raise" or not indices.size:
        return indices  # type: ignore[no-any-return]
    return cast(indices, np.intp) % extent if mode == "wrap" else cast(indices, np.intp).clip(0, extent - 1)


def take_unchecked(a: VkArray, indices: VkArray, axis: int) -> VkArray:
    """`take`, for indices that are known to be in range."""
    base, (offset, shape, strides) = a._read()
    start = View(
        offset,
        (*shape[:axis], *indices.shape, *shape[axis + 1 :]),
        (*strides[:axis], *[0] * indices.ndim, *strides[axis + 1 :]),
    )
    aligned = indices[(..., *[None] * (a.ndim - axis - 1))]
    return VkArray(graph.gather((base, start), [graph.Lookup(aligned._read(), shape[axis], strides[axis])]))


@implements(np.take)
def take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    a = as_array(a, indices if isinstance(indices, VkArray) else None)
    if axis is None or not a.ndim:
        a, axis = a.reshape(-1), axis or 0
    axis = normalize_axis_index(axis, a.ndim)
    if isinstance(indices, int | np.integer) and mode == "raise":
        picked = a[(*[slice(None)] * axis, operator.index(indices), ...)].copy()
    else:
        picked = take_unchecked(a, checked_indices(indices, a, a.shape[axis], axis, mode), axis)
    return deliver(picked, out)


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> VkArray:
    arr = as_array(arr, indices if isinstance(indices, VkArray) else None)
    if axis is None:
        arr, axis = arr.reshape(-1), 0
    axis = normalize_axis_index(axis, arr.ndim)
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != arr.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return take_along_unchecked(arr, checked_indices(indices, arr, arr.shape[axis], axis), axis)


def take_along_unchecked(a: VkArray, indices: VkArray, axis: int) -> VkArray:
    """`take_along_axis`, for indices that are known to be in range."""
    base, view = a._read()
    first = view._replace(shape=(*view.shape[:axis], 1, *view.shape[axis + 1 :]))
    try:
        start = first.broadcast(broadcast_shapes(first.shape, indices.shape))
    except ValueError:
        raise IndexError(f"shape mismatch: indices of shape {indices.shape} do not fit an array of {a.shape}") from None
    return VkArray(graph.gather((base, start), [graph.Lookup(indices._read(), view.shape[axis], view.strides[axis])]))
