"""Sparing a radix sort of float64 its low bytes, which seldom decide anything.

A sample shows how many of the top bytes tell nearly all keys apart. After passes over those alone, *near ties*, which
agree in them, lie in short runs, and each finds its place by looking at its neighbours. If the sample has missed a long
run that is out of order, the sort starts again with every byte. All this is decided on the device.
"""

from __future__ import annotations

import numpy as np

from spirv import I64, U32, U64, Array, Kernel, Value, maximum, minimum, multiply_high, select

from ..common.access import Buffer
from ..common.launch import In, Launcher, Out
from ..common.tiles import real, striped
from .ordering import sort_key

DEPTH = 1  # The word of a sort's header that asks for so many of the top bytes.
DEPTHS = range(2, 6)  # Those that are worth a try.
_ALL_BYTES = 8
_LOW_BITS, _COLLISIONS = 2, 3  # Words of the header for the sample. There is a count of collisions for each depth.
_USUAL_RUN, _LONGEST_RUN = 8, 64  # Settling runs of the first length takes about as long as a pass.
_FEWEST_SAMPLERS = 16
_STRIPES = 4
_SCRAMBLER = 0x9E3779B97F4A7C15  # 2**64 divided by the golden ratio.


def choose_depth(launcher: Launcher, source: In, rows: int, length: int, trial: Out, full: Out) -> None:
    """Set the depth in one of two headers, which are zeros: that of the `trial`, or else that of the `full` sort."""
    pairs = launcher.limits.group_size**2
    groups = max(_FEWEST_SAMPLERS, 2 * length // pairs)
    launcher.launch(_sample, groups, source, trial, np.uint64(rows), np.uint64(length), nbytes=groups * pairs)
    launcher.launch(_decide, 1, trial, full, np.uint32(_USUAL_RUN * groups * pairs // length))


def _sample(k: Kernel, source: Buffer, trial: Buffer, rows: Value, length: Value) -> None:
    """Each workgroup compares two handfuls from one row. Keys *collide* if they differ, but not in the top bytes."""

    def drawn(number: Value, below: Value) -> Value:
        mixed = (number.to(U64) + 1) * _SCRAMBLER
        return multiply_high((mixed ^ mixed >> 32) * _SCRAMBLER, below)

    row, number = source.shifted(drawn(k.group, rows) * length), 2 * (k.group * k.group_size + k.thread)
    (own,), (posted,) = (sort_key(row[drawn(number + i, length)], source.dtype) for i in range(2))
    others = k.shared(U64, k.group_size)
    others[k.thread] = posted
    k.barrier()
    collisions = [k.variable(k.value(U32, 0)) for _ in DEPTHS]
    with k.loop(0, k.group_size, unroll=4) as other:
        difference = own ^ others[other]
        for depth, count in zip(DEPTHS, collisions):
            count.store(count.load() + (difference - 1 < (1 << 8 * (_ALL_BYTES - depth)) - 1).to(U32))
    # A workgroup's total goes through shared memory, since atomics on one address of the device's take turns.
    found, totals = [((own ^ posted) << 8 * DEPTHS[-1] != 0).to(U32), *(x.load() for x in collisions)], k.shared(U32, 8)
    with k.when(k.thread < totals.length):
        totals[k.thread] = 0
    k.barrier()
    for i, amount in enumerate(found):
        with k.when(amount != 0):
            totals.at(i).atomic_add(amount)
    k.barrier()
    with k.when(k.thread < len(found)):
        k.at(trial.shifted(_LOW_BITS + k.thread).address, U32).atomic_add(totals[k.thread])


def _decide(k: Kernel, trial: Buffer, full: Buffer, most_collisions: Value) -> None:
    with k.when(k.thread == 0):
        depth = k.value(U32, 0)
        for i in reversed(range(len(DEPTHS))):
            depth = select(real(trial[_COLLISIONS + i]) <= most_collisions, DEPTHS[i], depth)
        depth = select(real(trial[_LOW_BITS]) == 0, 0, depth)  # The full sort skips bytes that never vary.
        trial[DEPTH], full[DEPTH] = depth, select(depth == 0, depth.like(_ALL_BYTES), 0)


def settle(
    launcher: Launcher, source: In, columns: In | None, out: Out, rows: int, length: int,
    descending: bool, trial: Out, full: Out,
) -> None:  # fmt: skip
    """After a trial, store its elements or their `columns` in order, or else ask for the full sort."""
    tiles = -(-length // (_STRIPES * launcher.limits.group_size))
    sizes = np.uint32(length), np.uint32(tiles), np.bool(descending)
    launcher.launch(_settle, rows * tiles, source, columns, out, In(*trial), full, *sizes)


def _settle(
    k: Kernel, source: Buffer, columns: Buffer | None, out: Buffer, trial: Buffer, full: Buffer,
    length: Value, tiles: Value, descending: Value,
) -> None:  # fmt: skip
    tile, depth, row_start = _STRIPES * k.group_size, real(trial[DEPTH]), (k.group // tiles).to(U64) * length.to(U64)
    source, out, first = source.shifted(row_start), out.shifted(row_start), k.group % tiles * tile
    keys, failed = k.shared(U64, tile + 2 * _LONGEST_RUN), k.shared(U32, 1)
    with k.when(depth != 0):
        cells = striped(k, _STRIPES + 1)  # The tile, and a margin on either side.
        inside = [minimum(maximum(first + cell, _LONGEST_RUN) - _LONGEST_RUN, length - 1) for cell in cells]
        for cell, x in zip(cells, [source[column] for column in inside]):
            with k.when(cell < keys.length):
                (keys[cell],) = sort_key(x, source.dtype, descending)
        with k.when(k.thread == 0):
            failed[0] = 0
        k.barrier()

        top = ~k.value(U64, 0) << 8 * (_ALL_BYTES - depth)
        with k.loop(k.thread, minimum(length - first, tile), k.group_size) as position:
            column = first + position
            x = real(columns.shifted(row_start)[column]).to(I64) if columns else source[column]
            move, is_stuck = _move(k, keys, position + _LONGEST_RUN, top, column, length - 1 - column)
            out[column + move] = x
            with k.when(is_stuck):
                failed.at(0).atomic_or(1)
        k.barrier()
        with k.when((k.thread == 0) & (failed[0] != 0)):
            k.at(full.address + 4 * DEPTH, U32).atomic_max(_ALL_BYTES)


def _move(k: Kernel, keys: Array, cell: Value, top: Value, before: Value, after: Value) -> tuple[Value, Value]:
    """How far a key moves within its run, as a U32 that may wrap. Its row has so many keys `before` and `after` it.

    In a long run, none moves. The second result tells whether this one should have.
    """
    own, move = keys[cell], k.variable(cell.like(0))
    least, greatest = own & top, own | ~top

    def is_tied_before(distance: Value | int) -> Value:
        return (before >= distance) & (keys[cell - distance] >= least)

    def is_tied_after(distance: Value | int) -> Value:
        return (after >= distance) & (keys[cell + distance] <= greatest)

    # With a near tie so far off, there is no need to look at those between. Without, both loops end within the margins.
    is_long = is_tied_before(_LONGEST_RUN) | is_tied_after(_LONGEST_RUN)
    left, right = k.variable(cell.like(1)), k.variable(cell.like(1))
    with k.when(~is_long):
        with k.loop_while(lambda: is_tied_before(left.load())):
            move.store(move.load() - (keys[cell - left.load()] > own).to(U32))
            left.store(left.load() + 1)
        with k.loop_while(lambda: is_tied_after(right.load())):
            move.store(move.load() + (keys[cell + right.load()] < own).to(U32))
            right.store(right.load() + 1)
    is_long |= left.load() + right.load() - 1 > _LONGEST_RUN
    return select(is_long, 0, move.load()), is_long & (keys[cell + 1] < own)
