"""Writes: a base moves on to a new node, in the old one's memory where that is safe and saves work."""

from __future__ import annotations

from ..layout.views import View, ascending
from ..templates import templated
from .backlog import LOCK, backlog
from .layouts import Layout, common_device
from .nodes import CHEAP, LOAD_COST, Base, Node, Window
from .record import map_spec, pending
from .specs import Map, NodeSpec, Patch, Write, copy_call

_MOST_PATCHES = 6
_MOST_TOGETHER = 8  # Writes in one plan.
_PATIENCE = 6  # The operations for which a light write waits for a neighbour.


@templated
def _patch_spec(kind: type[Patch], layout: Layout, region: View, source: Layout, view: View) -> Patch:
    common_device([layout, source])
    return kind(layout, *ascending(region, view.broadcast(region.shape)))


def _is_most(size: int, layout: Layout) -> bool:
    """Past three quarters of a base, one pass over all of it is as quick as a write in place, and it fuses."""
    return 4 * size > 3 * layout.size


def _joins_pending_pass(old: Node, region: View, source: Node) -> bool:
    """Whether a write can join the pass that is still to compute the old node, as a few boundary conditions can."""
    if old.spec is None or source.cost > LOAD_COST or source is old or region.size <= 1:
        return False
    for _ in range(_MOST_PATCHES):
        if type(old.spec) is not Patch:
            return old.cost > LOAD_COST
        if _is_most(old.spec.region.size, old.layout):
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
        overwrite(base, pending(spec, (origin.node,) if type(spec) is Map else (base.node, origin.node)))


def overwrite(base: Base, new: Base) -> None:
    """Give a base the node of another that was recorded for it. The caller holds the lock."""
    base.replace(node := new.node)
    if node.spec and node.spec.overwrites:
        # A loop over moving slices has plans only if its graphs are small. But neighbours may share a dispatch.
        waits = type(node.spec) is Write and len(backlog.due) + 1 < _MOST_TOGETHER and _is_light(node.operands[1])
        backlog.store_soon(node, _PATIENCE if waits else 0)


def _is_light(x: Node | bytes) -> bool:
    """Whether it is stored, or is a few operations on what is stored or has just been written."""
    if type(x) is not Node or x.spec is None or type(x.spec) is Write:
        return True
    return x.cost <= CHEAP and not x.spec.is_stored and all(map(_is_light, x.operands))
