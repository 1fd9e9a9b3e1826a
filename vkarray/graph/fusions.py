"""A fusion is a kernel while it is being planned: its loops, what it loads and stores, and its index arithmetic."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from .. import thresholds
from ..kernels.common.elements import DType
from ..kernels.fused.program import Kind, Order, Program, Slot, Store, Term, new_axis
from ..kernels.fused.schedule import ORDERED_VECTOR_WIDTH
from ..kernels.ops.table import Footprint
from ..layout.linear import Linear, combine, index_to_offset, of, offset_to_index
from ..layout.texels import index_to_texel, nchw
from ..layout.views import View, coalesced
from .layouts import Layout

_MOST_STORES = 16


def slot_of(number: int, layout: Layout) -> Slot:
    return Slot(number, layout.dtype, layout.texture, layout.size)


def _covers(axes: list[Term], position: Linear, size: int) -> bool:
    view = View(position.constant, tuple(axis.extent for axis in axes), tuple(map(position.coefficient, axes)))
    if view.size != size or len(position.terms) != len(axes):
        return False
    return size == 1 or coalesced(view) == [View(0, (size,), (1,))]


class Fusion:
    """It loops over the elements of `view`. Fusions of a higher `stage` run earlier."""

    def __init__(self, view: View, stage: int, image_limit: int) -> None:
        self.view, self.stage, self._image_limit = view, stage, image_limit
        view = view.squeezed()
        self.program = Program([new_axis(n) for n in view.shape])
        self.position = index_to_offset([of(axis) for axis in self.program.kept], view)
        self.folded: View | None = None  # The reduced axes, as its reductions step through their operands.
        self.writes: list[int] = []  # The nodes that it computes in the memory of others.
        self.footprint = Footprint()  # Of what it computes for one element.
        self.loads: defaultdict[int, set[Linear]] = defaultdict(set)
        self.stores: list[tuple[int, Linear]] = []
        self.spills: dict[int, Slot] = {}  # Textures past the device's limit, to be read from buffer copies.
        self._images: set[int] = set()
        self._derived: defaultdict[tuple[Kind, Linear], list[Term]] = defaultdict(list)

    def position_in(self, view: View) -> Linear | None:
        """Where its loops are in another view. None unless that has their shape."""
        view, axes = view.squeezed(), self.program.kept
        fits = self.folded is None and view.shape == tuple([axis.extent for axis in axes])
        return index_to_offset([of(axis) for axis in axes], view) if fits else None

    def clamp(self, index: Linear, extent: int) -> Linear:
        """The index where it is in `range(extent)`, and elsewhere one that is."""
        return index if index.within(extent) else self._derive(Kind.CLAMP, index, extent, extent)

    def wrap(self, index: Linear, extent: int) -> Linear:
        """The remainder of an index in `range(2 * extent)`."""
        return self._derive(Kind.WRAP, index, extent, extent)

    def unclamped(self, position: Linear, whole: View) -> Linear:
        """Without the clamps that it stays in range without. What is read where a clamp takes hold is never used."""
        for variable, coefficient in position.terms:
            if isinstance(variable, Term) and variable.kind is Kind.CLAMP:
                plain = combine((position, of(variable), variable.indices[0]), (1, -coefficient, coefficient))
                if plain.within(whole.size) and offset_to_index(plain, whole) is not None:
                    return self.unclamped(plain, whole)
        return position

    def divide(self, index: Linear, divisor: int) -> tuple[Linear, Linear]:
        """Quotient and remainder of an index that is never negative."""
        if divisor == 1:
            return index, Linear()
        quotient = self._derive(Kind.QUOTIENT, index, divisor, index.bounds[1] // divisor + 1)
        return quotient, self.clamp(combine((index, quotient), (1, -divisor)), divisor)

    def index(self, position: Linear, whole: View) -> tuple[Linear, ...]:
        """The index at an offset of a dense view."""
        index = offset_to_index(position, whole)
        if index is not None:
            return index
        digits = [Linear()] * len(whole.shape)
        for axis in sorted(range(len(digits)), key=lambda a: -whole.strides[a]):
            if whole.shape[axis] > 1:
                digits[axis], position = self.divide(position, whole.strides[axis])
        return tuple(digits)

    def can_fold(self, reduced: View, orders: tuple[Order, ...]) -> bool:
        if self.folded not in (None, reduced):
            return False
        if orders and self.program.orders:
            return orders == self.program.orders
        return self._shares_vector(self.program.channel, orders)

    def _shares_vector(self, channel: Term | None, orders: tuple[Order, ...]) -> bool:
        """Whether vectors can run along the channels of a texture, as its store needs, and keep to these orders."""
        if not (channel and orders):
            return True
        if channel in self.program.kept:
            return orders[0].vector_width == 1
        vector = self.program.reduced.index(channel), min(4, channel.extent), False
        return vector == (orders[0].vector_axis, orders[0].vector_width, orders[0].spread)

    def is_short_with(self, more: Footprint, orders: tuple[Order, ...] = (), *, resident: bool = False) -> bool:
        """Whether it would still be quick to compile, at its least possible vector width."""
        orders = orders or self.program.orders
        width = 4 if self.program.channel else orders[0].vector_width if orders else 1
        total = self.footprint + more
        if resident or self.program.resident:  # Kernels that pass over the rows in loops have each call just once.
            return (total.instructions + total.called) * width * orders[0].run <= thresholds.KERNEL_LENGTH
        return total.length * width <= thresholds.KERNEL_LENGTH

    def loops_within(self, limit: int, more: Footprint, orders: tuple[Order, ...] = ()) -> bool:
        """Whether a thread would stay within a driver's limit on iterations. A fixed order fixes its steps too."""
        run = max((order.run for order in orders or self.program.orders), default=2)
        return not limit or (self.footprint.turns + more.turns) * ORDERED_VECTOR_WIDTH * run <= limit

    def fold(self, reduced: View) -> list[Linear]:
        """The indices along the reduced axes, which all the fusion's reductions share."""
        if self.folded is None:
            self.folded, self.program.reduced = reduced, [new_axis(n) for n in reduced.shape]
        return [of(axis) for axis in self.program.reduced]

    def _across_and_along(self, position: Linear) -> tuple[list[Term], list[Term]]:
        """The kept axes on which the position depends, and the others, the slowest first."""
        across = [axis for axis in self.program.kept if position.coefficient(axis)]
        along = [axis for axis in self.program.kept if axis not in across]
        return across, sorted(along, key=lambda axis: -self.position.coefficient(axis))

    def has_rows(self, position: Linear, size: int, reduced: View) -> bool:
        """Whether it runs along rows like `reduced`, and `position` gives each of them one of a node's elements."""
        across, along = self._across_and_along(position)
        if self.folded is None:
            row = View(0, tuple(axis.extent for axis in along), tuple(map(self.position.coefficient, along)))
            fits = row == reduced and self.program.channel not in along
        else:
            fits = self.folded == reduced and not along
        return fits and reduced.strides[-1] == 1 and _covers(across, position, size)

    def keep_rows(self, position: Linear, view: View, reduced: View, orders: tuple[Order, ...]) -> None:
        """Keep such rows in registers. A map becomes a loop over the rows, and all that it did goes inside."""
        program = self.program
        if self.folded is None:
            program.kept, program.reduced = self._across_and_along(position)
            program.stores = [store._replace(inner=True) for store in program.stores]
            self.view, self.position, self.folded = view, position, reduced
        program.orders, program.resident = orders, True

    def can_store(self, layout: Layout, position: Linear, orders: tuple[Order, ...] = ()) -> bool:
        if len(self.stores) >= _MOST_STORES:
            return False
        if not layout.texture:
            return True
        if len(self._images) >= self._image_limit - 1 or offset_to_index(position, layout.view) is None:
            return False
        # One thread must write all of a texel, so its vector has to run along the channels.
        channel = self._locate(layout, position)[-1]
        axes = [self.program.channel] if self.program.channel else self.program.kept + self.program.reduced
        orders = orders or self.program.orders
        along_channels = any(channel == of(axis) and self._shares_vector(axis, orders) for axis in axes)
        return along_channels or nchw(layout.view.shape)[1] == 1

    def store(self, number: int, layout: Layout, position: Linear, term: Term, inner: bool = False) -> None:
        indices = self._locate(layout, position)
        if layout.texture:
            self._images.add(number)
            for axis, _ in indices[-1].terms:
                assert isinstance(axis, Term)
                self.program.channel = axis
        self.stores.append((number, position))
        self.program.stores.append(Store(slot_of(number, layout), indices, term, inner))

    def load(
        self, number: int, layout: Layout, position: Linear, scratch: Callable[[DType, int], Slot] | None = None
    ) -> Term:
        self.loads[number].add(position)
        if layout.texture and number not in self._images:
            if scratch and len(self._images) == self._image_limit:
                if number not in self.spills:
                    self.spills[number] = scratch(layout.dtype, layout.size)
                return Term(Kind.LOAD, layout.dtype, (), [position], self.spills[number])
            self._images.add(number)
        return Term(Kind.LOAD, layout.dtype, (), self._locate(layout, position), slot_of(number, layout))

    def _locate(self, layout: Layout, position: Linear) -> tuple[Linear, ...]:
        return index_to_texel(self.index(position, layout.view), layout.view.shape) if layout.texture else (position,)

    def _derive(self, kind: Kind, index: Linear, number: int, extent: int) -> Linear:
        known = self._derived[kind, index]
        term = next((term for term in known if term.data == number), None)
        if term is None:
            known.append(term := Term(kind, indices=[index], data=number, extent=extent))
        return of(term)


class Site(NamedTuple):
    """A place in a fusion where an element of some node is wanted, and which element that is."""

    fusion: Fusion
    inner: bool  # Within the loop over the reduced axes.
    position: Linear

    @property
    def axes(self) -> list[Term]:
        return self.fusion.program.kept + self.fusion.program.reduced if self.inner else self.fusion.program.kept

    @property
    def visits(self) -> int:
        return math.prod(axis.extent for axis in self.axes)

    def covers(self, size: int) -> bool:
        """Whether it comes to each of a node's elements exactly once."""
        return _covers(self.axes, self.position, size)

    def at(self, position: Linear) -> Site:
        return Site(self.fusion, self.inner, position)
