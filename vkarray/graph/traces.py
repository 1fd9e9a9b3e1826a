"""A trace lists the nodes that one call recorded, so that a like call can record them without working them out."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from operator import attrgetter
from typing import Any, NamedTuple

from .. import thresholds
from ..kernels.common.launch import Picker, picker
from .backlog import backlog
from .evaluation import make_room
from .nodes import CHEAP, Base, Node
from .record import note_read, pending
from .specs import NodeSpec, Write

_LONGEST = 64
_NODE = attrgetter("node")


class Trace(NamedTuple):
    """Steps pick their operands from a table: the inputs, then the scalars, then the results of earlier steps."""

    scalars: list[bytes]
    steps: list[tuple[NodeSpec, Picker]]
    reads: list[tuple[int, float | None, int]]  # An input, the place at which a step reads it, and that step's visits.
    is_long: bool

    def replay(self, inputs: Sequence[Base]) -> Base:
        """The caller holds the lock. No base holds what the steps make, so nothing may be evaluated between them."""
        scalars, steps, reads, is_long = self
        if backlog.deferred or backlog.weight >= thresholds.PENDING_WEIGHT or is_long:
            make_room(is_long)
        backlog.recent.append(steps[-1][0].name)
        table: list[Any] = [*map(_NODE, inputs), *scalars]
        for number, place, visits in reads:
            if table[number].cost > CHEAP:
                note_read(table[number], place, visits)
        for spec, pick in steps:
            table.append(node := pending(spec, pick(table), alone=False))
        return Base(node)


def trace_of(result: Base, inputs: Sequence[Base]) -> Trace | None:
    """None unless the result is pending, and follows from these inputs and from scalars alone."""
    given, made = [base.node for base in inputs], list[Node]()
    unvisited = [result.node]
    while unvisited:
        node = unvisited[-1]
        if node.spec is None or isinstance(node.spec, Write) or len(made) + len(unvisited) > _LONGEST:
            return None
        missing = next((x for x in node.operands if isinstance(x, Node) and x not in given and x not in made), None)
        if missing:
            unvisited.append(missing)
        else:
            made.append(unvisited.pop())
    scalars = [x for node in made for x in node.operands if isinstance(x, bytes)]
    numbers: dict[Node | bytes, int] = {
        **dict(zip(given, count())),
        **dict(zip(made, count(len(given) + len(scalars)))),
    }
    next_scalar = count(len(given)).__next__
    steps = [(x.spec, [numbers[y] if type(y) is Node else next_scalar() for y in x.operands]) for x in made if x.spec]
    reads = [(picks[i], at, spec.visits) for spec, picks in steps for i, at in spec.places if picks[i] < len(given)]
    is_long = any(spec.is_long for spec, _ in steps)
    return Trace(scalars, [(spec, picker(picks)) for spec, picks in steps], reads, is_long)
