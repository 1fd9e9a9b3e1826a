"""Stable radix sort of long rows, a byte at a time from the least significant.

A row is cut into parts, one for each workgroup, and a pass takes two launches. The first counts each part's digits,
and adds them up by bundles of parts. In the second, a part finds where its share of each digit starts from the bundles
and from the parts before it in its own. Then it puts tile after tile in the order of their digits in shared memory,
so that they leave as runs of neighbouring addresses.

The first count also finds which bytes vary at all. Passes over the others end at once, without the host knowing.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from spirv import BOOL, I64, U32, U64, Array, Kernel, Value, bit_count, maximum, minimum, select

from .access import Buffer
from .elements import REGISTER, DType, Element, Shared, decode, encode, word_count
from .lanes import Offsets, Team
from .launch import In, Later, Prepared
from .ordering import Key, sort_key
from .reducers import INDEX
from .tiles import WORD, allocate, index_dtype, real, striped, window, zeros

if TYPE_CHECKING:
    from ..device.logical import Device

_BITS = 8
_DIGITS = 1 << _BITS
_WIDTH = 32  # Of a team that is not a subgroup.
_TEAMS = 8
_STRIPES = {1: 16, 2: 12, 4: 6}  # By the words in an element.
_SOFTWARE_STRIPES = 4
_PARTS = 2048  # Enough to share the work evenly, and few enough that adding up their counts is a small part of it.
_SOFTWARE_PARTS = 32
_LONGEST_PART = 256  # In tiles. Bounds a thread's iterations, and keeps a bundle's counts within 32 bits.


def _tile_shape(device: Device, words: int, column_dtype: DType) -> tuple[int, int]:
    """The threads in a workgroup, and how many elements of a tile each takes."""
    subgroup = device.adapter.target.subgroup
    teams = min(_TEAMS, device.limits.shared_bytes // 4096, device.limits.group_size // subgroup) if subgroup else 4
    threads, column_words = teams * (subgroup or _WIDTH), word_count(column_dtype)
    tables, scanned = (teams, teams) if subgroup else (2 * teams, threads)
    free = device.limits.shared_bytes // 4 - (tables + column_words) * _DIGITS - 2 * (1 + column_words) * scanned
    most = _SOFTWARE_STRIPES if device.software else _STRIPES[words]
    return threads, min(most, free // (threads * max(words, column_words)))


def radix_sort(device: Device, source: In, rows: int, length: int, *, descending: bool, indices: bool) -> In:
    """Each row in order or, with `indices`, the int64 columns that its elements come from."""
    dtype, size, passes = source.dtype, rows * length, source.dtype.itemsize
    parts, bundles, launches = _prepare(device, dtype, rows, length, descending, indices)
    counts = allocate(device, rows * parts * _DIGITS, WORD)
    # A row whose first word has a bit for each byte that varies, and then an array (passes, rows, bundles, digits).
    sums = zeros(device, (1 + passes * rows * bundles) * _DIGITS, WORD)
    # Passes write to `out` and `spare` in turn, ending with `out`. Columns do the same, in buffers of their own.
    out = allocate(device, size if passes > 2 or not indices else 0, dtype)
    spare = allocate(device, size if passes > 1 else 0, dtype)
    columns = [allocate(device, size, INDEX), allocate(device, size, index_dtype(length))] if indices else []
    memories, column_memories = [x.memory for x in (counts, sums, source, out, spare)], [x.memory for x in columns]
    for count, distribute in launches:
        count(*memories)
        distribute(*column_memories, *memories)
    return In(*(columns[0] if indices else out))


@lru_cache(64)
def _prepare(
    device: Device, dtype: DType, rows: int, length: int, descending: bool, indices: bool
) -> tuple[int, int, list[tuple[Prepared, Prepared]]]:
    """The parts and bundles in a row, and the launches of each pass."""
    column_dtype = index_dtype(length)
    threads, stripes = _tile_shape(device, word_count(dtype), column_dtype)
    tile = threads * stripes
    span = tile * min(
        -(-length // (tile * max(1, (_SOFTWARE_PARTS if device.software else _PARTS) // rows))), _LONGEST_PART
    )
    parts = -(-length // span)
    fan = math.isqrt(parts)
    bundles = -(-parts // fan)
    table, moved = Later(WORD, written=True), Later(dtype, written=True)
    columns = (Later(INDEX, written=True), Later(column_dtype, written=True)) if indices else (None, None)
    shape = np.uint64(length), *map(np.uint32, (rows, span, parts, fan, bundles, descending))
    common = stripes, column_dtype, table, table, Later(dtype), moved, moved, *shape
    return parts, bundles, [
        (
            Prepared(device, _count, rows * parts, byte, *common, group_size=threads),
            Prepared(device, _distribute, rows * parts, *columns, byte, *common, group_size=threads),
        )
        for byte in map(np.uint32, range(dtype.itemsize))
    ]  # fmt: skip


class _Part:
    """A workgroup's share of a row, in one pass."""

    def __init__(
        self, k: Kernel, byte: Value, stripes: int, column_dtype: DType, counts: Buffer, sums: Buffer,
        source: Buffer, out: Buffer, spare: Buffer,
        length: Value, rows: Value, span: Value, parts: Value, fan: Value, bundles: Value, descending: Value,
    ) -> None:  # fmt: skip
        self.k, self.byte, self._descending = k, byte, descending != 0
        self.stripes, self.dtype, self.column_dtype = stripes, source.dtype, column_dtype
        self._buffers, self._fan, self._bundles = (source, out, spare), fan, bundles
        row, self._index = k.group // parts, k.group % parts
        self._row_start, self.first_column = row.to(U64) * length, self._index.to(U64) * span.to(U64)
        self.size = minimum(length - self.first_column, span.to(U64)).to(U32)
        self.varying = k.at(sums.address, U32)
        self.counts = window(counts, k.group.to(U64) * _DIGITS)
        self._sums = window(sums, ((byte * rows + row).to(U64) * bundles.to(U64) + 1) * _DIGITS)
        self.bundle = window(self._sums, self._index // fan * _DIGITS)

    @contextmanager
    def unless_idle(self, live: Value) -> Iterator[None]:
        """Take a place among the passes that have a bit in `live`, if this is one of them."""
        later = live >> self.byte + 1
        self.first, self.last = live & (live.like(1) << self.byte) - 1 == 0, later == 0
        self._to_spare = bit_count(later) & 1 != 0
        source, out, spare = self._buffers
        read, self.out = self.ends(out, spare, source.dtype)
        self.source = Buffer(select(self.first, self.row(source).address, read.address), source.dtype)
        with self.k.when(live >> self.byte & 1 != 0):
            yield

    def row(self, buffer: Buffer) -> Buffer:
        return window(buffer, self._row_start)

    def ends(self, out: Buffer, spare: Buffer, dtype: DType) -> tuple[Buffer, Buffer]:
        """The row in the buffer that the previous pass wrote, and in the one that this pass writes."""
        read, written = (select(self._to_spare, x.address, y.address) for x, y in ((out, spare), (spare, out)))
        return self.row(Buffer(read, dtype)), self.row(Buffer(written, dtype))

    def load(self, row: Buffer, base: Value, positions: Sequence[Value], last: Value) -> list[Element]:
        """Elements of the tile at `base`. Positions beyond `last` repeat it."""
        tile = window(row, self.first_column + base.to(U64))
        return [tile[minimum(position, last)] for position in positions]

    def key(self, x: Element) -> Key:
        return sort_key(x, self.dtype, self._descending)

    def digit(self, x: Element) -> Value:
        key = self.key(x)
        nbytes = key[0].type.nbytes
        return (select(self.byte < nbytes, key[0], key[-1]) >> self.byte % nbytes * _BITS).to(U32) % _DIGITS

    def destinations(self, offsets: Offsets) -> list[Value]:
        """For the digits at the `slots` of this scan, the column to which the part's first such element goes."""
        k, type, bundle = self.k, REGISTER[self.column_dtype], self._index // self._fan
        totals, before = ([k.variable(k.value(type, 0)) for _ in offsets.slots] for _ in range(2))
        with k.loop(0, self._bundles, unroll=8) as other:
            for digit, total, earlier in zip(offsets.slots, totals, before):
                count = real(self._sums[other * _DIGITS + digit]).to(type)
                total.store(total.load() + count)
                earlier.store(earlier.load() + select(other < bundle, count, 0))
        siblings = self._index % self._fan
        eldest = window(self.counts, -(siblings * _DIGITS).to(U64))
        with k.loop(0, siblings, unroll=8) as other:
            for digit, earlier in zip(offsets.slots, before):
                earlier.store(earlier.load() + real(eldest[other * _DIGITS + digit]).to(type))
        return [start + x.load() for start, x in zip(offsets.starts([x.load() for x in totals]), before)]


def _count(k: Kernel, *arguments: Any) -> None:
    part = _Part(k, *arguments)
    # The cell after the digits takes positions beyond the end, and the next one the bytes that vary.
    histogram, live = k.shared(U32, _DIGITS + 2), k.variable(k.value(U32, 1))
    with k.when(part.byte > 0):
        live.store(part.varying.load())
    with part.unless_idle(live.load()):
        with k.loop(k.thread, histogram.length, k.group_size) as cell:
            histogram[cell] = 0
        k.barrier()
        model, positions = part.key(part.source[0]), striped(k, part.stripes)
        differences = [k.variable(word.like(0)) for word in model]
        with k.loop(0, part.size, len(positions) * k.group_size) as base:
            last = part.size - base - 1
            for position, x in zip(positions, part.load(part.source, base, positions, last)):
                histogram.at(select(position <= last, part.digit(x), _DIGITS)).atomic_add(1)
                for difference, word, usual in zip(differences, part.key(x), model):
                    difference.store(difference.load() | word ^ usual)
        with k.when(part.byte == 0):
            all_bytes = [x.load() >> shift & _DIGITS - 1 for x in differences for shift in range(0, x.type.bits, _BITS)]
            flags = [(byte != 0).to(U32) << i for i, byte in enumerate(all_bytes[: part.dtype.itemsize])]
            histogram.at(_DIGITS + 1).atomic_or(reduce(operator.or_, flags))
        k.barrier()
        with k.loop(k.thread, _DIGITS, k.group_size) as digit:
            part.counts[digit] = count = histogram[digit]
            k.at(window(part.bundle, digit).address, U32).atomic_add(count)
        with k.when((k.thread == 0) & (part.byte == 0)):
            part.varying.atomic_or(histogram[_DIGITS + 1])


class _Ranking:
    """Finds the place of each element of a tile in the stable order of their digits."""

    def __init__(self, k: Kernel) -> None:
        self._k, self.team = k, Team(k, _WIDTH)
        self._counters, self._match = k.shared(U32, self.team.count * _DIGITS), self.team.matcher(_BITS)
        self._offsets = Offsets(k, WORD, _DIGITS // k.group_size)

    def places(self, digits: Sequence[Value]) -> list[Value]:
        """For the digits at the team's `positions`. Sets the `starts` and `sizes` of the digits at a scan's slots.

        Every thread must get here, and pass a barrier before it does again.
        """
        k, team, counters = self._k, self.team, self._counters
        own = team.index * _DIGITS
        with k.loop(0, _DIGITS, team.width) as first:
            counters[own + first + team.lane] = 0
        team.barrier()
        ranks = [self._rank(own + digit, digit) for digit in digits]
        k.barrier()

        cells = [[slot + other * _DIGITS for other in range(team.count)] for slot in self._offsets.slots]
        counts = [[counters[cell] for cell in column] for column in cells]
        self.sizes = [reduce(operator.add, column) for column in counts]
        self.starts = self._offsets.starts(self.sizes)
        for start, column, column_counts in zip(self.starts, cells, counts):
            for cell, count in zip(column, column_counts):
                counters[cell], start = start, start + count
        k.barrier()
        return [counters[own + digit] + rank for digit, rank in zip(digits, ranks)]

    def _rank(self, cell: Value, digit: Value) -> Value:
        """How many of the team's elements before this one have its digit. The team counts them in `cell`."""
        team, seen, peers = self.team, self._counters[cell], self._match(digit)
        rank = seen + bit_count(peers & (peers.like(1) << team.lane) - 1)
        team.barrier()
        with self._k.when(peers >> team.lane == 1):
            self._counters[cell] = rank + 1
        team.barrier()
        return rank


def _distribute(k: Kernel, columns: Buffer | None, spare_columns: Buffer | None, *arguments: Any) -> None:
    """Move the elements, and their original `columns` if those are wanted: then the last pass gives only them."""
    part = _Part(k, *arguments)
    stripes, dtype, column_dtype = part.stripes, part.dtype, part.column_dtype
    tile, index_type = stripes * k.group_size, REGISTER[column_dtype]
    planes = [k.shared(U32, tile) for _ in range(max(word_count(dtype), word_count(column_dtype)))]
    # If all elements are equal, one pass still has to write the result.
    with part.unless_idle(maximum(part.varying.load(), 1)):
        ranking, offsets = _Ranking(k), Offsets(k, column_dtype, _DIGITS // k.group_size)
        cursors, displacements = [k.variable(x) for x in part.destinations(offsets)], Shared(k, column_dtype, _DIGITS)
        arriving, leaving = ranking.team.positions(stripes), striped(k, stripes)
        with k.loop(0, part.size, tile) as base:
            last = part.size - base - 1
            elements = part.load(part.source, base, arriving, last)
            # Positions beyond the end of the row get the last digit, and so stay behind all others.
            places = ranking.places([select(i <= last, part.digit(x), _DIGITS - 1) for i, x in zip(arriving, elements)])
            for digit, cursor, start, size in zip(offsets.slots, cursors, ranking.starts, ranking.sizes):
                displacements[digit] = cursor.load() - start.to(index_type)
                cursor.store(cursor.load() + size.to(index_type))
            elements = _exchange(k, planes, places, elements, dtype)
            targets = [real(displacements[part.digit(x)]) + i.to(index_type) for i, x in zip(leaving, elements)]

            def store(row: Buffer, elements: Sequence[Element], wanted: Value) -> None:
                with k.when(wanted):
                    for position, target, x in zip(leaving, targets, elements):
                        with k.when(position <= last):
                            row[target] = x

            if columns and spare_columns:
                read, written = part.ends(columns, spare_columns, column_dtype)
                own = part.first_column.to(index_type) + base.to(index_type)
                loaded = part.load(read, base, arriving, select(part.first, 0, last))
                store(part.out, elements, ~part.last)
                origins = [select(part.first, own + i.to(index_type), real(x)) for i, x in zip(arriving, loaded)]
                k.barrier()
                moved = _exchange(k, planes, places, origins, column_dtype)
                store(written, moved, ~part.last)
                store(part.row(columns), [real(x).to(I64) for x in moved], part.last)
            else:
                store(part.out, elements, k.value(BOOL, True))


def _exchange(
    k: Kernel, planes: Sequence[Array], places: Sequence[Value], elements: Sequence[Element], dtype: DType
) -> list[Element]:
    """Put the tile's elements in their places, and take those at the `striped` positions."""
    planes = planes[: word_count(dtype)]
    for place, x in zip(places, elements):
        for plane, word in zip(planes, encode(x, dtype)):
            plane[place] = word
    k.barrier()
    return [decode([plane[position] for plane in planes], dtype) for position in striped(k, len(places))]
