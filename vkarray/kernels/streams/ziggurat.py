"""The ziggurat method (Marsaglia and Tsang, 2000), on 64-bit words as NumPy's `Generator` spends them.

An attempt takes one word, or about once in fifty times several, so where attempts start depends on all earlier ones.
Here one is made at every word. Those that lie inside a longer one are then struck out.
"""

from __future__ import annotations

from math import nan

import numpy as np

from spirv import F64, U32, Kernel, Value, isnan, math, minimum, select

from ..common.access import Buffer
from ..common.launch import In, Launcher
from ..common.tiles import real
from ..common.walks import Strided

LAYERS = 256
_TAIL_TRIES = 12  # Of two words each. One normal in 10**18 would need more, which is rarer than a tie in rounding.
LONGEST = 1 + 2 * _TAIL_TRIES
_BYTE = np.dtype(np.uint8)


def ziggurat(launcher: Launcher, words: Strided, table: Strided, is_normal: bool) -> In:
    """For each word but the last `LONGEST`: the variate of the attempt that starts there, or NaN if none comes of it.

    The table has three rows with an entry for each layer: the width of a unit of the mantissa, the mantissa below
    which a point is surely under the curve, and the curve's height at the layer's edge. Then comes the tail's start.
    """
    size = words.view.size - LONGEST
    values, lengths = launcher.allocate(size, table.dtype), launcher.allocate(size, _BYTE)
    groups, count = launcher.groups_for(size), np.uint32(size)
    launcher.launch(_attempt, groups, words.read, table.read, count, values, lengths, is_normal)
    launcher.launch(_strike, groups, In(*lengths), count, values)
    return In(*values)


def _attempt(
    k: Kernel, words: Buffer, table: Buffer, size: Value, values: Buffer, lengths: Buffer, is_normal: bool
) -> None:
    i = k.group * k.group_size + k.thread
    with k.when(i < size):
        word, length = real(words[i]), k.variable(k.value(U32, 1))

        def next_uniform() -> Value:
            used = length.load()
            length.store(used + 1)
            return (real(words[i + used]) >> 11).to(F64) * 2.0**-53

        def next_exponential() -> Value:
            return -math.log1p(-next_uniform())

        layer = (word if is_normal else word >> 3).to(U32) & LAYERS - 1
        mantissa = (word >> 9 & 2**52 - 1 if is_normal else word >> 11).to(F64)
        x = mantissa * real(table[layer])
        result = k.variable(select(word & 1 << 8 != 0, -x, x) if is_normal else x)
        is_unsure = mantissa >= real(table[layer + LAYERS])
        with k.when(is_unsure & (layer != 0)):
            top, bottom = (real(table[layer + row]) for row in (2 * LAYERS - 1, 2 * LAYERS))
            is_under = (top - bottom) * next_uniform() + bottom < math.exp(-0.5 * x * x if is_normal else -x)
            result.store(select(is_under, result.load(), nan))
        with k.when(is_unsure & (layer == 0)):
            start = real(table[3 * LAYERS])
            if is_normal:
                result.store(nan)
                with k.loop_while(lambda: isnan(result.load()) & (length.load() < LONGEST)):
                    beyond, height = math.divide(next_exponential(), start), next_exponential()
                    signed = select(word & 1 << 17 != 0, -(start + beyond), start + beyond)
                    result.store(select(height + height > beyond * beyond, signed, nan))
            else:
                result.store(start + next_exponential())
        values[i], lengths[i] = result.load(), length.load()


def _strike(k: Kernel, lengths: Buffer, size: Value, values: Buffer) -> None:
    """Attempts that are really made do not overlap, so no two threads write to one place."""
    i = k.group * k.group_size + k.thread

    def end_of(start: Value) -> Value:
        return start + real(lengths[start])

    with k.when(i < size), k.when(end_of(i) > i + 1):
        # An attempt surely starts at a word that none before it could reach. Go back to one, and follow them from it.
        start, seen = k.variable(i), k.variable(i)
        with k.loop_while(lambda: (seen.load() > 0) & (seen.load() + LONGEST > start.load())):
            earlier = seen.load() - 1
            seen.store(earlier)
            start.store(select(end_of(earlier) > start.load(), earlier, start.load()))
        with k.loop_while(lambda: start.load() < i):
            start.store(end_of(start.load()))
        with k.when(start.load() == i), k.loop(i + 1, minimum(end_of(i), size)) as inside:
            values[inside] = k.value(F64, nan)
