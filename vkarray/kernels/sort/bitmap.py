"""Which integers of a small range occur in an array, as one bit for each."""

from __future__ import annotations

import numpy as np

from spirv import I64, U32, U64, Kernel, Value, minimum

from ... import thresholds
from ...layout.views import View
from ..common.access import Buffer
from ..common.launch import In, Launcher
from ..common.tiles import WORD, real, zeros
from ..common.walks import Strided

_SHARED_WORDS = 4096  # The 16 KiB that every device has.
_IN_FLIGHT = 8  # Loads that a thread starts before it uses the first.


def mark(launcher: Launcher, source: Strided, low: Strided, result: View) -> In:
    """Set bit `x - low` for each element. Both are dense, `low` is one int64, and the result has words enough."""
    count, per_turn = source.view.size, launcher.limits.group_size * _IN_FLIGHT
    bits, turns = zeros(launcher, result.size, WORD), -(-count // per_turn)
    groups = max(min(turns, thresholds.BUSY_GROUPS), -(-turns // thresholds.COUNTING_TURNS))
    sizes = np.uint32(result.size), np.uint64(count), np.uint64(groups * per_turn)
    launcher.launch(_mark, groups, result.size <= _SHARED_WORDS, bits, source.read, low.read, *sizes)
    return In(*bits)


def _mark(
    k: Kernel, few: bool, bits: Buffer, source: Buffer, low: Buffer, words: Value, count: Value, step: Value
) -> None:
    """With `few` words, a workgroup has a copy of its own, since atomics on one address of the device's take turns."""
    if few:
        own = k.shared(U32, _SHARED_WORDS)
        with k.loop(k.thread, words, k.group_size) as word:
            own[word] = 0
        k.barrier()
    least = real(low[0])
    with k.loop(k.group.to(U64) * (k.group_size * _IN_FLIGHT) + k.thread.to(U64), count, step) as first:
        # Positions beyond the end repeat the last element, which does no harm.
        for x in [source[minimum(first + i * k.group_size, count - 1)] for i in range(_IN_FLIGHT)]:
            bit = (real(x).to(I64) - least).to(U32)
            target = own.at(bit // 32) if few else k.at(bits.shifted(bit // 32).address, U32)
            target.atomic_or(bit.like(1) << bit % 32)
    if few:
        k.barrier()
        with k.loop(k.thread, words, k.group_size) as word, k.when(own[word] != 0):
            k.at(bits.shifted(word).address, U32).atomic_or(own[word])
