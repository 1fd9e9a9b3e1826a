"""Grids of coordinates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, cast, implements
from ..manipulation.common import side_by_side
from .arange_linspace import arange
from .common import as_shape, placed


def _on_axis(line: VkArray, axis: int, rank: int) -> VkArray:
    return line.reshape([line.size if a == axis else 1 for a in range(rank)])


@implements(np.meshgrid)
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[VkArray, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids: Sequence[Any] = [_on_axis(x, axis, len(xi)) for x, axis in zip(side_by_side(*xi), axes)]
    if not sparse:
        grids = np.broadcast_arrays(*grids)
    return tuple(grid.copy() if copy else grid for grid in grids)


def index_grids(dimensions: Any, dtype: DTypeLike, *, sparse: bool) -> tuple[VkArray, ...]:
    lines = [cast(arange(n), dtype) for n in as_shape(tuple(dimensions))]
    return meshgrid(*lines, copy=False, sparse=sparse, indexing="ij")


@implements(np.fromfunction)
def fromfunction(function: Callable[..., Any], shape: Any, *, dtype: DTypeLike = float, **kwargs: Any) -> Any:
    return function(*(placed(grid, dtype, None) for grid in index_grids(shape, dtype, sparse=False)), **kwargs)
