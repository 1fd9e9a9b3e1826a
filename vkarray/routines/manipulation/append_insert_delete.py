"""Adding and removing elements."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...arrays import VkArray, arrays, as_array, assign, cast, implements, new_array
from ...arrays.convert import host_array
from ...layout.views import out_of_bounds
from ..creation.arange_linspace import arange
from ..creation.asarray_array_copy_require import array, asarray
from ..creation.common import positions
from ..indexing.compress_extract import compress
from ..indexing.take import checked_indices, take_unchecked
from ..sorting.nonzero_argwhere import flatnonzero
from .common import along
from .concatenate_stack import concatenate


def _lined_up(arr: Any, axis: int | None, *others: Any) -> tuple[VkArray, int]:
    arr = as_array(arr, next((x for x in others if isinstance(x, VkArray)), None))
    return (arr.ravel(), 0) if axis is None else (arr, normalize_axis_index(axis, arr.ndim))


def _indices(obj: Any) -> Any:
    """An array on the host or the device. An empty list counts as integers."""
    indices = obj if isinstance(obj, VkArray) else host_array(obj)
    return indices.astype(np.intp) if isinstance(obj, list | tuple | range) and not indices.size else indices


def _ordered_like(result: VkArray, arr: VkArray) -> VkArray:
    return asarray(result, order="F" if arr.flags.fnc else "C")


@implements(np.append)
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate(arrays(arr, values), axis)


def _without_range(arr: VkArray, axis: int, gone: range) -> VkArray:
    gone, n = gone if gone.step > 0 else gone[::-1], arr.shape[axis]
    kept: Any = positions(arr, n - len(gone))
    if gone:
        # How many have gone before each element that stays.
        passed = (kept - gone.start) // (gone.step - 1) + 1 if gone.step > 1 else (kept >= gone.start) * len(gone)
        kept = kept + passed.clip(0, len(gone))
    return take_unchecked(arr, kept, axis)


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: int | None = None) -> VkArray:
    arr, axis = _lined_up(arr, axis, obj)
    n = arr.shape[axis]
    if isinstance(obj, slice):
        return _ordered_like(_without_range(arr, axis, range(n)[obj]), arr)
    indices = _indices(obj)
    if indices.size == 1 and indices.dtype.kind in "iu":
        if not -n <= (index := indices.item()) < n:
            raise out_of_bounds(index, axis, n)
        return _ordered_like(_without_range(arr, axis, range(index % n, index % n + 1)), arr)
    if indices.dtype == bool and indices.shape != (n,):
        raise ValueError(f"a mask for delete must have shape ({n},), the length of the axis, not {indices.shape}")
    keep = new_array(arr, (n,), bool, True)
    keep[indices] = False
    return _ordered_like(compress(keep, arr, axis), arr)


def _insert_at(arr: VkArray, axis: int, indices: Any, values: Any) -> Any:
    n, index = arr.shape[axis], operator.index(indices.item())
    if not -n <= index <= n:
        raise out_of_bounds(index, axis, n)
    values = array(as_array(values, arr, arr.dtype), copy=None, ndmin=arr.ndim)
    if not indices.ndim:  # As in `arr[:, 2] = values`, where the axis itself is missing.
        values = np.moveaxis(values, 0, axis)
    inserted = new_array(arr, (*arr.shape[:axis], values.shape[axis], *arr.shape[axis + 1 :]), arr.dtype)
    assign(inserted, values)
    return concatenate([along(arr, axis, slice(index)), inserted, along(arr, axis, slice(index, None))], axis)


def _insert_each(arr: VkArray, axis: int, indices: VkArray, values: Any) -> VkArray:
    n, count = arr.shape[axis], indices.size
    if indices.dtype.kind not in "iu":
        raise IndexError(f"indices for insert must be integers or booleans, not {indices.dtype}")
    indices = cast(indices, np.intp)
    checked_indices(indices - (indices == n).astype(np.intp) * n, arr, max(n, 1), axis)
    places: Any = np.where(indices < 0, indices + n, indices)
    # Each moves along by the number that are inserted before it.
    places[places.argsort(kind="stable")] += positions(arr, count)
    is_old = new_array(arr, (n + count,), bool, True)
    is_old[places] = False
    result = new_array(arr, (*arr.shape[:axis], n + count, *arr.shape[axis + 1 :]), arr.dtype)
    before = (slice(None),) * axis
    result[(*before, places)], result[(*before, is_old)] = values, arr
    return result


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> VkArray:
    arr, axis = _lined_up(arr, axis, obj, values)
    indices = arange(*obj.indices(arr.shape[axis]), device=arr.device) if isinstance(obj, slice) else _indices(obj)
    if indices.ndim > 1 or (indices.dtype == bool and not indices.ndim):
        raise ValueError(f"indices for insert must be a number or 1-D, and a mask 1-D, not of shape {indices.shape}")
    if indices.dtype == bool:
        indices = flatnonzero(as_array(indices, arr))
    if indices.size == 1:
        return _ordered_like(_insert_at(arr, axis, indices, values), arr)
    return _ordered_like(_insert_each(arr, axis, as_array(indices, arr), values), arr)
