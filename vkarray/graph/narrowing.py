"""Computing only those places of a result's rows that are read, where its algorithm offers that, as a sort does.

The readers are given a *stand-in*: a node with the same layout, in which only those places are ever stored. So their
specs stay as they are, and so does the node itself, which is computed in full if more of it is read later.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import TypeAlias
from weakref import ref

from ..caches import cached
from ..layout.linear import bounding_box
from ..layout.views import View
from .algorithms import Custom
from .backlog import LOCK, backlog
from .nodes import Base, Node, Window
from .specs import NodeSpec
from .traces import Trace

Span: TypeAlias = tuple[int, int]  # The first and last of some places in a row.

_NEAR = 16  # Spans with fewer places between them are joined.
_MOST_PUT_OFF = 4


def narrow(roots: Container[Node] = ()) -> None:
    """Before an evaluation of these roots: let pending nodes read stand-ins. The caller holds the lock."""
    for node in [*backlog.narrowable]:
        if node.spec is None or node in roots or not _serve(node, _readers(node), []):
            del backlog.narrowable[node]


def enough_for(window: Window) -> Window:
    """A window with the same elements as this one has now, which may take less work to evaluate."""
    base, view = window
    with LOCK:
        backlog.settle()
        node = base.node
        if node.spec and view.size and node in backlog.narrowable and _serve(node, _readers(node), [view]):
            found = backlog.narrowable[node]
            assert found
            return found[0], view
    return window


def put_off(*, unread: bool) -> list[Node]:
    """The latest nodes that may never be needed in full: they have stand-ins or, if that is allowed, are `unread`."""
    narrow()
    return [node for node, found in backlog.narrowable.items() if found or unread][-_MOST_PUT_OFF:]


def _readers(node: Node) -> list[Node]:
    return [reader for each in backlog.nodes if (reader := each()) is not None and node in reader.operands]


def _serve(node: Node, readers: Sequence[Node], views: list[View]) -> bool:
    """Give the readers a stand-in that has these views too. There is only ever one, lest a loop select each place."""
    assert node.spec
    for reader in readers:
        assert reader.spec
        if any(reader.operands[n] is node for n in reader.spec.overwrites):
            return False
        views += [view for n, x in enumerate(reader.operands) if x is node for view in _reach(reader.spec, n)]
    if not views:
        return True
    wanted, found = _spans(node.spec, tuple(views)), backlog.narrowable[node]
    if not found and (spec := _narrowed(node.spec, wanted)):
        stand_in = Node(node.layout, spec, node.operands, node.cost)
        stand_in.origin = node.origin
        backlog.nodes.insert(backlog.nodes.index(ref(node)), ref(stand_in))
        backlog.narrowable[node] = found = Base(stand_in), wanted
    if not (found and all(any(a <= first and last <= b for a, b in found[1]) for first, last in wanted)):
        return False
    for reader in readers:
        reader.operands = [found[0].node if x is node else x for x in reader.operands]
    return True


def _reach(spec: NodeSpec, operand: int) -> Iterator[View]:
    if isinstance(spec, Trace):
        for step, picks in zip(spec.steps, spec.links):
            yield from (step.reach(n) for n, pick in enumerate(picks) if pick == operand)
    else:
        yield spec.reach(operand)


def _algorithm(spec: NodeSpec) -> Custom:
    """The step that offers to narrow. In a trace, at most a copy into another layout follows it."""
    steps = spec.steps if isinstance(spec, Trace) else (spec,)
    return next(step for step in reversed(steps) if isinstance(step, Custom))


@cached(256)
def _spans(spec: NodeSpec, views: Iterable[View]) -> tuple[Span, ...]:
    filled = _algorithm(spec).layout.view
    axis = max(range(len(filled.shape)), key=lambda axis: filled.shape[axis] * (filled.strides[axis] == 1))
    spans: list[Span] = []
    for first, last in sorted(bounding_box(view, spec.layout.view)[axis] for view in views):
        if spans and first <= spans[-1][1] + _NEAR:
            spans[-1] = spans[-1][0], max(last, spans[-1][1])
        else:
            spans.append((first, last))
    return tuple(spans)


@cached(256)
def _narrowed(spec: NodeSpec, spans: tuple[Span, ...]) -> NodeSpec | None:
    whole, views = _algorithm(spec), [View(first, (last + 1 - first,), (1,)) for first, last in spans]
    assert whole.algorithm.narrows and whole.views[0]
    if not whole.algorithm.narrows(whole.views[0], views):
        return None
    algorithm = whole.algorithm._replace(narrows=None)
    part = Custom(whole.layout, algorithm, whole.operands, (*whole.options, *views), 1, whole.below)
    if not isinstance(spec, Trace):
        return part
    return Trace(tuple([part if step is whole else step for step in spec.steps]), spec.links, spec.arity)
