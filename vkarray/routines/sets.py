"""Unique elements, membership and operations on sets, by sorting."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..arrays import VkArray, arrays, as_array, cast, eager, implements, new_array, supported
from ..arrays.ufuncs import elementwise
from ..kernels.ops import Call
from ..kernels.sort.merge import unsort
from ..kernels.sort.ordering import EQUAL_BY_BITS
from .creation import positions
from .masks import flatnonzero
from .scans import cumsum
from .selection import take_unchecked
from .sorting import argsort, lexsort, searchsorted, sort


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


def _equal(x: VkArray, y: VkArray) -> VkArray:
    """`x == y`, which tells subnormals apart as sorting does."""
    dtype = supported(np.promote_types(x.dtype, y.dtype))
    if x.dtype.kind in "biu" and y.dtype.kind in "biu":
        return x == y
    return elementwise(Call(EQUAL_BY_BITS, (dtype, dtype), supported(bool)), (x, y))


def _firsts(ordered: VkArray, equal_nan: bool) -> VkArray:
    """Which of these sorted elements, or rows, differ from the one before."""
    repeated = _equal(ordered[1:], ordered[:-1])
    if ordered.ndim > 1:
        repeated = repeated.all(axis=1)
    elif equal_nan and ordered.dtype.kind in "fc":
        repeated |= np.isnan(ordered[:-1])  # Only NaN follows NaN.
    return np.concatenate([new_array(ordered, (min(len(ordered), 1),), bool, True), ~repeated])  # type: ignore[return-value]


def _inverse(firsts: VkArray, order: VkArray) -> VkArray:
    if not order.size:
        return order.copy()
    groups = eager.source(cumsum(firsts) - 1)
    return eager.result(unsort(order.device, groups, eager.source(order), order.size), order.shape, order)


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
        if return_index or return_inverse:
            order = argsort(flat)
            ordered = take_unchecked(flat, order, 0)
        else:
            ordered = sort(flat)
        firsts = _firsts(ordered, equal_nan)
        starts = flatnonzero(firsts)
        results, shape = [take_unchecked(ordered, starts, 0)], ar.shape
    else:
        slices: Any = np.moveaxis(ar, axis, 0)
        rows = slices.reshape(len(slices), ar.size // max(len(slices), 1))
        order = lexsort(rows.T[::-1]) if rows.size else positions(ar, len(rows))
        firsts = _firsts(take_unchecked(rows, order, 0), equal_nan)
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


@implements(np.isin)
def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: Any = None
) -> Any:
    element, tests = arrays(element, test_elements)
    np.isin(np.empty(0, element.dtype), np.empty(0, tests.dtype), kind=kind)  # NumPy checks the keyword.
    if not (element.size and tests.size):
        return new_array(element, element.shape, bool, bool(invert))
    table = sort(tests, None)
    # An element that the cast changes is not in the table, and the comparison finds that out.
    integers = element.dtype.kind in "biu" and table.dtype.kind in "biu"
    places = searchsorted(table[:-1], cast(element, table.dtype) if integers else element)
    found = _equal(take_unchecked(table, places, 0), element)
    return (~found if invert else found).reshape(element.shape)


def _members(ar1: Any, ar2: Any, assume_unique: bool) -> list[VkArray]:
    return [x.reshape(-1) if assume_unique else unique(x) for x in arrays(ar1, ar2)]


@implements(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    return unique(np.concatenate(arrays(ar1, ar2), axis=None))


@implements(np.intersect1d)
def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    if not return_indices:
        merged = sort(np.concatenate(_members(ar1, ar2, assume_unique)))
        return merged[:-1][_equal(merged[:-1], merged[1:])]
    # The sort is stable, so a run of equal elements has those of `ar1` first, and each array's in their order.
    first, second = _members(ar1, ar2, assume_unique=True)
    joined = as_array(np.concatenate([first, second]))
    order = argsort(joined)
    merged, from_first = take_unchecked(joined, order, 0), order < len(first)
    crossings = flatnonzero(_equal(merged[:-1], merged[1:]) & from_first[:-1] & ~from_first[1:])
    common = take_unchecked(merged, crossings, 0)
    in_first, in_second = (take_unchecked(order, at, 0) for at in (searchsorted(merged, common), crossings + 1))
    return common, in_first, in_second - len(first)


@implements(np.setxor1d)
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    merged = sort(np.concatenate(_members(ar1, ar2, assume_unique)))
    firsts = _firsts(merged, equal_nan=False)
    return merged[firsts & np.roll(firsts, -1)]


@implements(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    kept, removed = arrays(ar1, ar2)
    kept = kept.reshape(-1) if assume_unique else unique(kept)
    return kept[isin(kept, removed, invert=True)]
