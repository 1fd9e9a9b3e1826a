"""Writes: a base moves on to a new node, in the old one's memory where that is safe and saves work."""

from __future__ import annotations

from functools import partial

from ..layout.views import View, ascending, dense
from ..templates import templated
from .backlog import LOCK, backlog
from .layouts import Layout, common_device, new_layout
from .nodes import LOAD_COST, Node, Window
from .plans.execution import run
from .record import map_spec, pending, require_support
from .shortage import IF_THERE_IS_ROOM, store
from .specs import Map, NodeSpec, Patch, Write, copy_call

_MOST_PATCHES = 6


@templated
def _patch_spec(kind: type[Patch], layout: Layout, region: View, source: Layout, view: View) -> Patch:
    device = common_device([layout, source])
    if source.dtype != layout.dtype:
        require_support(device, layout.dtype, source.dtype)
    return kind(layout, *ascending(region, view.broadcast(region.shape)))


def _is_most(size: int, layout: Layout) -> bool:
    """Past three quarters of a base, one pass over all of it is as quick as a write in place, and it fuses."""
    return 4 * size > 3 * layout.size


def _joins_pending_pass(old: Node, region: View, source: Node) -> bool:
    """Whether a write can join the pass that is still to compute the old node, as a few boundary conditions can."""
    if region.size <= 1 or source.cost > LOAD_COST or source is old:
        return False
    for _ in range(_MOST_PATCHES):
        if type(old.spec) is not Patch:
            return type(old.spec) is Map and old.cost > LOAD_COST
        if _is_most(old.spec.visits, old.layout):
            return True
        old = old.operands[0]  # type: ignore[assignment]
    return False


def _whole_pass(layout: Layout, region: View, source: Layout, view: View, fusable: bool) -> NodeSpec | None:
    """The spec of a write that is best made in a pass over the whole base."""
    if region == layout.view:
        return map_spec(copy_call(layout.dtype), layout, (source, view))
    if (size := region.size) and (fusable or _is_most(size, layout)):
        return _patch_spec(Patch, layout, region, source, view)
    return None


def write(target: Window, source: Window, *, fusable: bool = False) -> None:
    """Broadcast and cast `source` into `target`. A `fusable` write stays pending even if its region is small."""
    (base, region), (origin, view) = target, source
    spec = _whole_pass(base.layout, region, origin.layout, view, fusable)
    with LOCK:
        if spec is None:
            kind = Patch if _joins_pending_pass(base.node, region, origin.node) else Write
            spec = _patch_spec(kind, base.layout, region, origin.layout, view)
            if not region.size:
                return
        node = pending(spec, (origin.node,) if type(spec) is Map else (base.node, origin.node))
        if type(spec) is Write:
            backlog.deferred.append(partial(_write_in_place, node))
        base.replace(node)


def stored_copy(node: Node, view: View, layout: Layout) -> Node:
    copy = Node(layout, map_spec(copy_call(layout.dtype), layout, (node.layout, view)), [node])
    store([copy])
    return copy


def _held_readers(old: Node, writer: Node | None) -> list[Node]:
    dependents, held = {old}, []
    for node in backlog.alive():
        if not dependents.isdisjoint(node.operands) and node is not writer:
            dependents.add(node)
            if node.owner():
                held.append(node)
    return held


def exclusive(old: Node, writer: Node | None = None) -> Node:
    """A stored node equal to `old` that only `writer` depends on: `old` once its readers are stored, or a copy."""
    if old.spec:
        store([old])
    if readers := _held_readers(old, writer):
        if sum(reader.layout.nbytes for reader in readers) > max(old.layout.nbytes, 4096):
            return stored_copy(old, old.layout.view, old.layout)
        store(readers)
    return old


def _write_in_place(node: Node) -> None:
    spec = node.spec
    if not (isinstance(spec, Write) and node.held):
        return
    with IF_THERE_IS_ROOM:
        _overwrite(node, spec)
    if isinstance(unmade := node.spec, Write):
        # As a patch it can wait, like any other node, without holding up the arrays that do not depend on it.
        node.spec = Patch(unmade.layout, unmade.region, unmade.source)


def _overwrite(node: Node, spec: Write) -> None:
    old, source = node.operands
    assert isinstance(old, Node) and isinstance(source, Node)
    node.operands = [exclusive(old, node), source]
    if not run([node]):
        staging = new_layout(old.layout.device, source.layout.dtype, dense(spec.source.shape), "buffer")
        staged = _patch_spec(Write, old.layout, spec.region, staging, staging.view)
        node.spec, node.operands = staged, [node.operands[0], stored_copy(source, spec.source, staging)]
        run([node])
