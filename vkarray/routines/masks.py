"""Selecting by a mask and repeating by counts. The result's size depends on the data, so these wait for the device."""

from __future__ import annotations

import math
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import VkArray, arrays, as_array, cast, deliver, eager, implements, new_array
from ..arrays.eager import require_one_device
from ..arrays.extremes import bounded
from ..kernels.common.tiles import index_dtype
from ..kernels.indexing.compact import Selection
from .creation import positions
from .scans import along, cumsum
from .selection import checked_indices, take_unchecked
from .sorting import searchsorted

# Values never change, so a mask that selects from several arrays is counted, and waited for, only once.
_counted: WeakKeyDictionary[object, tuple[object, Selection]] = WeakKeyDictionary()


def _selection(mask: VkArray) -> Selection:
    window, chosen = _counted.get(mask._base.value, (None, None))
    if chosen is None or window != (mask._view, mask.dtype):
        chosen = Selection(mask.device, eager.source(mask, bool), mask.size)
        if mask.dtype == bool:  # Any other would keep its converted copy alive.
            _counted[mask._base.value] = (mask._view, mask.dtype), chosen
    return chosen


def select_elements(a: VkArray, mask: VkArray) -> VkArray:
    """`a[mask]`, for arrays of one size."""
    require_one_device(a, mask)
    if not mask.size:
        return new_array(a, (0,), a.dtype)
    chosen = _selection(mask)
    return eager.result(chosen.elements(eager.source(a)), (chosen.count,), a, mask)


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> VkArray:
    a = as_array(a)
    if not a.size:
        return new_array(a, (0,), np.intp)
    chosen = _selection(a)
    return bounded(eager.result(chosen.positions(), (chosen.count,), a), a.size)


@implements(np.nonzero)
def nonzero(a: Any) -> tuple[VkArray, ...]:
    a = as_array(a)
    if not a.ndim:
        raise ValueError("Calling nonzero on 0d arrays is not allowed. Use np.atleast_1d(scalar).nonzero() instead.")
    if a.ndim == 1:
        return (flatnonzero(a),)
    if not a.size:
        return tuple(flatnonzero(a) for _ in a.shape)
    flat = cast(flatnonzero(a), index_dtype(a.size))  # Narrow integers divide far faster.
    steps = [math.prod(a.shape[axis + 1 :]) for axis in range(a.ndim)]
    return tuple(bounded(cast(flat // step % n, np.intp), n) for step, n in zip(steps, a.shape))


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    a = as_array(a)
    return np.stack(nonzero(a)).T if a.ndim else argwhere(a[None])[:, :0]


@implements(np.compress)
def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    condition, a = arrays(condition, a)
    if condition.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    a, axis = along(a, axis)
    if condition.size > a.shape[axis]:
        picked = take_unchecked(a, checked_indices(flatnonzero(condition), a, a.shape[axis], axis), axis)
    elif a.ndim == 1:
        picked = select_elements(a[: condition.size], condition)
    else:
        picked = take_unchecked(a, flatnonzero(condition), axis)
    return deliver(picked, out)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    condition, arr = arrays(condition, arr)
    return compress(condition.reshape(-1), arr)


def _counts(repeats: Any) -> Any:
    """Counts as int64. Those that are on the host stay there."""
    if not isinstance(repeats, VkArray | np.ndarray):
        return np.asarray(repeats, np.intp)
    return repeats.astype(np.intp, casting="safe", copy=False)


@implements(np.repeat)
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, axis = along(as_array(a, repeats if isinstance(repeats, VkArray) else None), axis)
    counts, before, length, after = _counts(repeats), a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    if counts.ndim > 1:
        raise ValueError(f"repeats must be a number or a 1-d array, not an array of shape {counts.shape}")
    if counts.size not in (1, length):
        raise ValueError(f"operands could not be broadcast together with shape ({length},) {counts.shape}")
    if not length:
        return a.copy()
    if counts.size == 1:
        each = counts.item()
        if each < 0:
            raise ValueError("repeats may not contain negative values.")
        copies: Any = np.broadcast_to(np.expand_dims(a, axis + 1), (*before, length, each, *after))
        return copies.copy().reshape(*before, length * each, *after)
    counts = as_array(counts, a)
    ends = cumsum(counts)
    # A total that overflows is negative where it first does.
    lowest, total = np.stack([np.minimum(counts, ends).min(), ends[-1]]).tolist()
    if lowest < 0:
        raise ValueError("repeats may not contain negative values, nor add up to more than an int64 holds.")
    return take_unchecked(a, searchsorted(ends, positions(a, total), "right"), axis)
