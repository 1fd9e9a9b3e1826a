"""The words of MT19937, before tempering (Matsumoto and Nishimura, 1998).

Each word follows from those 227, 623 and 624 places before it. So the thread that makes word i of a round can go on to
words i + 227 and i + 454 by itself, and one workgroup makes a whole round between two barriers.
"""

from __future__ import annotations

from contextlib import nullcontext

import numpy as np

from spirv import U32, Kernel, Value, minimum, select

from ...layout.views import View
from ..common.access import Buffer
from ..common.launch import In, Launcher
from ..common.tiles import WORD, real
from ..common.walks import Strided

ROUND = 624
_LAG = 227
_TWIST = 0x9908B0DF
_UPPER = 1 << 31
_MOST_ROUNDS = 8192  # In one launch: milliseconds on any GPU, and well within lavapipe's limit on loops.


def length_for(count: int) -> int:
    """That of a result with at least `count` words of the stream in it."""
    return (-(-count // ROUND) + 2) * ROUND


def mersenne_words(launcher: Launcher, state: Strided, result: View) -> In:
    """`state` is a round and then the position in it. That round and those after it are laid end to end.

    The word at the position lands at offset `ROUND`, so what reads the stream does not depend on the position.
    """
    out, rounds = launcher.allocate(result.size, WORD), result.size // ROUND - 2
    for first in range(0, rounds, _MOST_ROUNDS):
        count = min(_MOST_ROUNDS, rounds - first)
        launcher.launch(_twist, 1, state.read, out, np.uint32(first), np.uint32(count), nbytes=4 * ROUND * count)
    return In(*out)


def _mixed(word: Value, following: Value) -> Value:
    return (word & _UPPER | following & _UPPER - 1) >> 1 ^ -(following & 1) & _TWIST


def _twist(k: Kernel, state: Buffer, out: Buffer, first: Value, rounds: Value) -> None:
    out = out.shifted((first + 1) * ROUND - real(state[ROUND]))
    start = Buffer(select(first == 0, state.address, out.address), WORD)
    # Rounds take turns in the two halves, so no thread overwrites a word that another has yet to read.
    words = k.shared(U32, 2 * ROUND)
    with k.loop(k.thread, ROUND, k.group_size) as i:
        words[i] = word = real(start[i])
        out[i] = word
    k.barrier()
    with k.loop(0, rounds) as number:
        old, new, made = (number & 1) * ROUND, (~number & 1) * ROUND, out.shifted((number + 1) * ROUND)
        for stripe in range(0, _LAG, k.group_size):
            i = k.thread + stripe
            with k.when(i < _LAG):
                # All loads come before the stores, so that their latencies overlap.
                places = [i, i + _LAG, minimum(i + 2 * _LAG, ROUND - 1)]
                pairs = [[words[old + place], words[old + minimum(place + 1, ROUND - 1)]] for place in places]
                # The last word needs the first of its own round, which is quicker to make again than to wait for.
                opening = words[old + (ROUND - _LAG)] ^ _mixed(words[old], words[old + 1])
                pairs[2][1] = select(places[2] == ROUND - 1, opening, pairs[2][1])
                word = words[old + i + (ROUND - _LAG)]
                for step, (place, pair) in enumerate(zip(places, pairs)):
                    word ^= _mixed(*pair)
                    with k.when(i < ROUND - 2 * _LAG) if step == 2 else nullcontext():
                        words[new + place] = made[place] = word
        k.barrier()
