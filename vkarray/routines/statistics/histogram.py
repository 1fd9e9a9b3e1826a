"""Histograms. Each element gets the label of its bin, or one past the last if it has none; then labels are counted."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ...arrays import VkArray, arrays, as_array, cast, implements, new_array
from ...arrays.repeats.replay import repeated
from ...errors import NoKernel, warn_at_user
from ..indexing.take import take_unchecked
from ..math.real_imag_angle import from_parts
from ..sorting.searchsorted import count_not_above
from .bincount_digitize import tally
from .histogram_bins import bin_count, ends_of_each, equal_edges, given_edges, outer_edges

Outer: TypeAlias = tuple[float, float] | None  # The first and last edge, if the bins are equal.


def _labels_by_search(x: VkArray, edges: VkArray) -> Any:
    inside = (x >= edges[0]) & (x <= edges[-1])
    return np.where(inside, count_not_above(edges[1:-1], x), len(edges) - 1)


def _labels_by_arithmetic(x: VkArray, edges: VkArray, first: float, last: float) -> Any:
    """For equal bins, in one fused pass. Rounding may put the estimate one bin off, so the edges have the last word."""
    x, bins = cast(x, edges.dtype), len(edges) - 1
    working = np.promote_types(x.dtype, np.float32 if bins < 1 << 20 else np.float64)
    low, high = working.type(first), working.type(last)
    estimate = cast((cast(x, working) - low) / (high - low) * bins, np.int32 if bins < 1 << 31 else np.int64)
    label = estimate.clip(0, bins - 1)
    label = label - (x < take_unchecked(edges, label, 0)) + (x >= take_unchecked(edges[1:], label, 0))
    return np.where((x >= first) & (x <= last), label.clip(0, bins - 1), bins)


def _labels(x: VkArray, edges: VkArray, outer: Outer) -> Any:
    return _labels_by_arithmetic(x, edges, *outer) if outer else _labels_by_search(x, edges)


def _counted(weights: VkArray | None, *axes: tuple[VkArray, VkArray, Outer]) -> Any:
    """The totals in C order. Each axis has the points' coordinates, and the edges."""
    (x, edges, outer), *others = axes
    labels, bins = _labels(x, edges, outer), len(edges) - 1
    for x, edges, outer in others:
        label, extent = _labels(x, edges, outer), len(edges) - 1
        cell = cast(labels, np.int32 if bins * extent < 1 << 31 else np.int64) * extent + label
        labels, bins = np.where((labels == bins) | (label == extent), bins * extent, cell), bins * extent
    return _totals(labels, bins, weights)


def _totals(labels: VkArray, bins: int, weights: VkArray | None) -> Any:
    """The count or the total weight for each label below `bins`, in parts of 64 bits."""
    if weights is not None and weights.dtype.kind == "c":
        return from_parts(_totals(labels, bins, weights.real), _totals(labels, bins, weights.imag))
    if not labels.size:
        return new_array(labels, (bins,), np.intp if weights is None else np.float64)
    is_wide = weights is not None and weights.dtype in (np.int64, np.uint64)  # A float64 would round their sums.
    # The labels are the only thing stored, so they are made as narrow as they can be.
    labels = cast(labels, np.min_scalar_type(bins))
    return tally(labels, bins, weights, weights.dtype if weights is not None and is_wide else np.float64)


def _flat(a: Any, weights: Any, bins: Any) -> tuple[VkArray, VkArray | None]:
    x = as_array(a, next((x for x in (weights, bins) if isinstance(x, VkArray)), None))
    if x.dtype.kind == "c":
        raise NoKernel("there is no kernel for a histogram of complex numbers")
    if x.dtype.kind == "b":
        warn_at_user("Converting input from bool to uint8 for compatibility.", RuntimeWarning)
        x = cast(x, np.uint8)
    if weights is None:
        return x.reshape(-1), None
    weights = as_array(weights, x)
    if weights.shape != x.shape:
        raise ValueError(f"weights have shape {weights.shape}, but the data have shape {x.shape}")
    return x.reshape(-1), weights.reshape(-1)


def _is_count(bins: Any) -> bool:
    return not isinstance(bins, list | tuple) and np.ndim(bins) == 0


def _edges(x: VkArray, bins: Any, span: Any, weights: VkArray | None) -> Any:
    return equal_edges(x, bins, span, weighted=weights is not None) if _is_count(bins) else given_edges(bins)


@implements(np.histogram_bin_edges)
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> VkArray:
    x, weights = _flat(a, weights, bins)
    return as_array(_edges(x, bins, range, weights), x)


@implements(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    x, weights = _flat(a, weights, bins)
    table = _edges(x, bins, range, weights)
    edges = as_array(table, x)
    if len(edges) < 2:
        totals = new_array(x, (0,), np.intp)
    else:
        totals = repeated(
            _counted, weights, (x, edges, (float(table[0]), float(table[-1])) if _is_count(bins) else None)
        )
    if weights is not None:
        totals = cast(totals, weights.dtype)
    return (totals / cast(edges[1:] - edges[:-1], np.float64) / totals.sum() if density else totals), edges


def _coordinates(sample: Any) -> list[VkArray]:
    """An array holds a point in each row, but a list holds a coordinate in each item."""
    points = as_array(sample)
    if points.ndim > 2:
        raise ValueError(f"sample must have at most 2 dimensions, not {points.ndim}")
    return list(points.T if points.ndim == 2 and hasattr(sample, "shape") else np.atleast_2d(points))


@implements(np.histogramdd)
def histogramdd(sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    return _grid(_coordinates(sample), bins, range, density, weights)


def _suits_arithmetic(x: VkArray, edges: Any) -> bool:
    """Whether these equal bins hold the elements' dtype, and are so wide that rounding moves no edge by a whole one."""
    if x.dtype.kind == "c" or not np.can_cast(x.dtype, edges.dtype):
        return False
    with np.errstate(all="ignore"):
        narrowest = max(8 * np.spacing(abs(edges).max()), np.finfo(edges.dtype).tiny)
        return bool(np.isfinite(edges[-1] - edges[0]) and np.diff(edges).min() > narrowest)


def _grid(coordinates: list[VkArray], bins: Any, spans: Any, density: Any, weights: Any) -> Any:
    rank = len(coordinates)
    bins, spans = [bins] * rank if _is_count(bins) else bins, [None] * rank if spans is None else spans
    if not rank or len(bins) != rank or len(spans) != rank:
        raise ValueError(f"bins and range must have one entry for each of the sample's {rank} dimensions")
    if any(_is_count(n) and n < 1 for n in bins):
        raise ValueError(f"each number of bins must be positive, but they are {bins}")
    unknown = [axis for axis, x in enumerate(coordinates) if x.size and _is_count(bins[axis]) and spans[axis] is None]
    measured, axes = dict(zip(unknown, ends_of_each([coordinates[axis] for axis in unknown]))), []
    for axis, (x, n, span) in enumerate(zip(coordinates, bins, spans)):
        is_equal = _is_count(n)
        table = np.linspace(*outer_edges(x, span, measured.get(axis)), bin_count(n) + 1) if is_equal else given_edges(n)
        outer = (float(table[0]), float(table[-1])) if is_equal and _suits_arithmetic(x, table) else None
        axes.append((x, as_array(table, x), outer))
    edges = [along for _, along, _ in axes]
    if weights is not None:
        weights = as_array(weights, coordinates[0]).astype(np.float64, casting="safe", copy=False)
    totals = cast(repeated(_counted, weights, *axes), np.float64).reshape([len(along) - 1 for along in edges])
    if density:
        whole = totals.sum()
        for axis, along in enumerate(edges):
            totals = totals / (along[1:] - along[:-1])[(..., *[None] * (rank - 1 - axis))]
        totals = totals / whole
    return totals, edges


@implements(np.histogram2d)
def histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    x, y = arrays(x, y)
    if len(x) != len(y) or x.ndim != 1 or y.ndim != 1:
        raise ValueError(f"x and y must be 1-d and have the same length, but have shapes {x.shape} and {y.shape}")
    if not _is_count(bins) and len(bins) > 2:  # One set of edges for both.
        bins = [bins, bins]
    dtype = np.promote_types(x.dtype, y.dtype)
    totals, edges = _grid([cast(x, dtype), cast(y, dtype)], bins, range, density, weights)
    return totals, *edges
