"""Rolling and repeating. Repeating by counts that are on the device waits for it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ... import graph
from ...arrays import VkArray, as_array, implements, new_array
from ...arrays.algorithms import computed, layout_for, strided
from ...arrays.repeats.replay import repeated
from ...graph import Algorithm
from ...kernels.common.tiles import index_dtype
from ...kernels.sort.search import find_owners
from ...layout.views import View, dense
from ..indexing.take import take_unchecked
from ..math.cumsum_cumprod import along, cumsum

_CAP = 1 << 31  # Fewer than 2^32 counts of at most this have a total that fits an int64.


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> VkArray:
    a = as_array(a)
    if axis is None:
        return roll(a.ravel(), shift, 0).reshape(a.shape)
    pairs = np.broadcast(np.asarray(shift), normalize_axis_tuple(axis, a.ndim, allow_duplicate=True))
    if pairs.ndim > 1:
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences")
    shifts = [0] * a.ndim
    for count, rolled_axis in pairs:
        shifts[rolled_axis] += int(count)
    return VkArray(graph.roll(a._read(), tuple([count % n if n else 0 for count, n in zip(shifts, a.shape)])))


@implements(np.tile)
def tile(A: Any, reps: Any) -> VkArray:
    a, reps = as_array(A), tuple(reps) if np.iterable(reps) else (reps,)
    rank = max(a.ndim, len(reps))
    pairs = list(zip((1,) * (rank - len(reps)) + reps, (1,) * (rank - a.ndim) + a.shape))
    # An axis for the copies goes before each of the array's own. Leaving out those of length one keeps the rank low.
    axes = [axis for count, n in pairs for axis in ((1, count), (n, n)) if axis[1] != 1]
    copies: Any = np.broadcast_to(a.reshape([n for n, _ in axes]), [n for _, n in axes])
    return copies.copy().reshape([math.prod(pair) for pair in pairs])  # type: ignore[no-any-return]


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
    ends, total = _ends(as_array(counts, a))
    # As the length of an array, the total is a size that a template can follow.
    return repeated(_expanded, a, ends, ends._with_view(View(0, (total,), (0,))), axis)


def _ends(counts: Any) -> tuple[VkArray, int]:
    """The running total of the counts, and its last element. That alone shows whether all of them are ordinary."""
    ends = repeated(_capped_ends, counts)
    total = int(graph.download((ends._base, View(ends.size - 1, (), ()))))
    if total < _CAP and ends.size < 1 << 32:
        return ends, total
    ends = cumsum(counts)
    if np.minimum(counts, ends).min() < 0:  # A total that overflows is negative where it first does.
        raise ValueError("repeats may not contain negative values, nor add up to more than an int64 holds.")
    return ends, int(ends[-1])


def _capped_ends(counts: Any) -> Any:
    return cumsum(np.where(counts < 0, _CAP, np.minimum(counts, _CAP)))


def _expanded(a: VkArray, ends: VkArray, total: VkArray, axis: int) -> VkArray:
    """Only the length of `total` matters."""
    if not (a.size and total.size):
        return new_array(a, (*a.shape[:axis], total.size, *a.shape[axis + 1 :]), a.dtype)
    layout = layout_for([a], total.shape, index_dtype(ends.size))
    owners = computed(Algorithm(find_owners), [strided(ends)], layout, dense(total.shape), layout.dtype)
    return take_unchecked(a, owners, axis)
