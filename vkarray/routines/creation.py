"""Making arrays. Only `asarray` and its kin upload anything; the rest are recipes that fuse into their readers."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .. import graph
from ..arrays import VkArray, as_array, assign, device_of, implements, supported
from ..arrays.convert import array_of, from_host, holds_arrays, host_array, warn_if_imaginary_is_lost
from ..arrays.fallback import map_leaves
from ..arrays.host import downloaded, is_numeric
from ..arrays.sharing import watch_upload
from ..errors import NoKernel
from ..layout.views import MOST_AXES, Shape, as_order, copy_order, dense

Routine = TypeVar("Routine", bound=Callable[..., Any])

# The flag that each of the words of `require` asks for. Every VkArray is aligned, and of the base class.
_REQUIREMENTS = {
    "C": "C", "C_CONTIGUOUS": "C", "CONTIGUOUS": "C", "F": "F", "F_CONTIGUOUS": "F", "FORTRAN": "F",
    "W": "W", "WRITEABLE": "W", "O": "O", "OWNDATA": "O", "A": "A", "ALIGNED": "A", "E": "A", "ENSUREARRAY": "A",
}  # fmt: skip


def as_shape(shape: Any) -> Shape:
    extents = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    if any(n < 0 for n in extents):
        raise ValueError("negative dimensions are not allowed")
    if len(extents) > MOST_AXES:
        raise ValueError(f"an array can have at most {MOST_AXES} dimensions, not {len(extents)}")
    return extents


def positions(like: VkArray, count: int) -> VkArray:
    """`arange(count)` to go with an array, with no say in how results are stored."""
    return VkArray(graph.positions(like.device, count))


def placed(recipe: VkArray, dtype: DTypeLike, storage: str | None, order: str = "C") -> VkArray:
    """A copy that is stored as a new array would be."""
    require_native(dtype)
    view = dense(recipe.shape, copy_order(recipe._view, order))
    layout = graph.new_layout(recipe.device, supported(dtype), view, storage)
    return VkArray(graph.apply(graph.copy_call(layout.dtype), [recipe._read()], layout))


def require_native(dtype: DTypeLike | None) -> None:
    """Whoever asks for the other byte order wants those bytes, which only an ndarray can have."""
    if dtype is not None and not np.dtype(dtype).isnative:
        raise NoKernel(f"a VkArray cannot have the byte order of {supported(dtype).newbyteorder().str}")


def _converts(original: Callable[..., Any], *others: Callable[..., Any]) -> Callable[[Routine], Routine]:
    """`implements`, for a function that makes an array from another.

    Asked to make strings, objects or dates of a VkArray, it gives an ndarray. Like `tolist`, that is a transfer.
    """

    def register(routine: Routine) -> Any:
        @functools.wraps(routine)
        def converting(*args: Any, **kwargs: Any) -> Any:
            try:
                return routine(*args, **kwargs)
            except TypeError:
                given = inspect.signature(routine).bind(*args, **kwargs).arguments
                placed = given.get("device") is not None or given.get("storage") is not None
                dtype = np.dtype(given.get("dtype"))
                # Dask asks for records like a chunk, and keeps each field on the device if they are refused.
                probes = dtype.names and original is np.empty_like
                if placed or probes or is_numeric(dtype) or not holds_arrays([*given.values()]):
                    raise
            kwargs.pop("storage", None)
            return original(*map_leaves(downloaded, args), **map_leaves(downloaded, kwargs))

        return implements(original, *others)(converting)

    return register


@_converts(np.asarray, np.asanyarray)
def asarray(
    a: Any,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    storage: str | None = None,
) -> VkArray:
    """Upload or convert. `storage` is "texture" or "buffer"; by default it is chosen from the shape."""
    return _converted(a, dtype, order, device, copy, storage)


def _converted(
    a: Any, dtype: DTypeLike | None, order: str | None, device: Any, copy: bool | None, storage: str | None
) -> VkArray:
    require_native(dtype)
    order = as_order(order)
    if isinstance(a, list | tuple) and holds_arrays(a):
        a = as_array(a, dtype=dtype)
    given, a = a, a if isinstance(a, VkArray) else array_of(a, dtype)
    target = device_of(a, device=device)
    if not isinstance(a, VkArray) or a.device is not target:
        if copy is False:
            raise ValueError(f"putting this on {target.name} takes a copy, which copy=False forbids")
        host: Any = np.asarray(a, dtype) if isinstance(a, VkArray) else a
        uploaded = from_host(host, target, storage, order)
        if not copy and (order in "KA" or host.flags[order]):
            watch_upload(uploaded._base, given, host)
        return uploaded
    dtype = a.dtype if dtype is None else supported(dtype)
    in_order = order in "KA" or a.flags[order]
    restored = storage is not None and (storage, storage == "texture") != (a.storage, a._base.layout.pinned)
    if dtype is a.dtype and in_order and not restored and not copy and not (a._scalar and copy is None):
        return a
    if copy is False:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    warn_if_imaginary_is_lost(a.dtype, dtype)
    return VkArray(graph.copy(a._read(), dtype, order)) if storage is None else placed(a, dtype, storage, order)


@_converts(np.array)
def array(
    object: Any,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    result = _converted(object, dtype, order, device, copy, storage)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


@_converts(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: DTypeLike | None = None) -> VkArray:
    return array(a, dtype, copy=None, order="C", ndmin=1)


@_converts(np.asfortranarray)
def asfortranarray(a: Any, dtype: DTypeLike | None = None) -> VkArray:
    return array(a, dtype, copy=None, order="F", ndmin=1)


@implements(np.asarray_chkfinite)
def asarray_chkfinite(a: Any, dtype: DTypeLike | None = None, order: str | None = None) -> VkArray:
    a = _converted(a, dtype, order, None, None, None)
    if a.dtype.kind in "fc" and not np.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    return a  # type: ignore[no-any-return]


@_converts(np.require)
def require(a: Any, dtype: DTypeLike | None = None, requirements: Any = None) -> VkArray:
    wanted = {_REQUIREMENTS[name.upper()] for name in requirements or ()}
    if {"C", "F"} <= wanted:
        raise ValueError('Cannot specify both "C" and "F" order')
    order = next(iter(wanted & {"C", "F"}), "A")
    result = _converted(a, dtype, order, None, None, None)
    return result if all(result.flags[flag] for flag in wanted) else result.copy(order)


@implements(np.copy)
def copy(a: Any, order: str | None = "K", subok: bool = False) -> VkArray:
    return asarray(a, order=order, copy=True)


@implements(np.ndarray.to_device)
def to_device(a: VkArray, device: Any, /, *, stream: Any = None) -> VkArray:
    if stream is not None:
        raise ValueError(f"stream must be None, not {stream!r}")
    return asarray(a, device=device)


@implements(np.from_dlpack)
def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> VkArray:
    if isinstance(x, VkArray) and device_of(x, device=device) is x.device:
        return x.copy("K") if copy else x[...]
    if copy is False:
        raise BufferError("importing to a Vulkan device takes a copy, which copy=False forbids")
    return asarray(np.from_dlpack(x, device="cpu"), device=device)


def _filled(layout: graph.Layout, value: Any) -> VkArray:
    if (type(value) is float and layout.dtype.kind in "iu") or type(value) is complex:
        value = np.asarray(value)[()]  # It is cast, and so may be NaN for an integer array, unlike an assigned one.
    if not isinstance(value, VkArray | list | tuple | np.ndarray):
        return VkArray(graph.fill(layout, value))
    result = VkArray(graph.fill(layout, 0))
    assign(result, value)
    return result


@_converts(np.full)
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


@_converts(np.full_like)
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


empty_like = _converts(np.empty_like)(_constant_like(0))
zeros_like = _converts(np.zeros_like)(_constant_like(0))
ones_like = _converts(np.ones_like)(_constant_like(1))


def diagonal_offsets(rows: int, columns: int | None, device: Any) -> VkArray:
    """For each element of a matrix, how far above the main diagonal it is."""
    shape, target = as_shape((rows, rows if columns is None else columns)), device_of(device=device)
    row, column = (VkArray(graph.positions(target, n)) for n in shape)
    return column - row[:, None]


@implements(np.eye)
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    return placed(diagonal_offsets(N, M, device) == operator.index(k), np.dtype(dtype), storage, as_order(order, "CF"))


@implements(np.identity)
def identity(n: int, dtype: DTypeLike | None = None, *, device: Any = None, storage: str | None = None) -> VkArray:
    return eye(n, dtype=dtype, device=device, storage=storage)


@implements(np.tri)
def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = float,
    *,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    return placed(diagonal_offsets(N, M, device) <= k, dtype, storage)
