"""Merging many terms into many cells, without an atomic in memory for each.

The terms are dealt, in no order, into *buckets* of neighbouring cells. A workgroup then merges all of one bucket in
shared memory. If any bucket is too crowded for one workgroup, the cells are only cleared.

A tile has too few terms for each of thousands of buckets for its stores to coalesce. So the terms are dealt twice:
into *bundles* of buckets, and then within each bundle.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import nullcontext
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from spirv import U32, U64, Kernel, Pointer, Value, maximum, minimum, select

from ... import thresholds
from ..common.access import Buffer
from ..common.elements import Shared, word_count
from ..common.launch import In, Launcher, Out, Record
from ..common.subgroups import Offsets
from ..common.tiles import WORD, real, striped, zeros
from .forms import Form
from .terms import IN_FLIGHT, Sink, Term, Terms, merge_words

_COUNTED = 32  # Terms that a thread counts,
_DEALT = 8  # and deals, if there is room for them in shared memory.
_BUNDLE_BITS = 6  # There are then no more bundles, nor buckets in one, than a workgroup has threads.
_WANTED_BUCKETS = 2048  # Enough to keep a device busy. With more, each gets shorter runs of terms.
_CROWDED = 32  # A bucket is, if it has more than one in so many of the terms.
_MEMORY_PER_TERM = 256  # Bytes that the device must have, for a copy of the terms to be no burden.


def _shared_words(launcher: Launcher) -> int:
    return 8192 if launcher.limits.shared_bytes >= 32 << 10 else 4096


def suits_buckets(launcher: Launcher, form: Form, cells: int, terms: int) -> bool:
    is_slow_in_memory = len(form.passes) > 1 or cells * form.words * WORD.itemsize > thresholds.CACHED_BYTES
    most = min(1 << 31, launcher.device.pool.capacity // _MEMORY_PER_TERM)
    fits = cells * form.words <= _shared_words(launcher) ** 2
    return is_slow_in_memory and fits and thresholds.BUCKETED_TERMS <= terms < most


class _Records(NamedTuple):
    """Terms that have been dealt: the number of each one's cell, and its value."""

    cells: Buffer
    values: Buffer

    def load(self, at: Value) -> tuple[Value, Value]:
        return real(self.cells[at]), real(self.values[at])


def merge_by_buckets(
    launcher: Launcher, form: Form, terms: Record, cells: int, count: int, sink: Record | None
) -> tuple[Out, In]:
    """The cells, and a word that is not zero if the terms have still to be merged into them.

    If that word is zero, a `sink` has had the cells instead.
    """
    room, threads = _shared_words(launcher), launcher.limits.group_size
    shift = min(((cells - 1) // _WANTED_BUCKETS).bit_length(), (room // form.words).bit_length() - 1)
    buckets, bundles = (cells - 1 >> shift) + 1, (cells - 1 >> shift + _BUNDLE_BITS) + 1
    longest = min(max(count // _CROWDED, 16 * threads), thresholds.COUNTING_TURNS * IN_FLIGHT * threads)
    stripes = min(_DEALT, (launcher.limits.shared_bytes // (4 * threads) - 5) // (1 + word_count(form.dtype)))
    tiles = -(-count // (stripes * threads))
    shares = -(-tiles // bundles) + 1  # Of a bundle. Most then have one tile.
    cursors, bundle_cursors = zeros(launcher, room, WORD), launcher.allocate(room >> _BUNDLE_BITS, WORD)
    crowded, out = launcher.allocate(1, WORD), launcher.allocate(cells * form.words, WORD)
    bundled, dealt = ([launcher.allocate(count, dtype) for dtype in (WORD, form.dtype)] for _ in range(2))
    common = In(*crowded), np.uint32(shift)

    def records(buffers: list[Out], access: type[In]) -> Record:
        return Record(_Records, tuple(access(*x) for x in buffers))

    launcher.launch(_count, -(-count // (_COUNTED * threads)), room, terms, cursors, common[1], np.uint32(buckets))
    launcher.launch(_lay_out, 1, room, cursors, bundle_cursors, crowded, np.uint32(longest))
    launcher.launch(_deal_to_bundles, tiles, stripes, terms, bundle_cursors, records(bundled, Out), *common)
    launcher.launch(
        _deal_to_buckets, bundles * shares, stripes, records(bundled, In), In(*bundle_cursors), np.uint32(shares),
        cursors, records(dealt, Out), *common,
    )  # fmt: skip
    launcher.launch(_merge, buckets, form, room, out, sink, records(dealt, In), In(*cursors), np.uint32(cells), *common)
    return out, In(*crowded)


def _cursor(cursors: Buffer, bucket: Value) -> Pointer:
    return bucket.k.at(cursors.address + bucket.to(U64) * WORD.itemsize, U32)


def _count(k: Kernel, room: int, terms: Terms, cursors: Buffer, shift: Value, buckets: Value) -> None:
    counts, tile = k.shared(U32, room), _COUNTED * k.group_size
    with k.loop(k.thread, buckets, k.group_size) as bucket:
        counts[bucket] = 0
    k.barrier()
    start = k.group.to(terms.count.type) * tile
    with k.loop(start + k.thread.to(start.type), minimum(start + tile, terms.count), IN_FLIGHT * k.group_size) as first:
        for is_wanted, cell, _ in [terms[first + i * k.group_size] for i in range(IN_FLIGHT)]:
            counts.at(cell.to(U32) >> shift).atomic_add(is_wanted.to(U32))
    k.barrier()
    with k.loop(k.thread, buckets, k.group_size) as bucket, k.when(counts[bucket] != 0):
        _cursor(cursors, bucket).atomic_add(counts[bucket])


def _lay_out(k: Kernel, room: int, cursors: Buffer, bundle_cursors: Buffer, crowded: Buffer, longest: Value) -> None:
    """Turn each bucket's count into its start."""
    offsets, run = Offsets(k, WORD), room // k.group_size
    first = offsets.slots[0] * run
    counts = [*map(real, cursors.load_run(first, run))]
    (start,) = offsets.starts([reduce(operator.add, counts)])
    cursors.store_run(first, [*accumulate(counts[:-1], initial=start)])
    with k.when(first % (1 << _BUNDLE_BITS) == 0):
        bundle_cursors[first >> _BUNDLE_BITS] = start
    offsets.run([(reduce(maximum, counts) > longest).to(U32)])
    with k.when(k.thread == 0):
        crowded[0] = offsets.total


def _deal(k: Kernel, tile: list[Term], pile_of: Callable[[Value], Value], cursors: Buffer, out: _Records) -> None:
    """Add each term to the pile of its cell, whose cursor moves on. Every thread must get here."""
    offsets, size = Offsets(k, WORD), len(tile) * k.group_size
    counts, displacements = k.shared(U32, k.group_size), k.shared(U32, k.group_size)
    cells, values, (own,) = k.shared(U32, size), Shared(k, out.values.dtype, size), offsets.slots
    counts[own] = 0
    k.barrier()
    ranks = [counts.at(pile_of(cell)).atomic_add(is_wanted.to(U32)) for is_wanted, cell, _ in tile]
    k.barrier()
    count = counts[own]
    counts[own] = start = offsets.starts([count])[0]
    with k.when(count != 0):
        displacements[own] = _cursor(cursors, own).atomic_add(count) - start
    k.barrier()
    for (is_wanted, cell, x), rank in zip(tile, ranks):
        with k.when(is_wanted):
            place = counts[pile_of(cell)] + rank
            cells[place], values[place] = cell, x
    k.barrier()
    for place in striped(k, len(tile)):
        with k.when(place < real(offsets.total)):
            cell = cells[place]
            target = displacements[pile_of(cell)] + place
            out.cells[target], out.values[target] = cell, values[place]


def _deal_to_bundles(
    k: Kernel, stripes: int, terms: Terms, cursors: Buffer, out: _Records, crowded: Buffer, shift: Value
) -> None:
    with k.when(real(crowded[0]) == 0):
        given = [terms[(k.group * (stripes * k.group_size) + i).to(terms.count.type)] for i in striped(k, stripes)]
        tile = [term._replace(cell=term.cell.to(U32)) for term in given]
        _deal(k, tile, lambda cell: cell >> shift + _BUNDLE_BITS, cursors, out)


def _deal_to_buckets(
    k: Kernel, stripes: int, records: _Records, ends: Buffer, shares: Value, cursors: Buffer, out: _Records,
    crowded: Buffer, shift: Value,
) -> None:  # fmt: skip
    bundle, size = k.group // shares, stripes * k.group_size
    (start, stop), first_bucket = _stretch(ends, bundle, crowded), bundle << _BUNDLE_BITS
    with k.loop(start + k.group % shares * size, stop, shares * size) as first:
        tile = [Term(first + i < stop, *records.load(minimum(first + i, stop - 1))) for i in striped(k, stripes)]
        _deal(k, tile, lambda cell: (cell >> shift) - first_bucket, cursors.shifted(first_bucket), out)


def _stretch(ends: Buffer, pile: Value, crowded: Buffer) -> tuple[Value, Value]:
    """Where the records of a bundle or bucket start and stop. There are none if any bucket is crowded."""
    start = select(pile == 0, 0, real(ends[maximum(pile, 1) - 1]))
    return start, select(real(crowded[0]) == 0, real(ends[pile]), start)


def _merge(
    k: Kernel, form: Form, room: int, out: Buffer, sink: Sink | None, records: _Records, ends: Buffer, cells: Value,
    crowded: Buffer, shift: Value,
) -> None:  # fmt: skip
    copies, origin, (start, stop) = k.shared(U32, room), k.group << shift, _stretch(ends, k.group, crowded)
    used = minimum(cells - origin, shift.like(1) << shift)

    def in_copy(slot: Value, first: int = 0) -> Callable[[int], Pointer]:
        return lambda word: copies.at(slot + (first + word) * (room // form.words))

    with k.loop(k.thread, used, k.group_size) as slot:
        for word in range(form.words):
            in_copy(slot)(word).store(0)
    k.barrier()
    for each in form.passes:
        with k.loop(start + k.thread, stop, IN_FLIGHT * k.group_size) as first:
            batch = [first + i * k.group_size for i in range(IN_FLIGHT)]
            for at, (cell, x) in zip(batch, [records.load(minimum(at, stop - 1)) for at in batch]):
                with k.when(at < stop):
                    slot = cell - origin
                    settled = in_copy(slot)(0).load() if each.first else None
                    merge_words(each, in_copy(slot, each.first), form.split(x, settled))
        k.barrier()
    with k.loop(k.thread, used, k.group_size) as slot:
        words, is_final = [in_copy(slot)(word).load() for word in range(form.words)], real(crowded[0]) == 0
        with k.when(~is_final) if sink else nullcontext():
            out.store_run((origin + slot).to(U64) * form.words, words)
        if sink:
            with k.when(is_final):
                sink(origin + slot, words)
