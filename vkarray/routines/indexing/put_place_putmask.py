"""The functions that write through indices or a mask."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...arrays import VkArray, as_array, assign, implements
from ...arrays.repeats.replay import repeated
from ...arrays.ufuncs import select
from ..creation.common import positions
from .advanced_subscripts import as_values, cycled, destination, write_chosen
from .keys import Key
from .take import checked_indices


def _write_flat(array: VkArray, indices: VkArray, values: VkArray) -> None:
    flat = array.reshape(-1)
    write_chosen(flat, Key(flat, indices).resolve(checked=True), values)
    if flat._base is not array._base:
        assign(array, flat.reshape(array.shape))


@implements(np.flatiter.__setitem__)
def write_through_flat(array: VkArray, key: Any, value: Any) -> None:
    """`array.flat[key] = value`, which repeats the values or cuts them short instead of broadcasting."""
    flat, values = destination(array, "assignment").reshape(-1), as_values(value, array)
    if values.size:
        flat[key] = values.reshape(()) if values.size == 1 else cycled(values, flat[key].shape)
        if flat._base is not array._base:
            assign(array, flat.reshape(array.shape))


def _write_cycled(array: VkArray, indices: Any, values: VkArray) -> None:
    _write_flat(array, indices.astype(np.intp, copy=False), cycled(values, indices.shape))


def _write_along(array: VkArray, indices: VkArray, values: VkArray, axis: int) -> None:
    grid = [positions(array, n)[(..., *[None] * (array.ndim - a - 1))] for a, n in enumerate(array.shape)]
    grid[axis] = indices
    write_chosen(array, Key(array, tuple(grid)).resolve(checked=True), values)


@implements(np.put)
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    a = destination(a, "put")
    indices, values = checked_indices(ind, a, a.size, 0, mode), as_values(v, a)
    if values.size:
        repeated(_write_cycled, a, indices, values)


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    arr = destination(arr, "put_along_axis")
    if axis is not None:
        axis = normalize_axis_index(axis, arr.ndim)
    if indices.ndim != (1 if axis is None else arr.ndim):
        raise ValueError("`indices` and `arr` must have the same number of dimensions, or one if axis is None")
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if axis is None:
        repeated(_write_flat, arr, checked_indices(indices, arr, arr.size, 0), as_values(values, arr))
    else:
        repeated(_write_along, arr, checked_indices(indices, arr, arr.shape[axis], axis), as_values(values, arr), axis)


def _mask_and_values(name: str, array: VkArray, mask: Any, values: Any) -> tuple[VkArray, VkArray]:
    mask = as_array(mask, array, bool)
    if mask.size != array.size:
        raise ValueError(f"{name}: mask and data must be the same size, not {mask.size} and {array.size}")
    if isinstance(values, np.ndarray | VkArray) and not np.can_cast(values.dtype, array.dtype):
        raise TypeError(f"Cannot cast array data from {values.dtype!r} to {array.dtype!r} according to the rule 'safe'")
    return mask.reshape(array.shape), as_array(values, array, array.dtype)


@implements(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    a = destination(a, "putmask")
    mask, values = _mask_and_values("putmask", a, mask, values)
    if values.size:
        assign(a, select(mask, cycled(values, a.shape), a, a.dtype))


@implements(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    arr = destination(arr, "place")
    mask, values = _mask_and_values("place", arr, mask, vals)
    if values.size == 1:
        arr[mask] = values.reshape(())
        return
    choice = Key(arr, mask).resolve()
    if choice.shape != (0,):
        if not values.size:
            raise ValueError("Cannot insert from an empty array!")
        write_chosen(arr, choice, cycled(values, choice.shape))
