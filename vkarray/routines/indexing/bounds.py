"""The one check of arrays of indices. Kernels do not check, so the range of one must be known before it is used."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...arrays import VkArray
from ...arrays.repeats.replay import is_put_off
from ...graph.ranges import range_of
from ...layout.views import out_of_bounds


def bounded(indices: VkArray, stop: int, start: int = 0) -> VkArray:
    """Note that a new result lies in `range(start, stop)` by its nature, so that using it takes no check."""
    indices._base.node.facts.range = start, max(start, stop - 1)
    return indices


def known_within(x: Any, start: int, stop: int) -> bool:
    """Whether the graph proves that these are integers in `range(start, stop)`."""
    if not isinstance(x, VkArray) or x._dtype is not x._base.layout.dtype:
        return False
    known = range_of(x._base.node)
    return known is not None and start <= known[0] and known[1] < stop


def _recall(x: Any) -> tuple[int, int] | None:
    if not isinstance(x, VkArray):
        x = x.astype(np.int64, copy=False)
        return int(x.min()), int(x.max())
    known = x._base.node.facts.extremes
    return known[2] if known and known[:2] == (x._view, x.dtype) else None


def extremes(indices: Sequence[Any]) -> list[tuple[int, int]]:
    """The least and greatest, as int64, of integer arrays that are not empty. Waits for the device at most once."""
    found = [_recall(x) for x in indices]
    missing = [x for x, ends in zip(indices, found) if ends is None]
    wide = (x.astype(np.int64, copy=False) for x in missing)
    numbers = np.stack([end for x in wide for end in (x.min(), x.max())]).tolist() if missing else []
    measured = list(zip(numbers[::2], numbers[1::2]))
    for x, ends in zip(missing, measured):
        facts, layout = x._base.node.facts, x._base.layout
        facts.extremes = x._view, x.dtype, ends
        if (x._view, x.dtype) == (layout.view, layout.dtype) and np.can_cast(x.dtype, np.int64):
            facts.range = ends
    return [ends or measured.pop(0) for ends in found]


def all_below(x: VkArray, stop: int) -> bool:
    """Whether these integers, at least one, lie in `range(stop)`. Waits for the device unless the graph proves it."""
    return known_within(x, 0, stop) or all(0 <= end < stop for end in extremes([x])[0])


def require_in_bounds(lookups: Iterable[tuple[Any, int, int]]) -> None:
    """Each is an array of indices, an axis and its extent. Raise unless they lie in `range(-extent, extent)`."""
    unknown = [(x, axis, extent) for x, axis, extent in lookups if x.size and not known_within(x, -extent, extent)]
    on_device = [lookup for lookup in unknown if isinstance(lookup[0], VkArray)]
    if on_device and is_put_off(require_in_bounds, on_device):
        unknown = [lookup for lookup in unknown if not isinstance(lookup[0], VkArray)]
    for (_, axis, extent), ends in zip(unknown, unknown and extremes([x for x, _, _ in unknown])):
        for index in ends:
            if not -extent <= index < extent:
                raise out_of_bounds(index, axis, extent)
