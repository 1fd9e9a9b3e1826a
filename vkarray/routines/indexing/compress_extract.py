"""Selecting by a mask. The result's size depends on the data, so these wait for the device."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import arrays, deliver, implements
from ..math.cumsum_cumprod import along
from ..sorting.nonzero_argwhere import flatnonzero, select_elements
from .take import checked_indices, take_unchecked


@implements(np.compress)
def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    condition, a = arrays(condition, a)
    if condition.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    a, axis = along(a, axis)
    if condition.size > a.shape[axis]:
        picked = take_unchecked(a, checked_indices(flatnonzero(condition), a, a.shape[axis], axis), axis)
    elif a.ndim == 1:
        picked = select_elements(a[: condition.size], condition)
    else:
        picked = take_unchecked(a, flatnonzero(condition), axis)
    return deliver(picked, out)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    condition, arr = arrays(condition, arr)
    return compress(condition.reshape(-1), arr)
