"""Elementwise functions that are not ufuncs."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import VkArray, as_array, assign, cast, deliver, implements, supported
from ..arrays.convert import as_mask, warn_if_imaginary_is_lost
from ..arrays.host import downloaded, is_numeric
from ..arrays.loops import CLIP
from ..arrays.ufuncs import elementwise, operand, operands, select
from ..errors import NoKernel
from ..kernels.ops import Call
from ..kernels.ops.moves import COMPLEX
from .creation import asarray

_UNSET: Any = object()


def from_parts(real: Any, imag: Any) -> VkArray:
    """Complex numbers with exactly these parts; `real + 1j * imag` would spoil infinities and signed zeros."""
    parts = operands((real, imag))
    dtype = supported(np.result_type(*parts, np.complex64))
    return elementwise(Call(COMPLEX, (supported(np.finfo(dtype).dtype),) * 2, dtype), parts)


@implements(np.where)
def where(condition: Any, x: Any = _UNSET, y: Any = _UNSET, /) -> Any:
    if x is _UNSET and y is _UNSET:
        return np.nonzero(as_array(condition))
    if y is _UNSET:
        raise ValueError("either both or neither of x and y should be given")
    condition, x, y = operands((condition, x, y))
    dtype = supported(np.result_type(x, y))
    # A Python integer that does not fit wraps around or is refused, depending on NumPy's release.
    x, y = (np.where(True, v, dtype.type())[()] if type(v) is int and dtype.kind in "iu" else v for v in (x, y))
    return select(condition, x, y, dtype)


@implements(np.ndarray.astype)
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


@implements(np.clip)
def clip(
    a: Any, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None, **kwargs: Any
) -> Any:
    if (a_min is not None or a_max is not None) and (min is not None or max is not None):
        raise ValueError("Passing `min` or `max` keyword argument when `a_min` and `a_max` are provided is forbidden.")
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = as_array(a, next((x for x in (low, high, out) if isinstance(x, VkArray)), None))
    if a.dtype.kind in "iu":  # A bound beyond the dtype's range clips nothing.
        low = None if type(low) is int and low <= np.iinfo(a.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(a.dtype).max else high
    if low is None:
        return np.positive(a, out=out, **kwargs) if high is None else np.minimum(a, high, out=out, **kwargs)
    return np.maximum(a, low, out=out, **kwargs) if high is None else CLIP(a, low, high, out=out, **kwargs)


@implements(np.round, np.around)
def round_(a: Any, decimals: int = 0, out: Any = None) -> Any:
    a, decimals = as_array(a), operator.index(decimals)
    if a.dtype.kind == "c":
        rounded: Any = from_parts(round_(a.real, decimals), round_(a.imag, decimals))
    elif a.dtype.kind in "iu" and decimals >= 0:
        rounded = a.copy("K")
    elif decimals == 0:
        rounded = np.rint(a)
    else:
        scale = 10.0 ** min(abs(decimals), 308)
        rounded = cast(np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale, a.dtype)
    return deliver(rounded, out, "same_kind")
