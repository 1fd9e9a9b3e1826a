"""An array as it continues past its edges."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from functools import reduce
from operator import and_
from typing import NamedTuple

from spirv import Value, select

from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import DType
from ..common.tiles import real

Positions = Sequence[Sequence[Value]]


class Border(IntEnum):
    """What follows the elements `abc`."""

    CONSTANT = 0
    NEAREST = 1  # ccc
    WRAP = 2  # abc
    REFLECT = 3  # cba
    MIRROR = 4  # bab


class Edges(NamedTuple):
    """One axis of the array. Its positions count from `before` elements ahead of the first."""

    extent: Value
    stride: Value
    before: Value

    def source(self, position: Value, border: Value) -> Value:
        """The index of the element that is repeated there. It is in range whatever the position and the border."""
        k, last, unmoved = position.k, self.extent - 1, position - self.before
        index = k.variable(unmoved)
        with k.when(unmoved > last):
            is_ahead, wraps = position < self.before, border == Border.WRAP.value
            turn = 2 * last + ((border != Border.MIRROR.value) | (last == 0)).to(last.type)
            period = select(wraps, self.extent, turn + (turn & 1))
            phase = select(is_ahead, ~unmoved, unmoved) % period
            phase = select(is_ahead, period - 1 - phase, phase)
            repeated = select(phase > last, turn - phase, phase)
            index.store(select(border >= Border.WRAP.value, repeated, select(is_ahead, 0, last)))
        return index.load()


class Extended(NamedTuple):
    buffer: Buffer
    offset: Value
    border: Value
    fill: Value
    axes: Sequence[Edges]

    def is_within(self, position: Sequence[Value]) -> Value:
        return reduce(and_, [p - axis.before < axis.extent for axis, p in zip(self.axes, position)])

    def load_within(self, positions: Positions, dtype: DType) -> list[Value]:
        """`load`, where no position is beyond an edge."""
        return self._load([[p - axis.before for axis, p in zip(self.axes, position)] for position in positions], dtype)

    def load(self, positions: Positions, dtype: DType) -> list[Value]:
        indices = [[axis.source(p, self.border) for axis, p in zip(self.axes, position)] for position in positions]
        return [
            select(self.is_within(position) | (self.border != Border.CONSTANT.value), x, self.fill)
            for position, x in zip(positions, self._load(indices, dtype))
        ]

    def _load(self, indices: Positions, dtype: DType) -> list[Value]:
        """No branch comes between the loads, so all are in flight together."""
        offsets = [sum((i * axis.stride for axis, i in zip(self.axes, index)), self.offset) for index in indices]
        return [real(cast(x, self.buffer.dtype, dtype)) for x in [self.buffer[offset] for offset in offsets]]
