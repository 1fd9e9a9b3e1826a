"""Stable radix sort of long rows, a byte at a time from the least significant.

A pass counts each tile's digits and scans the counts, which tells where every tile's share of every digit ends. Then
each tile is put in the order of its digits in shared memory, so that it leaves as runs of neighbouring addresses.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spirv import BOOL, I64, U32, U64, Array, Kernel, Value, minimum, select

from .access import Buffer
from .elements import REGISTER, DType, Element, Local, Shared, decode, encode, word_count
from .launch import In, Out, launch
from .ordering import sort_key
from .reducers import INDEX
from .scan import Around, scan
from .tiles import WORD, GroupScan, add, allocate, index_dtype, real, striped, window

if TYPE_CHECKING:
    from ..device.logical import Device

_DIGITS = 256
_MOST_STRIPES = 15  # A thread counts its elements in four bits.
_SOFTWARE_STRIPES = 5  # As fast on lavapipe, and compiled in less than half the time.
_COUNTER_WORDS = 8  # Sixteen counters of 16 bits.
# A tag stands for an element while its tile is ranked: its digit above this many bits, its position in them.
_POSITION_BITS = 16


def radix_sort(device: Device, source: In, rows: int, length: int, *, descending: bool, indices: bool) -> In:
    """Each row in order or, with `indices`, the int64 columns that its elements come from."""
    group_size, column_dtype = device.limits.group_size, index_dtype(length)
    taken = GroupScan.footprint(group_size, _COUNTER_WORDS) + _DIGITS * word_count(column_dtype)
    most = _SOFTWARE_STRIPES if device.software else _MOST_STRIPES
    fitting = min(most, (device.limits.shared_bytes // 4 - taken) // group_size)
    stripes = (fitting - 1) | 1  # Odd, so that threads reading that many neighbours each use different banks.
    tiles = -(-length // (stripes * group_size))
    counts = allocate(device, rows * _DIGITS * tiles, WORD)
    columns = In(counts.memory, column_dtype) if indices else None  # The first pass reads none.
    for byte in range(source.dtype.itemsize):
        tiling = stripes, source, np.uint64(length), np.uint32(tiles), np.uint32(byte), np.bool(descending)
        launch(device, _count, rows * tiles, counts, *tiling)
        ends = scan(device, "add", In(*counts), Around(rows, _DIGITS * tiles, 1), column_dtype)
        gives_indices = indices and byte == source.dtype.itemsize - 1
        out = allocate(device, 0 if gives_indices else rows * length, source.dtype)
        width = (INDEX if gives_indices else column_dtype).itemsize
        moved = Out(device.pool.buffer(rows * length * width), column_dtype) if indices else None
        launch(device, _distribute, rows * tiles, ends, out, columns, moved, *tiling)
        source, columns = In(*out), In(*moved) if moved else None
    return In(columns.memory, INDEX) if columns else source


class _Tile:
    """A workgroup's share of a row, and the digit that this pass sorts by."""

    def __init__(
        self, k: Kernel, stripes: int, source: Buffer, length: Value, tiles: Value, byte: Value, descending: Value
    ) -> None:
        self.k, self.source, self.size, self.positions = k, source, stripes * k.group_size, striped(k, stripes)
        self.byte, self._tiles, self._descending = byte, tiles, descending
        self.row_start = (k.group // tiles).to(U64) * length
        self.first_column = (k.group % tiles).to(U64) * self.size
        self.count = minimum(length - self.first_column, self.size).to(U32)

    def load(self, buffer: Buffer) -> list[Element]:
        """This thread's elements. Beyond the end of the row, the last one repeats."""
        elements = window(buffer, self.row_start + self.first_column)
        return [elements[minimum(position, self.count - 1)] for position in self.positions]

    def digits(self) -> list[Value]:
        digits = []
        for x in self.load(self.source):
            key = sort_key(x, self.source.dtype, self._descending)
            nbytes = key[0].type.nbytes
            digits.append((select(self.byte < nbytes, key[0], key[-1]) >> self.byte % nbytes * 8).to(U32) % _DIGITS)
        return digits

    def counters(self) -> list[tuple[Value, Value]]:
        """The digits that this thread looks after, and their offsets in an array of shape (rows, digits, tiles)."""
        k, tiles = self.k, self._tiles
        return [
            (digit, (k.group // tiles * _DIGITS + digit).to(U64) * tiles.to(U64) + (k.group % tiles).to(U64))
            for digit in striped(k, _DIGITS // k.group_size)
        ]


def _count(k: Kernel, counts: Buffer, stripes: int, source: Buffer, *tiling: Value) -> None:
    tile, histogram = _Tile(k, stripes, source, *tiling), k.shared(U32, _DIGITS)
    digits = tile.digits()
    for digit, _ in tile.counters():
        histogram[digit] = 0
    k.barrier()
    for position, digit in zip(tile.positions, digits):
        with k.when(position < tile.count):
            histogram.at(digit).atomic_add(1)
    k.barrier()
    for digit, offset in tile.counters():
        counts[offset] = histogram[digit]


def _distribute(
    k: Kernel, ends: Buffer, out: Buffer, columns: Buffer | None, columns_out: Buffer | None,
    stripes: int, source: Buffer, *tiling: Value,
) -> None:  # fmt: skip
    """Move the elements, and their original `columns` if those are wanted: then the last pass gives only them."""
    tile, index_type = _Tile(k, stripes, source, *tiling), REGISTER[ends.dtype]
    board, displacements = k.shared(U32, tile.size), Shared(k, ends.dtype, _DIGITS)
    for position, digit in zip(tile.positions, tile.digits()):
        # Positions beyond the end of the row get the last digit, and so stay behind all others.
        board[position] = select(position < tile.count, digit, _DIGITS - 1) << _POSITION_BITS | position
    for digit, offset in tile.counters():
        displacements[digit] = ends[offset]
    k.barrier()
    counters = GroupScan(k, WORD, add, _COUNTER_WORDS)
    with k.loop(_POSITION_BITS, _POSITION_BITS + 8, 4) as shift:
        _sort_by_nibble(k, board, counters, shift)

    # The last element of each digit goes just before that digit's end, and the others move by as much.
    tags = [board[position] for position in tile.positions]
    digits, origins = [tag >> _POSITION_BITS for tag in tags], [tag % (1 << _POSITION_BITS) for tag in tags]
    for position, digit in zip(tile.positions, digits):
        following = board[minimum(position + 1, tile.size - 1)] >> _POSITION_BITS
        with k.when((following != digit) & (position < tile.count) | (position + 1 == tile.count)):
            displacements[digit] = real(displacements[digit]) - (position + 1).to(index_type)

    def reorder(elements: list[Element], dtype: DType) -> list[Element]:
        """Swap the tile's elements for those that the sorted tags stand for. They cross the board a word at a time."""
        planes = []
        for plane in zip(*(encode(x, dtype) for x in elements)):
            k.barrier()
            for position, word in zip(tile.positions, plane):
                board[position] = word
            k.barrier()
            planes.append([board[origin] for origin in origins])
        return [decode(words, dtype) for words in zip(*planes)]

    def store(buffer: Buffer, elements: list[Element]) -> None:
        row = window(buffer, tile.row_start)
        for position, digit, x in zip(tile.positions, digits, elements):
            with k.when(position < tile.count):
                row[real(displacements[digit]) + position.to(index_type)] = x

    # One kernel serves every pass, since it is slow to compile.
    last = tile.byte == source.dtype.itemsize - 1
    with k.when(~last if columns else k.value(BOOL, True)):
        store(out, reorder(tile.load(source), source.dtype))
    if columns and columns_out:
        own = [Local(tile.first_column.to(index_type) + position.to(index_type)) for position in tile.positions]
        with k.when(tile.byte > 0):
            for column, loaded in zip(own, tile.load(columns)):
                column.store(loaded)
        moved = reorder([column.load() for column in own], columns.dtype)
        with k.when(~last):
            store(columns_out, moved)
        with k.when(last):
            store(Buffer(columns_out.address, INDEX), [real(column).to(I64) for column in moved])


def _sort_by_nibble(k: Kernel, board: Array, counters: GroupScan, shift: Value) -> None:
    """A stable counting sort of the board by the four bits at `shift`. Every thread must get here."""
    each = board.length // k.group_size
    tags = [board[k.thread * each + i] for i in range(each)]
    nibbles = [tag >> shift & 15 for tag in tags]
    # A thread counts its own tags in sixteen fields of four bits.
    seen, ranks = k.value(U64, 0), []
    for nibble in nibbles:
        ranks.append((seen >> nibble * 4).to(U32) & 15)
        seen += seen.like(1) << nibble * 4
    # Nibbles n and n + 8 share a word, so one scan in the order (nibble, thread) serves both halves.
    low, high = seen.to(U32), (seen >> 32).to(U32)
    counters.run([low >> 4 * n & 15 | (high >> 4 * n & 15) << 16 for n in range(_COUNTER_WORDS)])
    below_eight = real(counters.last()) << 16
    places = []
    for nibble, rank in zip(nibbles, ranks):
        slot = nibble % _COUNTER_WORDS * k.group_size + k.thread
        both = select(slot == 0, 0, real(counters.before(slot))) + below_eight
        places.append(select(nibble < _COUNTER_WORDS, both & 0xFFFF, both >> 16) + rank)
    for place, tag in zip(places, tags):
        board[place] = tag
    k.barrier()
