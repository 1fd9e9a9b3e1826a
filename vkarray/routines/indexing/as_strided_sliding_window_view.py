"""Views with other strides."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib import stride_tricks
from numpy.lib.array_utils import normalize_axis_tuple

from ...arrays import VkArray, as_array, implements
from ...layout.views import View
from ..creation.common import as_shape
from ..manipulation.common import stand_in


def _restrided(x: VkArray, view: View, writeable: bool) -> VkArray:
    # Threads would race to write an element that a view shows twice.
    return x._with_view(view, writeable=bool(writeable) and not view.may_overlap_itself)


@implements(stride_tricks.sliding_window_view)
def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> VkArray:
    x = as_array(x)
    shape = stride_tricks.sliding_window_view(stand_in(x), as_shape(window_shape), axis).shape
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    offset, _, strides = x._view
    return _restrided(x, View(offset, shape, (*strides, *(strides[a] for a in axes))), writeable)


@implements(stride_tricks.as_strided)
def as_strided(
    x: Any,
    shape: Any = None,
    strides: Any = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> Any:
    """Whatever `check_bounds` says, it refuses a view of a VkArray that leaves the memory of `x.base`."""
    if isinstance(x, np.ndarray):  # The strides count in its memory, which an upload would close up.
        options: Any = {} if check_bounds is None else {"check_bounds": check_bounds}  # It is new in NumPy 2.5.
        return stride_tricks.as_strided(x, shape, strides, subok, writeable, **options)
    x = as_array(x)
    shape = x.shape if shape is None else as_shape(shape)
    if strides is None and x.flags.c_contiguous:
        strides = [x.itemsize * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    strides = tuple(map(operator.index, x.strides if strides is None else strides))
    if len(strides) != len(shape):
        raise ValueError(f"mismatch in length of strides {strides} and shape {shape}")
    if any(stride % x.itemsize for stride in strides):
        raise ValueError(f"as_strided: strides {strides} must be multiples of the item size, {x.itemsize}")
    view = View(x._view.offset, shape, tuple(stride // x.itemsize for stride in strides))
    (lowest, highest), available = view.bounds, x._base.layout.nbytes // x.itemsize
    if view.size and not 0 <= lowest <= highest < available:
        raise ValueError(
            f"as_strided: shape {shape} with strides {strides} is out of bounds: it reaches elements {lowest} to "
            f"{highest} of an array that has {available}"
        )
    return _restrided(x, view, writeable)
