"""Stable sorting of rows. Short ones are merged in shared memory in one dispatch; long ones go to `radix`."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from spirv import BOOL, I64, U32, U64, Kernel, Value, minimum, select

from ...layout.views import View
from ..common.access import Buffer
from ..common.elements import DType, Shared, word_count
from ..common.launch import In, Launcher
from ..common.tiles import WORD, real, striped
from ..common.walks import Strided
from ..ops.reducers import INDEX
from .ordering import Key, key_dtypes, precedes, sort_key
from .radix import radix_sort
from .selection import select_span

_Entry: TypeAlias = list[Value]  # A key, and then where its element came from.

# The elements that a thread takes. With an odd number, neighbouring threads use different banks of shared memory.
_SHARES = 3, 7, 15
_OTHER_REGISTERS = 32


def _share(launcher: Launcher, dtype: DType, length: int) -> int:
    limits, words = launcher.limits, word_count(dtype) + 1
    fitting = (limits.shared_bytes // 4 // words - 1) // limits.group_size
    most = max(1, min(fitting, (limits.registers - _OTHER_REGISTERS) // (2 * words)))
    few, usual, many = _SHARES
    wanted = few if length <= few else usual if length <= usual * limits.group_size else many
    return min(wanted, most - 1 | 1)


def sort(launcher: Launcher, source: Strided, descending: bool, indices: bool, *spans: View) -> In:
    """Each row of a dense matrix in order or, with `indices`, the int64 columns that its elements come from.

    If there are `spans`, only those places of each row are stored.
    """
    (rows, length), group_size = source.view.shape, launcher.limits.group_size
    share = _share(launcher, source.dtype, length)
    if length > share * group_size and not spans:
        return radix_sort(launcher, source.read, rows, length, descending=descending, indices=indices)
    out = launcher.allocate(rows * length, INDEX if indices else source.dtype)
    for span in spans:
        select_span(launcher, source, out, span, descending=descending, indices=indices)
    if not spans:
        threads = -(-length // share)
        band = group_size // threads * length
        sizes = np.bool(descending), np.uint64(rows * length), *map(np.uint32, (band, length, threads))
        launcher.launch(_merge, -(-rows * length // band), share, indices, source.read, out, *sizes)
    return In(*out)


def unsort(launcher: Launcher, source: Strided, order: Strided) -> In:
    """Put each element back where it came from. Both are dense, and `order` is a result of sorting with `indices`."""
    count = source.view.size
    out = launcher.allocate(count, source.dtype)
    launcher.launch(_put_back, launcher.groups_for(count), source.read, order.read, out, np.uint64(count))
    return In(*out)


def _put_back(k: Kernel, source: Buffer, order: Buffer, out: Buffer, count: Value) -> None:
    index = k.group.to(U64) * k.group_size + k.thread.to(U64)
    with k.when(index < count):
        out[real(order[index])] = source[index]


def _is_before(a: Key, b: Key) -> Value:
    return precedes(a, b, a[0].k.value(BOOL, False))


def _either(condition: Value, a: list[Value], b: list[Value]) -> list[Value]:
    return [select(condition, x, y) for x, y in zip(a, b)]


def _in_order(entries: list[_Entry]) -> list[_Entry]:
    """Odd-even transposition, which is stable since only neighbours change places."""
    for turn in range(len(entries)):
        for i in range(turn % 2, len(entries) - 1, 2):
            a, b = entries[i : i + 2]
            swap = _is_before(b[:-1], a[:-1])
            entries[i : i + 2] = _either(swap, b, a), _either(swap, a, b)
    return entries


class _Board:
    """A workgroup's entries, in shared memory. A merge looks one place past the last."""

    def __init__(self, k: Kernel, dtype: DType, size: int) -> None:
        self._k, self.keys = k, [Shared(k, part, size + 1) for part in key_dtypes(dtype)]
        self.origins = Shared(k, WORD, size + 1)

    def key(self, place: Value) -> Key:
        return [real(plane[place]) for plane in self.keys]

    def post(self, place: Value, entry: _Entry) -> None:
        for plane, part in zip([*self.keys, self.origins], entry):
            plane[place] = part

    def merged(self, start: Value, middle: Value, stop: Value, skipped: Value, count: int) -> list[_Entry]:
        """Some entries of the merger of two neighbouring runs (Odeh and others, "Merge Path", 2012)."""
        # Bisect for how many of the skipped entries come from the left run.
        k = self._k
        low, high = k.variable(skipped - minimum(skipped, stop - middle)), k.variable(minimum(skipped, middle - start))
        with k.loop_while(lambda: low.load() < high.load()):
            trial = low.load() + high.load() >> 1
            is_too_many = _is_before(self.key(middle + skipped - 1 - trial), self.key(start + trial))
            low.store(select(is_too_many, low.load(), trial + 1))
            high.store(select(is_too_many, trial, high.load()))
        left, right, entries = start + low.load(), middle + skipped - low.load(), list[_Entry]()
        a, b = self.key(left), self.key(right)
        for _ in range(count):
            from_right = (right < stop) & ((left >= middle) | _is_before(b, a))
            place = select(from_right, right, left)
            entries.append([*_either(from_right, b, a), real(self.origins[place])])
            following = self.key(place + 1)
            left, *a = _either(from_right, [left, *a], [place + 1, *following])
            right, *b = _either(from_right, [place + 1, *following], [right, *b])
        return entries


def _merge(
    k: Kernel, share: int, indices: bool, source: Buffer, out: Buffer,
    descending: Value, size: Value, band: Value, length: Value, threads: Value,
) -> None:  # fmt: skip
    """Merge sort of a band of whole rows, with so many `threads` to each. A thread has `share` neighbouring places."""
    start, tile = k.group.to(U64) * band.to(U64), share * k.group_size
    source, out, count = source.shifted(start), out.shifted(start), minimum(size - start, band.to(U64)).to(U32)
    board, positions = _Board(k, source.dtype, tile), striped(k, share)
    for position, x in zip(positions, [source[minimum(position, count - 1)] for position in positions]):
        board.post(position, sort_key(x, source.dtype, descending))
    k.barrier()

    # Rows are padded to whole shares with the last key. The padding stays behind, since the sort is stable.
    member, row_start = k.thread % threads, k.thread // threads * length
    columns, entries = [member * share + i for i in range(share)], list[_Entry]()
    for column in columns:
        key = board.key(minimum(row_start + column, tile))
        entries.append([*(select(column < length, part, ~part.like(0)) for part in key), column])
    own = [[k.variable(part) for part in entry] for entry in _in_order(entries)]
    k.barrier()

    end, run = minimum(k.thread - member + threads, k.group_size) * share, k.variable(threads.like(1))
    with k.loop_while(lambda: run.load() < threads):  # So many threads have a sorted run between them.
        for i, variables in enumerate(own):
            board.post(k.thread * share + i, [part.load() for part in variables])
        k.barrier()
        width, skipped = run.load() * share, (member & 2 * run.load() - 1) * share
        first = k.thread * share - skipped
        merged = board.merged(first, minimum(first + width, end), minimum(first + 2 * width, end), skipped, share)
        for variables, entry in zip(own, merged):
            for variable, part in zip(variables, entry):
                variable.store(part)
        run.store(2 * run.load())
        k.barrier()

    for column, (*_, origin) in zip(columns, own):
        with k.when((column < length) & (row_start < count)):
            board.origins[row_start + column] = origin.load() if indices else row_start + origin.load()
    k.barrier()
    origins = [real(board.origins[minimum(position, count - 1)]) for position in positions]
    for position, x in zip(positions, [origin.to(I64) if indices else source[origin] for origin in origins]):
        with k.when(position < count):
            out[position] = x
