"""Derivatives, integrals and interpolation of sampled functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..arrays import VkArray, arrays, as_array, cast, deliver, implements
from .elementwise import from_parts
from .moments import diff
from .parameters import parameter
from .selection import take_unchecked
from .sorting import argsort, searchsorted


def _steps(spacing: Any, f: VkArray, axis: int) -> Any:
    """One number if the samples are evenly spaced, or else each gap, along the first of as many axes as `f` has."""
    coordinates = parameter(spacing)
    if not coordinates.ndim:
        return spacing
    if coordinates.shape != (f.shape[axis],):
        raise ValueError(f"spacing must be a scalar or {f.shape[axis]} coordinates, not of shape {coordinates.shape}")
    gaps = np.diff(coordinates.astype(np.float64) if coordinates.dtype.kind in "iu" else coordinates)
    return gaps[0] if (gaps == gaps[0]).all() else as_array(gaps, f)[(..., *[None] * (f.ndim - 1))]


def _slope_at_start(f: Any, near: Any, far: Any, order: int) -> Any:
    """From the line or the parabola through the first samples, which are `near` and then `far` apart."""
    if order == 1:
        return (f[1:2] - f[:1]) / near
    if far is near:
        return -1.5 / near * f[:1] + 2 / near * f[1:2] - 0.5 / near * f[2:3]
    both = near + far
    return -(near + both) / (near * both) * f[:1] + both / (near * far) * f[1:2] - near / (far * both) * f[2:3]


def _derivative(f: Any, steps: Any, order: int) -> Any:
    """Along the first axis. The far end is the start of the samples taken backwards."""
    if np.ndim(steps):
        back, ahead = steps[:-1], steps[1:]
        both = back + ahead
        inner = -ahead / (back * both) * f[:-2] + (ahead - back) / (back * ahead) * f[1:-1]
        inner = inner + back / (ahead * both) * f[2:]
        first, last = (steps[0], steps[1]), (-steps[-1], -steps[-2])
    else:
        inner, first, last = (f[2:] - f[:-2]) / (2.0 * steps), (steps,) * 2, (-1.0 * steps,) * 2
    end = (f[-1:] - f[-2:-1]) / -last[0] if order == 1 else _slope_at_start(f[::-1], *last, order)
    return np.concatenate([_slope_at_start(f, *first, order), inner, end], dtype=f.dtype, casting="unsafe")


@implements(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = as_array(f, next((x for x in varargs if isinstance(x, VkArray)), None))
    axes = tuple(range(f.ndim)) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if not varargs or (len(varargs) == 1 and not parameter(varargs[0]).ndim):
        varargs = (varargs or (1.0,)) * len(axes)
    if len(varargs) != len(axes):
        raise TypeError(f"gradient takes one spacing, or one for each of the {len(axes)} axes, not {len(varargs)}")
    if edge_order > 2:
        raise ValueError("'edge_order' greater than 2 not supported")
    if any(f.shape[i] <= edge_order for i in axes):
        raise ValueError(f"a gradient of edge_order {edge_order} needs {edge_order + 1} samples, but has {f.shape}")
    f = cast(f, np.float64) if f.dtype.kind in "iu" else f
    slopes = [
        np.moveaxis(_derivative(np.moveaxis(f, i, 0), _steps(spacing, f, i), edge_order), 0, i)
        for i, spacing in zip(axes, varargs)
    ]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@implements(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    flat = as_array(ary, next((x for x in (to_end, to_begin) if isinstance(x, VkArray)), None)).reshape(-1)
    pieces = [x for x in (to_begin, flat[1:] - flat[:-1], to_end) if x is not None]
    return np.concatenate(pieces, axis=None, dtype=flat.dtype) if len(pieces) > 1 else pieces[0]


@implements(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = as_array(y, x if isinstance(x, VkArray) else None)
    axis = normalize_axis_index(axis, y.ndim) - y.ndim
    after = [slice(None)] * (-1 - axis)
    if x is not None:
        x = as_array(x, y)
        dx = diff(x)[(..., *[None] * len(after))] if x.ndim == 1 else diff(x, axis=axis)
    return (dx * (y[(..., slice(1, None), *after)] + y[(..., slice(-1), *after)]) / 2.0).sum(axis)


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
    y = fp[0] if len(xp) == 1 else np.where(np.isnan(x), x, _between(x, xp, fp, searchsorted(xp[1:-1], x, "right")))
    left, right = (fp[end] if given is None else given for end, given in ((0, left), (-1, right)))
    return deliver(np.where(x > xp[-1], right, np.where(x < xp[0], left, y)).astype(fp.dtype, casting="safe"))
