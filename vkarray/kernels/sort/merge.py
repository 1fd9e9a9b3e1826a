"""Stable sorting of rows. Short ones are merged in shared memory in one dispatch; long ones go to `radix`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spirv import I64, U32, U64, Kernel, Value, minimum, select

from ..common.access import Buffer
from ..common.elements import word_count
from ..common.launch import In, Launcher
from ..common.tiles import Skewed, real, striped
from ..common.walks import Strided
from ..ops.reducers import INDEX
from .ordering import Key, key_dtypes, precedes, sort_key
from .radix import radix_sort

if TYPE_CHECKING:
    pass

_MOST_STRIPES = 8


def sort(launcher: Launcher, source: Strided, descending: bool, indices: bool) -> In:
    """Each row of a dense matrix in order or, with `indices`, the int64 columns that its elements come from."""
    (rows, length), group_size = source.view.shape, launcher.limits.group_size
    fitting = launcher.limits.shared_bytes // 4 // (Skewed.footprint(group_size) * word_count(source.dtype))
    stripes = 1 if length <= group_size else min(_MOST_STRIPES, fitting)
    if length > stripes * group_size:
        return radix_sort(launcher, source.read, rows, length, descending=descending, indices=indices)
    out = launcher.allocate(rows * length, INDEX if indices else source.dtype)
    band = stripes * group_size // length * length
    sizes = np.uint64(rows * length), np.uint32(band), np.uint32(length)
    launcher.launch(_merge, -(-rows * length // band), stripes, indices, source.read, out, np.bool(descending), *sizes)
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


def _merge(
    k: Kernel, stripes: int, indices: bool, source: Buffer, out: Buffer,
    descending: Value, size: Value, band: Value, length: Value,
) -> None:  # fmt: skip
    """Merge sort of a band of whole rows. A key stays with its thread, which tracks the column it has moved to."""
    start = k.group.to(U64) * band.to(U64)
    source, out, count = source.shifted(start), out.shifted(start), minimum(size - start, band.to(U64)).to(U32)
    # Spare threads repeat the last element's work, but store nothing.
    exists = [position < count for position in striped(k, stripes)]
    positions = [minimum(position, count - 1) for position in striped(k, stripes)]
    keys = [sort_key(source[position], source.dtype, descending) for position in positions]
    rows = [position - position % length for position in positions]
    columns = [k.variable(position % length) for position in positions]
    board = [Skewed(k, dtype, stripes * k.group_size) for dtype in key_dtypes(source.dtype)]

    def post(entries: list[Key]) -> None:
        for stored, row, column, entry in zip(exists, rows, columns, entries):
            with k.when(stored):
                for plane, part in zip(board, entry):
                    plane[row + column.load()] = part
        k.barrier()

    sorted_width = k.variable(length.like(1))
    with k.loop_while(lambda: sorted_width.load() < length):
        post(keys)
        width, before = sorted_width.load(), [column.load() for column in columns]
        # Each key counts, by bisection, the keys that precede it in the run that its own is merged with.
        passed, step = [k.variable(length.like(0)) for _ in keys], k.variable(width)
        with k.loop_while(lambda: step.load() > 0):
            for key, row, column, found in zip(keys, rows, before, passed):
                trial = found.load() + step.load()
                probe = ((column ^ width) & -width) + trial - 1
                rival = [real(plane[row + minimum(probe, length - 1)]) for plane in board]
                earlier = (trial <= width) & (probe < length) & precedes(rival, key, column & width != 0)
                found.store(select(earlier, trial, found.load()))
            step.store(step.load() >> 1)
        for variable, column, found in zip(columns, before, passed):
            variable.store((column & ~width) + found.load())
        sorted_width.store(width * 2)
        k.barrier()

    post([[position.to(keys[0][0].type)] for position in positions])
    for stored, row, position in zip(exists, rows, positions):
        with k.when(stored):
            origin = real(board[0][position]).to(U32)
            out[position] = (origin - row).to(I64) if indices else source[origin]
