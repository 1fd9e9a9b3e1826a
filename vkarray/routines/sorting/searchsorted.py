"""Searching what is sorted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import VkArray, arrays, deliver, eager, implements, new_array
from ...arrays.eager import require_one_device
from ...kernels.sort import search
from ..indexing.bounds import all_below, bounded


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
    require_one_device(*members)
    require_1d(a.shape)
    if sorters:
        _check_sorter(sorters[0], a.size)
    if not (a.size and v.size):
        return deliver(new_array(v, v.shape, np.intp))
    dtype = np.promote_types(a.dtype, v.dtype)
    table, needles, through = eager.source(a, dtype), eager.source(v, dtype), next(map(eager.source, sorters), None)
    found = search.search(a.device, table, a.size, needles, v.size, right=side in ("right", b"right"), sorter=through)
    return deliver(bounded(eager.result(found, v.shape, a, v), a.size + 1))
