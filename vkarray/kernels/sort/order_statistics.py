"""The elements that a sort would put at a few given ranks, found without moving any: radix selection.

Each element has an unsigned key in sort order. The key at a rank is found a byte at a time, from the most significant:
a pass counts the next byte of the keys that begin with the bytes found so far, and the counts tell which comes next.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spirv import U32, U64, Array, Kernel, Value, bit_count, minimum, select

from ... import thresholds
from ..common.access import Buffer
from ..common.elements import REGISTER, DType
from ..common.launch import In, Launcher
from ..common.tiles import WORD, real
from ..common.walks import Strided
from ..indexing.bincount import counting_groups

if TYPE_CHECKING:
    pass

MOST_RANKS = 15  # Their counters and prefixes fit the 16 KiB of shared memory that every device has.
_DIGITS = 256
_PITCH = _DIGITS + 1  # Threads that each walk along one rank's counters then use different banks.
_SUSPECT_LISTS = 128
_WIDE = np.dtype(np.uint64)
_IN_FLIGHT = 4  # Loads that a thread starts before it uses the first.


def order_statistics(launcher: Launcher, source: Strided, ranks: Strided) -> In:
    """`sort(source)[ranks]`, for fewer than 2**31 real numbers. Both are dense; ranks are uint32, and in range."""
    length, wanted, size = source.view.size, ranks.view.size, source.dtype.itemsize
    # Level n has a table of counts for byte n - 1, and for each rank a prefix and the rank among the keys with it.
    entries, bits = (size + 1) * wanted, np.dtype(f"u{size}")
    state = launcher.allocate(entries * _PITCH, WORD), launcher.allocate(entries * 2, _WIDE), np.uint32(wanted)
    out, coding = launcher.allocate(wanted, bits), _coding(source.dtype, bits)
    groups = counting_groups(launcher, length, launcher.limits.group_size * _IN_FLIGHT, thresholds.SELECTING_TURNS)
    row = source.read.seen_as(bits), np.uint32(length), np.uint32(groups)
    launcher.launch(_start, size + 1, *state, ranks.read)
    for level in range(size):
        launcher.launch(_narrow, groups, np.uint32(level), *state, *row, *coding)
    launcher.launch(_finish, 1, *state, np.uint32(size), out, *coding[:2])
    return In(*out)


def _coding(dtype: DType, bits: DType) -> list[np.generic]:
    """The bits to flip for a key if the top one is clear, those if it is set, and the largest magnitude short of NaN.

    Unlike a sort's keys, these can be turned back into elements: the two zeros have one each.
    """
    sign = 1 << 8 * dtype.itemsize - 1
    if dtype.kind == "f":
        return [bits.type(sign), bits.type(2 * sign - 1), dtype.type(np.inf).view(bits)]
    return [bits.type(sign if dtype.kind == "i" else 0)] * 2 + [bits.type(sign - 1)]


def _start(k: Kernel, counts: Buffer, searches: Buffer, wanted: Value, ranks: Buffer) -> None:
    with k.loop(k.thread, wanted * _PITCH, k.group_size) as cell:
        counts[k.group * wanted * _PITCH + cell] = k.value(U32, 0)
    with k.when((k.group == 0) & (k.thread < wanted)):
        searches[2 * k.thread] = k.value(U64, 0)
        searches[2 * k.thread + 1] = real(ranks[k.thread]).to(U64)


def _advance(
    k: Kernel, counters: Array, counts: Buffer, searches: Buffer, wanted: Value, level: Value
) -> tuple[Value, Value]:
    """The search for this thread's rank, one byte further on. Spare threads repeat the last rank's."""
    with k.loop(k.thread, wanted * _PITCH, k.group_size, unroll=4) as cell:
        counters[cell] = real(counts[level * wanted * _PITCH + cell])
    k.barrier()
    digit, skipped, owner, running = (k.variable(k.value(U32, 0)) for _ in range(4))
    own = 2 * (level * wanted + minimum(k.thread, wanted - 1))
    prefix, rank = real(searches[own]), real(searches[own + 1]).to(U32)
    with k.when(k.thread < wanted):
        # Ranks with one prefix share the counters of the last of them.
        with k.loop(0, wanted) as other:
            owner.store(select(real(searches[2 * (level * wanted + other)]) == prefix, other, owner.load()))
        with k.loop(0, _DIGITS, unroll=8) as candidate:
            running.store(running.load() + counters[owner.load() * _PITCH + candidate])
            passed = running.load() <= rank
            digit.store(digit.load() + passed.to(U32))
            skipped.store(select(passed, running.load(), skipped.load()))
    k.barrier()
    return select(level == 0, prefix, prefix << 8 | digit.load().to(U64)), rank - skipped.load()


def _narrow(
    k: Kernel, level: Value, counts: Buffer, searches: Buffer, wanted: Value,
    source: Buffer, length: Value, groups: Value, if_clear: Value, if_set: Value, largest: Value,
) -> None:  # fmt: skip
    """Every workgroup reads the last pass's counts for itself, which saves a dispatch between passes."""
    size, type = source.dtype.itemsize, REGISTER[source.dtype]
    counters, prefixes, sign = k.shared(U32, MOST_RANKS * _PITCH), k.shared(type, MOST_RANKS), 1 << 8 * size - 1
    # By the low bits of a prefix, the ranks that may have it. The last rank has the lowest bit.
    suspects = k.shared(U32, _SUSPECT_LISTS)
    with k.when(k.thread < _SUSPECT_LISTS):
        suspects[k.thread] = 0
    prefix, rank = _advance(k, counters, counts, searches, wanted, level)
    with k.when(k.thread < wanted):
        prefixes[k.thread] = prefix.to(type)
        suspects.at(prefix.to(U32) % _SUSPECT_LISTS).atomic_or(wanted.like(1) << wanted - 1 - k.thread)
        with k.when(k.group == 0):
            own = 2 * ((level + 1) * wanted + k.thread)
            searches[own], searches[own + 1] = prefix, rank.to(U64)
    with k.loop(k.thread, wanted * _PITCH, k.group_size) as cell:
        counters[cell] = 0
    k.barrier()

    per_turn = k.group_size * _IN_FLIGHT
    with k.loop(k.group * per_turn + k.thread, length, groups * per_turn) as first:
        items = [first + i * k.group_size for i in range(_IN_FLIGHT)]
        loaded = [real(source[minimum(item, length - 1)]) for item in items]
        keys = [select(x & sign - 1 > largest, 2 * sign - 1, x ^ select(x >= sign, if_set, if_clear)) for x in loaded]
        heads = [key >> 8 * (size - 1 - level) for key in keys]
        for item, head in zip(items, heads):
            left = k.variable(select(item < length, suspects[(head >> 8).to(U32) % _SUSPECT_LISTS], 0))
            with k.loop_while(lambda: left.load() != 0):  # noqa: B023
                bits = left.load()
                owner = wanted - bit_count(bits ^ bits - 1)
                left.store(bits & bits - 1)
                with k.when(head >> 8 == prefixes[owner]):
                    counters.at(owner * _PITCH + (head.to(U32) & _DIGITS - 1)).atomic_add(1)
                    left.store(0)
    k.barrier()
    with k.loop(k.thread, wanted * _PITCH, k.group_size) as cell, k.when(counters[cell] != 0):
        k.at(counts.address + ((level + 1) * wanted * _PITCH + cell).to(U64) * 4, U32).atomic_add(counters[cell])


def _finish(
    k: Kernel,
    counts: Buffer,
    searches: Buffer,
    wanted: Value,
    level: Value,
    out: Buffer,
    if_clear: Value,
    if_set: Value,
) -> None:
    key = _advance(k, k.shared(U32, MOST_RANKS * _PITCH), counts, searches, wanted, level)[0].to(if_set.type)
    with k.when(k.thread < wanted):
        out[k.thread] = key ^ select(key >= 1 << 8 * out.dtype.itemsize - 1, if_clear, if_set)
