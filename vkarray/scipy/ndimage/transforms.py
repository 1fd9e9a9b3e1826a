"""Geometric transforms. Each works out where its result lies in the input, as numbers for one kernel."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...arrays import arrays, as_array, cast
from ...arrays.host import downloaded
from ...errors import warn_at_user
from ...layout.views import Shape
from ..serving import serves
from .arguments import delivered, for_each_axis, is_array
from .splines import Places, checked_order, interpolated, spline_dtype


def _shape(extents: Iterable[Any]) -> Shape:
    shape = tuple(map(operator.index, extents))
    if min(shape, default=0) < 0:
        raise ValueError(f"the result would have shape {shape}, with a negative extent")
    return shape


def _scaled(shape: Shape, rows: Iterable[tuple[float, float, float]]) -> Places:
    return Places(shape, "scaled", [number for row in rows for number in row])


@serves("ndimage")
def map_coordinates(
    input: Any, coordinates: Any, output: Any = None, order: int = 3, mode: str = "constant", cval: Any = 0.0,
    prefilter: bool = True,
) -> Any:  # fmt: skip
    """The input at these coordinates, whose first axis has an item for each of its dimensions."""
    order, (samples, points) = checked_order(order), arrays(input, coordinates)
    if points.dtype.kind == "c":
        raise TypeError(f"coordinates must be real, not {points.dtype}")
    if points.shape[:1] != (samples.ndim,):
        raise RuntimeError(f"coordinates of shape {points.shape} do not suit an input of {samples.ndim} dimensions")
    if points.dtype != np.float32:  # Other dtypes are too rare for kernels of their own.
        points = cast(points, float)
    return interpolated(samples, Places(points.shape[1:], "given", (), points), output, order, mode, cval, prefilter)


@serves("ndimage")
def affine_transform(
    input: Any, matrix: Any, offset: Any = 0.0, output_shape: Any = None, output: Any = None, order: int = 3,
    mode: str = "constant", cval: Any = 0.0, prefilter: bool = True,
) -> Any:  # fmt: skip
    """The element at `index` is the input at `matrix @ index + offset`."""
    order, samples, matrix = checked_order(order), as_array(input), np.asarray(downloaded(matrix), np.float64)
    if output_shape is None:
        output_shape = output.shape if is_array(output) else samples.shape
    rank, shape = samples.ndim, _shape(downloaded(output_shape))
    if matrix.shape in ((rank, rank + 1), (rank + 1, rank + 1)):
        if len(matrix) > rank and matrix[rank].tolist() != [0] * rank + [1]:
            raise ValueError(f"the last row of a homogeneous matrix must be zeros and a one, not {matrix[rank]}")
        matrix, offset = matrix[:rank, :rank], matrix[:rank, rank]
    if matrix.shape != (rank, len(shape)) and not matrix.shape == (rank,) == (len(shape),):
        raise RuntimeError(f"a matrix of shape {matrix.shape} does not map {len(shape)} dimensions to {rank}")
    offset = np.asarray(for_each_axis(offset, rank), np.float64)
    if offset.ndim != 1:
        raise RuntimeError(f"offset must have a number for each axis, but has shape {offset.shape}")
    if matrix.ndim == 1:
        places = _scaled(shape, zip(offset / matrix, matrix, [0.0] * rank))
    else:
        places = Places(shape, "affine", np.column_stack([offset, matrix]).ravel().tolist())
    return interpolated(samples, places, output, order, mode, cval, prefilter)


@serves("ndimage")
def shift(
    input: Any, shift: Any, output: Any = None, order: int = 3, mode: str = "constant", cval: Any = 0.0,
    prefilter: bool = True,
) -> Any:  # fmt: skip
    """The input, moved on by so many samples along each axis."""
    order, samples = checked_order(order), as_array(input)
    places = _scaled(samples.shape, [(-float(step), 1.0, 0.0) for step in for_each_axis(shift, samples.ndim)])
    return interpolated(samples, places, output, order, mode, cval, prefilter)


@serves("ndimage")
def zoom(
    input: Any, zoom: Any, output: Any = None, order: int = 3, mode: str = "constant", cval: Any = 0.0,
    prefilter: bool = True, *, grid_mode: bool = False,
) -> Any:  # fmt: skip
    """The input, enlarged. Its first and last samples keep their places or, with `grid_mode`, their outer edges do."""
    order, samples = checked_order(order), as_array(input)
    factors = for_each_axis(zoom, samples.ndim)
    shape = _shape(round(n * factor) for n, factor in zip(samples.shape, factors))
    if prefilter and shape and all(factor == 1 for factor in factors):
        return delivered(samples.copy(), output, spline_dtype(output, samples, shape))
    if grid_mode and mode in ("constant", "wrap"):
        warn_at_user(f"with grid_mode, mode 'grid-{mode}' is likely to be meant, and not '{mode}'", UserWarning)
    half, lost = (0.5, 0) if grid_mode else (0.0, 1)
    rows = [
        (half, (old - lost) / (new - lost) if new != lost else 1.0, -half) for old, new in zip(samples.shape, shape)
    ]
    return interpolated(samples, _scaled(shape, rows), output, order, mode, cval, prefilter)


def _cos_sin(degrees: float) -> tuple[float, float]:
    """Exact at right angles."""
    if not math.isfinite(degrees):
        return math.nan, math.nan
    size = math.fmod(abs(degrees), 360)
    quarters = (int(size / 45) + 1) // 2
    rest = math.radians(size - 90 * quarters)
    cos, sin = math.cos(rest), math.sin(rest)
    for _ in range(quarters):
        cos, sin = -sin, cos
    return cos, sin if degrees >= 0 else -sin


def _plane(axes: Any, rank: int) -> list[int]:
    given = [*downloaded(axes)]
    if len(given) != 2 or not all(float(axis).is_integer() and -rank <= axis < rank for axis in given):
        raise ValueError(f"axes must be two of the input's {rank}, not {axes}")
    first, second = plane = sorted([int(axis) % rank for axis in given])
    if first == second:
        raise (ValueError if rank < 2 else RuntimeError)(f"axes {axes} do not span a plane")
    return plane


@serves("ndimage")
def rotate(
    input: Any, angle: Any, axes: Any = (1, 0), reshape: bool = True, output: Any = None, order: int = 3,
    mode: str = "constant", cval: Any = 0.0, prefilter: bool = True,
) -> Any:  # fmt: skip
    """The input, turned by so many degrees about its centre. With `reshape`, the result is large enough for it all."""
    samples = as_array(input)
    first, second = plane = _plane(axes, samples.ndim)
    (cos, sin), shape = _cos_sin(float(angle)), [*samples.shape]
    height, width = shape[first], shape[second]
    if reshape:
        shape[first] = int(abs(cos) * height + abs(sin) * width + 0.5)
        shape[second] = int(abs(sin) * height + abs(cos) * width + 0.5)
    # NumPy's product may fuse its operations, and SciPy's results on the edges depend on that.
    y, x = (np.array(((cos, sin), (-sin, cos))) @ ((shape[first] - 1) / 2, (shape[second] - 1) / 2)).tolist()
    terms = (height - 1) / 2 - y, cos, sin, (width - 1) / 2 - x, -sin, cos
    kept = tuple([axis for axis in range(len(shape)) if axis not in plane])
    places = Places(tuple(shape), "affine", terms, None, kept)
    return interpolated(samples, places, output, checked_order(order), mode, cval, prefilter)
