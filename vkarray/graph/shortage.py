"""Evaluation when the device is short of memory.

A write is only recorded, so by the time that there turns out to be no room for the new node, the program has moved on
and the old one cannot be put back. The device then computes in the host's memory, which is slow but loses nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..caches import cached
from .backlog import backlog
from .layouts import Layout
from .nodes import LOAD_COST, Node
from .plans.execution import run, run_apart
from .plans.graph_keys import retained
from .specs import Map, Write, copy_call


class _IfThereIsRoom:
    """A block that is given up if memory runs out, unless that happens halfway through a step."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, MemoryError) and not backlog.interrupted


IF_THERE_IS_ROOM = _IfThereIsRoom()


def store(roots: Sequence[Node], *, co_outputs: bool = False) -> None:
    """Store nodes that are not writes in place. A `MemoryError` means that there is no room for one of them."""
    with IF_THERE_IS_ROOM:
        run(roots, co_outputs=co_outputs)
        return
    for node in [node for node in backlog.alive() if node.held and type(node.spec) is not Write]:
        if node.spec and _freed_by(node) >= node.layout.nbytes:
            with IF_THERE_IS_ROOM:
                _store_alone(node)
    for root in roots:
        _store_alone(root)


def _store_alone(node: Node) -> None:
    with IF_THERE_IS_ROOM:
        run([node])
        return
    if _freed_by(node) < node.layout.nbytes:
        node.layout.allocate()  # If not even the result fits, this says so.
    if any(type(operand) is Node for operand in node.operands):
        # Letting go of the operands makes room for the result.
        layout, operands = node.layout, [computed_apart(node)]
        node.spec, node.operands, node.cost = _copy_spec(layout), operands, LOAD_COST + 1
    run([node])


def computed_apart(node: Node) -> Node:
    """A stored twin of a pending node. It and its temporaries are buffers, in the host's memory if need be."""
    twin = _twin(node)
    with node.layout.device.pool.overflowing():
        run_apart(twin)
    return twin


def _twin(root: Node) -> Node:
    """A copy of the pending graph that nothing holds, so that none of it is stored for later."""
    twins = {node: Node(_apart(node.layout), node.spec) for node in _reached([root]) if node.spec}
    for node, twin in twins.items():
        twin.operands = [twins.get(operand, operand) for operand in node.operands]  # type: ignore[arg-type]
    return twins[root]


@cached(256)
def _apart(layout: Layout) -> Layout:
    """An output only takes over memory of its own layout. No array has this one, so the memory stays a temporary's."""
    return Layout(layout.device, layout.dtype, layout.view, texture=False, pinned=False)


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
