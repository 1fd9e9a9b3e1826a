"""One axis of a Euclidean distance transform: for each `i` of a line, the first `j` with the least
`cost[j] + ((i - j) * spacing)**2`.

That `j` never falls as `i` rises. So a few places are settled first, and each later level searches only between the
answers of the two settled places around it. A level's work is thus linear in the line's length, whatever the costs.
"""

from __future__ import annotations

import numpy as np

from spirv import I32, U32, Kernel, Value, maximum, minimum, select

from ...layout.views import dense
from ..common.access import Buffer
from ..common.launch import In, Launcher
from ..common.tiles import real
from ..common.walks import Strided
from .bitmaps import as_words, each_item

PLACE = np.dtype(np.int32)
_RADIX = 8  # Each level has this many times the places of the one before.
_IN_FLIGHT = 4  # Candidates on each side that a thread loads at once.
LONGEST_LINE = 60_000 * _IN_FLIGHT  # lavapipe stops a thread at 65,535 iterations.


def nearest_along(launcher: Launcher, costs: Strided, axis: int, spacing: float) -> In:
    """The costs are dense, and float64 or uint32. No sum may overflow."""
    size, length, inner = costs.view.size, costs.view.shape[axis], dense(costs.view.shape[axis + 1 :]).size
    out, gap = launcher.allocate(size, PLACE), 1
    while gap * _RADIX < length:
        gap *= _RADIX
    is_first = True
    while gap:
        places = -(-length // gap)
        count = size // length * places
        launcher.launch(
            _settle, launcher.groups_for(count), costs.read, out, costs.dtype.type(spacing), np.bool(is_first),
            *as_words(count, length, inner, gap, places), nbytes=size * _RADIX * costs.dtype.itemsize,
        )  # fmt: skip
        gap, is_first = gap // _RADIX, False
    return In(*out)


def _settle(
    k: Kernel, costs: Buffer, out: Buffer, spacing: Value, is_first: Value, count: Value, length: Value, inner: Value,
    gap: Value, places: Value,
) -> None:  # fmt: skip
    with each_item(k, count) as item:
        number = item // inner % places
        line, own = item // inner // places * length * inner + item % inner, number * gap

        def settled(place: Value, otherwise: Value | int) -> Value:
            answer = k.variable(place.like(otherwise))
            with k.when(~is_first & (place < length)):
                answer.store(real(out[line + place * inner]).to(U32))
            return answer.load()

        def squared(steps: Value) -> Value:
            distance = steps.to(spacing.type) * spacing
            return distance * distance

        def apart(place: Value) -> Value:
            return maximum(place, own) - minimum(place, own)

        def total(place: Value) -> Value:
            return real(costs[line + place * inner]) + squared(apart(place))

        with k.when(is_first | (number % _RADIX != 0)):
            before = (number - number % _RADIX) * gap
            ends = settled(before, 0), settled(before + _RADIX * gap, length - 1)
            low, high = minimum(*ends), maximum(*ends)  # Rounding may have put them out of order.
            start = minimum(maximum(own, low), high)
            best, least, reach = k.variable(start), k.variable(total(start)), k.variable(own.like(1))
            widest = maximum(start - low, high - start)
            # The search spreads outwards, until the distance alone is too much.
            with k.loop_while(
                lambda: (reach.load() <= widest) & (squared(apart(start) + reach.load()) <= least.load())
            ):
                steps = [reach.load() + i for i in range(_IN_FLIGHT)]
                tried = [start - minimum(n, start - low) for n in steps] + [minimum(start + n, high) for n in steps]
                for place, cost in [(place, total(place)) for place in tried]:
                    wins = (cost < least.load()) | (cost == least.load()) & (place < best.load())
                    best.store(select(wins, place, best.load()))
                    least.store(select(wins, cost, least.load()))
                reach.store(reach.load() + _IN_FLIGHT)
            out[line + own * inner] = best.load().to(I32)
