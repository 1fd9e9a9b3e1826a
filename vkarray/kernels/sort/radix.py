"""Stable radix sort of long rows, a byte at a time from the least significant.

A row is cut into parts, one for each workgroup, and a pass takes two launches. The first counts each part's digits,
and adds them up by bundles of parts. In the second, a part finds where its share of each digit starts from the bundles
and from the parts before it in its own. Then it puts tile after tile in the order of their digits in shared memory,
so that they leave as runs of neighbouring addresses.

The first count also finds which bytes vary at all. Passes over the others end at once, without the host knowing.
So do those below the sort's *depth*, a number of top bytes that `near_ties` may choose on the device.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from spirv import BOOL, I64, U32, U64, Kernel, Pointer, Value, bit_count, maximum, minimum, select

from ... import thresholds
from ..common.access import Buffer
from ..common.elements import REGISTER, DType, Element, Shared, word_count
from ..common.launch import In, Launcher, Out
from ..common.subgroups import Offsets
from ..common.tiles import WORD, index_dtype, real, striped, zeros
from ..ops.reducers import INDEX
from . import near_ties
from .ordering import Key, sort_key
from .ranking import BITS, DIGITS, WIDTH, Ranking, exchange

if TYPE_CHECKING:
    from ...device.logical import Device

_TEAMS = 4  # A thread takes so many registers that a larger workgroup would have a processor to itself.
_STRIPES = {1: 32, 2: 20, 4: 10}  # By the words in an element. Devices that were not measured take half.
_SOFTWARE_STRIPES = 4
_STRIPE_REGISTERS, _OTHER_REGISTERS = 6, 32  # What a thread needs for each element beside its words, and for the rest.
_IN_FLIGHT = 24  # Counts that are loaded before the first is added.


def _tile_shape(device: Device, words: int, column_dtype: DType) -> tuple[int, int]:
    """The threads in a workgroup, and how many elements of a tile each takes."""
    subgroup = device.adapter.target.subgroup
    threads, column_words = _TEAMS * (subgroup or WIDTH), word_count(column_dtype)
    tables, scanned = (_TEAMS, _TEAMS) if subgroup else (2 * _TEAMS, threads)
    free = device.limits.shared_bytes // 4 - (tables + column_words) * DIGITS - 2 * (1 + column_words) * scanned
    most = _SOFTWARE_STRIPES if device.software else _STRIPES[words] // (1 if subgroup else 2)
    unspilled = (device.limits.registers - _OTHER_REGISTERS) // (_STRIPE_REGISTERS + words)
    return threads, min(most, unspilled, free // (threads * max(words, column_words)))


def radix_sort(launcher: Launcher, source: In, rows: int, length: int, *, descending: bool, indices: bool) -> In:
    """Each row in order or, with `indices`, the int64 columns that its elements come from."""
    dtype, size, passes, column_dtype = source.dtype, rows * length, source.dtype.itemsize, index_dtype(length)
    threads, stripes = _tile_shape(launcher.device, word_count(dtype), column_dtype)
    all_parts = thresholds.SOFTWARE_RADIX_PARTS if launcher.software else thresholds.RADIX_PARTS
    tile, wanted_parts = threads * stripes, max(1, all_parts // rows)
    span = tile * min(-(-length // (tile * wanted_parts)), thresholds.LONGEST_RADIX_PART)
    parts = -(-length // span)
    fan = math.isqrt(parts)
    bundles = -(-parts // fan)

    counts = launcher.allocate(rows * parts * DIGITS, WORD)
    # A header, and then an array (passes, rows, bundles, digits). The header's first word has a bit for each byte that
    # varies, and another may ask for a depth.
    new_sums = partial(zeros, launcher, (1 + passes * rows * bundles) * DIGITS, WORD)
    out = launcher.allocate(size if passes > 2 or not indices else 0, dtype)
    spare = launcher.allocate(size if passes > 1 else 0, dtype)
    columns = [launcher.allocate(size, x) if indices else None for x in (INDEX, column_dtype)]
    shape = np.uint64(length), *map(np.uint32, (rows, span, parts, fan, bundles, descending))

    def list_passes(count: int, sums: Out, depth: int, is_final: bool) -> None:
        """Over the top bytes. Elements, and columns, go to two buffers in turn. Only a final sort ends in `out`."""
        ends, others = ([out, spare], columns) if is_final else ([spare, out], columns[::-1])
        column_ends = [x and x.seen_as(seen) for x, seen in zip(others, (INDEX, column_dtype))]
        common = stripes, column_dtype, counts, sums, source, *ends, *shape, np.uint32(depth)
        for byte in map(np.uint32, range(passes - count, passes)):
            launcher.launch(_count, rows * parts, byte, *common, group_size=threads)
            launcher.launch(
                _distribute, rows * parts, byte, *column_ends, np.bool(is_final), *common, group_size=threads
            )

    full, has_trial = new_sums(), dtype == np.float64 and size >= thresholds.WORTH_A_TRIAL and length < 1 << 31
    if has_trial:
        near_ties.choose_depth(launcher, source, rows, length, trial := new_sums(), full)
        list_passes(near_ties.DEPTHS[-1], trial, 0, is_final=False)
        origins = columns[1] and In(*columns[1])
        near_ties.settle(launcher, In(*spare), origins, columns[0] or out, rows, length, descending, trial, full)
    list_passes(passes, full, 0 if has_trial else passes, is_final=True)
    return In(*(columns[0] or out))


class _Part:
    """A workgroup's share of a row, in one pass."""

    def __init__(
        self, k: Kernel, byte: Value, stripes: int, column_dtype: DType, counts: Buffer, sums: Buffer,
        source: Buffer, out: Buffer, spare: Buffer,
        length: Value, rows: Value, span: Value, parts: Value, fan: Value, bundles: Value, descending: Value,
        depth: Value,
    ) -> None:  # fmt: skip
        self.k, self.byte, self._descending = k, byte, descending != 0
        self.stripes, self.dtype, self.column_dtype = stripes, source.dtype, column_dtype
        self._buffers, self._fan, self._bundles = (source, out, spare), fan, bundles
        row, self._index = k.group // parts, k.group % parts
        self._row_start, self.first_column = row.to(U64) * length, self._index.to(U64) * span.to(U64)
        self.size = minimum(length - self.first_column, span.to(U64)).to(U32)
        self.varying = k.at(sums.address, U32)
        self.lowest = source.dtype.itemsize - maximum(depth, real(sums[near_ties.DEPTH]))  # The first byte to sort by.
        self.counts = counts.shifted(k.group.to(U64) * DIGITS)
        self._sums = sums.shifted(((byte * rows + row).to(U64) * bundles.to(U64) + 1) * DIGITS)
        self.bundle = self._sums.shifted(self._index // fan * DIGITS)

    def live(self) -> Value:
        """A bit for each byte that takes a pass. If all elements are equal, one still has to write the result."""
        return maximum(self.varying.load() >> self.lowest, 1) << self.lowest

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
        return buffer.shifted(self._row_start)

    def ends(self, out: Buffer, spare: Buffer, dtype: DType) -> tuple[Buffer, Buffer]:
        """The row in the buffer that the previous pass wrote, and in the one that this pass writes."""
        read, written = (select(self._to_spare, x.address, y.address) for x, y in ((out, spare), (spare, out)))
        return self.row(Buffer(read, dtype)), self.row(Buffer(written, dtype))

    def load(self, row: Buffer, base: Value, positions: Sequence[Value], last: Value) -> list[Element]:
        """Elements of the tile at `base`. Positions beyond `last` repeat it."""
        tile = row.shifted(self.first_column + base.to(U64))
        return [tile[minimum(position, last)] for position in positions]

    def key(self, x: Element) -> Key:
        return sort_key(x, self.dtype, self._descending)

    def digit(self, x: Element) -> Value:
        key = self.key(x)
        nbytes = key[0].type.nbytes
        return (select(self.byte < nbytes, key[0], key[-1]) >> self.byte % nbytes * BITS).to(U32) % DIGITS

    def destinations(self, offsets: Offsets) -> list[Value]:
        """For the digits at the `slots` of this scan, the column to which the part's first such element goes."""
        k, type, bundle = self.k, REGISTER[self.column_dtype], self._index // self._fan
        totals, before = ([k.variable(k.value(type, 0)) for _ in offsets.slots] for _ in range(2))
        batch = max(1, _IN_FLIGHT // len(totals))

        def add_up(table: Buffer, loaded: Value, *sums: tuple[Sequence[Pointer], Value]) -> None:
            """Add to each of `sums` as many of the table's first rows as it asks for."""
            with k.loop(0, loaded, batch) as first:
                for i, digit in enumerate(offsets.slots):
                    counts = [real(table[minimum(first + j, loaded - 1) * DIGITS + digit]) for j in range(batch)]
                    for variables, rows in sums:
                        terms = (select(first + j < rows, count, 0).to(type) for j, count in enumerate(counts))
                        variables[i].store(reduce(operator.add, terms, variables[i].load()))

        siblings = self._index % self._fan
        add_up(self._sums, self._bundles, (totals, self._bundles), (before, bundle))
        add_up(self.counts.shifted(-(siblings * DIGITS).to(U64)), siblings, (before, siblings))
        return [start + x.load() for start, x in zip(offsets.starts([x.load() for x in totals]), before)]


def _count(k: Kernel, *arguments: Any) -> None:
    part = _Part(k, *arguments)
    # The cell after the digits takes positions beyond the end, and the next one the bytes that vary.
    histogram, live = k.shared(U32, DIGITS + 2), k.variable(k.value(U32, 1) << part.lowest)
    with k.when(part.byte > part.lowest):
        live.store(part.live())
    with part.unless_idle(live.load()):
        with k.loop(k.thread, histogram.length, k.group_size) as cell:
            histogram[cell] = 0
        k.barrier()
        model, positions = part.key(part.source[0]), striped(k, part.stripes)
        differences = [k.variable(word.like(0)) for word in model]
        with k.loop(0, part.size, len(positions) * k.group_size) as base:
            last = part.size - base - 1
            for position, x in zip(positions, part.load(part.source, base, positions, last)):
                histogram.at(select(position <= last, part.digit(x), DIGITS)).atomic_add(1)
                for difference, word, usual in zip(differences, part.key(x), model):
                    difference.store(difference.load() | word ^ usual)
        with k.when(part.byte == part.lowest):
            all_bytes = [x.load() >> shift & DIGITS - 1 for x in differences for shift in range(0, x.type.bits, BITS)]
            flags = [(byte != 0).to(U32) << i for i, byte in enumerate(all_bytes[: part.dtype.itemsize])]
            histogram.at(DIGITS + 1).atomic_or(reduce(operator.or_, flags))
        k.barrier()
        with k.loop(k.thread, DIGITS, k.group_size) as digit:
            part.counts[digit] = count = histogram[digit]
            k.at(part.bundle.shifted(digit).address, U32).atomic_add(count)
        with k.when((k.thread == 0) & (part.byte == part.lowest)):
            part.varying.atomic_or(histogram[DIGITS + 1])


def _distribute(
    k: Kernel, byte: Value, columns: Buffer | None, spare_columns: Buffer | None, is_final: Value, *arguments: Any
) -> None:
    """Move the elements, and their original `columns` if those are wanted: a final sort ends with them alone."""
    part = _Part(k, byte, *arguments)
    stripes, dtype, column_dtype = part.stripes, part.dtype, part.column_dtype
    tile, index_type = stripes * k.group_size, REGISTER[column_dtype]
    planes = [k.shared(U32, tile) for _ in range(max(word_count(dtype), word_count(column_dtype)))]
    with part.unless_idle(part.live()):
        ranking, offsets = Ranking(k), Offsets(k, column_dtype, DIGITS // k.group_size)
        cursors, displacements = [k.variable(x) for x in part.destinations(offsets)], Shared(k, column_dtype, DIGITS)
        arriving, leaving = ranking.team.positions(stripes), striped(k, stripes)
        with k.loop(0, part.size, tile) as base:
            last = part.size - base - 1
            elements = part.load(part.source, base, arriving, last)
            # Positions beyond the end of the row get the last digit, and so stay behind all others.
            places = ranking.places([select(i <= last, part.digit(x), DIGITS - 1) for i, x in zip(arriving, elements)])
            for digit, cursor, start, size in zip(offsets.slots, cursors, ranking.starts, ranking.sizes):
                displacements[digit] = cursor.load() - start.to(index_type)
                cursor.store(cursor.load() + size.to(index_type))
            elements = exchange(k, planes, places, elements, dtype)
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
                is_result = part.last & is_final
                store(part.out, elements, ~is_result)
                origins = [select(part.first, own + i.to(index_type), real(x)) for i, x in zip(arriving, loaded)]
                k.barrier()
                moved = exchange(k, planes, places, origins, column_dtype)
                store(written, moved, ~is_result)
                store(part.row(columns), [real(x).to(I64) for x in moved], is_result)
            else:
                store(part.out, elements, k.value(BOOL, True))
