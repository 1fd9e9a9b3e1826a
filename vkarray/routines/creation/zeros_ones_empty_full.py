"""Arrays of one value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ... import graph
from ...arrays import VkArray, assign, device_of, implements, supported
from ...arrays.convert import host_array
from ...layout.views import as_order, copy_order, dense
from .common import as_shape, converts, require_native


def _filled(layout: graph.Layout, value: Any) -> VkArray:
    if (type(value) is float and layout.dtype.kind in "iu") or type(value) is complex:
        value = np.asarray(value)[()]  # It is cast, and so may be NaN for an integer array, unlike an assigned one.
    if not isinstance(value, VkArray | list | tuple | np.ndarray):
        return VkArray(graph.fill(layout, value))
    result = VkArray(graph.fill(layout, 0))
    assign(result, value)
    return result


@converts(np.full)
def full(
    shape: Any,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    shape = as_shape(shape)
    require_native(dtype)
    if dtype is None:
        dtype = fill_value.dtype if isinstance(fill_value, VkArray) else host_array(fill_value).dtype
    view = dense(shape, range(len(shape))[::-1] if as_order(order, "CF") == "F" else None)
    return _filled(graph.new_layout(device_of(fill_value, device=device), supported(dtype), view, storage), fill_value)


@implements(np.zeros, np.empty)
def zeros(
    shape: Any, dtype: DTypeLike | None = None, order: str = "C", *, device: Any = None, storage: str | None = None
) -> VkArray:
    return full(shape, 0, np.dtype(dtype), order, device=device, storage=storage)


@implements(np.ones)
def ones(
    shape: Any, dtype: DTypeLike | None = None, order: str = "C", *, device: Any = None, storage: str | None = None
) -> VkArray:
    return full(shape, 1, np.dtype(dtype), order, device=device, storage=storage)


@converts(np.full_like)
def full_like(
    a: Any,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    require_native(dtype)
    if not isinstance(a, VkArray):
        host = host_array(a)
        a = zeros(host.shape, supported(host.dtype), "F" if host.flags.fnc else "C", device=device, storage=storage)
    shape, order = a.shape if shape is None else as_shape(shape), as_order(order)
    backwards = order == "F" or (order == "A" and a.flags.fnc)
    axes = copy_order(a._view, order) if len(shape) == a.ndim else range(len(shape))[:: -1 if backwards else 1]
    dtype, view, target = (
        a.dtype if dtype is None else supported(dtype),
        dense(shape, axes),
        device_of(a, device=device),
    )
    if storage is None and target is a.device:
        return _filled(graph.result_layout([a._base.layout], dtype, view), fill_value)
    return _filled(graph.new_layout(target, dtype, view, storage), fill_value)


def _constant_like(value: int) -> Callable[..., VkArray]:
    def constant_like(
        a: Any,
        dtype: DTypeLike | None = None,
        order: str = "K",
        subok: bool = True,
        shape: Any = None,
        *,
        device: Any = None,
        storage: str | None = None,
    ) -> VkArray:
        if dtype is not None:  # Otherwise `full_like` would be the function that goes to NumPy.
            supported(dtype)
            require_native(dtype)
        return full_like(a, value, dtype, order, subok, shape, device=device, storage=storage)

    return constant_like


empty_like = converts(np.empty_like)(_constant_like(0))
zeros_like = converts(np.zeros_like)(_constant_like(0))
ones_like = converts(np.ones_like)(_constant_like(1))
