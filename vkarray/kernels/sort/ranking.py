"""Putting a tile in the order of its elements' digits: the step of a radix sort that runs within a workgroup."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

from spirv import U32, Array, Kernel, Value, bit_count

from ..common.elements import DType, Element, decode, encode, word_count
from ..common.subgroups import Offsets, Team
from ..common.tiles import WORD, striped

BITS = 8
DIGITS = 1 << BITS
WIDTH = 32  # Of a team that is not a subgroup.


class Ranking:
    """Finds the place of each element of a tile in the stable order of their digits."""

    def __init__(self, k: Kernel) -> None:
        self._k, self.team = k, Team(k, WIDTH)
        self._counters, self._match = k.shared(U32, self.team.count * DIGITS), self.team.matcher(BITS)
        self._offsets = Offsets(k, WORD, DIGITS // k.group_size)

    def places(self, digits: Sequence[Value]) -> list[Value]:
        """For the digits at the team's `positions`. Sets the `starts` and `sizes` of the digits at a scan's slots.

        Every thread must get here, and pass a barrier before it does again.
        """
        k, team, counters = self._k, self.team, self._counters
        own = team.index * DIGITS
        with k.loop(0, DIGITS, team.width) as first:
            counters[own + first + team.invocation] = 0
        team.barrier()
        ranks = [self._rank(own + digit, digit) for digit in digits]
        k.barrier()

        cells = [[slot + other * DIGITS for other in range(team.count)] for slot in self._offsets.slots]
        counts = [[counters[cell] for cell in column] for column in cells]
        self.sizes = [reduce(operator.add, column) for column in counts]
        self.starts = self._offsets.starts(self.sizes)
        for start, column, column_counts in zip(self.starts, cells, counts):
            for cell, count in zip(column, column_counts):
                counters[cell], start = start, start + count
        k.barrier()
        return [counters[own + digit] + rank for digit, rank in zip(digits, ranks)]

    def _rank(self, cell: Value, digit: Value) -> Value:
        """How many of the team's elements before this one have its digit. The team counts them in `cell`."""
        team, seen, peers = self.team, self._counters[cell], self._match(digit)
        rank = seen + bit_count(peers & (peers.like(1) << team.invocation) - 1)
        team.barrier()
        with self._k.when(peers >> team.invocation == 1):
            self._counters[cell] = rank + 1
        team.barrier()
        return rank


def exchange(
    k: Kernel, planes: Sequence[Array], places: Sequence[Value], elements: Sequence[Element], dtype: DType
) -> list[Element]:
    """Put the tile's elements in their places, and take those at the `striped` positions."""
    planes = planes[: word_count(dtype)]
    for place, x in zip(places, elements):
        for plane, word in zip(planes, encode(x, dtype)):
            plane[place] = word
    k.barrier()
    return [decode([plane[position] for plane in planes], dtype) for position in striped(k, len(places))]
