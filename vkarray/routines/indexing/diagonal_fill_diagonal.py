"""Viewing and filling the diagonals of matrices."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, assign, implements
from ...layout.views import View
from ..manipulation.common import stand_in
from ..manipulation.transpose_swapaxes_moveaxis import moveaxis
from .advanced_subscripts import cycled, destination


def require_cube(extents: tuple[int, ...], *, or_any_matrix: bool = False) -> None:
    if len(extents) < 2:
        raise ValueError("array must be at least 2-d")
    if len(set(extents)) > 1 and not (or_any_matrix and len(extents) == 2):
        raise ValueError("All dimensions of input must be of equal length")


@implements(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    a = destination(a, "fill_diagonal")
    require_cube(a.shape, or_any_matrix=True)
    values = as_array(val, a, a.dtype)
    if wrap and a.shape[0] > a.shape[1]:
        a.flat[:: a.shape[1] + 1] = values
    elif values.size:
        line = a._with_view(View(a._view.offset, (min(a.shape),), (sum(a._view.strides),)))
        assign(line, cycled(values, line.shape))


@implements(np.diagonal)
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> VkArray:
    array, offset = as_array(a), operator.index(offset)
    shape = stand_in(array).diagonal(offset, axis1, axis2).shape
    corner = moveaxis(array, (axis1, axis2), (-2, -1))[..., max(0, -offset) :, max(0, offset) :]._view
    strides = (*corner.strides[:-2], sum(corner.strides[-2:]))
    return array._with_view(View(corner.offset, shape, strides), writeable=False)
