"""Adding pending values to the graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import ref

import numpy as np

from .. import profiling, thresholds
from ..caches import cached
from ..errors import NoKernel
from ..kernels.common.elements import DType, to_words
from ..kernels.fused.schedule import ORDERED_LANES
from ..kernels.ops import Call
from ..kernels.ops.moves import MOVES
from ..kernels.ops.reducers import INDEX, Reducer
from ..kernels.ops.reinterpret import Reinterpret
from ..layout.views import Shape, View, broadcast_shapes, coalesced, copy_order, dense, result_order
from .backlog import LOCK, backlog
from .evaluation import catch_up, make_room
from .layouts import Layout, result_layout
from .nodes import CHEAP, LOAD_COST, Base, Value, Window
from .specs import Form, Gather, Map, Positions, Reduce, copy_call

if TYPE_CHECKING:
    from ..device.logical import Device

_FORMS = 4096
_EDGE_SHARE = 16


class Lookup(NamedTuple):
    """Integers that pick along an axis. Negative ones count from its end, and any out of range are clamped."""

    indices: Window
    extent: int
    stride: int


def pending(form: Form, operands: Sequence[Any], *, alone: bool = True) -> Value:
    """A new value in the graph, from values and scalars. The caller holds the lock.

    Unless it is `alone`, it is one of several steps, between which nothing may be evaluated. See `Recipe`.
    """
    layout, cost = form.layout, 0
    if not layout.size:
        return Value(layout)
    if alone:
        if backlog.deferred or backlog.weight >= thresholds.PENDING_WEIGHT or form.is_long:
            make_room(form.is_long)
        backlog.recent.append(form.name)
    for number, place in form.places:
        operand = operands[number]
        if operand.cost > CHEAP and operand.read_at != place and alone:
            note_read(operand, place, form.visits)
        cost += operand.cost
    value = Value(layout, form, operands, LOAD_COST if form.folded else form.cost + form.reads * cost)
    if cost:
        backlog.values.append(ref(value))
        backlog.weight += form.weight
    if profiling.timeline:
        value.origin = profiling.user_line()
    return value


def note_read(value: Value, place: float | None, visits: int) -> None:
    """A dear value that is read at two offsets, and not just at its edges, feeds a stencil and is stored in any case.

    Storing it now keeps each step of a time loop a small graph, whose plan is already cached.
    """
    if place is None or visits * _EDGE_SHARE < value.layout.size:
        return
    if value.read_at is None:
        value.read_at = place
    elif value.read_at != place:
        catch_up([value])


def require_support(device: Device, *dtypes: DType) -> None:
    if not device.adapter.float64 and any(dtype in (np.float64, np.complex128) for dtype in dtypes):
        raise NoKernel(f"{device.name} has no float64")


@cached(_FORMS)
def map_form(call: Call, layout: Layout | None, *operands: tuple[Layout, View] | None) -> Map:
    arrays = [operand for operand in operands if operand]
    shape = layout.view.shape if layout else broadcast_shapes(*(view.shape for _, view in arrays))
    views = [operand and operand[1].broadcast(shape) for operand in operands]
    order = result_order([view for view in views if view], len(shape))
    layouts = [*([layout] if layout else []), *(layout for layout, _ in arrays)]
    natural = result_layout(layouts, call.output, dense(shape, order))
    casts = any(x and x[0].dtype != dtype for x, dtype in zip(operands, call.inputs))
    # A reinterpretation casts only the integers that number its pieces.
    moves = (call.op in MOVES and not casts) or isinstance(call, Reinterpret)
    if not moves or (layout or natural).dtype != call.output:
        require_support(natural.device, call.output, *call.inputs, *(layout.dtype for layout in layouts))
    return Map(layout or natural, call, views)


def apply(call: Call, operands: Sequence[Window | bytes], layout: Layout | None = None) -> Base:
    """Elementwise. Windows are broadcast and cast; bytes are scalars, of the dtypes that the call takes."""
    form = map_form(call, layout, *[None if isinstance(x, bytes) else (x[0].layout, x[1]) for x in operands])
    with LOCK:
        return Base(pending(form, [x if isinstance(x, bytes) else x[0].value for x in operands]))


def copy(source: Window, dtype: DType | None = None, order: str = "K") -> Base:
    """A cast, laid out as NumPy lays out a copy."""
    layout = _copy_layout(source[0].layout, source[1], source[0].layout.dtype if dtype is None else dtype, order)
    return apply(copy_call(layout.dtype), [source], layout)


@cached(_FORMS)
def _copy_layout(source: Layout, view: View, dtype: DType, order: str) -> Layout:
    return result_layout([source], dtype, dense(view.shape, copy_order(view, order)))


def fill(layout: Layout, number: object) -> Base:
    return apply(copy_call(layout.dtype), [to_words(number, layout.dtype)], layout)


@cached(_FORMS)
def _positions_form(device: Device, count: int) -> Positions:
    return Positions(Layout(device, INDEX, dense((count,)), texture=False, pinned=False), "positions")


def positions(device: Device, count: int) -> Base:
    """0, 1, 2, ... as int64."""
    with LOCK:
        return Base(pending(_positions_form(device, count), ()))


@cached(_FORMS)
def _reduce_form(reducer: Reducer, source: Layout, view: View, axes: Shape, keepdims: bool, dtype: DType) -> Reduce:
    require_support(source.device, source.dtype, reducer.dtype, dtype)
    kept = view.indexed([(slice(1) if keepdims else 0) if a in axes else slice(None) for a in range(len(view.shape))])
    order = None if reducer.needs_index else result_order([kept], len(kept.shape))
    reduced = view.permuted(axes).squeezed()._replace(offset=0)
    if reducer.ordered:
        reduced = reduced.permuted(sorted(range(len(reduced.shape)), key=lambda axis: -abs(reduced.strides[axis])))
        # Vector accesses straddle rows of an odd length, so such rows are joined for stored and fused operands alike.
        if len(reduced.shape) > 1 and reduced.shape[-1] % ORDERED_LANES and not (source.texture or reducer.sequential):
            (joined,) = coalesced(reduced)
            kept, reduced = kept._replace(offset=kept.offset + joined.offset), joined._replace(offset=0)
    return Reduce(result_layout([source], dtype, dense(kept.shape, order)), reducer, source, kept, reduced)


def reduce(reducer: Reducer, source: Window, axes: Shape, keepdims: bool, dtype: DType) -> Base:
    """Fold along these axes, none of which is empty, and cast the result to `dtype`."""
    form = _reduce_form(reducer, source[0].layout, source[1], axes, keepdims, dtype)
    with LOCK:
        return Base(pending(form, [source[0].value]))


@cached(_FORMS)
def _gather_form(source: Layout, view: View, *lookups: tuple[Layout, View, int, int]) -> Gather:
    layout = result_layout([source, *(lookup[0] for lookup in lookups)], source.dtype, dense(view.shape))
    views = [view, *(lookup[1].broadcast(view.shape) for lookup in lookups)]
    return Gather(layout, views, [lookup[2:] for lookup in lookups])


def gather(source: Window, lookups: Sequence[Lookup]) -> Base:
    """`source` has the result's shape and shows the elements for indices of zero; each lookup broadcasts to it."""
    described = [(base.layout, view, extent, stride) for (base, view), extent, stride in lookups]
    form = _gather_form(source[0].layout, source[1], *described)
    with LOCK:
        return Base(pending(form, [source[0].value, *(lookup.indices[0].value for lookup in lookups)]))
