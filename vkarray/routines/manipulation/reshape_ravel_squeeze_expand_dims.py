"""Asking for a shape, and changing it, without a copy wherever NumPy makes none."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, implements
from ...arrays.convert import array_of
from ...layout.views import MOST_AXES, Shape, as_order, copy_order, result_order
from ...templates import Symbol
from .common import stand_in


@implements(np.shape)
def shape(a: Any) -> tuple[int, ...]:
    return tuple(a.shape if hasattr(a, "shape") else array_of(a).shape)


@implements(np.ndim)
def ndim(a: Any) -> int:
    return len(shape(a))


@implements(np.size)
def size(a: Any, axis: Any = None) -> int:
    return np.size(np.broadcast_to(False, shape(a)), axis)


def _plain_shape(wanted: Any, size: int) -> Shape | None:
    """The usual arguments need no help from NumPy, which would fix the value of a symbol."""
    extents = wanted if type(wanted) is tuple else (wanted,)
    if not ({int, Symbol}.issuperset(map(type, extents)) and size and len(extents) <= MOST_AXES):
        return None
    given = [n for n in extents if n > 0]
    rest = size // math.prod(given)
    shape = tuple([rest if n == -1 else n for n in extents])
    return shape if len(extents) - len(given) <= 1 and math.prod(shape) == size else None


@implements(np.reshape)
def reshape(a: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> VkArray:
    array, order = as_array(a), as_order(order, "CFA")
    shape = _plain_shape(shape, array.size) or stand_in(array).reshape(shape).shape
    if array._scalar and not shape:
        return array.copy()
    if order == "F" or (order == "A" and array.flags.fnc):
        return reshape(array.T, shape[::-1], copy=copy).T
    view = None if copy else array._view.reshaped(shape)
    if view is not None:
        return array._with_view(view)
    if copy is False:
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return reshape(array.copy(), shape)


@implements(np.ravel)
def ravel(a: Any, order: str = "C") -> VkArray:
    a, order = as_array(a), as_order(order, "CKFA")
    # A copy puts broadcast axes innermost, but a walk through memory leaves them where they are.
    axes = result_order([a._view], a.ndim) if order == "K" else copy_order(a._view, order)
    ordered = a._with_view(a._view.permuted(axes))
    return reshape(ordered, -1, copy=None if ordered._view.c_contiguous else True)


@implements(np.expand_dims)
def expand_dims(a: Any, axis: Any = 0) -> VkArray:
    a = as_array(a)
    extents = iter(a.shape)
    shape = tuple([added or next(extents) for added in np.expand_dims(np.empty((0,) * a.ndim), axis).shape])
    return reshape(a._detached() if a._scalar else a, shape)


@implements(np.squeeze)
def squeeze(a: Any, axis: Any = None) -> VkArray:
    a = as_array(a)
    return reshape(a, stand_in(a).squeeze(axis).shape)
