"""Finding true elements. How many there are depends on the data, so all but `count_nonzero` wait for the device."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast, implements, new_array
from ...arrays.algorithms import computed, contiguous, layout_for
from ...arrays.repeats.replay import repeated
from ...graph import Algorithm, download, new_layout
from ...graph.backlog import backlog
from ...graph.evaluation import select_unsized
from ...kernels.common.tiles import index_dtype
from ...kernels.indexing.compact import count_tiles, keep, keep_indices, tile_count
from ...layout.views import Shape, View, dense
from ..math.sum_prod_max_min import sum_


def _flags(mask: VkArray) -> VkArray:
    """As dense booleans in a buffer. Both the count and the selection read them, so any copy is made only once."""
    base, _ = contiguous(mask, dtype=bool)
    return mask if base is mask._base else VkArray(base)


def _counted(mask: VkArray) -> VkArray:
    size = mask.size
    layout = new_layout(mask.device, index_dtype(size), dense((tile_count(mask.device, size),)), "buffer")
    return computed(Algorithm(count_tiles), [contiguous(mask, (size,))], layout)


def _kept(mask: VkArray, source: VkArray | None, flags: VkArray, ends: VkArray, count: VkArray) -> VkArray:
    """Only the length of `count` matters."""
    operands = [contiguous(flags, (mask.size,)), ends._read(), None if source is None else contiguous(source)]
    like, dtype, below = ([mask], np.intp, mask.size) if source is None else ([source, mask], source.dtype, 0)
    return computed(Algorithm(keep), operands, layout_for(like, count.shape, dtype), dense(count.shape), below=below)


def _count(mask: VkArray) -> tuple[VkArray, VkArray, VkArray] | None:
    """The flags, the ends of their tiles, and an array as long as the count, unless that is zero.

    As the length of an array, the count is a size that a template can follow. A mask that selects from several arrays
    is counted, and waited for, only once.
    """
    select_unsized()  # Those that were put off may count this very mask.
    facts, count, flags = mask._base.node.facts, 0, _flags(mask)
    if facts.selection and facts.selection[0] == mask._view and mask._key:
        ends, count = facts.selection[1]
    elif mask.size:
        ends = repeated(_counted, flags)
        count = int(download((ends._base, View(ends.size - 1, (), ()))))
        if mask._key:
            facts.selection = mask._view, (ends, count)
    return (flags, ends, ends._with_view(View(0, (count,), (0,)))) if count else None


def select_elements(source: VkArray | None, mask: VkArray) -> VkArray:
    """`source[mask]`, for arrays of one size, or else the offsets of the true elements."""
    if not (counted := _count(mask)):
        return new_array(mask, (0,), np.intp) if source is None else new_array(source, (0,), source.dtype)
    kept: VkArray = repeated(_kept, mask, source, *counted)
    if source is not None:
        backlog.store_soon(kept._base.node)  # Left pending, it would keep all of its source alive.
    return kept


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> VkArray:
    return select_elements(None, as_array(a))


@implements(np.nonzero)
def nonzero(a: Any) -> tuple[VkArray, ...]:
    a = as_array(a)
    if not a.ndim:
        raise ValueError("Calling nonzero on 0d arrays is not allowed. Use np.atleast_1d(scalar).nonzero() instead.")
    if a.ndim == 1:
        return (flatnonzero(a),)
    if not a.size:
        return tuple(flatnonzero(a) for _ in a.shape)
    return repeated(_unravelled, flatnonzero(a), a.shape)  # type: ignore[no-any-return]


def _unravelled(flat: VkArray, shape: Shape) -> tuple[VkArray, ...]:
    flat = cast(flat, index_dtype(math.prod(shape)))  # Narrow integers divide far faster.
    return tuple(cast(flat // math.prod(shape[axis + 1 :]) % n, np.intp) for axis, n in enumerate(shape))


def _indices(mask: VkArray, flags: VkArray, ends: VkArray, count: VkArray) -> Any:
    rows = dense((mask.ndim, count.size))
    layout, operands = layout_for([mask], rows.shape, np.intp), [contiguous(flags), ends._read()]
    return np.transpose(computed(Algorithm(keep_indices), operands, layout, rows, below=mask.size))


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    a = as_array(a)
    if not a.ndim:
        return argwhere(a[None])[:, :0]
    counted = _count(a)
    return repeated(_indices, a, *counted) if counted else np.transpose(new_array(a, (a.ndim, 0), np.intp))


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return sum_(cast(as_array(a), bool), axis, np.intp, keepdims=keepdims)
