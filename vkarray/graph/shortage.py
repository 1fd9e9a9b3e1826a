"""Evaluation when the device is short of memory.

A write is only recorded, so by the time that there turns out to be no room for the new node, the program has moved on
and the old one cannot be put back. The device then computes in the host's memory, which is slow but loses nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from weakref import ref

from ..caches import cached
from .backlog import backlog
from .layouts import Layout
from .nodes import LOAD_COST, Node
from .plans.execution import run, run_apart
from .plans.graph_keys import retained
from .specs import Map, NodeSpec, copy_call


class _IfThereIsRoom:
    """A block that is given up if memory runs out, unless that happens halfway through a plan."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, MemoryError) and not backlog.unfinished


IF_THERE_IS_ROOM = _IfThereIsRoom()


def require_room(spec: NodeSpec, operands: Sequence[Node | bytes]) -> None:
    """Refuse an operation whose stored operands cannot be on the device together, before any array depends on it."""
    device, stored = spec.layout.device, {x.memory: x.layout.nbytes for x in operands if type(x) is Node and x.memory}
    if (nbytes := sum(stored.values())) > device.pool.capacity:
        raise MemoryError(f"the operands of {spec.name} take {nbytes:,} bytes on {device.name}: {device.pool.bound}")


def store(roots: Sequence[Node], co_outputs: bool = False) -> None:
    """A `MemoryError` means that there is no room for one of them."""
    try:
        return run(roots, co_outputs)
    except MemoryError:
        if backlog.unfinished:
            raise
    for node in [node for node in backlog.alive() if node.held]:
        if node.spec and _freed_by(node) >= node.layout.nbytes:
            with IF_THERE_IS_ROOM:
                _store_alone(node)
    for root in roots:
        _store_alone(root)


def _store_alone(node: Node) -> None:
    with IF_THERE_IS_ROOM:
        run([node])
        return
    if node.layout.device.spill.has_begun:
        _store_steps_before(node)
        with IF_THERE_IS_ROOM:
            run([node])
            return
    if _freed_by(node) < node.layout.nbytes:
        node.layout.allocate()  # If not even the result fits, this says so.
    if any(type(operand) is Node for operand in node.operands):
        # Letting go of the operands makes room for the result.
        twin = computed_apart(node)
        twin.owner = ref(node)  # type: ignore[arg-type]  # While it counts as held, no array takes over its memory.
        node.spec, node.operands, node.cost = _copy_spec(node.layout), [twin], LOAD_COST + 1
    run([node])


def _store_steps_before(root: Node) -> None:
    """A fused kernel needs all its inputs at once. One operation at a time needs only its own operands."""
    graph = {node: [x for x in node.operands if isinstance(x, Node)] for node in _reached([root])}
    steps = [ref(node) for node in TopologicalSorter(graph).static_order() if node.operands and node is not root]
    del graph  # Each result goes once its last reader is stored.
    for step in steps:
        if (node := step()) and getattr(node.spec, "results", 1) == 1:
            with IF_THERE_IS_ROOM:
                run([node])


def computed_apart(node: Node) -> Node:
    """A stored twin of a pending node. It and its temporaries are buffers, in the host's memory if need be."""
    with node.layout.device.pool.overflowing():
        return run_apart(node)


@cached(256)
def _copy_spec(layout: Layout) -> Map:
    return Map(layout, copy_call(layout.dtype), (layout.view,))


def _freed_by(node: Node) -> int:
    """The bytes that are kept for the sake of this pending node alone."""
    others = _reached((other for other in backlog.alive() if other.held and other is not node), but=node)
    return sum(source.layout.nbytes for source in retained(_reached([node]) - others))


def _reached(roots: Iterable[Node], but: Node | None = None) -> set[Node]:
    found, unvisited = set[Node](), list(roots)
    while unvisited:
        if (node := unvisited.pop()) not in found and node is not but:
            found.add(node)
            unvisited += [operand for operand in node.operands if isinstance(operand, Node)]
    return found
