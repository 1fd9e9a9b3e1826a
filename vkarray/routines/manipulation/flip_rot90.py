"""Views that run backwards along some axes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...arrays import VkArray, as_array, implements
from .transpose_swapaxes_moveaxis import swapaxes


@implements(np.flip)
def flip(m: Any, axis: Any = None) -> VkArray:
    array = as_array(m)
    axes = range(array.ndim) if axis is None else normalize_axis_tuple(axis, array.ndim)
    return array[tuple(slice(None, None, -1 if a in axes else 1) for a in range(array.ndim))]


@implements(np.flipud)
def flipud(m: Any) -> VkArray:
    return flip(m, 0)


@implements(np.fliplr)
def fliplr(m: Any) -> VkArray:
    return flip(m, 1)


@implements(np.rot90)
def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> VkArray:
    turned = as_array(m)[...]
    if len(axes) != 2:
        raise ValueError("len(axes) must be 2.")
    first, second = normalize_axis_tuple(axes, turned.ndim, "axes")
    for _ in range(int(k) % 4):
        turned = swapaxes(flip(turned, second), first, second)
    return turned
