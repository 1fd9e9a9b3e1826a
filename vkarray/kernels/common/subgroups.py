"""Teams of threads that work on neighbouring elements, and scans across them. Only this module knows of subgroups."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from spirv import U32, Kernel, Value, bit_count, select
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
        self.invocation = self._subgroup.invocation if self._subgroup else k.thread % width

    def positions(self, stripes: int) -> list[Value]:
        """This thread's places in a tile. A team has one stretch of it, in stripes as wide as itself."""
        first = self.index * (stripes * self.width) + self.invocation
        return [first + stripe * self.width for stripe in range(stripes)]

    def barrier(self) -> None:
        (self._subgroup or self._k).barrier()

    def shuffle(self, x: Element, dtype: DType, invocation: Value | int) -> Element:
        """What another invocation has. Without subgroups, only for a team of one."""
        if not self._subgroup:
            return x
        return decode([self._subgroup.shuffle(word, invocation & self.width - 1) for word in encode(x, dtype)], dtype)

    def count_if(self, condition: Value) -> Value:
        """In how many invocations the condition holds."""
        assert self._subgroup, "only a subgroup can count"
        return bit_count(self._subgroup.ballot(condition))

    def matcher(self, bits: int) -> Callable[[Value], Value]:
        """A function from a label of this many bits to the invocations that have the same, as a mask.

        The team must pass its barrier between calls.
        """
        k, subgroup = self._k, self._subgroup
        if subgroup:

            def differing(has_bit: Value) -> Value:
                return subgroup.ballot(has_bit) ^ select(has_bit, k.value(U32, -1), 0)

            everyone = (1 << self.width) - 1
            return lambda label: everyone & ~reduce(operator.or_, (differing(label & 1 << i != 0) for i in range(bits)))

        masks, own = k.shared(U32, self.count << bits), k.value(U32, 1) << self.invocation
        with k.loop(k.thread, masks.length, k.group_size) as cell:
            masks[cell] = 0
        k.barrier()

        def match(label: Value) -> Value:
            mask = masks.at((self.index << bits) + label)
            mask.atomic_or(own)
            self.barrier()
            invocations = mask.load()
            self.barrier()
            with k.when(invocations >> self.invocation == 1):
                mask.store(0)
            return invocations

        return match


class _Prefix(NamedTuple):
    """The total of a stretch of slots that ends `gap` slots before some slot."""

    total: Element
    exists: Value | None  # None if it always does.
    gap: Value


class GroupScan:
    """Inclusive scans of a tile that is held in registers, in a fixed order and without an identity.

    It is a tree of blocks (Sklansky's method). A block's total is its own last prefix, and an element takes the totals
    before it one by one, from its innermost block outwards. Each step of a rounded sum then has the sign of its term:
    it never falls at a positive one, and never moves at a zero.
    """

    def __init__(self, k: Kernel, dtype: DType, combine: Combine, stripes: int) -> None:
        self._k, self._dtype, self._combine, self._team = k, dtype, combine, Team(k)
        self._boards = [Shared(k, dtype, self._team.count) for _ in range(2)]
        self.slots = self._team.positions(stripes)

    def run(
        self, elements: Sequence[Element], reaches: Sequence[Value] = (), start: Value | None = None
    ) -> list[Element]:
        """Scan the elements at `slots`, and set `total` to the tile's last result. Every thread must get here.

        A slot's segment starts `reach` slots before it, and no earlier than the tile. `start` is the slot where that
        of this thread's first element does. By default there is one segment.
        """
        team, results, self._prefixes = self._team, list[Element](), list[list[_Prefix]]()
        every_reach: Sequence[Value | None] = reaches or [None] * len(elements)
        for x, reach in zip(elements, every_reach):
            prefixes = []
            for half in (1 << i for i in range(team.width.bit_length() - 1)):
                place = team.invocation & half - 1
                prefixes.append(_Prefix(self._from(x, team.invocation - place - 1), team.invocation & half != 0, place))
                x = self._extend(x, prefixes[-1], reach)
            if results:
                prefixes.append(_Prefix(self._from(results[-1], -1), None, team.invocation))
                x = self._extend(x, prefixes[-1], reach)
            results.append(x)
            self._prefixes.append(prefixes)
        for total, exists, first_slot in self._across_teams(results[-1], every_reach[-1], start):
            for i, (slot, reach) in enumerate(zip(self.slots, every_reach)):
                self._prefixes[i].append(prefix := _Prefix(total, exists, slot - first_slot))
                results[i] = self._extend(results[i], prefix, reach)
        return results

    def continued(self, stripe: int, x: Element, reach: Value | None = None) -> Element:
        """What the last `run` would have made of another element in the slot of this stripe."""
        for prefix in self._prefixes[stripe]:
            x = self._extend(x, prefix, reach)
        return x

    def _from(self, x: Element, invocation: Value | int) -> Element:
        return self._team.shuffle(x, self._dtype, invocation)

    def _extend(self, x: Element, prefix: _Prefix, reach: Value | None) -> Element:
        conditions = [c for c in (prefix.exists, None if reach is None else reach > prefix.gap) if c is not None]
        joined = self._combine(prefix.total, x)
        return choose(reduce(operator.and_, conditions), joined, x) if conditions else joined

    def _across_teams(self, x: Element, reach: Value | None, start: Value | None) -> list[tuple[Element, Value, Value]]:
        """For each size of block: the total of its earlier siblings, whether it has any, and its own first slot.

        `x` is the result in this thread's last slot, which a team's last invocation posts as the total of the team.
        """
        k, team, team_slots, levels = self._k, self._team, len(self.slots) * self._team.width, []
        # Two boards take turns, so that a round needs one barrier.
        (board, spare), size = self._boards, 1  # The teams in a block.
        while True:
            with k.when(team.invocation == team.width - 1):
                board[team.index] = x
            k.barrier()
            if size >= team.count:
                break
            block, parent = team.index // size * size, team.index // (_RADIX * size) * (_RADIX * size)
            total = board[parent + size - 1]
            for offset in range(size, min(_RADIX * size, team.count) - size, size):
                sibling = parent + offset
                own = board[sibling + size - 1]
                joined = self._combine(total, own)
                joined = joined if start is None else choose(start < sibling * team_slots, joined, own)
                total = choose(sibling < block, joined, total)
            levels.append((total, block > parent, block * team_slots))
            x = self._extend(x, _Prefix(total, block > parent, self.slots[-1] - block * team_slots), reach)
            board, spare, size = spare, board, _RADIX * size
        self.total = board[team.count - 1]
        if board is self._boards[0]:  # The next run begins there.
            k.barrier()
        return levels


class Offsets(GroupScan):
    """Where things start, if they are laid end to end."""

    def __init__(self, k: Kernel, dtype: DType, stripes: int = 1) -> None:
        super().__init__(k, dtype, lambda x, y: real(x) + real(y), stripes)

    def starts(self, sizes: Sequence[Value]) -> list[Value]:
        return [real(end) - size for end, size in zip(self.run(sizes), sizes)]
