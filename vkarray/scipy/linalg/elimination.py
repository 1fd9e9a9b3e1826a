"""LU factors, with LAPACK's pivots, and systems that are solved with them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast, new_array
from ...arrays.algorithms import computed, computed_together, layout_for
from ...graph import Algorithm
from ...kernels.linalg import lu as kernels
from ...routines.creation.common import positions
from ...routines.indexing.take import take_along_unchecked
from ...routines.linalg.common import flag_layout, identity, real_dtype, stack
from ..serving import serves
from .arguments import (
    for_lapack,
    has_failed,
    require_finite,
    require_matrices,
    right_sides,
    shaped_for,
    transposed,
    warn_of,
)  # fmt: skip
from .triangular import through


def _factors(a: VkArray) -> list[Any]:
    """L and U in one matrix, the row that each step exchanged with its own, and a flag for a zero pivot."""
    require_matrices(a)
    shape = (*a.shape[:-2], min(a.shape[-2:]))
    if not a.size:
        return [a.copy(), new_array(a, shape, np.uint32), None]
    layouts = [layout_for([a], a.shape, a.dtype), layout_for([a], shape, np.uint32), flag_layout(a)]
    return computed_together(Algorithm(kernels.factor, overwrites=(0,)), [stack(a, a.dtype, spoilt=True)], layouts)


def _order(exchanges: Any, rows: int) -> Any:
    """The row of a matrix that these exchanges bring to each place. All of them are below `rows`."""
    shape = (*exchanges.shape[:-1], rows)
    start: Any = np.broadcast_to(cast(positions(exchanges, rows), np.int32), shape)
    if not exchanges.size:
        return start.copy()
    operands = [stack(start[..., None], start.dtype, spoilt=True), stack(exchanges[..., None, :], np.dtype(np.uint32))]
    return computed(Algorithm(kernels.exchanged, overwrites=(0,)), operands, layout_for([exchanges], shape, np.int32))


@serves("linalg")
def lu_factor(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Any, Any]:
    (a,) = for_lapack(a)
    packed, exchanges, flag = _factors(a)
    if has_failed(check_finite, a, flag=flag):
        warn_of("a matrix is singular: one of its pivots is exactly zero")
    return packed, cast(exchanges, np.int32)


@serves("linalg")
def lu(
    a: Any, permute_l: bool = False, overwrite_a: bool = False, check_finite: bool = True, p_indices: bool = False
) -> tuple[Any, ...]:
    (a,) = for_lapack(a)
    require_finite(check_finite, a)
    packed, exchanges, _ = _factors(a)
    rows, steps = a.shape[-2], exchanges.shape[-1]
    lower = np.tril(packed[..., :steps], -1) + identity(a, (rows, steps), a.dtype)
    upper, places = np.triu(packed[..., :steps, :]), np.argsort(_order(exchanges, rows if steps else 0))
    if permute_l:
        return _rows(lower, places), upper
    if p_indices:
        return places.astype(np.int32), lower, upper
    return cast(places[..., None] == positions(a, places.shape[-1]), real_dtype(a.dtype)), lower, upper


def _rows(b: Any, order: Any) -> Any:
    if not b.size:
        return b
    return take_along_unchecked(b, order.reshape((1,) * (b.ndim - 1 - order.ndim) + (*order.shape, 1)), b.ndim - 2)


@serves("linalg")
def lu_solve(lu_and_piv: Any, b: Any, trans: int = 0, overwrite_b: bool = False, check_finite: bool = True) -> Any:
    """Pivots that are out of range are found along with `check_finite`. Without it, they give NaN."""
    packed, pivots = lu_and_piv
    packed, b = for_lapack(packed, b)
    require_matrices(packed, square=True)
    pivots, n = as_array(pivots, packed), packed.shape[-1]
    if pivots.shape[-1:] != (n,):
        raise ValueError(f"factors of shape {packed.shape} cannot have pivots of shape {pivots.shape}")
    sides, factors = right_sides(pivots[..., None, :], right_sides(packed, b)), transposed(packed, trans)
    pivots = cast(pivots, np.int64)
    is_wrong = ((pivots < 0) | (pivots >= n)).any()
    if not check_finite:
        sides = np.where(is_wrong, np.nan, sides)
    elif has_failed(check_finite, b, flag=is_wrong):
        raise ValueError(f"a pivot is not the number of one of the {n} rows")
    order = _order(pivots.clip(0, n - 1), n)
    if factors is packed:
        x = through(factors, through(factors, _rows(sides, order), lower=True, unit=True), lower=False)
    else:
        x = _rows(through(factors, through(factors, sides, lower=True), lower=False, unit=True), np.argsort(order))
    return shaped_for(b, x)
