"""Finding true elements. How many there are depends on the data, so all but `count_nonzero` wait for the device."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast, eager, implements, new_array
from ...graph.evaluation import select_unsized
from ...kernels.common.tiles import index_dtype
from ...kernels.indexing.compact import Selection
from ..indexing.bounds import bounded
from ..math.sum_prod_max_min import sum_


def selection_of(mask: VkArray) -> Selection:
    """A mask that selects from several arrays is counted, and waited for, only once."""
    select_unsized()  # Those that were put off may count this very mask.
    facts = mask._base.node.facts
    if facts.selection and facts.selection[0] == mask._view and mask.dtype == bool:
        return facts.selection[1]
    chosen = Selection(mask.device, eager.source(mask, bool), mask.size)
    if mask.dtype == bool:  # Any other would keep its converted copy alive.
        facts.selection = mask._view, chosen
    return chosen


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> VkArray:
    a = as_array(a)
    if not a.size:
        return new_array(a, (0,), np.intp)
    chosen = selection_of(a)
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


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return sum_(cast(as_array(a), bool), axis, np.intp, keepdims=keepdims)
