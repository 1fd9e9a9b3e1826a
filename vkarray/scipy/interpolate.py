"""Interpolation on regular grids, as in `scipy.interpolate`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from itertools import product
from operator import add, mul, or_
from types import GenericAlias
from typing import Any

import numpy as np

from .. import graph
from ..arrays import VkArray, as_array, cast
from ..arrays.convert import array_of
from ..arrays.registry import fall_back
from ..arrays.repeats.replay import repeated
from ..errors import NoKernel
from ..layout.views import View
from ..routines.indexing.take import take_unchecked
from ..routines.sorting.searchsorted import count_not_above
from ..routines.statistics.monotonic import steps_of
from .serving import Original, serves
from .serving import other_names as _other_names

__all__ = ["RegularGridInterpolator", "interpn"]

_ON_DEVICE = "linear", "nearest"
_SOLVED = "slinear", "cubic", "quintic"  # The other splines read the values at each call.
_SPLINES = *_SOLVED, "pchip", "slinear_legacy", "cubic_legacy", "quintic_legacy"
_ORIGINAL = Original("interpolate", "RegularGridInterpolator")


def _is_on_device(method: Any) -> bool:
    if method not in (*_ON_DEVICE, *_SPLINES):
        raise ValueError(f"method must be one of {', '.join(_ON_DEVICE + _SPLINES)}, not {method!r}")
    return method in _ON_DEVICE


class RegularGridInterpolator:
    """Values between those on a rectilinear grid. Methods other than "linear" and "nearest" run in SciPy."""

    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(
        self, points: Any, values: Any, method: str = "linear", bounds_error: bool = True, fill_value: Any = np.nan,
        *, solver: Any = None, solver_args: Any = None,
    ) -> None:  # fmt: skip
        self.method, self.bounds_error, self.fill_value = method, bounds_error, fill_value
        self._solved: dict[str, Any] = {}  # SciPy's interpolator under its method, if it has solved for coefficients.
        if not _is_on_device(method):
            options = {"solver": solver, "solver_args": solver_args}
            arguments = points, values, method, bounds_error, fill_value
            spline = fall_back(_ORIGINAL, arguments, options, f"there is no kernel for method {method!r}")
            self._solved = {method: spline} if method in _SOLVED else {}
        elif solver is not None or solver_args:
            raise ValueError(f"method {method!r} solves no system, so it takes neither solver nor solver_args")
        axes = [x if isinstance(x, VkArray) else array_of(x, float) for x in points]
        values = as_array(values, next((x for x in axes if isinstance(x, VkArray)), None))
        if [axis.shape for axis in axes] != [(n,) for n in values.shape[: len(axes)]]:
            raise ValueError(f"points of shapes {[x.shape for x in axes]} do not suit values of shape {values.shape}")
        steps = [*map(steps_of, axes)]
        for number, step in enumerate(steps):
            if not step.strict:
                raise ValueError(f"the points of dimension {number} neither rise nor fall strictly")
        if values.dtype.kind not in "fc":
            values = cast(values, float)
        if fill_value is not None and not np.can_cast(array_of(fill_value).dtype, values.dtype, "same_kind"):
            raise ValueError(f"fill_value must be None or suit values of {values.dtype}, which {fill_value!r} does not")
        ascending = tuple(slice(None, None, -1 if step.fall else 1) for step in steps)
        self._grid = tuple(as_array(axis, values, float)[way] for axis, way in zip(axes, ascending))
        self._values: VkArray = values[ascending]

    @property
    def grid(self) -> tuple[VkArray, ...]:
        return self._grid

    @property
    def values(self) -> VkArray:
        """They may be changed in place. Another array cannot take their place, since nothing would check it."""
        return self._values

    def __call__(self, xi: Any, method: str | None = None, *, nu: Any = None) -> Any:
        method = self.method if method is None else method
        if not _is_on_device(method):
            spline = self._solved.get(method)
            arguments = spline, self.grid, self.values, self.bounds_error, self.fill_value, xi, method, nu
            return fall_back(_in_scipy, arguments, {}, f"there is no kernel for method {method!r}")
        if nu is not None:
            raise ValueError(f"method {method!r} gives no derivatives, so nu must be None")
        coordinates = self._coordinates(xi)
        fill = None if self.bounds_error else self.fill_value
        with graph.LOCK:
            result = repeated(_interpolated, self.grid, self.values, coordinates, method, fill)
            strays = repeated(_strays, self.grid, coordinates).tolist() if self.bounds_error else []
        if any(strays):
            raise ValueError(f"a point is outside the grid in dimension {strays.index(True)}, and bounds_error is set")
        return result

    def _coordinates(self, xi: Any) -> list[VkArray]:
        """An array for each dimension. They have one shape."""
        rank = len(self.grid)
        if isinstance(xi, tuple) and len(xi) != 1:
            found: Any = np.broadcast_arrays(*(as_array(x, self.values, float) for x in xi))
        else:
            points = as_array(xi[0] if isinstance(xi, tuple) else xi, self.values, float)
            points = points.reshape(-1, rank) if points.ndim == 1 else points
            found = [points[..., axis] for axis in range(points.shape[-1])]
        if len(found) != rank:
            raise ValueError(f"the points have {len(found)} coordinates, but the grid has {rank} dimensions")
        return [*found]


def _in_scipy(
    spline: Any, grid: Any, values: Any, bounds_error: bool, fill_value: Any, xi: Any, method: str, nu: Any
) -> Any:
    spline = spline or _ORIGINAL(grid, values)
    spline.bounds_error, spline.fill_value = bounds_error, fill_value
    return spline(xi, method, nu=nu)


_in_scipy.__name__ = _ORIGINAL.__name__  # As the door reports it.


def _strays(grid: Sequence[Any], coordinates: Sequence[Any]) -> Any:
    return np.stack([~((axis[0] <= x) & (x <= axis[-1])).all() for axis, x in zip(grid, coordinates)])


def _cell(axis: VkArray, x: Any) -> tuple[Any, Any]:
    """The interval that has `x` or is nearest to it, and how far through that it is."""
    cell = count_not_above(axis[1:-1], x)
    if len(axis) == 1:
        return cell, np.zeros_like(x)
    low, high = take_unchecked(axis, cell, 0), take_unchecked(axis[1:], cell, 0)
    return cell, (x - low) / (high - low)


def _picked(values: VkArray, indices: Sequence[VkArray]) -> Any:
    """`values[indices]`, with no check."""
    (base, (offset, shape, strides)), rank, points = values._read(), len(indices), indices[0].shape
    start = View(offset, (*points, *shape[rank:]), (*[0] * len(points), *strides[rank:]))
    aligned = [index[(..., *[None] * (len(shape) - rank))]._read() for index in indices]
    return VkArray(graph.gather((base, start), [*map(graph.Lookup, aligned, shape, strides)]))


def _interpolated(grid: Sequence[Any], values: Any, coordinates: Sequence[Any], method: str, fill: Any) -> Any:
    cells, fractions = zip(*map(_cell, grid, coordinates))
    spread = (..., *[None] * (values.ndim - len(grid)))
    if method == "nearest":
        result = _picked(values, [cell + (fraction > 0.5) for cell, fraction in zip(cells, fractions)])
    else:
        sides = [[(slice(None), 1 - t), (slice(1, None), t)][: len(axis)] for axis, t in zip(grid, fractions)]
        corners = (zip(*corner) for corner in product(*sides))
        result = reduce(add, (_picked(values[at], cells) * reduce(mul, weights)[spread] for at, weights in corners))
    if fill is not None:
        is_outside = reduce(or_, ((x < axis[0]) | (x > axis[-1]) for axis, x in zip(grid, coordinates)))
        result = cast(np.where(is_outside[spread], fill, result), result.dtype)
    return np.where(reduce(or_, map(np.isnan, coordinates))[spread], math.nan, result)


@serves("interpolate")
def interpn(
    points: Any, values: Any, xi: Any, method: str = "linear", bounds_error: bool = True, fill_value: Any = np.nan
) -> Any:
    """`RegularGridInterpolator`, for one set of points."""
    if method == "splinef2d" or not _is_on_device(method):
        raise NoKernel(f"there is no kernel for method {method!r}")
    if hasattr(values, "ndim") and not isinstance(values, VkArray | np.ndarray):
        raise NoKernel(f"values of type {type(values).__name__} are only to be indexed")
    interpolator = RegularGridInterpolator(points, values, method, bounds_error, fill_value)
    result = interpolator(xi)
    # Here a tuple of numbers is a list of one point.
    return result if result.ndim + len(interpolator.grid) > interpolator.values.ndim else result[None]


__getattr__ = _other_names("interpolate")
