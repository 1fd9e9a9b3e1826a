"""Merging many terms into many cells, without an atomic in memory for each.

The terms are dealt, in no order, into *buckets* of neighbouring cells. A workgroup then merges all of one bucket in
shared memory. If any bucket is too crowded for one workgroup, the cells are only cleared.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import accumulate

import numpy as np

from spirv import U32, U64, Array, Kernel, Pointer, Value, maximum, minimum, select

from ... import thresholds
from ..common.access import Buffer
from ..common.elements import decode, encode, word_count
from ..common.launch import In, Launcher, Out, Record
from ..common.subgroups import Offsets
from ..common.tiles import WORD, real, zeros
from .forms import Form
from .terms import IN_FLIGHT, Term, Terms, merge_words

_STRIPES = 16  # Terms that a thread deals.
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


def _record_words(form: Form) -> int:
    """A record is the number of a cell, a term, and padding up to one access."""
    return 2 * word_count(form.dtype)


def merge_by_buckets(launcher: Launcher, form: Form, terms: Record, cells: int, count: int) -> tuple[Out, In]:
    """The cells, and a word that is not zero if the terms have still to be merged into them."""
    room, threads = _shared_words(launcher), launcher.limits.group_size
    shift = min(((cells - 1) // _WANTED_BUCKETS).bit_length(), (room // form.words).bit_length() - 1)
    buckets, tiles = (cells - 1 >> shift) + 1, -(-count // (_STRIPES * threads))
    longest = min(max(count // _CROWDED, _STRIPES * threads), thresholds.COUNTING_TURNS * IN_FLIGHT * threads)
    cursors, crowded = zeros(launcher, room, WORD), launcher.allocate(1, WORD)
    records, out = launcher.allocate(count * _record_words(form), WORD), launcher.allocate(cells * form.words, WORD)
    sizes = np.uint32(shift), np.uint32(buckets)
    launcher.launch(_count, tiles, room, terms, cursors, *sizes)
    launcher.launch(_lay_out, 1, room, cursors, crowded, np.uint32(longest))
    launcher.launch(_deal, tiles, form, room, terms, cursors, records, In(*crowded), *sizes)
    launcher.launch(
        _merge, buckets, form, room, out, In(*records), In(*cursors), In(*crowded), sizes[0], np.uint32(cells)
    )
    return out, In(*crowded)


@contextmanager
def _batches(k: Kernel, terms: Terms) -> Iterator[list[Term]]:
    """A loop over this thread's terms of the workgroup's tile."""
    first, per_turn = k.group.to(terms.count.type) * (_STRIPES * k.group_size), IN_FLIGHT * k.group_size
    stop = minimum(first + _STRIPES * k.group_size, terms.count)
    with k.loop(first + k.thread.to(first.type), stop, per_turn) as counter:
        yield [terms[counter + i * k.group_size] for i in range(IN_FLIGHT)]


def _count_tile(k: Kernel, room: int, terms: Terms, shift: Value, buckets: Value) -> Array:
    """How many terms of the workgroup's tile go to each bucket. Every thread must get here."""
    counts = k.shared(U32, room)
    with k.loop(k.thread, buckets, k.group_size) as bucket:
        counts[bucket] = 0
    k.barrier()
    with _batches(k, terms) as batch:
        for is_wanted, cell, _ in batch:
            counts.at(cell.to(U32) >> shift).atomic_add(is_wanted.to(U32))
    k.barrier()
    return counts


def _cursor(cursors: Buffer, bucket: Value) -> Pointer:
    return bucket.k.at(cursors.address + bucket.to(U64) * WORD.itemsize, U32)


def _count(k: Kernel, room: int, terms: Terms, cursors: Buffer, shift: Value, buckets: Value) -> None:
    counts = _count_tile(k, room, terms, shift, buckets)
    with k.loop(k.thread, buckets, k.group_size) as bucket, k.when(counts[bucket] != 0):
        _cursor(cursors, bucket).atomic_add(counts[bucket])


def _lay_out(k: Kernel, room: int, cursors: Buffer, crowded: Buffer, longest: Value) -> None:
    """Turn each bucket's count into its start."""
    offsets, run = Offsets(k, WORD), room // k.group_size
    first = offsets.slots[0] * run
    counts = [*map(real, cursors.load_run(first, run))]
    (start,) = offsets.starts([reduce(operator.add, counts)])
    cursors.store_run(first, [*accumulate(counts[:-1], initial=start)])
    offsets.run([(reduce(maximum, counts) > longest).to(U32)])
    with k.when(k.thread == 0):
        crowded[0] = offsets.total


def _deal(
    k: Kernel, form: Form, room: int, terms: Terms, cursors: Buffer, records: Buffer, crowded: Buffer, shift: Value,
    buckets: Value,
) -> None:  # fmt: skip
    """Each cursor moves on to the end of its bucket."""
    with k.when(real(crowded[0]) == 0):
        counts, words = _count_tile(k, room, terms, shift, buckets), _record_words(form)
        # Each count becomes the start of the stretch that is claimed for it.
        with k.loop(k.thread, buckets, IN_FLIGHT * k.group_size) as first:
            batch = [first + i * k.group_size for i in range(IN_FLIGHT)]
            starts = [k.variable(first.like(0)) for _ in batch]
            for bucket, start in zip(batch, starts):
                with k.when(bucket < buckets):
                    start.store(_cursor(cursors, bucket).atomic_add(counts[bucket]))
            for bucket, start in zip(batch, starts):
                counts[bucket] = start.load()
        k.barrier()
        with _batches(k, terms) as dealt:
            for is_wanted, cell, x in dealt:
                with k.when(is_wanted):
                    record = [cell.to(U32), *encode(x, form.dtype), shift.like(0)][:words]
                    records.store_run(counts.at(record[0] >> shift).atomic_add(1).to(U64) * words, record)


def _merge(
    k: Kernel, form: Form, room: int, out: Buffer, records: Buffer, ends: Buffer, crowded: Buffer, shift: Value,
    cells: Value,
) -> None:  # fmt: skip
    copies, origin, words = k.shared(U32, room), k.group << shift, _record_words(form)
    used = minimum(cells - origin, shift.like(1) << shift)
    start = select(k.group == 0, 0, real(ends[maximum(k.group, 1) - 1]))
    stop = select(real(crowded[0]) == 0, real(ends[k.group]), start)

    def in_copy(slot: Value, first: int = 0) -> Callable[[int], Pointer]:
        return lambda word: copies.at(slot + (first + word) * (room // form.words))

    with k.loop(k.thread, used, k.group_size) as slot:
        for word in range(form.words):
            in_copy(slot)(word).store(0)
    k.barrier()
    for each in form.passes:
        with k.loop(start + k.thread, stop, IN_FLIGHT * k.group_size) as first:
            batch = [first + i * k.group_size for i in range(IN_FLIGHT)]
            loaded = [[*map(real, records.load_run(minimum(at, stop - 1).to(U64) * words, words))] for at in batch]
            for at, (cell, *bits) in zip(batch, loaded):
                with k.when(at < stop):
                    x, slot = real(decode(bits[: word_count(form.dtype)], form.dtype)), cell - origin
                    settled = in_copy(slot)(0).load() if each.first else None
                    merge_words(each, in_copy(slot, each.first), form.split(x, settled))
        k.barrier()
    with k.loop(k.thread, used, k.group_size) as slot:
        out.store_run((origin + slot).to(U64) * form.words, [in_copy(slot)(word).load() for word in range(form.words)])
