"""The indices of diagonals and triangles of matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import VkArray, implements
from ..creation.arange_linspace import arange
from ..creation.eye_identity_tri import diagonal_offsets
from ..creation.zeros_ones_empty_full import ones
from ..manipulation.reshape_ravel_squeeze_expand_dims import shape
from ..sorting.nonzero_argwhere import nonzero
from .diagonal_fill_diagonal import require_cube


def _device(arr: Any) -> Any:
    return arr.device if isinstance(arr, VkArray) else None


@implements(np.diag_indices)
def diag_indices(n: int, ndim: int = 2, *, device: Any = None) -> tuple[VkArray, ...]:
    return (arange(n, device=device),) * ndim


@implements(np.diag_indices_from)
def diag_indices_from(arr: Any) -> tuple[VkArray, ...]:
    require_cube(shape(arr))
    return diag_indices(len(arr), len(shape(arr)), device=_device(arr))


@implements(np.tril_indices)
def tril_indices(n: int, k: int = 0, m: int | None = None, *, device: Any = None) -> tuple[VkArray, ...]:
    return nonzero(diagonal_offsets(n, m, device) <= k)


@implements(np.triu_indices)
def triu_indices(n: int, k: int = 0, m: int | None = None, *, device: Any = None) -> tuple[VkArray, ...]:
    return nonzero(diagonal_offsets(n, m, device) >= k)


def _from_matrix(indices: Callable[..., tuple[VkArray, ...]]) -> Callable[..., tuple[VkArray, ...]]:
    def indices_from(arr: Any, k: int = 0) -> tuple[VkArray, ...]:
        if len(extents := shape(arr)) != 2:
            raise ValueError("input array must be 2-d")
        return indices(extents[0], k, extents[1], device=_device(arr))

    return indices_from


tril_indices_from = implements(np.tril_indices_from)(_from_matrix(tril_indices))
triu_indices_from = implements(np.triu_indices_from)(_from_matrix(triu_indices))


@implements(np.mask_indices)
def mask_indices(n: int, mask_func: Callable[..., Any], k: Any = 0) -> tuple[VkArray, ...]:
    return nonzero(mask_func(ones((n, n), int), k))
