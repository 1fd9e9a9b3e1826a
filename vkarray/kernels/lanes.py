"""Teams of threads that work on neighbouring elements, and scans across them. Only this module knows of subgroups."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias

from spirv import U32, Kernel, Value, bit_count, minimum, select
from spirv.subgroups import Subgroup

from .elements import DType, Element, Shared, choose, decode, encode
from .tiles import real

Combine: TypeAlias = Callable[[Element, Element], Element]

_RADIX = 8


class Team:
    """A subgroup where the target has them, and elsewhere `width` threads that meet in shared memory.

    Every thread of the team must make each call and, without subgroups, every thread of the workgroup.
    """

    def __init__(self, k: Kernel, width: int = 1) -> None:
        self._k, self._subgroup = k, Subgroup(k) if k.target.subgroup else None
        self.width = k.target.subgroup or width
        self.count = k.group_size // self.width
        self.index = self._subgroup.index if self._subgroup else k.thread // width
        self.lane = self._subgroup.lane if self._subgroup else k.thread % width

    def positions(self, stripes: int) -> list[Value]:
        """This thread's places in a tile. A team has one stretch of it, in stripes as wide as itself."""
        first = self.index * (stripes * self.width) + self.lane
        return [first + stripe * self.width for stripe in range(stripes)]

    def barrier(self) -> None:
        (self._subgroup or self._k).barrier()

    def shuffle(self, x: Element, dtype: DType, lane: Value | int) -> Element:
        """What another lane has. Without subgroups, only for a team of one."""
        if not self._subgroup:
            return x
        return decode([self._subgroup.shuffle(word, lane & self.width - 1) for word in encode(x, dtype)], dtype)

    def count_if(self, condition: Value) -> Value:
        """In how many lanes it holds."""
        assert self._subgroup, "only a subgroup can count"
        return bit_count(self._subgroup.ballot(condition))

    def matcher(self, bits: int) -> Callable[[Value], Value]:
        """A function from a label of this many bits to the lanes that have the same, as a mask.

        The team must pass its barrier between calls.
        """
        k, subgroup = self._k, self._subgroup
        if subgroup:

            def differing(has_bit: Value) -> Value:
                return subgroup.ballot(has_bit) ^ select(has_bit, k.value(U32, -1), 0)

            everyone = (1 << self.width) - 1
            return lambda label: everyone & ~reduce(operator.or_, (differing(label & 1 << i != 0) for i in range(bits)))

        masks, own = k.shared(U32, self.count << bits), k.value(U32, 1) << self.lane
        with k.loop(k.thread, masks.length, k.group_size) as cell:
            masks[cell] = 0
        k.barrier()

        def match(label: Value) -> Value:
            mask = masks.at((self.index << bits) + label)
            mask.atomic_add(own)
            self.barrier()
            lanes = mask.load()
            self.barrier()
            mask.atomic_add(-own)
            return lanes

        return match


class GroupScan:
    """Inclusive scans of a tile that is held in registers, in a fixed order and without an identity."""

    def __init__(self, k: Kernel, dtype: DType, combine: Combine, stripes: int) -> None:
        self._k, self._dtype, self._combine, self._team = k, dtype, combine, Team(k)
        self._boards = [Shared(k, dtype, self._team.count) for _ in range(2)]
        self.slots = self._team.positions(stripes)

    def run(self, elements: Sequence[Element], reaches: Sequence[Value] = ()) -> list[Element]:
        """Scan the elements at `slots`, and set `total` to the tile's last result. Every thread must get here.

        A slot's segment starts `reach` slots before it, and no earlier than the tile. By default there is one segment.
        """
        team, reaches, results = self._team, reaches or self.slots, list[Element]()
        for x, reach in zip(elements, reaches):
            for distance in (1 << i for i in range(team.width.bit_length() - 1)):
                x = self._extend(self._from(x, team.lane - distance), x, minimum(reach, team.lane) >= distance)
            results.append(self._extend(self._from(results[-1], -1), x, reach > team.lane) if results else x)
        self._earlier, self.total = self._across_teams(results[-1], reaches[-1] // (len(results) * team.width))
        return [
            self._extend(self._earlier, x, reach > team.lane + stripe * team.width)
            for stripe, (x, reach) in enumerate(zip(results, reaches))
        ]

    def shifted(self, results: Sequence[Element]) -> list[Element]:
        """The results of the last `run` in the slots just before this thread's. That before slot 0 means nothing."""
        team = self._team
        return [
            self._from(choose(team.lane == team.width - 1, previous, x), team.lane - 1)
            for previous, x in zip([self._earlier, *results], results)
        ]

    def _from(self, x: Element, lane: Value | int) -> Element:
        return self._team.shuffle(x, self._dtype, lane)

    def _extend(self, earlier: Element, x: Element, joined: Value) -> Element:
        return choose(joined, self._combine(earlier, x), x)

    def _across_teams(self, x: Element, reach: Value) -> tuple[Element, Element]:
        """From each last lane's element, the results of the previous team and the last: Hillis and Steele's method."""
        k, team, last = self._k, self._team, self._team.count - 1
        # Two boards take turns, so that a round needs one barrier.
        (board, spare), covered = self._boards, 1
        while True:
            with k.when(team.lane == team.width - 1):
                board[team.index] = x
            k.barrier()
            if covered > last:
                break
            for distance in range(covered, min(_RADIX * covered, team.count), covered):
                x = self._extend(board[team.index - distance & last], x, reach >= distance)
            board, spare, covered = spare, board, _RADIX * covered
        results = board[team.index - 1 & last], board[last]
        if board is self._boards[0]:  # The next run begins there.
            k.barrier()
        return results


class Offsets(GroupScan):
    """Where things start, if they are laid end to end."""

    def __init__(self, k: Kernel, dtype: DType, stripes: int = 1) -> None:
        super().__init__(k, dtype, lambda x, y: real(x) + real(y), stripes)

    def starts(self, sizes: Sequence[Value]) -> list[Value]:
        return [real(end) - size for end, size in zip(self.run(sizes), sizes)]
