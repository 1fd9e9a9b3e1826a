"""Linear interpolation, and the unwrapping of phases."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import VkArray, arrays, as_array, cast, deliver, implements
from ..indexing.take import take_unchecked
from ..sorting.searchsorted import count_not_above
from ..sorting.sort_partition_lexsort import argsort
from .diff_gradient_trapezoid import diff
from .real_imag_angle import from_parts


@implements(np.unwrap)
def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> Any:
    p = as_array(p)
    jumps = diff(p, axis=axis)
    dtype = np.result_type(jumps.dtype, period)
    half = period // 2 if dtype.kind in "iu" else period / 2
    wrapped = (jumps - -half) % period + -half
    # A jump of exactly half a period keeps its direction.
    wrapped = np.where((wrapped == -half) & (jumps > 0) & (2 * half == period), half, wrapped)
    turns = np.where(abs(jumps) < (period / 2 if discont is None else discont), 0, wrapped - jumps)
    result = p.astype(dtype)
    rest = np.moveaxis(result, axis, 0)[1:]
    rest[...] = rest + np.moveaxis(turns.cumsum(axis), axis, 0)
    return result


def _between(x: VkArray, xp: VkArray, fp: VkArray, interval: VkArray) -> Any:
    if fp.dtype.kind == "c":
        return from_parts(_between(x, xp, fp.real, interval), _between(x, xp, fp.imag, interval))
    x0, x1, y0, y1 = (take_unchecked(table, interval, 0) for table in (xp, xp[1:], fp, fp[1:]))
    slope = (y1 - y0) / (x1 - x0)
    # An infinite sample makes NaN when it is the one worked from, so the other is tried, and then a level line.
    y: Any = slope * (x - x0) + y0
    y = np.where(np.isnan(y), slope * (x - x1) + y1, y)
    y = np.where(np.isnan(y) & (y0 == y1), y0, y)
    return np.where(x == x1, y1, np.where(x == x0, y0, y))


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    x, xp, fp = arrays(x, xp, fp)
    x, xp = (a.astype(np.float64, casting="safe", copy=False) for a in (x, xp))
    fp = cast(fp, np.promote_types(fp.dtype, np.float64))
    if xp.ndim != 1 or xp.shape != fp.shape:
        raise ValueError(f"xp and fp must be 1-d and of the same length, but have shapes {xp.shape} and {fp.shape}")
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        period, left, right = abs(period), None, None
        x, xp = x % period, xp % period
        order = argsort(xp)
        xp, fp = take_unchecked(xp, order, 0), take_unchecked(fp, order, 0)
        xp, fp = np.concatenate([xp[-1:] - period, xp, xp[:1] + period]), np.concatenate([fp[-1:], fp, fp[:1]])
    if not xp.size:
        if x.size:
            raise ValueError("array of sample points is empty")
        return x.astype(fp.dtype)
    y = fp[0] if len(xp) == 1 else np.where(np.isnan(x), x, _between(x, xp, fp, count_not_above(xp[1:-1], x)))
    left, right = (fp[end] if given is None else given for end, given in ((0, left), (-1, right)))
    return deliver(np.where(x > xp[-1], right, np.where(x < xp[0], left, y)).astype(fp.dtype, casting="safe"))
