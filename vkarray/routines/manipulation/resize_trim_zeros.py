"""Changing the length of an array."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...arrays import VkArray, as_array, implements, new_array
from ...graph.evaluation import select_unsized
from ..creation.common import as_shape
from ..indexing.advanced_subscripts import cycled
from .concatenate_stack import concatenate


@implements(np.resize)
def resize(a: Any, new_shape: Any) -> Any:
    a, shape = as_array(a), as_shape(new_shape)
    if not (a.size and math.prod(shape)):
        return new_array(a, shape, a.dtype)
    return np.broadcast_to(cycled(a, shape), shape).copy()


@implements(np.ndarray.resize)
def resize_in_place(a: VkArray, new_shape: Any, *, refcheck: bool = True) -> None:
    """A new size takes a new base. `refcheck` refuses that if there are views, which would stay with the old one."""
    select_unsized()  # A selection that is put off has a view of its own.
    shape, has_views = as_shape(new_shape), sys.getrefcount(a._base) > 2  # The array's reference, and the argument.
    if not a.flags.forc:
        raise ValueError("resize only works on single-segment arrays")
    order, size = "F" if a.flags.fnc else "C", math.prod(shape)
    elements = a.ravel(order)
    if size != a.size:
        if a.base is not None:
            raise ValueError("cannot resize this array: it does not own its data")
        if refcheck and has_views:
            raise ValueError("cannot resize an array that has views; use the np.resize function or refcheck=False")
        elements = concatenate([elements[:size], new_array(a, (max(0, size - a.size),), a.dtype)])
        elements = elements.reshape(shape, order=order).copy(order)
    a._see(elements._base, elements.reshape(shape, order=order)._view, a.dtype)


@implements(np.trim_zeros)
def trim_zeros(filt: Any, trim: str = "fb", axis: Any = None) -> Any:
    """A list or a tuple gives one of its own kind."""
    a, trim = as_array(filt), trim.lower()
    if trim not in ("fb", "bf", "f", "b"):
        raise ValueError(f"unexpected character(s) in `trim`: {trim!r}")
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim, "axis")
    if not axes:
        return filt
    key = [slice(0 if i in axes else None) for i in range(a.ndim)]
    if a.size:
        used = [a.any(tuple(other for other in range(a.ndim) if other != i)) for i in axes]
        margins = np.stack([end for x in used for end in (x.any(), x.argmax(), x[::-1].argmax())]).reshape(-1, 3)
        for i, (found, front, back) in zip(axes, margins.tolist()):
            if found:
                key[i] = slice(front if "f" in trim else 0, a.shape[i] - back if "b" in trim else None)
    return filt[key[0]] if a.ndim == 1 and isinstance(filt, list | tuple) else a[tuple(key)]
