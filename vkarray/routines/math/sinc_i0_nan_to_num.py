"""Small mathematical functions that NumPy writes in Python."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast, deliver, implements, supported
from ...arrays.ufuncs import elementwise, operand, select
from ...kernels.ops import OPS, Call
from .real_imag_angle import from_parts


@implements(np.sinc)
def sinc(x: Any) -> Any:
    phase = math.pi * as_array(x)
    return deliver(select(phase == 0, 1, np.sin(phase) / phase, phase.dtype))


@implements(np.i0)
def i0(x: Any) -> Any:
    x = as_array(x)
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    dtype = np.result_type(x.dtype, 1.0)
    loop = supported(np.promote_types(dtype, np.float32))
    return cast(elementwise(Call(OPS["i0"], (loop,), loop), [x]), dtype)


def _finite(x: VkArray, nan: Any, posinf: Any, neginf: Any) -> VkArray:
    limits, result = np.finfo(x.dtype), x
    for found, given, default in (
        (np.isnan(x), nan, 0),
        (x == np.inf, posinf, limits.max),
        (x == -np.inf, neginf, limits.min),
    ):
        value = operand(default if given is None else given, x)
        if np.iscomplexobj(value):
            raise TypeError("nan_to_num replaces real and imaginary parts separately, so it needs real values")
        result = select(found, np.broadcast_to(value, x.shape) if np.ndim(value) else value, result, x.dtype)
    return result


@implements(np.nan_to_num)
def nan_to_num(x: Any, copy: bool | None = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    a = as_array(x)
    if a.dtype.kind == "c":
        result = from_parts(_finite(a.real, nan, posinf, neginf), _finite(a.imag, nan, posinf, neginf))
    elif a.dtype.kind == "f":
        result = _finite(a, nan, posinf, neginf)
    elif copy:
        result = a.copy("K")
    else:
        return a
    in_place = not copy and (isinstance(x, np.ndarray) or (x is a and not a._scalar))
    return deliver(result, x if in_place else None)
