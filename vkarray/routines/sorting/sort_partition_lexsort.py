"""Every sort is stable, and puts NaN last in either direction."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import thresholds
from ...arrays import VkArray, arrays, as_array, cast, deliver, implements, new_array
from ...arrays.algorithms import computed, contiguous, layout_for
from ...graph import Algorithm
from ...kernels.sort import merge
from ...kernels.sort.selection import is_worth_selecting
from ...layout.views import copy_order, dense
from ..indexing.take import take_along_unchecked
from ..math.cumsum_cumprod import along
from ..parameters import parameter


def _sorted(a: VkArray, axis: int, *, descending: bool, indices: bool) -> VkArray:
    dtype = np.intp if indices else a.dtype
    if not a.size:
        return new_array(a, a.shape, dtype)
    wanted, length = copy_order(a._view, "C" if indices else "K"), a.shape[axis]
    filled = [*(other for other in wanted if other != axis), axis]
    rows, layout = contiguous(a.transpose(filled), (a.size // length, length)), layout_for([a], a.shape, dtype, wanted)
    as_filled, below = dense(a.shape, filled), length if indices else 0
    algorithm = Algorithm(merge.sort, narrows=is_worth_selecting if length >= thresholds.SHORTEST_NARROWED else None)
    return computed(algorithm, [rows], layout, descending, indices, filled=as_filled, below=below)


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
    """A sort, which partitions around every `kth` at once. If few places are read, only those are computed."""
    ordered = sort(a, axis)
    _check_partition(ordered.size and ordered.shape[axis or 0], kth, kind, order)
    return ordered


@implements(np.argpartition)
def argpartition(a: Any, kth: Any, axis: int | None = -1, kind: Any = "introselect", order: Any = None) -> VkArray:
    """Like `partition`, it is a sort."""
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
    return order
