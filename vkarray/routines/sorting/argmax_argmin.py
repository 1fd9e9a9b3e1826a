"""The positions of extremes, and their forms that leave NaN out."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import graph
from ...arrays import VkArray, as_array, deliver, implements, supported
from ...kernels.ops.reducers import INDEX, FirstExtreme
from ..math.cumsum_cumprod import without_nan
from ..math.sum_prod_max_min import NO_VALUE, limit_of, reduced_axes


def _candidates(a: VkArray, axis: int | None, loser: float) -> Any:
    if a.dtype.kind in "fc" and a.size and np.isnan(a).all(axis).any():
        raise ValueError("All-NaN slice encountered")
    return without_nan(a, loser)


@implements(np.nanargmax)
def nanargmax(a: Any, axis: int | None = None, out: Any = None, *, keepdims: Any = False) -> Any:
    return argmax(_candidates(as_array(a), axis, -np.inf), axis, out, keepdims=keepdims)


@implements(np.nanargmin)
def nanargmin(a: Any, axis: int | None = None, out: Any = None, *, keepdims: Any = False) -> Any:
    return argmin(_candidates(as_array(a), axis, np.inf), axis, out, keepdims=keepdims)


def _first_extreme(name: str, a: VkArray, axis: int | None, out: Any, keepdims: bool) -> Any:
    axes = reduced_axes(a, axis) if axis is None or not a.ndim else (normalize_axis_index(axis, a.ndim),)
    length, highest = math.prod(a.shape[axis] for axis in axes), name == "argmax"
    if not length:
        raise ValueError(f"attempt to get {name} of an empty sequence")
    dtype = supported(np.float32) if a.dtype == np.float16 else a.dtype
    counter = supported(np.uint32 if length < 1 << 32 else np.uint64)
    reducer = FirstExtreme("greater" if highest else "less", dtype, limit_of(dtype, highest=not highest), counter)
    indices = VkArray(graph.reduce(reducer, a._read(), axes, keepdims is not NO_VALUE and keepdims, INDEX))
    return deliver(indices, out)


@implements(np.argmax)
def argmax(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _first_extreme("argmax", as_array(a), axis, out, keepdims)


@implements(np.argmin)
def argmin(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _first_extreme("argmin", as_array(a), axis, out, keepdims)
