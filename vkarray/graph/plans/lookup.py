"""Finding a plan: the one for this very graph, or else one from the template for graphs of its structure."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, count
from typing import Any

from ...caches import cached
from ...layout.templates import Parametric, Templates, with_numbers
from .graph_keys import GraphKey
from .planner import Plan, plan

_templates: Templates[tuple[Plan | None]] = Templates(f"{__name__}.templates")


@cached(1024)
def plan_for(key: GraphKey) -> Plan | None:
    """As `plan`. A pending node's layout must be that of its spec."""
    nodes: list[Parametric] = [spec or layout for spec, layout in zip(key.specs, key.layouts)]
    structures, numbers = zip(*[node._parts or node.parts() for node in nodes])
    twins = tuple(map(dict(zip(key.layouts, count())).get, key.layouts))  # For each node, the last with its layout.
    structure, flat = (structures, twins, key[2:]), [*chain.from_iterable(numbers)]
    found = _templates.find(structure, flat)
    if found is None:

        def again(symbols: Iterator[Any]) -> tuple[Plan | None]:
            made = [with_numbers(node, symbols) for node in nodes]
            layouts = [x.layout if spec else x for x, spec in zip(made, key.specs)]
            specs = tuple([spec and x for x, spec in zip(made, key.specs)])
            return (plan(key._replace(specs=specs, layouts=tuple([layouts[n] for n in twins]))),)  # type: ignore[index]

        _templates.missed(structure, flat, found := (plan(key),), again)
    return found[0]
