"""Differences, derivatives and integrals of sampled functions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...arrays import VkArray, as_array, cast, implements
from ..parameters import parameter
from .sum_prod_max_min import NO_VALUE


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
