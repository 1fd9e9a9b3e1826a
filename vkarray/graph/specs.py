"""A spec says how a pending node follows from its operands.

It knows shapes, strides and dtypes but no data. Specs are cached, and compared by identity.
"""

from __future__ import annotations

import math
from functools import cached_property, reduce
from itertools import product
from operator import mul
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from .. import thresholds
from ..kernels.common.elements import DType
from ..kernels.fused.launches import orders_of
from ..kernels.fused.program import Kind, Order, Term
from ..kernels.ops import Call
from ..kernels.ops.logic import AND
from ..kernels.ops.moves import COPY, WHERE
from ..kernels.ops.reducers import INDEX, Reducer, Unrolled
from ..kernels.ops.table import Footprint
from ..layout.linear import Linear, Variable, bounding_box, combine, index_to_offset, of, offset_to_index
from ..layout.texels import CHANNEL_AXIS
from ..layout.views import View, coalesced, dense
from ..templates import Parametric
from .fusions import Fusion, Site
from .layouts import Layout

LONGEST_UNROLLED = 8
_BOOL = np.dtype(bool)
_SUM = Reducer("add", np.dtype(np.float32), 0)
Views: TypeAlias = tuple[View | None, ...]
# A read of an array: the operand's number; if it may be the input of a stencil, the first offset; and its size.
Place: TypeAlias = tuple[int, float | None, int]


class Operands(Protocol):
    def element(self, operand: int, site: Site) -> Term: ...

    def scalar(self, operand: int, dtype: DType) -> Term: ...


class _Stored(NamedTuple):
    """The one operand of a spec, in memory."""

    layout: Layout

    def element(self, operand: int, site: Site) -> Term:
        return site.fusion.load(operand, self.layout, site.position)

    def scalar(self, operand: int, dtype: DType) -> Term:
        raise TypeError("the operand is an array")


def copy_call(dtype: DType) -> Call:
    return Call(COPY, (dtype,), dtype)


def select_call(dtype: DType) -> Call:
    """It takes the condition last."""
    return Call(WHERE, (dtype, dtype, _BOOL), dtype)


def _cast(term: Term, dtype: DType) -> Term:
    return term if term.dtype == dtype else Term(Kind.CAST, dtype, [term])


def _apply(call: Call, *args: Term) -> Term:
    return Term(Kind.APPLY, call.output, map(_cast, args, call.inputs), data=call)


def _swept(view: View, axes: View) -> View:
    return View(view.offset, view.shape + axes.shape, view.strides + axes.strides)


class NodeSpec(Parametric):
    __slots__ = (
        "arity", "cost", "folded", "is_long", "is_stored", "layout", "name", "narrows", "overwrites", "places",
        "reads", "views", "weight",
    )  # fmt: skip

    def __init__(self, layout: Layout, name: str, cost: int = 1, views: Views = ()) -> None:
        """`views` show what it reads of each operand, or are None for scalars."""
        self.layout, self.cost, self.views, self.arity = layout, cost, views, len(views)
        self.name = name  # Alike for the same line of a loop, whatever the shapes and offsets.
        self.weight = 1 + cost // 32  # Its share of the length of a kernel, where a light operation counts one.
        self.reads = 1  # How many elements of each operand go into one of the result.
        self.folded: View | None = None  # The reduced axes, if it needs a loop over them.
        self.is_long = False  # It would keep a fast device busy for longer than an evaluation takes.
        self.is_stored = False  # Its result, or a step on the way, is too much work to compute where it is read.
        self.narrows = False  # Some places of its rows may be computed without the others.
        self.overwrites: tuple[int, ...] = ()  # The operands whose memory it would rather work in.
        self.places: list[Place] = [(i, view.offset, layout.size) for i, view in enumerate(views) if view]

    @property
    def footprint(self) -> Footprint:
        """Of one element, without its operands."""
        return Footprint(4 * self.cost)

    @property
    def orders(self) -> tuple[Order, ...]:
        """If it folds, and its result depends on the order of that: the order of each pass."""
        return ()

    def reach(self, operand: int) -> View:
        """All that it may read of an operand that is an array."""
        view = self.views[operand]
        assert view
        return view

    def element(self, site: Site, operands: Operands) -> Term:
        raise NotImplementedError


class _Strided(NodeSpec):
    """Each operand is read through a view with the result's shape."""

    @cached_property
    def _coalesced(self) -> list[View]:
        # With fewer axes, fewer reshapes of the result need a division.
        return coalesced(self.layout.view, *filter(None, self.views))

    def _offsets(self, site: Site) -> list[Linear]:
        whole, *views = self._coalesced
        index = site.fusion.index(site.position, whole)
        return [index_to_offset(index, view) for view in views]


class Map(_Strided):
    """An elementwise call. An operand without a view is a scalar."""

    def __init__(self, layout: Layout, call: Call, views: Views) -> None:
        super().__init__(layout, call.op.name, call.cost, views)
        self.call = call
        self.made_from(layout, call, views)

    @property
    def copied(self) -> View | None:
        """If it only copies and casts, the view that it reads."""
        return self.views[0] if self.call.op is COPY else None

    @property
    def footprint(self) -> Footprint:
        return self.call.footprint(self.layout.device.adapter.target)

    def element(self, site: Site, operands: Operands) -> Term:
        offsets = iter(self._offsets(site))
        args = [
            operands.element(i, site.at(next(offsets))) if view else operands.scalar(i, self.call.inputs[i])
            for i, view in enumerate(self.views)
        ]
        return _cast(_apply(self.call, *args), self.layout.dtype)


class Positions(NodeSpec):
    """Each element's own offset."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, "positions")
        self.made_from(layout)

    def element(self, site: Site, operands: Operands) -> Term:
        return Term(Kind.POSITION, INDEX, indices=[site.position])


class Gather(_Strided):
    """The first operand, moved on by each of the others: an index into one of `axes`."""

    def __init__(self, layout: Layout, views: Views, axes: View) -> None:
        super().__init__(layout, "gather", 4, views)
        self._axes, self.places[0] = axes, (0, math.nan, layout.size)  # NaN differs from every place.
        self.made_from(layout, views, axes)

    def reach(self, operand: int) -> View:
        return super().reach(operand) if operand else _swept(super().reach(0), self._axes)

    def element(self, site: Site, operands: Operands) -> Term:
        start, *offsets = self._offsets(site)
        for i, (offset, extent, stride) in enumerate(zip(offsets, self._axes.shape, self._axes.strides), 1):
            index = Term(Kind.LOOKUP, args=[_cast(operands.element(i, site.at(offset)), INDEX)], extent=extent)
            start = combine((start, of(index)), (1, stride))
        return operands.element(0, site.at(start))


class Roll(NodeSpec):
    """The operand, moved on along each axis by the stride of `shifts`. What leaves one end comes in at the other."""

    def __init__(self, layout: Layout, view: View, shifts: View) -> None:
        super().__init__(layout, "roll", 4, (view,))
        self._view, self._shifts, self.places[0] = view, shifts, (0, math.nan, layout.size)
        self.made_from(layout, view, shifts)

    def element(self, site: Site, operands: Operands) -> Term:
        axes = zip(site.fusion.index(site.position, self.layout.view), self._shifts.shape, self._shifts.strides)
        index = [site.fusion.wrap(i.shifted(n - shift), n) if shift else i for i, n, shift in axes]
        return operands.element(0, site.at(index_to_offset(index, self._view)))


class Reduce(_Strided):
    """The operand is read through `kept`, plus every offset of `reduced`."""

    def __init__(self, layout: Layout, reducer: Reducer, source: Layout, kept: View, reduced: View) -> None:
        length = reduced.size
        unrolled = length <= LONGEST_UNROLLED
        super().__init__(layout, reducer.op, int(length) * reducer.cost if unrolled else 1, (kept,))
        self.reducer, self._source, self._kept, self._reduced = reducer, source, kept, reduced
        self.length, self.is_stored, self.places = length, not unrolled, [(0, kept.offset, layout.size * length)]
        self.reads, self.folded = (int(length), None) if unrolled else (1, reduced)
        self.is_long = not unrolled and layout.size * length >= thresholds.LONG_REDUCTION
        self.made_from(layout, reducer, source, kept, reduced)

    def reach(self, operand: int) -> View:
        return _swept(self._kept, self._reduced)

    @property
    def footprint(self) -> Footprint:
        return self.reducer.footprint(self.layout.device.adapter.target) * self.reads

    @cached_property
    def orders(self) -> tuple[Order, ...]:
        """Those that suit a stored operand. Every kernel keeps to them, so that fusion never changes a rounding."""
        if not (self.folded and self.reducer.ordered):
            return ()
        if self.reducer.sequential:
            return (Order.in_sequence(self.folded.shape),)
        fusion = Fusion(self.layout.view, 0, self.layout.device.limits.images)
        term = self.element(Site(fusion, False, fusion.position), _Stored(self._source))
        fusion.store(1, self.layout, fusion.position, term)
        return orders_of(fusion.program, self.layout.device)

    @cached_property
    def resident_orders(self) -> tuple[Order, ...]:
        """Those for a kernel that keeps its rows in registers. If any order will do, it is that of a sum."""
        if self.reducer.ordered:
            return self.orders
        return Reduce(self.layout, _SUM, self._source, self._kept, self._reduced).orders

    def element(self, site: Site, operands: Operands) -> Term:
        (start,), reducer, reduced = self._offsets(site), self.reducer, self._reduced
        if self.folded is None:
            offsets = [sum(map(mul, index, reduced.strides)) for index in product(*map(range, reduced.shape))]
            elements = [_cast(operands.element(0, site.at(start.shifted(n))), reducer.dtype) for n in offsets]
            folded = Term(Kind.APPLY, reducer.result_dtype, elements, data=Unrolled(reducer, len(elements)))
            return _cast(folded, self.layout.dtype)
        index = site.fusion.fold(reduced)
        element = operands.element(0, Site(site.fusion, True, combine((start, *index), (1, *reduced.strides))))
        counted = [index_to_offset(index, dense(reduced.shape))] if reducer.needs_index else []
        state = Term(Kind.FOLD, None, [_cast(element, reducer.dtype)], counted, reducer)
        return _cast(Term(Kind.RESULT, reducer.result_dtype, [state]), self.layout.dtype)


class Patch(NodeSpec):
    """The first operand, with `region` replaced by the second as seen through `source`. Both are `ascending`."""

    def __init__(self, layout: Layout, region: View, source: View) -> None:
        super().__init__(layout, "patch", 8, (layout.view, source))
        self.region, self.source = region, source
        self.places = [(0, None, 0), (1, source.offset, region.size)]
        self.made_from(layout, region, source)

    def element(self, site: Site, operands: Operands) -> Term:
        fusion, whole, dtype = site.fusion, self.layout.view, self.layout.dtype
        variables = [Variable(n) for n in self.region.shape]
        flat = index_to_offset([of(variable) for variable in variables], self.region)
        by_axis = offset_to_index(flat, whole)
        # Solve `position == flat` for the region's variables: axis by axis if possible, since that spares divisions.
        equations = [(site.position, flat)] if by_axis is None else zip(fusion.index(site.position, whole), by_axis)
        limits, solution = list[tuple[Linear, int]](), dict[Variable, Linear]()
        for given, target in equations:
            rest = given.shifted(-target.constant)
            for variable, step in target.terms:
                limits.append((rest, variable.extent * step))
                solution[variable], rest = fusion.divide(fusion.clamp(*limits[-1]), step)
            limits.append((rest, 1))

        if any(rest.bounds[1] < 0 or rest.bounds[0] >= limit for rest, limit in limits):
            return operands.element(0, site)
        new = operands.element(1, site.at(index_to_offset([solution[v] for v in variables], self.source)))
        tests = [Term(Kind.INSIDE, _BOOL, indices=[rest], data=n) for rest, n in limits if not rest.within(n)]
        if not tests:
            return _cast(new, dtype)
        inside = reduce(lambda a, b: _apply(Call(AND, (_BOOL, _BOOL), _BOOL), a, b), tests)
        return _apply(select_call(dtype), new, operands.element(0, site), inside)


class Write(Patch):
    """A patch that is made in the first operand's memory."""

    def __init__(self, layout: Layout, region: View, source: View) -> None:
        super().__init__(layout, region, source)
        self.is_stored, self.overwrites = True, (0,)

    @cached_property
    def window(self) -> View:
        """What is stored: the region or, in a texture, a box of whole texels around it."""
        if not self.layout.texture:
            return self.region
        box = [slice(low, high + 1) for low, high in bounding_box(self.region, self.layout.view)]
        if len(box) >= -CHANNEL_AXIS:
            box[CHANNEL_AXIS] = slice(box[CHANNEL_AXIS].start // 4 * 4, -(-box[CHANNEL_AXIS].stop // 4) * 4)
        return self.layout.view.indexed(box)

    def written(self, site: Site, operands: Operands) -> Term:
        """`element`, at a site that runs over the window."""
        if self.layout.texture:
            return self.element(site, operands)
        offset = index_to_offset([of(axis) for axis in site.axes], self.source)
        return _cast(operands.element(1, site.at(offset)), self.layout.dtype)
