"""`numpy.emath`: functions that give complex results for real numbers outside their real domain."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import VkArray, arrays, as_array, cast, implements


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
