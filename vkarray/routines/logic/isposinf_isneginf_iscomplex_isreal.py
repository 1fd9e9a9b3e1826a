"""Telling kinds of number apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, deliver, implements, new_array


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
