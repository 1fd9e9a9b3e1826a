"""Unique elements, by sorting or from a table."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...arrays import VkArray, as_array, cast, implements, new_array, supported
from ...arrays.algorithms import computed, contiguous, layout_for
from ...arrays.ufuncs import elementwise
from ...graph import Algorithm
from ...kernels.ops import Call
from ...kernels.sort.merge import unsort
from ...kernels.sort.ordering import EQUAL_BY_BITS
from ..creation.common import positions
from ..indexing.bounds import bounded
from ..indexing.take import take_unchecked
from ..math.cumsum_cumprod import cumsum
from .integer_sets import integer_set, small_range
from .nonzero_argwhere import flatnonzero
from .sort_partition_lexsort import argsort, lexsort, sort


class UniqueAllResult(NamedTuple):
    values: VkArray
    indices: VkArray
    inverse_indices: VkArray
    counts: VkArray


class UniqueCountsResult(NamedTuple):
    values: VkArray
    counts: VkArray


class UniqueInverseResult(NamedTuple):
    values: VkArray
    inverse_indices: VkArray


def same_element(x: VkArray, y: VkArray) -> VkArray:
    """`x == y`, which tells subnormals apart as sorting does."""
    dtype = supported(np.promote_types(x.dtype, y.dtype))
    if x.dtype.kind in "biu" and y.dtype.kind in "biu":
        return x == y
    return elementwise(Call(EQUAL_BY_BITS, (dtype, dtype), supported(bool)), (x, y))


def starts_of_runs(ordered: VkArray, equal_nan: bool) -> VkArray:
    """Which of these sorted elements, or rows, differ from the one before."""
    repeated = same_element(ordered[1:], ordered[:-1])
    if ordered.ndim > 1:
        repeated = repeated.all(axis=1)
    elif equal_nan and ordered.dtype.kind in "fc":
        repeated |= np.isnan(ordered[:-1])  # Only NaN follows NaN.
    return np.concatenate([new_array(ordered, (min(len(ordered), 1),), bool, True), ~repeated])  # type: ignore[return-value]


def _inverse(firsts: VkArray, order: VkArray) -> VkArray:
    if not order.size:
        return order.copy()
    operands = [contiguous(cumsum(firsts) - 1), contiguous(order)]
    return computed(Algorithm(unsort), operands, layout_for([order], order.shape, np.intp), below=order.size)


def _from_table(ar: VkArray, low: int, high: int, return_inverse: bool, return_counts: bool) -> Any:
    members = integer_set(ar, low, high)
    flags = members.flags()
    results = [cast(flatnonzero(flags) + members.low, ar.dtype)]
    if return_inverse or return_counts:
        count, offsets = len(results[0]), members.offsets(ar.reshape(-1))
        inverse = bounded(take_unchecked(cumsum(flags) - 1, offsets, 0), count)
        results += [inverse.reshape(ar.shape)] if return_inverse else []
        results += [as_array(np.bincount(inverse, minlength=count))] if return_counts else []
    return tuple(results) if len(results) > 1 else results[0]


@implements(np.unique)
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The result is sorted even where `sorted` leaves that open."""
    ar = as_array(ar)
    axis = None if axis is None else normalize_axis_index(axis, ar.ndim)
    if axis is None or ar.ndim == 1:
        flat = ar.reshape(-1)
        uses = flat.size // 4 if return_inverse or return_counts else flat.size  # Those take a scan of the whole range.
        if not return_index and (bounds := small_range(flat, uses)):
            return _from_table(ar, *bounds, return_inverse, return_counts)
        if return_index or return_inverse:
            order = argsort(flat)
            ordered = take_unchecked(flat, order, 0)
        else:
            ordered = sort(flat)
        firsts = starts_of_runs(ordered, equal_nan)
        starts = flatnonzero(firsts)
        results, shape = [take_unchecked(ordered, starts, 0)], ar.shape
    else:
        slices: Any = np.moveaxis(ar, axis, 0)
        rows = slices.reshape(len(slices), ar.size // max(len(slices), 1))
        order = lexsort(rows.T[::-1]) if rows.size else positions(ar, len(rows))
        firsts = starts_of_runs(take_unchecked(rows, order, 0), equal_nan)
        starts = flatnonzero(firsts)
        results, shape = [take_unchecked(ar, take_unchecked(order, starts, 0), axis)], (len(rows),)
    if return_index:
        results.append(take_unchecked(order, starts, 0))
    if return_inverse:
        results.append(_inverse(firsts, order).reshape(shape))
    if return_counts:
        results.append(np.concatenate([starts, [len(firsts)]])[1:] - starts)
    return tuple(results) if len(results) > 1 else results[0]


@implements(np.unique_all)
def unique_all(x: Any, /) -> UniqueAllResult:
    return UniqueAllResult(*unique(x, return_index=True, return_inverse=True, return_counts=True, equal_nan=False))


@implements(np.unique_counts)
def unique_counts(x: Any, /) -> UniqueCountsResult:
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@implements(np.unique_inverse)
def unique_inverse(x: Any, /) -> UniqueInverseResult:
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@implements(np.unique_values)
def unique_values(x: Any, /) -> Any:
    return unique(x, equal_nan=False)
