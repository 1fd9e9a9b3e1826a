"""NumPy's rules for the arguments of a draw. A parameter stays where it is, so checking one on a device is a wait."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import VkArray, as_array, cast
from ..arrays.convert import holds_arrays, host_array
from ..errors import NoKernel
from ..kernels.common.elements import DTYPES, DType
from ..layout.views import Shape, broadcast_shapes
from ..routines.creation.common import as_shape


def _where_it_is(x: Any, dtype: DTypeLike | None = None) -> Any:
    on_device = isinstance(x, VkArray) or (isinstance(x, list | tuple) and holds_arrays(x))
    return as_array(x, dtype=dtype) if on_device else host_array(x, dtype)


def refuse(wrong: Any, message: str, error: type[Exception] = ValueError) -> None:
    if np.any(wrong):
        raise error(message)


def real(x: Any, dtype: DTypeLike = np.float64) -> Any:
    x = _where_it_is(x)
    if x.dtype.kind == "c":
        raise TypeError(f"the parameter of a distribution must be real, not {x.dtype}")
    return _where_it_is(x, dtype)


def non_negative(name: str, x: Any, dtype: DTypeLike = np.float64) -> Any:
    x = real(x, dtype)
    refuse(np.signbit(x) & ~np.isnan(x), f"{name} < 0")
    return x


def positive(name: str, x: Any) -> Any:
    x = real(x)
    refuse(x <= 0, f"{name} <= 0")
    return x


def whole(x: Any) -> Any:
    """Truncated to integers. On the host, they may lie beyond the range of any dtype."""
    x = _where_it_is(x)
    if x.dtype.kind in "iu":
        return x
    return cast(x, np.int64) if isinstance(x, VkArray) else np.frompyfunc(int, 1, 1)(x)


def wrapped(x: Any) -> Any:
    """A result of `whole`, modulo 2**64."""
    return np.asarray(x % 2**64, np.uint64) if isinstance(x, int) or x.dtype == object else x.astype(np.uint64)


def population(x: Any) -> VkArray:
    x = _where_it_is(x)
    if x.dtype.newbyteorder("=") not in DTYPES:
        raise NoKernel(f"there is no kernel for {x.dtype}")
    return as_array(x)


def float_dtype(dtype: DTypeLike, method: str) -> DType:
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise TypeError(f"Unsupported dtype {np.dtype(dtype)!r} for {method}")
    return np.dtype(dtype)


def result_shape(size: Any, *parameters: Any) -> Shape:
    shapes = [shape for x in parameters if (shape := np.shape(x))]
    if size is None:
        return broadcast_shapes(*shapes)
    shape = as_shape(size)
    if shapes and (common := broadcast_shapes(shape, *shapes)) != shape:
        raise ValueError(f"Output size {shape} is not compatible with broadcast dimensions of inputs {common}.")
    return shape


def size_of(out: Any, size: Any, dtype: DTypeLike) -> Shape:
    """The shape of `out`, once it is known to suit the draw."""
    if not isinstance(out, VkArray | np.ndarray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if not (out.flags.writeable and (out.flags.c_contiguous or out.flags.f_contiguous)):
        raise ValueError("Supplied output array must be contiguous and writable.")
    if out.dtype != dtype:
        raise TypeError(f"Supplied output array has the wrong type. Expected {np.dtype(dtype)}, got {out.dtype}")
    if size is not None and as_shape(size) != out.shape:
        raise ValueError("size must match out.shape when used together")
    return out.shape
