"""Comparing whole arrays, comparing within a tolerance, and telling kinds of number apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import VkArray, arrays, as_array, cast, deliver, implements, new_array
from ..arrays.ufuncs import operands
from ..errors import NoKernel
from ..layout.views import broadcast_shapes
from .parameters import parameter


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    a, b, rtol, atol = operands((a, b, rtol, atol))
    if not (isinstance(a, VkArray) or isinstance(b, VkArray)):
        a = as_array(a, dtype=np.result_type(a, b, 1.0))
    b = cast(b, np.result_type(b, 1.0)) if isinstance(b, VkArray) else b * 1.0
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def _all_equal(a1: Any, a2: Any, *, equal_nan: bool, broadcast: bool) -> bool:
    try:
        a, b = parameter(a1), parameter(a2)
        broadcast_shapes(a.shape, b.shape)
    except ValueError:  # Ragged lists, or shapes that do not fit.
        return False
    if not broadcast and a.shape != b.shape:
        return False
    if not {a.dtype.kind, b.dtype.kind} <= set("biufc"):
        raise NoKernel("only numbers can be compared on the device")
    a, b = arrays(a, b)
    return bool(((a == b) | np.isnan(a) & np.isnan(b) if equal_nan else a == b).all())


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    return _all_equal(a1, a2, equal_nan=equal_nan, broadcast=False)


@implements(np.array_equiv)
def array_equiv(a1: Any, a2: Any) -> bool:
    return _all_equal(a1, a2, equal_nan=False, broadcast=True)


def _is_infinity(x: Any, infinity: float, out: Any) -> Any:
    x = as_array(x, out if isinstance(out, VkArray) else None)
    if x.dtype.kind == "c":
        raise TypeError(f"an infinity of {x.dtype} has no sign; test its real and imaginary parts")
    return np.equal(x, infinity, out=out)


@implements(np.isposinf)
def isposinf(x: Any, out: Any = None) -> Any:
    return _is_infinity(x, np.inf, out)


@implements(np.isneginf)
def isneginf(x: Any, out: Any = None) -> Any:
    return _is_infinity(x, -np.inf, out)


@implements(np.iscomplex)
def iscomplex(x: Any) -> Any:
    x = as_array(x)
    return x.imag != 0 if x.dtype.kind == "c" else deliver(new_array(x, x.shape, bool))


@implements(np.isreal)
def isreal(x: Any) -> Any:
    return ~iscomplex(x)


@implements(np.real_if_close)
def real_if_close(a: Any, tol: float = 100) -> Any:
    a = as_array(a)
    negligible = a.dtype.kind == "c" and (abs(a.imag) < (tol * np.finfo(a.dtype).eps if tol > 1 else tol)).all()
    return a.real if negligible else a
