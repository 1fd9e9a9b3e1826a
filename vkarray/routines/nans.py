"""Reductions that leave NaN out. None warns of a slice that is all NaN, since finding one would take a wait."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import VkArray, as_array, cast, deliver, implements
from .moments import mean, var
from .reductions import NO_VALUE, argmax, argmin, count_nonzero, prod, reduce, sum_
from .scans import without_nan


@implements(np.nansum)
def nansum(a: Any, *args: Any, **kwargs: Any) -> Any:
    return sum_(without_nan(a, 0), *args, **kwargs)


@implements(np.nanprod)
def nanprod(a: Any, *args: Any, **kwargs: Any) -> Any:
    return prod(without_nan(a, 1), *args, **kwargs)


@implements(np.nanmax)
def nanmax(a: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.fmax, a, axis, None, *args, **kwargs)


@implements(np.nanmin)
def nanmin(a: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.fmin, a, axis, None, *args, **kwargs)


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
