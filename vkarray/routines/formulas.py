"""Small mathematical functions that NumPy writes in Python, and those of `numpy.emath`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import VkArray, arrays, as_array, cast, deliver, implements, supported
from ..arrays.ufuncs import elementwise, operand, select
from ..kernels.ops import OPS, Call
from .elementwise import from_parts


@implements(np.angle)
def angle(z: Any, deg: bool = False) -> Any:
    z = as_array(z)
    radians = np.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / math.pi) if deg else radians


@implements(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return np.trunc(as_array(x, out if isinstance(out, VkArray) else None), out=out)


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


def _complex_if(outside: Any, x: VkArray) -> VkArray:
    """The dtype of a result depends on whether any element is outside the real domain, so this waits."""
    if x.dtype.kind == "c" or not outside.any():
        return x
    single = x.dtype == np.float32 or (x.dtype.kind in "iu" and x.dtype.itemsize <= 2)
    return cast(x, np.complex64 if single else np.complex128)


def _complex_if_negative(x: VkArray) -> VkArray:
    return _complex_if(x.real < 0, x)


def _complex_if_beyond_one(x: VkArray) -> VkArray:
    return _complex_if(abs(x.real) > 1, x)


def _serve(name: str, widened: Callable[[VkArray], VkArray]) -> None:
    def routine(x: Any) -> Any:
        return getattr(np, name)(widened(as_array(x)))

    routine.__name__ = routine.__qualname__ = name
    implements(getattr(np.emath, name))(routine)


for _name in ("sqrt", "log", "log2", "log10"):
    _serve(_name, _complex_if_negative)
for _name in ("arcsin", "arccos", "arctanh"):
    _serve(_name, _complex_if_beyond_one)


@implements(np.emath.logn)
def logn(n: Any, x: Any) -> Any:
    n, x = map(_complex_if_negative, arrays(n, x))
    return np.log(x) / np.log(n)


@implements(np.emath.power)
def power(x: Any, p: Any) -> Any:
    x, p = arrays(x, p)
    return np.power(_complex_if_negative(x), p * 1.0 if p.dtype.kind == "i" and (p < 0).any() else p)
