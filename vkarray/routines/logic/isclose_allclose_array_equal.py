"""Comparing within a tolerance, and comparing whole arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, arrays, as_array, cast, implements
from ...arrays.ufuncs import operands
from ...errors import NoKernel
from ...layout.views import broadcast_shapes
from ..parameters import parameter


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
