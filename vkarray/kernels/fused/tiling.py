"""How a program's loops are shared among threads."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from ...layout.linear import Linear
from .program import Kind, Order, Program, Slot, Term, variables


class Access(NamedTuple):
    slot: Slot
    indices: tuple[Linear, ...]

    @property
    def nbytes(self) -> int:
        return self.slot.dtype.itemsize * min(self.slot.size, math.prod(v.extent for v in set(variables(self.indices))))

    def pitch(self, axis: Term) -> int:
        """How far apart in memory two steps along an axis are; for a texture, only the order matters."""
        scales = (1, 1 << 20, 1 << 40, 1 << 38) if self.slot.texture else (1,)
        return sum(abs(index.coefficient(axis)) * scale for index, scale in zip(self.indices, scales))

    def nearest(self, axes: list[Term]) -> Term | None:
        return min((axis for axis in axes if self.pitch(axis)), key=self.pitch, default=None)

    def is_run(self, axis: Term, count: int) -> bool:
        """Whether each `count` steps along an axis cover one aligned stretch of a buffer."""
        offset = self.indices[0]
        others = [offset.constant, *(c for v, c in offset.terms if v is not axis)]
        aligned = count & count - 1 == 0 and all(n % count == 0 for n in others)
        return not self.slot.texture and offset.coefficient(axis) == 1 and aligned


class Digit(NamedTuple):
    """A counter is split into digits, fastest first; each adds `weight` steps to its axis."""

    axis: Term
    extent: int
    weight: int
    side: bool = False  # Of a tile: a small power of two, which is worth making part of the kernel.


@dataclass
class Tiling:
    extents: dict[Term, int]  # Axes that are missing here were merged into their inner neighbours.
    kept: list[Digit]
    reduced: list[Digit]
    vector_axis: Term | None  # One step along it is `vector_width` indices.
    vector_width: int
    spread: bool  # Those indices lie far apart, so that neighbouring threads touch neighbouring elements.
    repeats: int = 1  # Steps that one thread of a map takes.
    repeat_axis: Term | None = None  # If given, those steps are neighbours along it.
    threads_per_row: int = 1  # How many share a row, which is all that is folded into one result.
    row_threads_adjacent: bool = False
    batch: int = 1  # Steps of the loop whose loads are all started before any is used.
    resident: int = 0  # If not zero, there is no loop: a thread takes so many steps side by side.
    splits: int = 1  # Above one, the program has to be split into two passes.

    @property
    def rows(self) -> int:
        return math.prod(digit.extent for digit in self.kept)

    @property
    def length(self) -> int:
        return math.prod(digit.extent for digit in self.reduced)

    @property
    def threads(self) -> int:
        return (
            self.rows * self.threads_per_row
            if self.repeat_axis
            else -(-self.rows * self.threads_per_row // self.repeats)
        )

    def steps(self, axis: Term) -> int:
        length = self.vector_width if axis is self.vector_axis else self.repeats if axis is self.repeat_axis else 1
        return -(-self.extents[axis] // length)

    def without_merged(self, index: Linear) -> Linear:
        merged = [v for v in variables([index]) if v.kind is Kind.AXIS and v not in self.extents]
        return Linear(index.constant, tuple(term for term in index.terms if term[0] not in merged))

    def order(self, program: Program) -> Order:
        """The order in which it folds. None of its reduced axes may have been merged."""
        place, splits = program.reduced.index, program.split.extent if program.split else 1
        digits = tuple((place(axis), *rest) for axis, *rest in self.reduced)
        run = -(-self.length // (self.threads_per_row * splits))
        if self.vector_axis not in program.reduced:
            return Order(digits, run, self.threads_per_row, splits)
        return Order(digits, run, self.threads_per_row, splits, place(self.vector_axis), self.vector_width, self.spread)


def require_exact_cover(program: Program, tiling: Tiling) -> None:
    """Refuse a tiling under which threads would skip a position of the program's loops, or come to one twice."""

    def require(holds: object, fault: str) -> None:
        if not holds:
            raise AssertionError(f"vkarray planned a kernel that {fault}; please report this: {tiling}")

    for axes, digits in (program.kept, tiling.kept), (program.reduced, tiling.reduced):
        looped = [axis for axis in axes if axis in tiling.extents]
        positions = math.prod(map(tiling.extents.__getitem__, looped))
        require(positions == math.prod(axis.extent for axis in axes), "loses positions in merging its axes")
        require({digit.axis for digit in digits} == set(looped), "does not count along each of its axes")
        for axis in looped:
            own, reached = [digit for digit in digits if digit.axis is axis], 1
            for digit in own:
                require(digit.weight == reached, "counts along an axis with gaps or overlaps")
                reached *= digit.extent
            # Only an axis with several digits is tested for steps past its end.
            steps = tiling.steps(axis)
            require(reached == steps or (reached > steps and len(own) > 1), "takes the wrong number of steps")
    require(tiling.vector_axis in tiling.extents or tiling.vector_width == 1, "has a vector along no axis")
    require(not program.split or tiling.steps(program.split) == program.split.extent, "skips parts of a reduction")
    require(not program.channel or tiling.vector_axis is program.channel, "shares a texel among threads")
    require(tiling.repeats == 1 or not program.reduced, "repeats the steps of a reduction")
    if axis_repeated := tiling.repeat_axis:
        whole = axis_repeated is not tiling.vector_axis and tiling.extents[axis_repeated] % tiling.repeats == 0
        require(whole, "repeats past the end of an axis")
    require(not tiling.resident or tiling.resident * tiling.threads_per_row >= tiling.length, "drops the end of a row")
    require(tiling.threads_per_row & tiling.threads_per_row - 1 == 0, "cannot merge its threads' totals by halving")
