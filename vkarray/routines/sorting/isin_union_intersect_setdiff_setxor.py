"""Membership and operations on sets, by sorting or from a table."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, arrays, as_array, cast, implements, new_array
from ...arrays.repeats.replay import repeated
from ..indexing.take import take_unchecked
from .integer_sets import integer_set, small_range
from .nonzero_argwhere import flatnonzero
from .searchsorted import searchsorted
from .sort_partition_lexsort import argsort, sort
from .unique import same_element, starts_of_runs, unique


def _in_table(element: VkArray, tests: VkArray, low: int, high: int, invert: bool) -> Any:
    return (integer_set(tests, low, high).contains(element.reshape(-1)) != invert).reshape(element.shape)


@implements(np.isin)
def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: Any = None
) -> Any:
    element, tests = arrays(element, test_elements)
    np.isin(np.empty(0, element.dtype), np.empty(0, tests.dtype), kind=kind)  # NumPy checks the keyword.
    if not (element.size and tests.size):
        return new_array(element, element.shape, bool, bool(invert))
    if element.dtype.kind in "biu" and (bounds := small_range(tests, element.size + tests.size)):
        return repeated(_in_table, element, tests, *bounds, bool(invert))
    table = sort(tests, None)
    # An element that the cast changes is not in the table, and the comparison finds that out.
    integers = element.dtype.kind in "biu" and table.dtype.kind in "biu"
    places = searchsorted(table[:-1], cast(element, table.dtype) if integers else element)
    found = same_element(take_unchecked(table, places, 0), element)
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
        return merged[:-1][same_element(merged[:-1], merged[1:])]
    # The sort is stable, so a run of equal elements has those of `ar1` first, and each array's in their order.
    first, second = _members(ar1, ar2, assume_unique=True)
    joined = as_array(np.concatenate([first, second]))
    order = argsort(joined)
    merged, from_first = take_unchecked(joined, order, 0), order < len(first)
    crossings = flatnonzero(same_element(merged[:-1], merged[1:]) & from_first[:-1] & ~from_first[1:])
    common = take_unchecked(merged, crossings, 0)
    in_first, in_second = (take_unchecked(order, at, 0) for at in (searchsorted(merged, common), crossings + 1))
    return common, in_first, in_second - len(first)


@implements(np.setxor1d)
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    merged = sort(np.concatenate(_members(ar1, ar2, assume_unique)))
    firsts = starts_of_runs(merged, equal_nan=False)
    return merged[firsts & np.roll(firsts, -1)]


@implements(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    kept, removed = arrays(ar1, ar2)
    kept = kept.reshape(-1) if assume_unique else unique(kept)
    return kept[isin(kept, removed, invert=True)]
