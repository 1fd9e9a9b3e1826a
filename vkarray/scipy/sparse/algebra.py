"""Operations that give compressed rows another pattern. Each waits for the number of entries in its result."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ... import thresholds
from ...arrays import cast, new_array
from ...arrays.algorithms import computed, computed_together, contiguous, layout_for
from ...errors import NoKernel
from ...graph import Algorithm, Window
from ...kernels.sparse.short_rows import count_merged, merge, merged_ways
from ...layout.views import dense
from .checks import common_dtype
from .patterns import INDEX, LARGEST, Array, Compressed, Pattern, counting, owners, picked, ranks, require_addressable
from .rows import Rows, coalesced, from_keys, working_dtype

_BYTES_PER_TERM = 96  # While the terms of a product are sorted.


def _indptr(ends: Array) -> Array:
    return np.concatenate([new_array(ends, (1,), INDEX), cast(ends, INDEX)])


def _gathered(pattern: Compressed, wanted: Array, most: int = LARGEST) -> tuple[Array, Array, Array]:
    """Lay these rows end to end. Returns their ends, and for each entry its place in `wanted` and in the pattern."""
    stops = picked(pattern.major[1:], wanted)
    ends = np.cumsum(stops - picked(pattern.major, wanted), dtype=np.int64)
    count = int(ends[-1]) if ends.size else 0
    if count > most:
        raise NoKernel(f"its {count} terms are too many for the device")
    narrow: Array = cast(ends, INDEX)  # type: ignore[arg-type]
    places = owners(narrow, count)
    return narrow, places, picked(stops - narrow, places) + counting(wanted, count)


def product(a: Rows, b: Rows) -> Rows:
    """Each entry of `a` scales a row of `b`."""
    ways = next((n for n in merged_ways(a.data.device.limits.registers) if 0 < a.pattern.longest_row() <= n), 0)
    if ways and 0 < b.pattern.longest_row() <= thresholds.SHORT_SPARSE_ROW:
        b = b.sorted()
        if b.pattern.least_step() > 0:
            return _merged_product(a, b, ways).without_zeros()
    return _sorted_product(a, b).without_zeros()


def _indices_of(*factors: Rows) -> list[Window]:
    return [contiguous(x) for pattern, _ in factors for x in (pattern.major, pattern.minor)]


def merged_lengths(a: Rows, b: Rows, ways: int) -> Array:
    return computed(Algorithm(count_merged), _indices_of(a, b), layout_for([a.data], a.shape[:1], INDEX), ways)


def merged_entries(a: Rows, b: Rows, ways: int, indptr: Array, count: int) -> tuple[Array, Array]:
    """Their indices and data."""
    dtype = common_dtype(a.data.dtype, b.data.dtype)
    if not count:
        return new_array(indptr, (0,), INDEX), new_array(indptr, (0,), dtype)
    working = working_dtype(dtype)
    operands = [*_indices_of(a, b), *(contiguous(x.data, dtype=working) for x in (a, b)), contiguous(indptr)]
    layouts = [layout_for([a.data], (count,), each) for each in (INDEX, working)]
    indices, data = computed_together(Algorithm(merge), operands, layouts, ways, dense((count,)))
    return indices, cast(data, dtype)


def _merged_product(a: Rows, b: Rows, ways: int) -> Rows:
    """A thread merges canonical rows of `b`: first to count their columns, and then to store the sums."""
    shape, ends = (a.shape[0], b.shape[1]), np.cumsum(merged_lengths(a, b, ways), dtype=np.int64)
    require_addressable(shape, count := int(ends[-1]))
    indices, data = merged_entries(a, b, ways, indptr := _indptr(ends), count)
    return Rows(Compressed(indptr, indices, shape).note_canonical(), data)


def _sorted_product(a: Rows, b: Rows) -> Rows:
    """All terms are listed, sorted and added up, which suits rows of any length."""
    most = min(LARGEST, a.data.device.pool.capacity // _BYTES_PER_TERM)
    _, left, right = _gathered(b.pattern, a.pattern.minor, most)
    terms = Pattern(picked(a.pattern.rows(), left), picked(b.pattern.minor, right), (a.shape[0], b.shape[1]))
    return coalesced(terms, picked(a.data, left) * picked(b.data, right))


def combined(operation: Callable[[Array, Array], Array], a: Rows, b: Rows) -> Rows:
    """An elementwise operation that makes zero of two zeros."""
    dtype = common_dtype(a.data.dtype, b.data.dtype)
    a, b = (x.astype(dtype).canonical() for x in (a, b))
    larger, smaller = (a, b) if a.pattern.count >= b.pattern.count else (b, a)
    keys, others = larger.pattern.keys(), smaller.pattern.keys()
    found = picked(keys, np.minimum(ranks(keys, others), keys.size - 1))
    missing = picked(others, np.flatnonzero(found != others))
    if not missing.size:
        values = [x.data if x is larger else x.at(keys) for x in (a, b)]
        return Rows(larger.pattern, operation(*values)).without_zeros()
    keys = np.sort(np.concatenate([keys, missing]))
    return from_keys(keys, operation(a.at(keys), b.at(keys)), a.shape).without_zeros()


def taken_rows(a: Rows, wanted: Array) -> Rows:
    """`wanted` is in range, and not negative."""
    ends, _, entries = _gathered(a.pattern, wanted)
    pattern = Compressed(_indptr(ends), picked(a.pattern.minor, entries), (wanted.size, a.shape[1]))
    return Rows(pattern.ordered_like(a.pattern), picked(a.data, entries))


def sliced_rows(a: Rows, wanted: range) -> Rows:
    if wanted == range(a.shape[0]):
        return a
    if wanted.step != 1 or not wanted:
        return taken_rows(a, counting(a.data, len(wanted)) * (wanted.step if len(wanted) > 1 else 0) + wanted.start)
    indptr = a.pattern.major[wanted.start : wanted.stop + 1]
    start, stop = indptr[:: len(wanted)].tolist()
    pattern = Compressed(indptr - start, a.pattern.minor[start:stop], (len(wanted), a.shape[1]))
    return Rows(pattern.ordered_like(a.pattern), a.data[start:stop])


def sliced_columns(a: Rows, wanted: range) -> Rows:
    if wanted == range(a.shape[1]):
        return a
    distance, step = a.pattern.minor - wanted.start, wanted.step if len(wanted) > 1 else 1
    pattern, data = a.where((distance % step == 0) & (distance // step >= 0) & (distance // step < len(wanted)))
    return Rows(Compressed(pattern.major, (pattern.minor - wanted.start) // step, (a.shape[0], len(wanted))), data)
