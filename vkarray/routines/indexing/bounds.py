"""The range of an array of indices, which has to be known on the host before they are used."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...arrays.array import VkArray

# Values never change, so indices that are used again and again are waited for only once.
_known: WeakKeyDictionary[object, tuple[object, tuple[int, int]]] = WeakKeyDictionary()
_stops: WeakKeyDictionary[object, int] = WeakKeyDictionary()


def bounded(indices: VkArray, stop: int) -> VkArray:
    """Note that a new result lies in `range(stop)` by its nature, so that using it takes no check and no wait."""
    _stops[indices._base.node] = stop
    return indices


def known_below(x: Any, stop: int) -> bool:
    """Whether this is a view of a `bounded` result that has not been written to since, and lies in `range(stop)`."""
    return isinstance(x, VkArray) and x.dtype is x._base.layout.dtype and _stops.get(x._base.node, stop + 1) <= stop


def _recall(x: Any) -> tuple[int, int] | None:
    if not isinstance(x, VkArray):
        x = x.astype(np.int64, copy=False)
        return int(x.min()), int(x.max())
    window, ends = _known.get(x._base.node, (None, None))
    return ends if window == (x._view, x.dtype) else None


def extremes(indices: Sequence[Any]) -> list[tuple[int, int]]:
    """The least and greatest, as int64, of integer arrays that are not empty. Waits for the device at most once."""
    found = [_recall(x) for x in indices]
    missing = [x for x, ends in zip(indices, found) if ends is None]
    wide = (x.astype(np.int64, copy=False) for x in missing)
    numbers = np.stack([end for x in wide for end in (x.min(), x.max())]).tolist() if missing else []
    measured = list(zip(numbers[::2], numbers[1::2]))
    for x, ends in zip(missing, measured):
        _known[x._base.node] = (x._view, x.dtype), ends
    return [ends or measured.pop(0) for ends in found]
