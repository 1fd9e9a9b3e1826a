"""Means and variances, and their forms that leave NaN out."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, as_array, cast, deliver, implements
from ..math.sum_prod_max_min import NO_VALUE, reduced_axes, sum_
from ..sorting.nonzero_argwhere import count_nonzero


def _count(a: VkArray, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True or where is NO_VALUE:
        return math.prod(a.shape[axis] for axis in reduced_axes(a, axis))
    return count_nonzero(np.broadcast_to(as_array(where, a), a.shape), axis, keepdims=keepdims)


def _per_element(total: VkArray, count: Any) -> VkArray:
    exact = np.result_type(total.dtype, np.float32)  # A float16 cannot hold large counts.
    count = float(count) if isinstance(count, np.generic) else count
    return cast(cast(total, exact) / (cast(count, exact) if isinstance(count, VkArray) else count), total.dtype)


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
    freedom = _count(a, axis, keepdims, where) - (ddof if correction is NO_VALUE else correction)
    freedom = np.maximum(freedom, 0) if isinstance(freedom, VkArray) else max(freedom, 0)
    return deliver(_per_element(sum_(squares, axis, dtype, keepdims=keepdims, where=where), freedom), out)


@implements(np.std)
def std(
    a: Any, axis: Any = None, dtype: DTypeLike | None = None, out: Any = None, ddof: float = 0, keepdims: bool = False,
    *, where: Any = True, mean: Any = NO_VALUE, correction: Any = NO_VALUE,
) -> Any:  # fmt: skip
    variance = var(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)
    return deliver(cast(np.sqrt(variance), variance.dtype), out)


def _counted(a: VkArray, dtype: DTypeLike | None, out: Any, where: Any) -> Any:
    """The mask of the elements that take part."""
    if a.dtype.kind not in "fc":
        return where
    for name, wanted in (("dtype", dtype), ("out", getattr(out, "dtype", None))):
        if wanted is not None and np.dtype(wanted).kind not in "fc":
            raise TypeError(f"If a is inexact, then {name} must be inexact")
    return ~np.isnan(a) if where is True or where is NO_VALUE else ~np.isnan(a) & where


@implements(np.nanmean)
def nanmean(
    a: Any,
    axis: Any = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    a = as_array(a)
    return mean(a, axis, dtype, out, keepdims, where=_counted(a, dtype, out, where))


@implements(np.nanvar)
def nanvar(
    a: Any,
    axis: Any = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
    mean: Any = NO_VALUE,
    correction: Any = NO_VALUE,
) -> Any:
    a = as_array(a)
    counted = _counted(a, dtype, out, where)
    variance = var(a, axis, dtype, None, ddof, keepdims, where=counted, mean=mean, correction=correction)
    if a.dtype.kind in "fc":  # With no degrees of freedom left, this gives NaN where `var` gives infinity.
        lost = ddof if correction is NO_VALUE else correction
        variance = np.where(count_nonzero(counted, axis, keepdims=keepdims) > lost, variance, np.nan)
    return deliver(variance, out)


@implements(np.nanstd)
def nanstd(a: Any, axis: Any = None, dtype: DTypeLike | None = None, out: Any = None, *args: Any, **kwargs: Any) -> Any:
    scratch = np.empty_like(out) if isinstance(out, VkArray | np.ndarray) else out  # `out` is written only once.
    variance = nanvar(a, axis, dtype, scratch, *args, **kwargs)
    return deliver(cast(as_array(np.sqrt(variance)), variance.dtype), out)
