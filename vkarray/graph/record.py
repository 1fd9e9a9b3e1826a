"""Adding pending nodes to the graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import ref

from .. import profiling
from ..kernels.common.elements import DType, to_words
from ..kernels.fused.schedule import ORDERED_VECTOR_WIDTH
from ..kernels.ops import Call
from ..kernels.ops.reducers import INDEX, Reducer
from ..layout.views import Shape, View, broadcast_shapes, coalesced, copy_order, dense, result_order
from ..templates import memoized, templated
from .algorithms import Algorithm, Custom, Part
from .backlog import LOCK, backlog
from .evaluation import catch_up, evaluate, make_room
from .layouts import Layout, common_device, layout_of, result_layout
from .nodes import CHEAP, LOAD_COST, Base, Node, Window
from .shortage import require_room
from .specs import Gather, Map, NodeSpec, Positions, Reduce, Roll, copy_call

if TYPE_CHECKING:
    from ..device.logical import Device

_EDGE_SHARE = 16
_blank = object.__new__


class Lookup(NamedTuple):
    """Integers that pick along an axis. Negative ones count from its end, and any out of range are clamped."""

    indices: Window
    extent: int
    stride: int


def pending(spec: NodeSpec, operands: Sequence[Any]) -> Base:
    """A base for a new node in the graph, whose operands are nodes and scalars. The caller holds the lock.

    Every operation comes this way, so the constructors are written out: calling them would double its time.
    """
    layout, cost = spec.layout, 0
    if backlog.weight >= backlog.limit or spec.is_long or not layout.size:
        if backlog.rehearsal or not layout.size:
            return _outside_the_graph(spec, operands)
        make_room(spec.is_long)
        if backlog.is_spilling:
            require_room(spec, operands)
    for number, place, visits in spec.places:
        operand = operands[number]
        # An expensive node that is read at a second offset, edges apart, is the input of a stencil and will be stored.
        # Doing that now keeps each step of a time loop a small graph, with a cached plan.
        if operand.cost > CHEAP and operand.read_at != place and visits * _EDGE_SHARE >= operand.layout.size:
            if operand.read_at is None:
                operand.read_at = place
            elif place is not None:
                catch_up([operand])
        cost += operand.cost
    node, base = _blank(Node), _blank(Base)
    node.layout = base.layout = layout
    node.spec, node.operands, node.owner = spec, operands, ref(base)
    node.cost = LOAD_COST if spec.is_stored else spec.cost + spec.reads * cost
    node.memory = node.read_at = node._facts = None
    node.origin = profiling.user_line() if profiling.timeline else None
    base.node = node
    backlog.recent.append(spec.name)
    if cost:
        backlog.nodes.append(ref(node))
        backlog.weight += spec.weight
        if spec.narrows:
            backlog.narrowable[node] = None
    return base


def _outside_the_graph(spec: NodeSpec, operands: Sequence[Any]) -> Base:
    """An empty node, or one of a rehearsal."""
    if not spec.layout.size:
        return Base(Node(spec.layout))
    cost = spec.cost + spec.reads * sum(operands[place[0]].cost for place in spec.places)
    return Base(Node(spec.layout, spec, operands, LOAD_COST if spec.is_stored else cost))


@templated
def map_spec(call: Call, layout: Layout | None, *operands: tuple[Layout, View] | None) -> Map:
    arrays = [operand for operand in operands if operand]
    shape = layout.view.shape if layout else broadcast_shapes(*(view.shape for _, view in arrays))
    views = tuple([operand and operand[1].broadcast(shape) for operand in operands])
    order = result_order([view for view in views if view], len(shape))
    layouts = [*([layout] if layout else []), *(layout for layout, _ in arrays)]
    natural = result_layout(layouts, call.output, dense(shape, order))
    return Map(layout or natural, call, views)


def apply(call: Call, operands: Sequence[Window | bytes], layout: Layout | None = None) -> Base:
    """Elementwise. Windows are broadcast and cast; bytes are scalars, of the dtypes that the call takes."""
    spec = map_spec(call, layout, *[None if isinstance(x, bytes) else (x[0].layout, x[1]) for x in operands])
    with LOCK:
        return pending(spec, [x if isinstance(x, bytes) else x[0].node for x in operands])


def copy(source: Window, dtype: DType | None = None, order: str = "K") -> Base:
    """A cast, laid out as NumPy lays out a copy."""
    base, view = source
    spec = _copy_spec(base.layout, view, base.layout.dtype if dtype is None else dtype, order)
    with LOCK:
        return pending(spec, (base.node,))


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
        return pending(_positions_spec(device, count), ())


@templated
def _reduce_spec(reducer: Reducer, source: Layout, view: View, axes: Shape, keepdims: bool, dtype: DType) -> Reduce:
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
        return pending(spec, [source[0].node])


@templated
def _roll_spec(source: Layout, view: View, shifts: View) -> Roll:
    return Roll(result_layout([source], source.dtype, dense(view.shape, copy_order(view))), view, shifts)


def roll(source: Window, shifts: Shape) -> Base:
    """Move the elements on along each axis, by a number of places that is less than its extent."""
    spec = _roll_spec(source[0].layout, source[1], View(0, source[1].shape, shifts))
    with LOCK:
        return pending(spec, [source[0].node])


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
        return pending(spec, [source[0].node, *(lookup.indices[0].node for lookup in lookups)])


@templated
def _custom_spec(
    layout: Layout, algorithm: Algorithm, options: tuple[Any, ...], results: int, below: View | None,
    *windows: tuple[Layout, View] | None,
) -> Custom:  # fmt: skip
    common_device([layout, *(window[0] for window in windows if window)])
    return Custom(layout, algorithm, tuple([x and (x[0].dtype, x[1]) for x in windows]), options, results, below)


_part_spec = memoized(Part)


def custom(
    algorithm: Algorithm, windows: Sequence[Window | None], options: tuple[Any, ...], layouts: Sequence[Layout],
    below: View | None = None, numbers: bytes = b"",
) -> list[Base]:  # fmt: skip
    """The results of an algorithm. They and the windows are in buffers, and none is empty."""
    spec = _custom_spec(
        layouts[0], algorithm, options, len(layouts), below, *[x and (x[0].layout, x[1]) for x in windows]
    )
    with LOCK:
        whole = pending(spec, [window[0].node for window in windows if window] + [numbers] * algorithm.takes_numbers)
        if len(layouts) == 1:
            if spec.may_not_fit:  # An error must come before a write has made some array depend on the result.
                evaluate([whole])
            return [whole]
        parts = [pending(_part_spec(layout, number), (whole.node,)) for number, layout in enumerate(layouts)]
        for base in [whole, *(x[0] for n, x in enumerate(windows) if x and n in algorithm.overwrites)]:
            base.replace(Node(base.layout))  # What is held would have to be kept.
        evaluate(parts)  # A part that was left pending would have the algorithm run again.
        return parts
