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
    a, v, *sorters = members = arrays(a, v) if sorter is None else arrays(a, v, sorter)
    require_1d(a.shape)
    if sorters:
        _check_sorter(sorters[0], a.size)
    if not (a.size and v.size):
        return deliver(new_array(v, v.shape, np.intp))
    dtype = np.promote_types(a.dtype, v.dtype)
    operands = [strided(cast(a, dtype)), strided(cast(v, dtype)), next(map(contiguous, sorters), None)]
    layout = layout_for(members, v.shape, np.intp)
    return deliver(computed(Algorithm(search), operands, layout, side in ("right", b"right"), below=a.size + 1))
