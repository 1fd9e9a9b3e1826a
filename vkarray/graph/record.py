"""Adding pending nodes to the graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import ref

import numpy as np

from .. import profiling, thresholds
from ..errors import NoKernel
from ..kernels.common.elements import DType, to_words
from ..kernels.fused.schedule import ORDERED_VECTOR_WIDTH
from ..kernels.ops import Call
from ..kernels.ops.moves import MOVES
from ..kernels.ops.reducers import INDEX, Reducer
from ..kernels.ops.reinterpret import Reinterpret
from ..layout.views import Shape, View, broadcast_shapes, coalesced, copy_order, dense, result_order
from ..templates import Untraceable, memoized, symbolic, templated
from .backlog import LOCK, backlog
from .evaluation import catch_up, make_room
from .layouts import Layout, layout_of, result_layout
from .nodes import CHEAP, LOAD_COST, Base, Node, Window
from .specs import Gather, Map, NodeSpec, Positions, Reduce, Roll, Write, copy_call

if TYPE_CHECKING:
    from ..device.logical import Device

_EDGE_SHARE = 16


class Lookup(NamedTuple):
    """Integers that pick along an axis. Negative ones count from its end, and any out of range are clamped."""

    indices: Window
    extent: int
    stride: int


def pending(spec: NodeSpec, operands: Sequence[Any], *, alone: bool = True) -> Node:
    """A new node in the graph, whose operands are nodes and scalars. The caller holds the lock.

    Unless it is `alone`, it is one of several steps, between which nothing may be evaluated. See `Trace`.
    """
    layout, cost = spec.layout, 0
    if not layout.size:
        return Node(layout)
    if symbolic.active:
        return _rehearsed(spec, operands)
    if alone:
        if backlog.deferred or backlog.weight >= thresholds.PENDING_WEIGHT or spec.is_long:
            make_room(spec.is_long)
        backlog.recent.append(spec.name)
    for number, place in spec.places:
        operand = operands[number]
        if operand.cost > CHEAP and operand.read_at != place and alone:
            note_read(operand, place, spec.visits)
        cost += operand.cost
    node = Node(layout, spec, operands, LOAD_COST if spec.folded else spec.cost + spec.reads * cost)
    if cost:
        backlog.nodes.append(ref(node))
        backlog.weight += spec.weight
    if profiling.timeline:
        node.origin = profiling.user_line()
    return node


def _rehearsed(spec: NodeSpec, operands: Sequence[Any]) -> Node:
    """A node for a template's trace. It is no part of the graph."""
    if type(spec) is Write:
        raise Untraceable("a write in place would run")
    return Node(spec.layout, spec, operands, spec.cost + sum(operands[number].cost for number, _ in spec.places))


def note_read(node: Node, place: float | None, visits: int) -> None:
    """Note where an expensive node is read, other than at its edges. At a second offset, store it: this is a stencil.

    It would be stored in any case. Doing so now keeps each step of a time loop a small graph, with a cached plan.
    """
    if place is None or visits * _EDGE_SHARE < node.layout.size:
        return
    if node.read_at is None:
        node.read_at = place
    elif node.read_at != place:
        catch_up([node])


def is_supported(device: Device, *dtypes: DType) -> bool:
    return device.adapter.float64 or not any(dtype in (np.float64, np.complex128) for dtype in dtypes)


def require_support(device: Device, *dtypes: DType) -> None:
    if not is_supported(device, *dtypes):
        raise NoKernel(f"{device.name} has no float64")


@templated
def map_spec(call: Call, layout: Layout | None, *operands: tuple[Layout, View] | None) -> Map:
    arrays = [operand for operand in operands if operand]
    shape = layout.view.shape if layout else broadcast_shapes(*(view.shape for _, view in arrays))
    views = tuple([operand and operand[1].broadcast(shape) for operand in operands])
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
    spec = map_spec(call, layout, *[None if isinstance(x, bytes) else (x[0].layout, x[1]) for x in operands])
    with LOCK:
        return Base(pending(spec, [x if isinstance(x, bytes) else x[0].node for x in operands]))


def copy(source: Window, dtype: DType | None = None, order: str = "K") -> Base:
    """A cast, laid out as NumPy lays out a copy."""
    base, view = source
    spec = _copy_spec(base.layout, view, base.layout.dtype if dtype is None else dtype, order)
    with LOCK:
        return Base(pending(spec, (base.node,)))


@templated
def _copy_spec(source: Layout, view: View, dtype: DType, order: str) -> Map:
    layout = result_layout([source], dtype, dense(view.shape, copy_order(view, order)))
    return map_spec(copy_call(dtype), layout, (source, view))


def fill(layout: Layout, number: object) -> Base:
    return apply(copy_call(layout.dtype), [to_words(number, layout.dtype)], layout)


@memoized
def _positions_spec(device: Device, count: int) -> Positions:
    return Positions(layout_of(device, INDEX, dense((count,)), texture=False, pinned=False))


def positions(device: Device, count: int) -> Base:
    """0, 1, 2, ... as int64."""
    with LOCK:
        return Base(pending(_positions_spec(device, count), ()))


@templated
def _reduce_spec(reducer: Reducer, source: Layout, view: View, axes: Shape, keepdims: bool, dtype: DType) -> Reduce:
    require_support(source.device, source.dtype, reducer.dtype, dtype)
    kept = view.indexed([(slice(1) if keepdims else 0) if a in axes else slice(None) for a in range(len(view.shape))])
    order = None if reducer.needs_index else result_order([kept], len(kept.shape))
    reduced = view.permuted(axes).squeezed()._replace(offset=0)
    if reducer.ordered:
        reduced = reduced.permuted(sorted(range(len(reduced.shape)), key=lambda axis: -abs(reduced.strides[axis])))
        # Vector accesses straddle rows of an odd length, so such rows are joined for stored and fused operands alike.
        if (
            len(reduced.shape) > 1
            and reduced.shape[-1] % ORDERED_VECTOR_WIDTH
            and not (source.texture or reducer.sequential)
        ):
            (joined,) = coalesced(reduced)
            kept, reduced = kept._replace(offset=kept.offset + joined.offset), joined._replace(offset=0)
    return Reduce(result_layout([source], dtype, dense(kept.shape, order)), reducer, source, kept, reduced)


def reduce(reducer: Reducer, source: Window, axes: Shape, keepdims: bool, dtype: DType) -> Base:
    """Fold along these axes, none of which is empty, and cast the result to `dtype`."""
    spec = _reduce_spec(reducer, source[0].layout, source[1], axes, keepdims, dtype)
    with LOCK:
        return Base(pending(spec, [source[0].node]))


@templated
def _roll_spec(source: Layout, view: View, shifts: View) -> Roll:
    return Roll(result_layout([source], source.dtype, dense(view.shape, copy_order(view))), view, shifts)


def roll(source: Window, shifts: Shape) -> Base:
    """Move the elements on along each axis, by a number of places that is less than its extent."""
    spec = _roll_spec(source[0].layout, source[1], View(0, source[1].shape, shifts))
    with LOCK:
        return Base(pending(spec, [source[0].node]))


@templated
def _gather_spec(source: Layout, view: View, axes: View, *lookups: tuple[Layout, View]) -> Gather:
    layout = result_layout([source, *(lookup[0] for lookup in lookups)], source.dtype, dense(view.shape))
    views = (view, *(lookup[1].broadcast(view.shape) for lookup in lookups))
    return Gather(layout, views, axes)


def gather(source: Window, lookups: Sequence[Lookup]) -> Base:
    """`source` has the result's shape and shows the elements for indices of zero; each lookup broadcasts to it."""
    axes = View(0, tuple([lookup.extent for lookup in lookups]), tuple([lookup.stride for lookup in lookups]))
    spec = _gather_spec(source[0].layout, source[1], axes, *[(base.layout, view) for (base, view), _, _ in lookups])
    with LOCK:
        return Base(pending(spec, [source[0].node, *(lookup.indices[0].node for lookup in lookups)]))
