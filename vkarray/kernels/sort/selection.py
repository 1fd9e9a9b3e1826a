"""A few neighbouring places of a stable sort, found without sorting: radix selection.

An element's *label* is its key and then its column, so that no two are equal. The labels at the first and the last of
the places are found a digit at a time, from the most significant, until few elements lie between the two. Those
*candidates* are collected in any order, and each finds its place by counting the others that precede it.

One workgroup does all this for a short row. A long one is cut into parts, and takes a launch for each digit; those that
turn out not to be needed end at once.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

import numpy as np

from spirv import BOOL, I64, U32, U64, Array, Kernel, Pointer, Value, minimum, select

from ... import thresholds
from ...layout.views import View
from ..common.access import Buffer
from ..common.elements import DType, encode, word_count
from ..common.launch import Launcher, Out
from ..common.subgroups import Offsets
from ..common.tiles import WORD, real, zeros
from ..common.walks import Strided
from .ordering import key_dtypes, precedes, sort_key

_MOST_SPANS = 2  # A sort is as quick as any more.
_MOST_CANDIDATES, _SHARED_CANDIDATES = 4608, 256
_ROW_THREADS, _ROW_COLUMN_BITS = 128, 16
_NARROW_DIGIT, _WIDE_DIGIT = 8, 11  # In bits.
_IN_FLIGHT = 8  # Loads that a thread starts before it uses the first.
_LONGEST_PART = 1 << 20  # Bounds a thread's iterations.
# A long row's tables begin with these words, and with one for each digit that tells whether the search ended before it.
_COLLECTED, _SKIPPED, _ENDED, _HEADER = 0, 1, 2, 32


def _capacity(length: int, width: int) -> int:
    """How many candidates are few enough. To rank some more costs less than another pass over the row."""
    return width + min(max(length >> 10, 64), 512, length // 4)


def is_worth_selecting(rows: View, spans: Sequence[View]) -> bool:
    """Whether these spans are found sooner than the rows are sorted. Ranking takes quadratic time."""
    length, widths = rows.shape[1], [span.size for span in spans]
    most = min(_MOST_CANDIDATES, math.isqrt(32 * length))
    is_few = len(widths) <= _MOST_SPANS and _capacity(length, max(widths)) <= most
    return is_few and length < 1 << 31


def _digits(dtype: DType, column_bits: int, bits: int) -> list[int]:
    """Where each digit starts in a label, counted in bits from its low end. A word's last may overlap another."""
    widths = [column_bits] + [min(32, 8 * dtype.itemsize)] * word_count(dtype)
    starts = [32 * word + max(top - bits, 0) for word, width in enumerate(widths) for top in range(width, 0, -bits)]
    return sorted(starts, reverse=True)


def select_span(launcher: Launcher, source: Strided, out: Out, span: View, *, descending: bool, indices: bool) -> None:
    """Store these places of each row of `out` as a sort would, and leave the others alone."""
    (rows, length), capacity = source.view.shape, _capacity(source.view.shape[1], span.size)
    task = source.read, np.bool(descending), *map(np.uint32, (length, span.offset, span.size, capacity))
    if length <= thresholds.LONGEST_SELECTED_ALONE and capacity <= _SHARED_CANDIDATES:
        launcher.launch(_select_in_row, rows, indices, out, *task, group_size=_ROW_THREADS)
        return
    # Only a very long row repays the larger tables of wide digits.
    is_wide = length >= 8 * thresholds.LONGEST_SELECTED_ALONE and launcher.limits.shared_bytes >= 32 << 10
    bits, per_turn = _WIDE_DIGIT if is_wide else _NARROW_DIGIT, launcher.limits.group_size * _IN_FLIGHT
    column_bits = min(32, -(-length.bit_length() // bits) * bits)
    levels = len(_digits(source.dtype, column_bits, bits))
    busy = thresholds.SOFTWARE_RADIX_PARTS if launcher.software else thresholds.BUSY_GROUPS
    part = min(per_turn * -(-length // (per_turn * -(-busy // rows))), _LONGEST_PART)
    parts, pitch = -(-length // part), _HEADER + (2 * levels << bits)
    tables = zeros(launcher, rows * pitch, WORD)
    labels = launcher.allocate(rows * capacity * (word_count(source.dtype) + 1), WORD)
    common = tables, np.uint32(pitch), labels
    for level in map(np.uint32, range(levels + 1)):
        sizes = level, np.uint32(part), np.uint32(parts)
        launcher.launch(_select_in_part, rows * parts, bits, column_bits, *sizes, *common, *task)
    groups = launcher.groups_for(capacity)
    launcher.launch(_place_collected, rows * groups, indices, out, np.uint32(groups), *common, *task)


class _Row:
    """A row, and the places that are wanted of it. Labels are lists of U32, the less significant first."""

    def __init__(
        self, k: Kernel, number: Value,
        source: Buffer, descending: Value, length: Value, first: Value, width: Value, capacity: Value,
    ) -> None:  # fmt: skip
        self.k, self.length, self.first, self.width, self.capacity = k, length, first, width, capacity
        self._start, self._descending = number.to(U64) * length.to(U64), descending
        self.source, self.words = source.shifted(self._start), word_count(source.dtype) + 1

    def visit(self, start: Value | int, stop: Value, use: Callable[[list[Value], Value], None]) -> None:
        """Share these columns among the threads. `use` gets each label, and whether there is such an element."""
        k, dtype = self.k, self.source.dtype
        with k.loop(k.thread + start, stop, k.group_size * _IN_FLIGHT) as first:
            columns = [first + i * k.group_size for i in range(_IN_FLIGHT)]
            for column, x in zip(columns, [self.source[minimum(column, stop - 1)] for column in columns]):
                key = zip(sort_key(x, dtype, self._descending), key_dtypes(dtype))
                use([column, *(word for part in key for word in encode(*part))], column < stop)

    def place(
        self, out: Buffer, indices: bool, labels: Array | Buffer, own: Value, count: Value, skipped: Value
    ) -> None:
        """Store one of `count` candidates, if its place is wanted. `skipped` elements precede them all."""
        k, place = self.k, self.k.variable(skipped)
        label = [real(labels[own * self.words + i]) for i in range(self.words)]
        with k.loop(0, count, unroll=4) as other:
            rival = [real(labels[other * self.words + i]) for i in range(self.words)]
            place.store(place.load() + precedes(rival, label, k.value(BOOL, False)).to(U32))
        with k.when(place.load() - self.first < self.width):
            out.shifted(self._start)[place.load()] = label[0].to(I64) if indices else self.source[label[0]]


class _Bound:
    """What is known of the label at one place: its leading digits, and how many labels have less, or just those."""

    def __init__(self, row: _Row, place: Value) -> None:
        self.place, self.prefix = place, [row.k.variable(place.like(0)) for _ in range(row.words)]
        self.before, self.alike = row.k.variable(place.like(0)), row.k.variable(row.length)

    def label(self) -> list[Value]:
        return [word.load() for word in self.prefix]


def _are_equal(a: Sequence[Value], b: Sequence[Value]) -> Value:
    differences = [x ^ y for x, y in zip(a, b)]
    return reduce(operator.or_, differences) == 0


class _Search:
    """The search for both ends of the span. All its variables are alike throughout the workgroup."""

    def __init__(self, row: _Row, bits: int, column_bits: int) -> None:
        k, starts = row.k, _digits(row.source.dtype, column_bits, bits)
        self._k, self._row, self._bins, self._starts = k, row, 1 << bits, k.table(U32, starts)
        self.levels, self.level = len(starts), k.variable(k.value(U32, 0))
        self.low, self.high = _Bound(row, row.first), _Bound(row, row.first + row.width - 1)
        self._known = [k.variable(k.value(U32, 0)) for _ in range(row.words)]  # A mask of the digits found so far.
        # The next digits of the labels that begin as the low one does, and then of any others that begin as the high.
        self.histograms = k.shared(U32, 2 * self._bins)
        self._offsets, self._found = Offsets(k, WORD), k.shared(U32, 6)

    def candidates(self) -> Value:
        return self.high.before.load() + self.high.alike.load() - self.low.before.load()

    def is_open(self) -> Value:
        """It is not after the last digit, since labels differ."""
        return (self.candidates() > self._row.capacity) & (self.level.load() < self.levels)

    @contextmanager
    def digits(self, stop: Value | int) -> Iterator[None]:
        """A loop that finds digits while they are needed, up to that level. Its body fills the histograms."""
        with self._k.loop_while(lambda: self.is_open() & (self.level.load() < stop)):
            yield
            self._advance()

    def count(self, start: Value | int, stop: Value) -> None:
        """Fill the histograms from these columns."""
        k, position = self._k, self._starts[self.level.load()]
        with k.loop(k.thread, self.histograms.length, k.group_size) as cell:
            self.histograms[cell] = 0
        k.barrier()

        def tally(label: list[Value], exists: Value) -> None:
            is_low, is_high = (_are_equal(self._leading(label), bound.label()) for bound in (self.low, self.high))
            with k.when(exists & (is_low | is_high)):
                word = label[0]
                for i in range(1, len(label)):
                    word = select(position // 32 == i, label[i], word)
                self.histograms.at((word >> position % 32) % self._bins + (~is_low).to(U32) * self._bins).atomic_add(1)

        self._row.visit(start, stop, tally)
        k.barrier()

    def collect(self, start: Value | int, stop: Value, labels: Array | Buffer, collected: Pointer) -> None:
        """Append the labels of the candidates among these columns."""
        low, high = self.low.label(), self.high.label()

        def keep(label: list[Value], exists: Value) -> None:
            leading, ties = self._leading(label), self._k.value(BOOL, True)
            with self._k.when(exists & precedes(low, leading, ties) & precedes(leading, high, ties)):
                slot = collected.atomic_add(1)
                for i, word in enumerate(label):
                    labels[slot * len(label) + i] = word

        self._row.visit(start, stop, keep)

    def _leading(self, label: Sequence[Value]) -> list[Value]:
        return [word & mask.load() for word, mask in zip(label, self._known)]

    def _advance(self) -> None:
        k, bounds, position = self._k, (self.low, self.high), self._starts[self.level.load()]
        tables = k.value(U32, 0), (~_are_equal(self.low.label(), self.high.label())).to(U32) * self._bins
        share = self._bins // k.group_size
        digits = [self._offsets.slots[0] * share + i for i in range(share)]
        for side, (bound, table) in enumerate(zip(bounds, tables)):
            counts = [self.histograms[digit + table] for digit in digits]
            before = bound.before.load() + self._offsets.starts([reduce(operator.add, counts)])[0]
            for digit, count in zip(digits, counts):
                with k.when(bound.place - before < count):
                    for i, x in enumerate((digit, before, count)):
                        self._found[3 * side + i] = x
                before += count
        k.barrier()

        def append(words: Sequence[Pointer], digit: Value) -> None:
            for i, word in enumerate(words):
                word.store(word.load() | select(position // 32 == i, digit << position % 32, 0))

        for side, bound in enumerate(bounds):
            append(bound.prefix, self._found[3 * side])
            bound.before.store(self._found[3 * side + 1])
            bound.alike.store(self._found[3 * side + 2])
        append(self._known, k.value(U32, self._bins - 1))
        self.level.store(self.level.load() + 1)


def _select_in_row(k: Kernel, indices: bool, out: Buffer, source: Buffer, *task: Value) -> None:
    row = _Row(k, k.group, source, *task)
    search = _Search(row, _NARROW_DIGIT, _ROW_COLUMN_BITS)
    labels, collected = k.shared(U32, _SHARED_CANDIDATES * row.words), k.shared(U32, 1)
    with k.when(k.thread == 0):
        collected[0] = 0
    k.barrier()
    with search.digits(search.levels):
        search.count(0, row.length)
    search.collect(0, row.length, labels, collected.at(0))
    k.barrier()
    with k.loop(k.thread, search.candidates(), k.group_size) as own:
        row.place(out, indices, labels, own, search.candidates(), search.low.before.load())


def _select_in_part(
    k: Kernel, bits: int, column_bits: int, level: Value, part: Value, parts: Value,
    tables: Buffer, pitch: Value, labels: Buffer, source: Buffer, *task: Value,
) -> None:  # fmt: skip
    """Count one digit or, if those before it were enough, collect. Each workgroup retraces the search for itself."""
    number, start = k.group // parts, k.group % parts * part
    row, tables = _Row(k, number, source, *task), tables.shifted(number.to(U64) * pitch.to(U64))
    search, stop = _Search(row, bits, column_bits), minimum(start + part, row.length)
    cells, is_first = search.histograms.length, (start == 0) & (k.thread == 0)
    with k.when(real(tables[_ENDED + level]) == 0):
        with search.digits(level):
            with k.loop(k.thread, cells, k.group_size, unroll=4) as cell:
                search.histograms[cell] = real(tables[_HEADER + search.level.load() * cells + cell])
            k.barrier()
        with k.when(search.is_open()):
            search.count(start, stop)
            with k.loop(k.thread, cells, k.group_size) as cell, k.when(search.histograms[cell] != 0):
                k.at(tables.shifted(_HEADER + level * cells + cell).address, U32).atomic_add(search.histograms[cell])
        with k.when(~search.is_open()):
            own = labels.shifted(number.to(U64) * (row.capacity * row.words).to(U64))
            search.collect(start, stop, own, k.at(tables.address + 4 * _COLLECTED, U32))
            with k.when(is_first):
                tables[_SKIPPED] = search.low.before.load()
                with k.loop(level + 1, search.levels + 1) as later:
                    tables[_ENDED + later] = k.value(U32, 1)


def _place_collected(
    k: Kernel, indices: bool, out: Buffer, groups: Value,
    tables: Buffer, pitch: Value, labels: Buffer, source: Buffer, *task: Value,
) -> None:  # fmt: skip
    number, own = k.group // groups, k.group % groups * k.group_size + k.thread
    row, tables = _Row(k, number, source, *task), tables.shifted(number.to(U64) * pitch.to(U64))
    labels, count = labels.shifted(number.to(U64) * (row.capacity * row.words).to(U64)), real(tables[_COLLECTED])
    with k.when(own < count):
        row.place(out, indices, labels, own, count, real(tables[_SKIPPED]))
