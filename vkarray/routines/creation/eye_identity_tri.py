"""Matrices of zeros and ones, made by comparing each element's diagonal with a number."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ... import graph
from ...arrays import VkArray, device_of, implements
from ...layout.views import as_order
from .common import as_shape, placed


def diagonal_offsets(rows: int, columns: int | None, device: Any) -> VkArray:
    """For each element of a matrix, how far above the main diagonal it is."""
    shape, target = as_shape((rows, rows if columns is None else columns)), device_of(device=device)
    row, column = (VkArray(graph.positions(target, n)) for n in shape)
    return column - row[:, None]


@implements(np.eye)
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    return placed(diagonal_offsets(N, M, device) == operator.index(k), np.dtype(dtype), storage, as_order(order, "CF"))


@implements(np.identity)
def identity(n: int, dtype: DTypeLike | None = None, *, device: Any = None, storage: str | None = None) -> VkArray:
    return eye(n, dtype=dtype, device=device, storage=storage)


@implements(np.tri)
def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = float,
    *,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    return placed(diagonal_offsets(N, M, device) <= k, dtype, storage)
