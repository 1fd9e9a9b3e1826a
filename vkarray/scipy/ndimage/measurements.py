"""Sums, moments and extremes of labelled regions.

Positions and centres are tuples, or lists of tuples, as in SciPy. Those hold NumPy's scalars, and take a download.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast
from ...arrays.repeats.replay import repeated
from ...layout.views import Shape
from ...routines.creation.common import positions
from ..serving import serves
from .groups import grouped, operands


def _sum(values: VkArray, labels: Any, index: Any) -> Any:
    groups = grouped(values, labels, index)
    return groups.per_index(groups.sum(values))


def _mean(values: VkArray, labels: Any, index: Any) -> Any:
    groups = grouped(values, labels, index)
    return groups.per_index(groups.sum(values) / groups.count(), np.nan)


def _variance(values: VkArray, labels: Any, index: Any) -> Any:
    groups = grouped(values, labels, index)
    deviations = groups.deviations()
    return groups.per_index(groups.sum(deviations * deviations.conjugate()) / groups.count(), np.nan)


def _extreme(values: VkArray, labels: Any, index: Any, op: str) -> Any:
    groups = grouped(values, labels, index)
    return groups.per_index(groups.extreme(op))


def _extreme_offsets(values: VkArray, labels: Any, index: Any, op: str) -> Any:
    groups = grouped(values, labels, index)
    return groups.per_index(groups.offset_of(groups.extreme(op), op))


def _centres(values: VkArray, labels: Any, index: Any, shape: Shape) -> Any:
    """A row for each axis of `shape`, which the values had before they were broadcast."""
    groups = grouped(values, labels, index)
    mass, centres = groups.sum(values), []
    for axis, extent in enumerate(shape):
        coordinate = cast(positions(values, extent), np.float64)[(..., *[None] * (len(shape) - axis - 1))]
        centres.append(groups.per_index(groups.sum(values * coordinate) / mass, np.nan))
    return np.stack(centres)


def _as_positions(offsets: VkArray, shape: Shape, index: Any) -> Any:
    coordinates = np.unravel_index(np.asarray(offsets).ravel(), shape or (1,))[: len(shape)]
    return tuple(x[0] for x in coordinates) if index is None or not index.ndim else [*zip(*coordinates)]


def _position(input: Any, labels: Any, index: Any, op: str) -> Any:
    values, labels, index = operands(input, labels, index)
    return _as_positions(repeated(_extreme_offsets, values, labels, index, op), values.shape, index)


@serves("ndimage")
def sum_labels(input: Any, labels: Any = None, index: Any = None) -> Any:
    return repeated(_sum, *operands(input, labels, index))


@serves("ndimage")
def sum(input: Any, labels: Any = None, index: Any = None) -> Any:
    return repeated(_sum, *operands(input, labels, index))


@serves("ndimage")
def mean(input: Any, labels: Any = None, index: Any = None) -> Any:
    return repeated(_mean, *operands(input, labels, index))


@serves("ndimage")
def variance(input: Any, labels: Any = None, index: Any = None) -> Any:
    return repeated(_variance, *operands(input, labels, index))


@serves("ndimage")
def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Any:
    return np.sqrt(repeated(_variance, *operands(input, labels, index)))


@serves("ndimage")
def minimum(input: Any, labels: Any = None, index: Any = None) -> Any:
    return repeated(_extreme, *operands(input, labels, index), "minimum")


@serves("ndimage")
def maximum(input: Any, labels: Any = None, index: Any = None) -> Any:
    return repeated(_extreme, *operands(input, labels, index), "maximum")


@serves("ndimage")
def minimum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    return _position(input, labels, index, "minimum")


@serves("ndimage")
def maximum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    return _position(input, labels, index, "maximum")


@serves("ndimage")
def extrema(input: Any, labels: Any = None, index: Any = None) -> Any:
    values, labels, index = operands(input, labels, index)
    groups = grouped(values, labels, index)
    found = {op: groups.extreme(op) for op in ("minimum", "maximum")}
    offsets = [groups.per_index(groups.offset_of(extreme, op)) for op, extreme in found.items()]
    return *map(groups.per_index, found.values()), *(_as_positions(x, values.shape, index) for x in offsets)


@serves("ndimage")
def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    input = as_array(input, labels if isinstance(labels, VkArray) else None)
    if not input.ndim:
        raise IndexError("input has no axis along which to find a centre")
    centres = np.asarray(repeated(_centres, *operands(input, labels, index), input.shape))
    return tuple(centres) if centres.ndim == 1 else [*map(tuple, centres.T)]
