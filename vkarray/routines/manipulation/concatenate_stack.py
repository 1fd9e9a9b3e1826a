"""Joining arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ... import graph, thresholds
from ...arrays import VkArray, arrays, assign, deliver, implements, supported
from ...arrays.ufuncs import operands
from ...layout.views import dense, result_order
from ..creation.common import require_native

# Every piece of a fused join is computed for every element of it, which only a small result can afford often.
_MOST_FUSED, _MOST_FUSED_IF_SMALL = 4, 12


@implements(np.concatenate)
def concatenate(
    pieces: Sequence[Any],
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Any = "same_kind",
) -> Any:
    if axis is None and dtype is None and out is None and not {int, float, complex}.isdisjoint(map(type, pieces)):
        # Python's numbers adapt to the arrays beside them.
        pieces = operands(pieces)
        dtype = np.result_type(*pieces)
        pieces = [x if isinstance(x, VkArray) else np.asarray(x).astype(dtype) for x in pieces]
    members = arrays(*pieces)
    if axis is None:
        members, axis = [x.ravel() for x in members], 0
    if out is not None and dtype is not None:
        raise TypeError("concatenate() only takes `out` or `dtype` as an argument, but both were provided.")
    require_native(dtype)
    # Empty arrays are enough for NumPy to choose the dtype. It needs the extents only to say how they differ.
    across = [[0 if a in (axis, axis + x.ndim) else n for a, n in enumerate(x.shape)] for x in members]
    fit = all(extents == across[0] for extents in across)
    empties = [np.empty([0] * x.ndim if fit else extents, x.dtype) for x, extents in zip(members, across)]
    model = np.concatenate(empties, axis, dtype=dtype if out is None else out.dtype, casting=casting)
    axis = normalize_axis_index(axis, model.ndim)
    shape = (*across[0][:axis], sum(x.shape[axis] for x in members), *across[0][axis + 1 :])
    view = dense(shape, result_order([x._view for x in members], model.ndim))
    result = VkArray(
        graph.fill(graph.result_layout([x._base.layout for x in members], supported(model.dtype), view), 0)
    )
    start, fusable = 0, len(members) <= (_MOST_FUSED_IF_SMALL if result.size <= thresholds.SMALL_JOIN else _MOST_FUSED)
    for x in members:
        region = result[(*[slice(None)] * axis, slice(start, start + x.shape[axis]))]
        assign(region, x, fusable=fusable)
        start += x.shape[axis]
    return deliver(result, out)


@implements(np.stack)
def stack(pieces: Sequence[Any], /, axis: int = 0, out: Any = None, **kwargs: Any) -> Any:
    members = arrays(*pieces)
    if not members:
        raise ValueError("need at least one array to stack")
    if any(x.shape != members[0].shape for x in members):
        raise ValueError("all input arrays must have the same shape")
    return concatenate([np.expand_dims(x, axis) for x in members], axis, out, **kwargs)
