"""Sorting, and searching what is sorted. Every sort is stable, and puts NaN last in either direction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..arrays import VkArray, arrays, as_array, cast, deliver, eager, implements, new_array
from ..arrays.eager import require_one_device, transposed_result
from ..arrays.extremes import bounded, known_below
from ..kernels.sort import merge as kernel
from ..kernels.sort import search
from ..layout.views import copy_order
from .parameters import parameter
from .scans import along
from .selection import take_along_unchecked


def _sorted(a: VkArray, axis: int, *, descending: bool, indices: bool) -> VkArray:
    if not a.size:
        return new_array(a, a.shape, np.intp if indices else a.dtype)
    wanted, length = copy_order(a._view, "C" if indices else "K"), a.shape[axis]
    filled = [*(other for other in wanted if other != axis), axis]
    rows = eager.source(a.transpose(filled))
    buffer = kernel.sort(a.device, rows, a.size // length, length, descending=descending, indices=indices)
    result = transposed_result(buffer, a, filled, wanted)
    return bounded(result, length) if indices else result


@implements(np.sort)
def sort(
    a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, *, stable: Any = None, descending: bool = False
) -> VkArray:
    a = as_array(a)
    np.empty(0).sort(kind=kind, order=order, stable=stable)  # NumPy checks the keywords.
    if axis is not None:
        axis = normalize_axis_index(axis, a.ndim)  # Unlike argsort, it refuses a 0-D array.
    return _sorted(*along(a, axis), descending=bool(descending), indices=False)


@implements(np.argsort)
def argsort(
    a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, *, stable: Any = None, descending: bool = False
) -> VkArray:
    np.empty(0).sort(kind=kind, order=order, stable=stable)
    return _sorted(*along(as_array(a), axis), descending=bool(descending), indices=True)


def _check_partition(length: int, kth: Any, kind: Any, order: Any) -> None:
    kth = np.asarray(parameter(kth))
    np.empty(0).partition(kth, kind=kind, order=order)  # NumPy checks all but the range.
    for k in kth.ravel().tolist() if length else ():
        if not -length <= k < length:
            raise ValueError(f"kth(={k}) out of bounds ({length})")


@implements(np.partition)
def partition(a: Any, kth: Any, axis: int | None = -1, kind: Any = "introselect", order: Any = None) -> VkArray:
    """Sorts completely, which partitions around every `kth` at once."""
    ordered = sort(a, axis)
    _check_partition(ordered.size and ordered.shape[axis or 0], kth, kind, order)
    return ordered


@implements(np.argpartition)
def argpartition(a: Any, kth: Any, axis: int | None = -1, kind: Any = "introselect", order: Any = None) -> VkArray:
    """Sorts completely, which partitions around every `kth` at once."""
    indices = argsort(a, axis)
    _check_partition(indices.size and indices.shape[axis or 0], kth, kind, order)
    return indices


@implements(np.sort_complex)
def sort_complex(a: Any) -> VkArray:
    ordered = sort(a)
    return cast(ordered, np.sort_complex(np.empty(0, ordered.dtype)).dtype)


@implements(np.lexsort)
def lexsort(keys: Any, axis: int = -1) -> Any:
    members = arrays(*keys) if np.iterable(keys) else []
    if not members:
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    if len({key.shape for key in members}) > 1:
        raise ValueError("all keys need to be the same shape")
    axis = along(members[0], axis)[1]
    if not members[0].ndim:
        return deliver(new_array(members[0], (), np.intp))
    order = argsort(members[0], axis)
    for key in members[1:]:
        order = take_along_unchecked(order, argsort(take_along_unchecked(key, order, axis), axis), axis)
    return bounded(order, order.shape[axis])


def _require_1d(shape: Sequence[int]) -> None:
    if len(shape) != 1:
        raise ValueError(f"object {'too deep' if shape else 'of too small depth'} for desired array")


def _check_sorter(sorter: VkArray, length: int) -> None:
    if sorter.ndim != 1 or sorter.dtype.kind not in "iu":
        raise TypeError(f"sorter must be a 1-d array of integers, not {sorter.dtype} of shape {sorter.shape}")
    if sorter.size != length:
        raise ValueError("sorter.size must equal a.size")
    if not known_below(sorter, length) and ((sorter < 0) | (sorter >= length)).any():
        raise ValueError("Sorter index out of range.")


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    np.empty(0).searchsorted(0, side)  # NumPy checks the keyword.
    a, v, *sorters = members = arrays(a, v) if sorter is None else arrays(a, v, sorter)
    require_one_device(*members)
    _require_1d(a.shape)
    if sorters:
        _check_sorter(sorters[0], a.size)
    if not (a.size and v.size):
        return deliver(new_array(v, v.shape, np.intp))
    dtype = np.promote_types(a.dtype, v.dtype)
    table, needles, through = eager.source(a, dtype), eager.source(v, dtype), next(map(eager.source, sorters), None)
    found = search.search(a.device, table, a.size, needles, v.size, right=side in ("right", b"right"), sorter=through)
    return deliver(bounded(eager.result(found, v.shape, a, v), a.size + 1))


def _decreases(bins: Any) -> bool:
    """The first neighbours that differ set the direction. Like NumPy, this takes a NaN for a step down."""
    if len(bins) < 2:
        return False
    rises, falls, differs = bins[:-1] < bins[1:], bins[:-1] > bins[1:], bins[:-1] != bins[1:]
    summary = np.stack([rises.any(), falls.any(), differs.any(), rises.argmax() == differs.argmax()])
    rise, fall, differ, rise_first = summary.tolist()
    if rise and (fall or not rise_first):
        raise ValueError("bins must be monotonically increasing or decreasing")
    return bool(differ and not rise)


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    x, edges = arrays(x, bins)
    if "c" in (x.dtype.kind, edges.dtype.kind):
        raise TypeError("x and bins may not be complex")
    _require_1d(edges.shape)
    side = "left" if right else "right"
    if _decreases(bins if isinstance(bins, np.ndarray) else edges):
        return len(edges) - searchsorted(edges[::-1], x, side)
    return searchsorted(edges, x, side)
