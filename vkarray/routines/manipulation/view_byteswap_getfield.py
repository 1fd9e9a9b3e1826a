"""Looking at the bytes of an array as another dtype, or in another order."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, assign, implements, supported
from ...errors import NoKernel
from ...layout.views import View
from ..creation.common import require_native
from ..creation.ndarray import ndarray
from .common import stand_in


@implements(np.ndarray.byteswap)
def byteswap(a: VkArray, inplace: bool = False) -> VkArray:
    numbers = a.ravel().view(np.uint8).reshape(-1, a.real.itemsize)
    result = a if inplace else a.copy("A")
    assign(result, numbers[:, ::-1].ravel().view(a.dtype).reshape(a.shape))
    return result


def _field(a: VkArray, dtype: DTypeLike, offset: int = 0) -> VkArray:
    field = stand_in(a).getfield(dtype, offset).dtype
    if offset % field.itemsize or not field.isnative:
        raise NoKernel(f"a field of {field} at offset {offset} is not aligned, or not in native byte order")
    return a[..., None].view(field)[..., offset // field.itemsize]


getfield = implements(np.ndarray.getfield)(_field)


@implements(np.ndarray.setfield)
def setfield(a: VkArray, value: Any, /, dtype: DTypeLike, offset: int = 0) -> None:
    assign(_field(a, dtype, offset), value)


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
