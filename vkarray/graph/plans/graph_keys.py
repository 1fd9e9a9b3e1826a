"""All that the plan for some nodes depends on, as a key. Every evaluation pays for this, so it is one pass."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import ref

from ..layouts import Layout
from ..nodes import Node
from ..specs import NodeSpec

_OPERANDS = attrgetter("operands")
_SMALL = 4096  # Bytes.
_NONE = frozenset[int]()
_new = tuple.__new__


class GraphKey(NamedTuple):
    """Nodes go by their numbers. The first is a root."""

    kinds: tuple[NodeSpec | Layout, ...]  # The spec of a pending node, or the layout of a stored one.
    operands: tuple[int | None, ...]  # Of one node after another. None is a scalar.
    held: tuple[bool, ...]
    roots: tuple[int, ...]
    shared: frozenset[int]  # Not held, but read by pending nodes that the roots do not need.


def operands_of(nodes: Iterable[Node]) -> Iterator[Any]:
    return chain.from_iterable(map(_OPERANDS, nodes))


def retained(operands: Iterable[Node | bytes]) -> set[Node]:
    """The stored nodes among these that no base points at any more: only pending readers keep their memory."""
    return {x for x in operands if type(x) is Node and x.memory and not x.owner()}


def key_of(nodes: list[Node], backlog: list[ref[Node]], co_outputs: bool) -> tuple[GraphKey, list[bytes]]:
    """Extend the roots in `nodes` to all that they depend on. Also returns the scalars, in the order of the key."""
    numbers: dict[Node, int] = {}
    kinds, operands, held, scalars = list[Any](), list[int | None](), list[bool](), list[bytes]()
    found = kinds, operands, held, scalars
    roots, shared = _walk(nodes, numbers, *found), _NONE
    others = [node for other in backlog if (node := other()) is not None and node not in numbers]
    if others and (shared := _shared(others, numbers, held)):
        extra = _early_readers(others, nodes, shared, numbers)
        if not extra and co_outputs:
            extra = _co_outputs(others, retained(map(nodes.__getitem__, shared)), numbers)
        if extra:
            nodes += extra
            roots += _walk(nodes, numbers, *found)
            shared = _shared([node for node in others if node not in numbers], numbers, held)
    return _new(GraphKey, (tuple(kinds), tuple(operands), tuple(held), roots, shared)), scalars


def _walk(
    nodes: list[Node], numbers: dict[Node, int],
    kinds: list[Any], operands: list[int | None], held: list[bool], scalars: list[bytes],
) -> tuple[int, ...]:  # fmt: skip
    """Describe the new roots at the end of `nodes`, and whatever else they need. Returns the roots' numbers."""
    first = len(numbers)
    roots = (*range(first, len(nodes)),)
    for number in roots:
        numbers[nodes[number]] = number
    for node in islice(nodes, first, None) if first else nodes:
        kinds.append(node.spec or node.layout)
        held.append(node.owner() is not None)
        for x in node.operands:
            if type(x) is not Node:
                operands.append(None)
                scalars.append(x)  # type: ignore[arg-type]
            elif x in numbers:
                operands.append(numbers[x])
            else:
                operands.append(number := len(nodes))
                numbers[x] = number
                nodes.append(x)
    return roots


def _shared(others: list[Node], numbers: dict[Node, int], held: list[bool]) -> frozenset[int]:
    """It goes by `held`, since a base that has died since would otherwise count as neither held nor shared."""
    return frozenset([n for n in map(numbers.get, operands_of(others)) if n is not None and not held[n]])


def _early_readers(
    others: list[Node], nodes: list[Node], shared: Container[int], numbers: dict[Node, int]
) -> list[Node]:
    """The held nodes to store before what they read is overwritten, unless a copy of that would be smaller."""
    found: dict[Node, None] = {}
    for old in [node.operands[n] for node in nodes if node.spec for n in node.spec.overwrites]:
        assert isinstance(old, Node)
        if numbers[old] in shared:
            dependents, readers = {old}, []
            for node in others:
                if not dependents.isdisjoint(node.operands):
                    dependents.add(node)
                    readers += [node] if node.owner() else []
            if is_cheaper_than_a_copy(sum(node.layout.nbytes for node in readers), old.layout):
                found |= dict.fromkeys(readers)
    return [*found]


def is_cheaper_than_a_copy(nbytes: int, layout: Layout) -> bool:
    return nbytes <= layout.nbytes or nbytes <= _SMALL


def _co_outputs(others: list[Node], last_reads: set[Node], needed: Container[Node]) -> list[Node]:
    """Return the pending updates, such as `x += step * p`, to compute along with the roots.

    Each reads one of `last_reads`, such as the old `p`, which is about to be freed. Left pending, it would keep that
    alive, and read it again later. Stored, it takes no more memory than the old `x` that it lets go.
    """
    sources: dict[object, set[Node]] = {}
    co_outputs = []
    for node in others if last_reads else ():
        own = set()
        for x in node.operands:
            if x in sources:
                own |= sources[x]
            elif type(x) is Node and x.memory and not x.owner():
                own.add(x)
        sources[node] = own
        reads_along = node.owner() and node.layout.size > 1 and not own.isdisjoint(last_reads)
        if reads_along and any(x.layout is node.layout and x not in needed for x in own):
            co_outputs.append(node)
    return co_outputs
