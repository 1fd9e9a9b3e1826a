"""All that the plan for some nodes depends on, as a key.

Every evaluation pays for this, so the loops are left to builtins wherever they can be.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from itertools import chain, count, filterfalse, islice
from operator import attrgetter, call
from typing import Any, NamedTuple, TypeAlias
from weakref import ref

from ..layouts import Layout
from ..nodes import Node
from ..specs import NodeSpec

# A pending node's spec and operands. Operand ~n is the scalar numbered n.
Entry: TypeAlias = tuple[NodeSpec | None, tuple[int, ...]]

_SPEC, _LAYOUT, _OPERANDS, _OWNER = map(attrgetter, ("spec", "layout", "operands", "owner"))


class GraphKey(NamedTuple):
    """Nodes go by their numbers. The first is a root."""

    specs: tuple[NodeSpec | None, ...]
    layouts: tuple[Layout, ...]
    operands: tuple[int | None, ...]  # Of one node after another. None is a scalar.
    roots: tuple[int, ...]
    held: bytes
    shared: frozenset[int]  # Not held, but read by pending nodes that the roots do not need.

    def entries(self) -> list[Entry]:
        scalars = count()
        operands = (~next(scalars) if n is None else n for n in self.operands)
        return [(spec, tuple(islice(operands, spec.arity if spec else 0))) for spec in self.specs]

    def scalars(self) -> list[int]:
        """Where each is among the operands."""
        return [i for i, n in enumerate(self.operands) if n is None]


def operands_of(nodes: Iterable[Node]) -> Iterator[Any]:
    return chain.from_iterable(map(_OPERANDS, nodes))


def retained(operands: Iterable[Node | bytes]) -> set[Node]:
    """The stored nodes among these that no base points at any more: only pending readers keep their memory."""
    return {x for x in operands if type(x) is Node and x.memory and not x.owner()}


def key_of(nodes: list[Node], backlog: list[ref[Node]], co_outputs: bool) -> tuple[GraphKey, Any]:
    """Extend the roots in `nodes` to all that they depend on. Also returns what the key's `operands` stand for."""
    numbers: dict[Any, int] = {}
    roots = _add_roots(nodes[:], nodes, numbers)
    owners = [*map(call, map(_OWNER, nodes))]  # One that died meanwhile would count as neither held nor shared.
    others = [*filterfalse(numbers.__contains__, filter(None, map(call, backlog)))]
    shared = others and _shared(others, numbers)
    if co_outputs and shared and (extra := _co_outputs(others, retained(shared), numbers)):
        roots += _add_roots(extra, nodes, numbers)
        owners += map(call, map(_OWNER, nodes[len(owners) :]))
        shared = _shared(filterfalse(numbers.__contains__, others), numbers)
    operands = [*operands_of(nodes)]
    key = GraphKey(
        tuple(map(_SPEC, nodes)),
        tuple(map(_LAYOUT, nodes)),
        tuple(map(numbers.get, operands)),
        roots,
        bytes(map(bool, owners)),
        frozenset(map(numbers.__getitem__, shared)),
    )
    return key, operands


def _add_roots(found: list[Node], nodes: list[Node], numbers: dict[Any, int]) -> tuple[int, ...]:
    """Number these new roots, and whatever else they need. Returns the roots' numbers."""
    first = len(numbers)
    roots = tuple(range(first, first + len(found)))
    numbers.update(zip(found, roots))
    for node in found:
        for operand in node.operands:
            if operand not in numbers and type(operand) is Node:
                numbers[operand] = len(numbers)
                found.append(operand)
    nodes[first:] = found
    return roots


def _shared(others: Iterable[Node], needed: Container[Node]) -> list[Node]:
    return [x for x in filter(needed.__contains__, operands_of(others)) if not x.owner()]


def _co_outputs(others: list[Node], last_reads: set[Node], needed: Container[Node]) -> list[Node]:
    """Return the pending updates, such as `x += step * p`, to compute along with the roots.

    Each reads one of `last_reads`, such as the old `p`, which is about to be freed. Left pending, it would keep that
    alive, and read it again later. Stored, it takes no more memory than the old `x` that it lets go.
    """
    sources: dict[object, set[Node]] = {}
    co_outputs = []
    for node in others if last_reads else ():
        own = sources[node] = retained(node.operands).union(*filter(None, map(sources.get, node.operands)))
        reads_along = node.owner() and node.layout.size > 1 and not own.isdisjoint(last_reads)
        if reads_along and any(x.layout is node.layout and x not in needed for x in own):
            co_outputs.append(node)
    return co_outputs
