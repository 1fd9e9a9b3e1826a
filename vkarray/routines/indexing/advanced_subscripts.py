"""`a[key]` and `a[key] = values`, for keys with arrays of integers or masks in them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, assign, implements
from ...arrays.algorithms import strided, update
from ...arrays.convert import warn_if_imaginary_is_lost
from ...arrays.registry import guard
from ...arrays.repeats.replay import repeated
from ...arrays.repeats.shortcuts import constant
from ...arrays.selections import everywhere, selection
from ...arrays.ufuncs import select
from ...errors import NoKernel
from ...graph import Algorithm
from ...graph.backlog import backlog
from ...kernels.indexing.scatter import scatter
from ...layout.views import View, copy_order
from ..creation.common import positions
from ..sorting.nonzero_argwhere import flatnonzero, select_elements
from .keys import Choice, Chooser, Key, sliced_first
from .take import take_unchecked


def _covers(mask: Chooser, array: VkArray) -> bool:
    return bool(mask.array.shape == array.shape)


def _along_mask(key: Key, mask: Chooser) -> VkArray:
    """All that the key would select if the mask were true, with the mask's axes in the place of the result's one."""
    return key.array._with_view(key.spread(mask.axes.shape, mask.axes.strides))


def _can_wait(array: VkArray, mask: Any) -> bool:
    """Whether the selection can be put off. A mask on the host could change unseen."""
    is_plain = type(mask) is VkArray and mask.ndim and mask.size and mask.dtype is mask._base.layout.dtype
    return bool(is_plain and array.size and array.device is mask.device)


def _select_now(array: VkArray, mask: VkArray, place: int) -> VkArray:
    if mask.ndim == array.ndim:
        return select_elements(array, mask)
    if mask.ndim == 1 and (numbers := flatnonzero(mask)).size:
        return repeated(take_unchecked, array, numbers, place)  # type: ignore[no-any-return]
    return Key(array, (*[slice(None)] * place, mask)).resolve().read()


def getitem(array: Any, mask: Any, place: int) -> Any:
    """`_select_now` in NumPy, for a fallback. Its warning gives this name."""
    return array[(*[slice(None)] * place, mask)]


_select = guard(_select_now, getitem)


def _order_of_indices(subscript: tuple[Any, ...]) -> list[int] | None:
    """NumPy lays single elements out as their indices are. None if that is in C order, or they do not agree."""
    orders = []
    for x in subscript:
        if isinstance(x, VkArray | np.ndarray) and x.ndim > 1 and x.dtype.kind in "iu":
            orders.append(copy_order(View(0, x.shape, x.strides)))
        elif type(x) is not int:
            return None
    return orders[0] if orders and orders[0] != sorted(orders[0]) and orders.count(orders[0]) == len(orders) else None


@implements(np.ndarray.__getitem__)
def read(array: VkArray, subscript: tuple[Any, ...]) -> VkArray:
    is_mask = len(subscript) == 1 and type(only := subscript[0]) is VkArray and only.dtype.kind == "b"
    if is_mask and only.shape == array.shape[: only.ndim] and _can_wait(array, only):
        return selection(_select, array, only, 0)  # The commonest masks need no parsing.
    if array.ndim == len(subscript) and (order := _order_of_indices(subscript)):
        in_order = tuple(x.transpose(order) if getattr(x, "ndim", 0) else x for x in subscript)
        return read(array, in_order).transpose(np.argsort(order).tolist())._detached()
    return repeated(_read, *sliced_first(array, subscript))  # type: ignore[no-any-return]


def _read(array: VkArray, subscript: tuple[Any, ...]) -> VkArray:
    key = Key(array, subscript)
    if key.mask and _can_wait(spread := _along_mask(key, key.mask), key.mask.array):
        return selection(_select, spread, key.mask.array, key.place)
    if key.mask and _covers(key.mask, array) and not key.rest.shape:
        return select_elements(array, as_array(key.mask.array, array))
    choice = key.resolve()
    result = choice.read() if key.choosers else key.array._with_view(key.rest)._detached()
    return result if any(item is ... for item in subscript) else result._as_scalar()


def destination(array: Any, name: str) -> VkArray:
    """The argument that a routine changes."""
    if isinstance(array, np.ndarray):
        raise NoKernel("its destination is on the host")
    if not isinstance(array, VkArray):
        raise TypeError(f"{name}: the first argument must be an array, not {type(array).__name__}")
    if not array._writeable:
        raise ValueError(f"{name}: the destination is read-only")
    return array


def update_rows(
    launch: Callable[..., Any], array: VkArray, key: Key, rows: VkArray, sources: Sequence[VkArray | None], option: Any
) -> None:
    """Let an algorithm change `rows`, which is from `as_rows` of a key into `array`."""
    operands = [None if x is None else strided(x.copy() if x._base is rows._base else x) for x in sources]
    update(Algorithm(launch, overwrites=(0,)), rows, operands, option)
    if key.array is not array:  # A view as another dtype was read into a base of its own.
        assign(array, key.array)


def as_values(value: Any, array: VkArray) -> VkArray:
    if isinstance(value, VkArray):
        warn_if_imaginary_is_lost(value.dtype, array.dtype)
    return as_array(value, array, array.dtype)


def _at_most(values: VkArray, rank: int) -> VkArray:
    """Assignment lets a value have surplus leading axes of length one."""
    surplus = values.ndim - rank
    return values.reshape(values.shape[surplus:]) if surplus > 0 else values


def write_chosen(array: VkArray, choice: Choice, values: VkArray) -> None:
    values = choice.by_row(_at_most(values, len(choice.shape)))
    if values.size:
        rows, numbers = choice.as_rows()
        update_rows(scatter, array, choice.key, rows, (numbers, values), choice.distinct)


def _write_masked(array: VkArray, key: Key, mask: Chooser, values: VkArray) -> None:
    """For values that do not vary along the mask's axis of the result, whose length then does not matter."""
    before = (slice(None),) * key.place
    values = values._with_view(values._view.broadcast(key.spread((1,), (0,)).shape))
    if mask.array.size:
        _write_where(array, key, mask, values[(*before, 0, *[None] * mask.array.ndim, ...)])


def _write_where(array: VkArray, key: Key, mask: Chooser, values: VkArray) -> None:
    """For values that broadcast to `_along_mask`."""
    target = _along_mask(key, mask)
    condition = as_array(mask.array, array)[(..., *[None] * (len(key.rest.shape) - key.place))]
    assign(target, select(condition, values, target, array.dtype))
    if key.array is not array:
        assign(array, key.array)


@implements(np.ndarray.__setitem__)
def write(array: VkArray, subscript: tuple[Any, ...], value: Any) -> None:
    if number := constant(value, destination(array, "assignment")._base.layout) if array._key else None:
        value = VkArray(number)  # So that calls with other numbers are alike.
    elif id(value) in backlog.unsized and (key := Key(destination(array, "assignment"), subscript)).mask:
        target, mask = _along_mask(key, key.mask), key.mask.array
        unselected = everywhere(value, mask, key.place, target.shape) if _can_wait(target, mask) else None
        if unselected is not None and not target._view.may_overlap_itself:
            repeated(_write_from_everywhere, array, subscript, unselected)
            return
    repeated(_write, *sliced_first(array, subscript), value)


def _write_from_everywhere(array: VkArray, subscript: tuple[Any, ...], unselected: VkArray) -> None:
    key = Key(array, subscript)
    assert key.mask
    _write_where(array, key, key.mask, as_values(unselected, array))


def _write(array: VkArray, subscript: tuple[Any, ...], value: Any) -> None:
    key = Key(destination(array, "assignment"), subscript)
    values = as_values(value, array)
    if key.mask:
        if len(subscript) == 1 and _covers(key.mask, array) and values.ndim > 1:
            raise TypeError(
                "NumPy boolean array indexing assignment requires a 0 or 1-dimensional input, "
                f"input has {values.ndim} dimensions"
            )
        values, after = _at_most(values, len(key.rest.shape) + 1), len(key.rest.shape) - key.place
        if values.ndim <= after or values.shape[-after - 1] == 1:
            _write_masked(array, key, key.mask, values)
            return
    write_chosen(array, key.resolve(), values)


def cycled(values: VkArray, shape: tuple[int, ...]) -> VkArray:
    """The elements over and over, as something that broadcasts to `shape`."""
    values, size = values.reshape(-1), math.prod(shape)
    if values.size == 1:
        return values.reshape(())
    repeated = (
        values[:size] if values.size >= size else take_unchecked(values, positions(values, size) % values.size, 0)
    )
    return repeated.reshape(shape)
