"""Limiting and rounding, by the functions that are not ufuncs."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast, deliver, implements
from ...arrays.loops import CLIP
from ...arrays.repeats.shortcuts import repeat_map
from ...arrays.selections import keeps_unsized
from ...graph.ranges import limits
from .real_imag_angle import from_parts


@implements(np.clip)
@keeps_unsized(np.clip, (3,))
def clip(
    a: Any, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None, **kwargs: Any
) -> Any:
    if (a_min is not None or a_max is not None) and (min is not None or max is not None):
        raise ValueError("Passing `min` or `max` keyword argument when `a_min` and `a_max` are provided is forbidden.")
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if type(a) is not VkArray:
        a = as_array(a, next((x for x in (low, high, out) if isinstance(x, VkArray)), None))
    if a.dtype.kind in "iu":  # A bound beyond the dtype's range clips nothing.
        least, greatest = limits(a.dtype)
        low = None if type(low) is int and low <= least else low
        high = None if type(high) is int and high >= greatest else high
    if low is None:
        return np.positive(a, out=out, **kwargs) if high is None else np.minimum(a, high, out=out, **kwargs)
    if high is None:
        return np.maximum(a, low, out=out, **kwargs)
    result = repeat_map(CLIP, VkArray, (a, low, high)) if out is None and not kwargs else None
    return CLIP(a, low, high, out=out, **kwargs) if result is None else result


@implements(np.round, np.around)
@keeps_unsized(np.round, (1, 2))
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


@implements(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return np.trunc(as_array(x, out if isinstance(out, VkArray) else None), out=out)
