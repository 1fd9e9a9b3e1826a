"""Filters that pick one element of each window by its rank: the least, the greatest, the median or any other."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from ... import thresholds
from ...arrays import VkArray, as_array, cast
from ...errors import warn_at_user
from ...kernels.common.elements import DType, word_count
from ...kernels.filters.borders import Border
from ...kernels.filters.folds import BisectedRank, Extreme, RaisedExtreme, SortedRank
from ..serving import serves
from ..tables import constant
from .arguments import chosen_axes, delivered, for_each_axis, on_all_axes
from .sweeping import (
    along,
    as_element,
    border_of,
    filter_dtype,
    filtered,
    in_passes,
    placed,
    reach_back,
    stored_as,
)


def _ordered(input: Any) -> VkArray:
    array = as_array(input)
    if array.dtype.kind == "c":
        raise TypeError("complex numbers have no order, so this filter does not take them")
    return array


def _footprint(size: Any, footprint: Any) -> NDArray[np.bool] | None:
    """On the host, since the choice of a kernel depends on it."""
    if size is not None and footprint is not None:
        warn_at_user("size has no effect, since a footprint is given", UserWarning)
    return None if footprint is None else np.asarray(footprint).astype(bool)


def _exact_dtype(input: VkArray, mode: Any, cval: Any) -> DType:
    """One that holds both the elements and the constant beyond them."""
    dtype, number = stored_as(input.dtype), float(cval)
    is_exact = border_of(mode) != Border.CONSTANT or np.frombuffer(as_element(number, dtype), dtype).item() == number
    return dtype if is_exact else np.dtype(np.float64)


def _extreme_along(
    input: VkArray, dtype: DType, is_least: bool, axis: int, size: Any, origin: Any, mode: Any, cval: Any
) -> VkArray:
    return along(input, dtype, Extreme(_exact_dtype(input, mode, cval), is_least), axis, size, origin, mode, cval)


def _extreme1d(is_least: bool, input: Any, size: Any, axis: Any, output: Any, mode: Any, cval: Any, origin: Any) -> Any:
    input = _ordered(input)
    axis, dtype = normalize_axis_index(axis, input.ndim), filter_dtype(output, input)
    return delivered(_extreme_along(input, stored_as(dtype), is_least, axis, size, origin, mode, cval), output, dtype)


def extreme(
    is_least: bool, input: Any, size: Any, footprint: Any, structure: Any, output: Any, mode: Any, cval: Any,
    origin: Any, axes: Any,
) -> Any:  # fmt: skip
    """The least or greatest element of each window, after the `structure` is taken from it or added to it."""
    footprint = _footprint(size, footprint)
    if structure is not None:
        structure = np.asarray(structure).astype(np.float64)
        footprint = np.ones(structure.shape, bool) if footprint is None else footprint
    elif footprint is None and size is None:
        raise RuntimeError("the window needs a size or a footprint")
    if footprint is not None and (footprint.size or structure is None) and not footprint.any():
        raise ValueError("the footprint has no element that is true")
    input = _ordered(input)
    dtype, axes = filter_dtype(output, input), chosen_axes(axes, input.ndim)

    if footprint is None or (structure is None and footprint.all()):  # A box is separable.
        settings = size if footprint is None else footprint.shape, origin, mode
        passes = [
            partial(_extreme_along, is_least=is_least, axis=axis, size=int(width), origin=shift, mode=border, cval=cval)
            for axis, width, shift, border in zip(axes, *(for_each_axis(x, len(axes)) for x in settings))
            if width > 1
        ]
        return in_passes(input, passes, output, dtype)

    widths, origins = placed(footprint.shape, origin, axes, input.ndim)
    fold, heights = Extreme(stored_as(input.dtype), is_least), None
    if structure is not None:
        if structure.shape != footprint.shape:
            raise RuntimeError(f"the structure has shape {structure.shape}, but the footprint {footprint.shape}")
        fold = RaisedExtreme(fold.dtype, is_least)
        heights = constant(-structure[footprint] if is_least else structure[footprint], input)
    result = filtered(input, stored_as(dtype), fold, widths, origins, mode, cval, heights, footprint)
    return delivered(result, output, dtype)


@serves("ndimage")
def minimum_filter1d(
    input: Any, size: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0
) -> Any:
    return _extreme1d(True, input, size, axis, output, mode, cval, origin)


@serves("ndimage")
def maximum_filter1d(
    input: Any, size: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0
) -> Any:
    return _extreme1d(False, input, size, axis, output, mode, cval, origin)


@serves("ndimage")
def minimum_filter(
    input: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    return extreme(True, input, size, footprint, None, output, mode, cval, origin, axes)


@serves("ndimage")
def maximum_filter(
    input: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    return extreme(False, input, size, footprint, None, output, mode, cval, origin, axes)


def _ranked(
    rank_among: Callable[[int], int], input: Any, size: Any, footprint: Any, output: Any, mode: Any, cval: Any,
    origin: Any, axes: Any,
) -> Any:  # fmt: skip
    footprint, input = _footprint(size, footprint), _ordered(input)
    axes = chosen_axes(axes, input.ndim)
    if footprint is None:
        if size is None:
            raise RuntimeError("the window needs a size or a footprint")
        footprint = np.ones(for_each_axis(size, len(axes)), bool)
    widths, origins = placed(footprint.shape, origin, axes, input.ndim)
    if not isinstance(mode, str) and np.iterable(mode):
        mode = on_all_axes(for_each_axis(mode, len(axes)), axes, input.ndim, "constant")
    for width, shift in zip(widths, origins):
        reach_back(width, shift)
    taps = int(np.count_nonzero(footprint))
    if not -taps <= (rank := rank_among(taps)) < taps:
        raise RuntimeError(f"a window of {taps} elements has no rank {rank}")
    if (rank := rank % taps) in (0, taps - 1):
        return extreme(rank == 0, input, None, footprint.reshape(widths), None, output, mode, cval, origins, None)

    dtype = filter_dtype(output, input)
    stored, compared = stored_as(dtype), stored_as(input.dtype)
    if input.ndim == 1:  # Only for a line does SciPy take float16, and compare an integer constant before it wraps.
        input = cast(input, np.float32) if input.dtype == np.float16 else input
        stored = input.dtype if dtype == np.float16 else stored
        compared = input.dtype if input.dtype.kind == "f" else _exact_dtype(input, mode, cval := int(cval))
    if taps * word_count(compared) <= min(thresholds.SORTED_WINDOW, input.device.limits.registers // 2):
        result = filtered(input, stored, SortedRank(compared, taps, rank), widths, origins, mode, cval, None, footprint)
    else:
        table = constant([rank], input, np.uint32)
        result = filtered(input, stored, BisectedRank(compared), widths, origins, mode, cval, table, footprint)
    return delivered(result, output, dtype)


@serves("ndimage")
def rank_filter(
    input: Any, rank: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = "reflect",
    cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    rank = operator.index(rank)
    return _ranked(lambda _: rank, input, size, footprint, output, mode, cval, origin, axes)


@serves("ndimage")
def median_filter(
    input: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    return _ranked(lambda taps: taps // 2, input, size, footprint, output, mode, cval, origin, axes)


@serves("ndimage")
def percentile_filter(
    input: Any, percentile: Any, size: Any = None, footprint: Any = None, output: Any = None, mode: Any = "reflect",
    cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    def rank_among(taps: int) -> int:
        if abs(percentile) > 100:
            raise RuntimeError(f"a percentile lies between -100 and 100, unlike {percentile}")
        share = percentile + 100.0 if percentile < 0 else percentile
        return min(int(float(taps) * share / 100.0), taps - 1)

    return _ranked(rank_among, input, size, footprint, output, mode, cval, origin, axes)
