"""Making an array from data: uploads, conversions and copies."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ... import graph
from ...arrays import VkArray, as_array, device_of, implements, supported
from ...arrays.convert import array_of, from_host, holds_arrays, warn_if_imaginary_is_lost
from ...arrays.sharing import watch_upload
from ...layout.views import as_order
from .common import converts, placed, require_native

# The flag that each of the words of `require` asks for. Every VkArray is aligned, and of the base class.
_REQUIREMENTS = {
    "C": "C", "C_CONTIGUOUS": "C", "CONTIGUOUS": "C", "F": "F", "F_CONTIGUOUS": "F", "FORTRAN": "F",
    "W": "W", "WRITEABLE": "W", "O": "O", "OWNDATA": "O", "A": "A", "ALIGNED": "A", "E": "A", "ENSUREARRAY": "A",
}  # fmt: skip


@converts(np.asarray, np.asanyarray)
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


@converts(np.array)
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


@converts(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: DTypeLike | None = None) -> VkArray:
    return array(a, dtype, copy=None, order="C", ndmin=1)


@converts(np.asfortranarray)
def asfortranarray(a: Any, dtype: DTypeLike | None = None) -> VkArray:
    return array(a, dtype, copy=None, order="F", ndmin=1)


@implements(np.asarray_chkfinite)
def asarray_chkfinite(a: Any, dtype: DTypeLike | None = None, order: str | None = None) -> VkArray:
    a = _converted(a, dtype, order, None, None, None)
    if a.dtype.kind in "fc" and not np.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    return a  # type: ignore[no-any-return]


@converts(np.require)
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
