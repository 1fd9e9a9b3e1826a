"""Means, variances and differences."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ..arrays import VkArray, as_array, cast, deliver, implements
from .reductions import NO_VALUE, count_nonzero, reduced_axes, sum_


def _count(a: VkArray, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True or where is NO_VALUE:
        return math.prod(a.shape[axis] for axis in reduced_axes(a, axis))
    return count_nonzero(np.broadcast_to(as_array(where, a), a.shape), axis, keepdims=keepdims)


def _per_element(total: VkArray, count: Any) -> VkArray:
    exact = np.result_type(total.dtype, np.float32)  # A float16 cannot hold large counts.
    return cast(cast(total, exact) / (cast(count, exact) if isinstance(count, VkArray) else float(count)), total.dtype)


@implements(np.mean)
def mean(
    a: Any,
    axis: Any = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    a = as_array(a)
    result_dtype = dtype if dtype is not None else np.float64 if a.dtype.kind in "biu" else a.dtype
    summed_as = np.float32 if dtype is None and a.dtype == np.float16 else result_dtype
    total = sum_(a, axis, summed_as, keepdims=keepdims, where=where)
    return deliver(cast(_per_element(total, _count(a, axis, keepdims, where)), result_dtype), out)


_mean = mean


@implements(np.var)
def var(
    a: Any,
    axis: Any = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = NO_VALUE,
    correction: Any = NO_VALUE,
) -> Any:
    if correction is not NO_VALUE and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    a = as_array(a)
    deviations = a - (_mean(a, axis, dtype, keepdims=True, where=where) if mean is NO_VALUE else mean)
    complex_valued = deviations.dtype.kind == "c"
    squares = np.square(deviations.real) + np.square(deviations.imag) if complex_valued else np.square(deviations)
    freedom = np.maximum(_count(a, axis, keepdims, where) - (ddof if correction is NO_VALUE else correction), 0)
    return deliver(_per_element(sum_(squares, axis, dtype, keepdims=keepdims, where=where), freedom), out)


@implements(np.std)
def std(
    a: Any, axis: Any = None, dtype: DTypeLike | None = None, out: Any = None, ddof: float = 0, keepdims: bool = False,
    *, where: Any = True, mean: Any = NO_VALUE, correction: Any = NO_VALUE,
) -> Any:  # fmt: skip
    variance = var(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)
    return deliver(cast(np.sqrt(variance), variance.dtype), out)


@implements(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = NO_VALUE, append: Any = NO_VALUE) -> Any:
    if n == 0:
        return a
    a = as_array(a)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    if not a.ndim:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = normalize_axis_index(axis, a.ndim)
    edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    pieces = [as_array(x, a) for x in (prepend, a, append) if x is not NO_VALUE and x is not None]
    if len(pieces) > 1:
        a = np.concatenate([x if x.ndim else np.broadcast_to(x, edge) for x in pieces], axis)
    before = [slice(None)] * axis
    for _ in range(n):
        a = (np.not_equal if a.dtype == bool else np.subtract)(a[(*before, slice(1, None))], a[(*before, slice(-1))])
    return a
