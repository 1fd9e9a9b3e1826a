"""Searching what is sorted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import VkArray, arrays, cast, deliver, implements, new_array
from ...arrays.algorithms import computed, contiguous, layout_for, strided
from ...graph import Algorithm
from ...kernels.sort.search import search
from ..indexing.bounds import all_below


def require_1d(shape: Sequence[int]) -> None:
    if len(shape) != 1:
        raise ValueError(f"object {'too deep' if shape else 'of too small depth'} for desired array")


def _check_sorter(sorter: VkArray, length: int) -> None:
    if sorter.ndim != 1 or sorter.dtype.kind not in "iu":
        raise TypeError(f"sorter must be a 1-d array of integers, not {sorter.dtype} of shape {sorter.shape}")
    if sorter.size != length:
        raise ValueError("sorter.size must equal a.size")
    if length and not all_below(sorter, length):
        raise ValueError("Sorter index out of range.")


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    np.empty(0).searchsorted(0, side)  # NumPy checks the keyword.
    a, v, *sorters = arrays(a, v) if sorter is None else arrays(a, v, sorter)
    require_1d(a.shape)
    if sorters:
        _check_sorter(sorters[0], a.size)
    return deliver(_search(a, v, next(iter(sorters), None), side in ("right", b"right"), np.intp))


def count_not_above(table: VkArray, x: VkArray) -> VkArray:
    """`searchsorted(table, x, "right")` in a narrow dtype, for a result that is only passed on."""
    dtype = next((dtype for dtype in (np.uint16, np.uint32) if table.size < np.iinfo(dtype).max), np.intp)
    return _search(table, x, None, True, dtype)


def _search(table: VkArray, needles: VkArray, sorter: VkArray | None, right: bool, index: Any) -> VkArray:
    if not (table.size and needles.size):
        return new_array(needles, needles.shape, index)
    dtype, sorters = np.promote_types(table.dtype, needles.dtype), [] if sorter is None else [sorter]
    operands = [strided(cast(table, dtype)), strided(cast(needles, dtype)), next(map(contiguous, sorters), None)]
    layout = layout_for([table, needles, *sorters], needles.shape, index)
    return computed(Algorithm(search), operands, layout, right, layout.dtype, below=table.size + 1)
