"""Rearrangements that NumPy makes without copying."""

from __future__ import annotations

import inspect
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import NDArray

from ..arrays import VkArray, arrays, as_array, implements, supported
from ..arrays.convert import array_of, holds_arrays
from ..arrays.either import ndarray
from ..arrays.host import is_numeric
from ..errors import NoKernel
from ..layout.views import View, as_order, broadcast_shapes, copy_order, result_order
from .creation import as_shape, require_native


def stand_in(array: VkArray) -> NDArray[Any]:
    """An ndarray of the same shape that takes no memory, for NumPy to check arguments against."""
    return np.ndarray(array.shape, array.dtype, bytes(16), strides=(0,) * array.ndim)


def side_by_side(*objects: Any) -> list[Any]:
    """`arrays`, for a function that never combines its arguments. Labels or dates beside a VkArray stay in NumPy."""
    like = next((x for x in objects if isinstance(x, VkArray)), None)
    if like is None:
        return arrays(*objects)
    given = [x if holds_arrays([x]) else np.asanyarray(x) for x in objects]
    return [x if isinstance(x, np.ndarray) and not is_numeric(x.dtype) else as_array(x, like) for x in given]


def along(array: VkArray, axis: int, key: Any) -> VkArray:
    """A subscript of one axis."""
    return array[(*[slice(None)] * (axis % array.ndim), key)]


@implements(np.shape)
def shape(a: Any) -> tuple[int, ...]:
    return tuple(a.shape if hasattr(a, "shape") else array_of(a).shape)


@implements(np.ndim)
def ndim(a: Any) -> int:
    return len(shape(a))


@implements(np.size)
def size(a: Any, axis: Any = None) -> int:
    return np.size(np.broadcast_to(False, shape(a)), axis)


@implements(np.reshape)
def reshape(a: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> VkArray:
    array, order = as_array(a), as_order(order, "CFA")
    shape = stand_in(array).reshape(shape).shape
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


@implements(np.transpose)
def transpose(a: Any, axes: Any = None) -> VkArray:
    array = as_array(a)
    axes = range(array.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, array.ndim, "axes")
    if len(axes) != array.ndim:
        raise ValueError("axes don't match array")
    return array.copy() if array._scalar else array._with_view(array._view.permuted(axes))


@implements(np.swapaxes)
def swapaxes(a: Any, axis1: int, axis2: int) -> VkArray:
    a = as_array(a)
    axes, first, second = list(range(a.ndim)), normalize_axis_index(axis1, a.ndim), normalize_axis_index(axis2, a.ndim)
    axes[first], axes[second] = second, first
    return transpose(a, axes)


@implements(np.matrix_transpose)
def matrix_transpose(x: Any, /) -> VkArray:
    if ndim(x) < 2:
        raise ValueError(f"Input array must be at least 2-dimensional, but it is {ndim(x)}")
    return swapaxes(x, -1, -2)


@implements(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> VkArray:
    a = as_array(a)
    # Strides that number the axes show where NumPy moves each.
    numbered = np.lib.stride_tricks.as_strided(np.empty(0, np.int8), (0,) * a.ndim, range(a.ndim))
    return transpose(a, np.moveaxis(numbered, source, destination).strides)


@implements(np.rollaxis)
def rollaxis(a: Any, axis: int, start: int = 0) -> VkArray:
    rank = ndim(a)
    axis, before = normalize_axis_index(axis, rank), start + rank if start < 0 else start
    if not 0 <= before <= rank:
        raise np.exceptions.AxisError(f"'start' arg requires {-rank} <= start < {rank + 1}, but {start} was passed in")
    return moveaxis(a, axis, before - (axis < before))


@implements(np.expand_dims)
def expand_dims(a: Any, axis: Any = 0) -> VkArray:
    a = as_array(a)
    return reshape(a._detached() if a._scalar else a, np.expand_dims(stand_in(a), axis).shape)


@implements(np.squeeze)
def squeeze(a: Any, axis: Any = None) -> VkArray:
    a = as_array(a)
    return reshape(a, stand_in(a).squeeze(axis).shape)


@implements(np.flip)
def flip(m: Any, axis: Any = None) -> VkArray:
    array = as_array(m)
    axes = range(array.ndim) if axis is None else normalize_axis_tuple(axis, array.ndim)
    return array[tuple(slice(None, None, -1 if a in axes else 1) for a in range(array.ndim))]


@implements(np.flipud)
def flipud(m: Any) -> VkArray:
    return flip(m, 0)


@implements(np.fliplr)
def fliplr(m: Any) -> VkArray:
    return flip(m, 1)


@implements(np.rot90)
def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> VkArray:
    turned = as_array(m)[...]
    if len(axes) != 2:
        raise ValueError("len(axes) must be 2.")
    first, second = normalize_axis_tuple(axes, turned.ndim, "axes")
    for _ in range(int(k) % 4):
        turned = swapaxes(flip(turned, second), first, second)
    return turned


@implements(np.broadcast_to)
def broadcast_to(array: Any, shape: Any, subok: bool = False) -> VkArray:
    source = as_array(array)
    return source._with_view(source._view.broadcast(as_shape(shape)), writeable=False)


@implements(np.broadcast_arrays)
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Any, ...]:
    members = side_by_side(*args)
    common = broadcast_shapes(*(x.shape for x in members))
    return tuple(x if x.shape == common else np.broadcast_to(x, common) for x in members)


@implements(np.unstack)
def unstack(x: Any, /, *, axis: int = 0) -> tuple[VkArray, ...]:
    if not ndim(x):
        raise ValueError("Input array must be at least 1-d.")
    return tuple(moveaxis(x, axis, 0))


@implements(np.diagonal)
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> VkArray:
    array, offset = as_array(a), operator.index(offset)
    shape = stand_in(array).diagonal(offset, axis1, axis2).shape
    corner = moveaxis(array, (axis1, axis2), (-2, -1))[..., max(0, -offset) :, max(0, offset) :]._view
    strides = (*corner.strides[:-2], sum(corner.strides[-2:]))
    return array._with_view(View(corner.offset, shape, strides), writeable=False)


@implements(np.ndarray.view)
def view(a: VkArray, dtype: Any = None, type: Any = None) -> VkArray:
    if type is None and inspect.isclass(dtype) and issubclass(dtype, ndarray):
        dtype, type = None, dtype
    if type not in (None, VkArray, ndarray):
        raise NoKernel(f"{type!r} is not a class of arrays on the device")
    require_native(dtype)
    dtype = a.dtype if dtype is None else supported(dtype)
    extents, strides = list(a.shape), list(a.strides)
    if dtype.itemsize != a.itemsize:
        if not a.ndim or (a.shape[-1] > 1 and a.size and a.strides[-1] != a.itemsize):
            raise ValueError("To change to a dtype of a different size, the last axis must be contiguous")
        extents[-1], left = divmod(a.shape[-1] * a.itemsize, dtype.itemsize)
        strides[-1] = dtype.itemsize
        if left:
            raise ValueError(f"the last axis has {a.shape[-1] * a.itemsize} bytes, which is no whole number of {dtype}")
    start = a._view.offset * a.itemsize
    if any(n % dtype.itemsize for n in (start, *(stride for n, stride in zip(extents, strides) if n > 1))):
        raise ValueError(f"a view as {dtype} must be aligned to {dtype.itemsize} bytes; copy the array first")
    steps = tuple(stride // dtype.itemsize for stride in strides)
    return a._with_view(View(start // dtype.itemsize, tuple(extents), steps), dtype=dtype)


def _part(z: VkArray, which: int) -> VkArray:
    parts = View(2 * z._view.offset + which, z.shape, tuple(2 * stride for stride in z._view.strides))
    part = z._with_view(parts, dtype=supported(np.finfo(z.dtype).dtype))
    return part._detached()._as_scalar() if z._scalar else part


def _number_or_array(val: Any) -> VkArray:
    return as_array(val)._as_scalar() if np.isscalar(val) else as_array(val)


@implements(np.real)
def real(val: Any) -> VkArray:
    val = _number_or_array(val)
    return _part(val, 0) if val.dtype.kind == "c" else val


@implements(np.imag)
def imag(val: Any) -> Any:
    val = _number_or_array(val)
    if val.dtype.kind == "c":
        return _part(val, 1)
    zeros = as_array(np.zeros_like(val))
    return zeros._as_scalar() if val._scalar else broadcast_to(zeros, val.shape)
