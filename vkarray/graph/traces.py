"""A trace is all that one call of a routine recorded, as the spec of a single node. Only the planner looks inside."""

from __future__ import annotations

from collections.abc import Sequence

from .nodes import LOAD_COST, Node
from .specs import Map, NodeSpec

_LONGEST = 128


class Trace(NodeSpec):
    """Each step's `links` pick its operands from a table: those of the trace, and then the results of the steps."""

    def __init__(self, steps: tuple[NodeSpec, ...], links: tuple[tuple[int, ...], ...], arity: int) -> None:
        costs = [0] * arity
        for spec, picks in zip(steps, links):
            costs.append(LOAD_COST if spec.is_stored else spec.cost + spec.reads * sum(costs[n] for n in picks))
        super().__init__(steps[-1].layout, steps[-1].name, costs[-1], (None,) * arity)
        self.steps, self.links = steps, links
        self.weight = sum(spec.weight for spec in steps)
        self.is_long, self.is_stored = any(spec.is_long for spec in steps), any(spec.is_stored for spec in steps)
        reads = [(picks[n], at, size) for spec, picks in zip(steps, links) for n, at, size in spec.places]
        self.places = [read for read in reads if read[0] < arity]
        overwritten = [picks[n] for spec, picks in zip(steps, links) for n in spec.overwrites]
        self.overwrites = tuple([n for n in overwritten if n < arity])
        self.narrows = steps[-1].narrows or (len(steps) > 1 and steps[-2].narrows and _rearranges(*steps[-2:]))
        self.made_from(steps, links, arity)


def _rearranges(source: NodeSpec, spec: NodeSpec) -> bool:
    """Whether a step only copies all of the one before it into another layout."""
    return type(spec) is Map and spec.copied == source.layout.view


def trace_of(result: Node, inputs: Sequence[Node]) -> tuple[NodeSpec, list[int], list[bytes]] | None:
    """A spec for a pending node that follows from `inputs` and from scalars alone; those scalars; and its operands.

    The last go by their numbers among the inputs and then the scalars.
    """
    made, unvisited = list[Node](), [result]
    while unvisited:
        node = unvisited[-1]
        if node.spec is None or len(made) + len(unvisited) > _LONGEST:
            return None
        missing = next((x for x in node.operands if type(x) is Node and x not in inputs and x not in made), None)
        if missing:
            unvisited.append(missing)
        else:
            made.append(unvisited.pop())
    operands = [x for node in made for x in node.operands if x not in made]
    scalars = [x for x in operands if isinstance(x, bytes)]
    next_scalar = iter(range(len(inputs), len(inputs) + len(scalars))).__next__
    numbers = [next_scalar() if isinstance(x, bytes) else inputs.index(x) for x in operands]
    steps = tuple([node.spec for node in made if node.spec])
    if len(steps) == 1:
        return steps[0], numbers, scalars
    used = [*dict.fromkeys(numbers)]
    next_operand = map(used.index, numbers).__next__
    links = [[len(used) + made.index(x) if x in made else next_operand() for x in node.operands] for node in made]
    return Trace(steps, tuple(map(tuple, links)), len(used)), used, scalars
