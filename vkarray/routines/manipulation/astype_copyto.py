"""Casting an array, and copying one into another."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, as_array, assign, cast, implements
from ...arrays.convert import as_mask, warn_if_imaginary_is_lost
from ...arrays.host import downloaded, is_numeric
from ...arrays.selections import keeps_unsized
from ...arrays.ufuncs import operand, select
from ...errors import NoKernel
from ..creation.asarray_array_copy_require import asarray


@implements(np.ndarray.astype)
@keeps_unsized(np.ndarray.astype, (2,))
def astype_method(
    a: VkArray, dtype: DTypeLike, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
) -> Any:
    if not is_numeric(np.dtype(dtype)):  # Like `tolist`, this is a transfer and no fallback.
        return downloaded(a).astype(dtype, order, casting)
    if casting == "same_value":
        raise NoKernel("there is no kernel that checks a cast")
    if not np.can_cast(a.dtype, np.dtype(dtype), casting):
        raise TypeError(
            f"Cannot cast array data from {a.dtype!r} to {np.dtype(dtype)!r} according to the rule {casting!r}"
        )
    result = asarray(a, np.dtype(dtype), order, copy=copy or None)
    return result._as_scalar() if a._scalar else result


@implements(np.astype)
def astype(x: Any, dtype: DTypeLike, /, *, copy: bool = True, device: Any = None) -> Any:
    converted = astype_method(as_array(x), dtype, copy=copy)
    return converted if device is None else converted.to_device(device)


@implements(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not isinstance(dst, VkArray):
        host = [np.asarray(x) if isinstance(x, VkArray) else x for x in (src, where)]
        return np.copyto(dst, host[0], casting, host[1])
    src = operand(src, dst)
    np.copyto(np.empty(0, dst.dtype), np.empty(0, src.dtype) if isinstance(src, VkArray) else src, casting)
    if where is not True:
        mask = np.broadcast_to(as_mask(where, dst), dst.shape)
        if isinstance(src, VkArray):
            warn_if_imaginary_is_lost(src.dtype, dst.dtype)
        src = select(mask, cast(src, dst.dtype) if isinstance(src, VkArray) else src, dst, dst.dtype)
    assign(dst, src)
