"""`pad`. Its common modes are a patch or a lookup, which fuse into the stencil that reads them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ... import graph
from ...arrays import VkArray, as_array, assign, cast, implements, new_array
from ..creation.arange_linspace import linspace
from ..creation.common import positions
from .common import along
from .concatenate_stack import concatenate

_Widths: TypeAlias = Sequence[Sequence[int]]
# The two borders of an array along an axis, given their widths. They are broadcast and cast to fit.
_Borders: TypeAlias = Callable[[VkArray, int, Sequence[int]], Sequence[Any]]

_STATISTICS: dict[str, Any] = {"maximum": np.max, "minimum": np.min, "mean": np.mean, "median": np.median}
_KEYWORDS = {
    "constant": "constant_values", "empty": None, "edge": None, "wrap": None, "linear_ramp": "end_values",
    "reflect": "reflect_type", "symmetric": "reflect_type", **dict.fromkeys(_STATISTICS, "stat_length"),
}  # fmt: skip


def _pairs(values: Any, rank: int) -> Any:
    """One value, one pair or a pair for each axis, as a pair for each axis."""
    if isinstance(values, int | float):
        return [(values, values)] * rank
    pairs = values if isinstance(values, VkArray) else np.asarray(values)
    return np.broadcast_to(pairs, (rank, 2))


def _lengths(values: Any, rank: int) -> list[list[int]]:
    pairs = [[round(n) for n in pair] for pair in np.asarray(_pairs(values, rank)).tolist()]
    if any(n < 0 for pair in pairs for n in pair):
        raise ValueError("index can't contain negative values")
    return pairs


def _widths(pad_width: Any, rank: int) -> _Widths:
    if isinstance(pad_width, dict):
        by_axis, pad_width = pad_width, np.zeros((rank, 2), int)
        for axis, width in by_axis.items():
            pad_width[axis] = np.asarray(width).astype(int, casting="safe")
    if np.asarray(pad_width).dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    return _lengths(pad_width, rank)


def _padded_shape(array: VkArray, widths: _Widths) -> tuple[int, ...]:
    return tuple(before + n + after for n, (before, after) in zip(array.shape, widths))


def _framed(array: VkArray, widths: _Widths, value: Any) -> VkArray:
    framed = new_array(array, _padded_shape(array, widths), array.dtype, value)
    middle = [slice(before, before + n) for n, (before, _) in zip(array.shape, widths)]
    assign(framed[(*middle, ...)], array, fusable=True)
    return framed


def _sources(like: VkArray, n: int, before: int, after: int, mode: str) -> Any:
    """For each place along a padded axis, the index of its element.

    Narrow borders take so few steps, and no division, that a stencil repeats them rather than storing the result.
    """
    place, narrow = positions(like, before + n + after), max(before, after) < n
    if mode == "edge" or n == 1 or (mode == "symmetric" and max(before, after) == 1):
        return (place - before).clip(0, n - 1)
    if mode == "wrap":
        # A negative index counts from the end.
        return np.where(place < before + n, place - before, place - (before + n)) if narrow else (place - before) % n
    # The mirrors of "symmetric" stand between elements, so it counts in halves.
    distance, span = (place - before, n - 1) if mode == "reflect" else (2 * place - (2 * before - 1), 2 * n)
    folded = span - abs(span - (abs(distance) if narrow else distance % (2 * span)))
    return folded if mode == "reflect" else folded >> 1


def _looked_up(array: VkArray, widths: _Widths, mode: str) -> VkArray:
    base, view = array._read()
    lookups, strides = [], list(view.strides)
    for axis, (n, (before, after)) in enumerate(zip(array.shape, widths)):
        if before or after:
            sources = _sources(array, n, before, after, mode)[(..., *[None] * (array.ndim - axis - 1))]
            lookups.append(graph.Lookup(sources._read(), n, strides[axis]))
            strides[axis] = 0
    start = view._replace(shape=_padded_shape(array, widths), strides=tuple(strides))
    return VkArray(graph.gather((base, start), lookups))


def _axis_by_axis(array: VkArray, widths: _Widths, borders: _Borders) -> VkArray:
    """A later axis works from the borders of earlier ones, and so decides the corners."""
    for axis, pair in enumerate(widths):
        if any(pair):
            first, last = (
                np.broadcast_to(
                    as_array(border, array, array.dtype), (*array.shape[:axis], n, *array.shape[axis + 1 :])
                )
                for border, n in zip(borders(array, axis, pair), pair)
            )
            array = concatenate([first, array, last], axis)
    return array


def _constants(values: Any, array: VkArray, axis: int, widths: Sequence[int]) -> Any:
    return tuple(values[axis])


def _ramps(ends: Any, array: VkArray, axis: int, widths: Sequence[int]) -> Any:
    first, last = (
        linspace(end, along(array, axis, edge), n, endpoint=False, dtype=array.dtype, axis=axis)
        for end, edge, n in zip(ends[axis], (0, -1), widths)
    )
    return first, np.flip(last, axis)


def _statistics(mode: str, lengths: _Widths, array: VkArray, axis: int, widths: Sequence[int]) -> Any:
    n = array.shape[axis]
    before, after = (min(n, length) for length in lengths[axis])

    def statistic(part: slice) -> VkArray:
        value = _STATISTICS[mode](along(array, axis, part), axis=axis, keepdims=True)
        return cast(value.round() if array.dtype.kind in "iu" else value, array.dtype)

    first = statistic(slice(before))
    return first, first if before == after == n else statistic(slice(n - after, n))


def _odd_reflection(array: VkArray, axis: int, width: int, skipped: int) -> Any:
    """What comes before the array. A wide border takes several reflections, each about the edge of the last."""
    n = array.shape[axis]
    if n == 1 or not width:
        return along(array, axis, slice(1))
    while (missing := n + width - array.shape[axis]) > 0:
        mirrored = np.flip(along(array, axis, slice(skipped, skipped + missing)), axis)
        array = concatenate([cast(2 * along(array, axis, slice(1)) - mirrored, array.dtype), array], axis)
    return along(array, axis, slice(width))


def _odd_reflections(skipped: int, array: VkArray, axis: int, widths: Sequence[int]) -> Any:
    backwards: Any = np.flip(array, axis)
    last = np.flip(_odd_reflection(backwards, axis, widths[1], skipped), axis)
    return _odd_reflection(array, axis, widths[0], skipped), last


def _by_function(array: VkArray, widths: _Widths, function: Callable[..., Any], options: dict[str, Any]) -> Any:
    padded: Any = _framed(array, widths, 0)
    for axis, pair in enumerate(widths):
        lines = np.moveaxis(padded, axis, -1)
        for index in np.ndindex(lines.shape[:-1]):
            function(lines[index], tuple(pair), axis, options)
    return padded


def _by_mode(array: VkArray, widths: _Widths, mode: str, option: Any) -> VkArray:
    if mode in ("constant", "empty"):
        if option is None or np.isscalar(option):
            value = np.zeros(1, array.dtype)
            value[:] = np.asarray(0 if option is None else option)[()]  # NumPy's own rules for what fits.
            return _framed(array, widths, value[0])
        return _axis_by_axis(array, widths, partial(_constants, _pairs(option, array.ndim)))
    for axis, (n, pair) in enumerate(zip(array.shape, widths)):
        if not n and any(pair):
            raise ValueError(f"can't extend empty axis {axis} using modes other than 'constant' or 'empty'")
    if not array.size:
        return _framed(array, widths, 0)
    if mode == "linear_ramp":
        ends = _pairs(np.asarray(0 if option is None else option), array.ndim)
        return _axis_by_axis(array, widths, partial(_ramps, ends))
    if mode in _STATISTICS:
        lengths = _lengths(array.size if option is None else option, array.ndim)
        if mode in ("maximum", "minimum") and not all(map(all, lengths)):
            raise ValueError("stat_length of 0 yields no value for padding")
        return _axis_by_axis(array, widths, partial(_statistics, mode, lengths))
    if option == "odd":
        return _axis_by_axis(array, widths, partial(_odd_reflections, int(mode == "reflect")))
    return _looked_up(array, widths, mode)


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Any:
    array = as_array(array)
    widths = _widths(pad_width, array.ndim)
    if callable(mode):
        padded = _by_function(array, widths, mode, kwargs)
    elif mode not in _KEYWORDS:
        raise ValueError(f"mode '{mode}' is not supported")
    elif unknown := kwargs.keys() - {_KEYWORDS[mode]}:
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {unknown}")
    else:
        padded = _by_mode(array, widths, mode, next(iter(kwargs.values()), None))
    order = "F" if array.flags.fnc else "C"
    return padded if padded is not array and padded.flags[order] else padded.copy(order)
