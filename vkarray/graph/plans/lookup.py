"""Finding a plan: the one for this very graph, or else one from a template for graphs of its structure."""

from __future__ import annotations

from functools import partial
from itertools import count
from operator import attrgetter
from typing import Any

from ...templates import Cache
from .graph_keys import GraphKey
from .planner import Plan, plan

_STRUCTURE = attrgetter("structure")
_plans: Cache[tuple[Plan | None]] = Cache(f"{__name__}.plans", 1024, is_plan=True)


def plan_for(key: GraphKey) -> Plan | None:
    """As `plan`. A pending node's layout must be that of its spec."""
    return (_plans.get(key) or _for_new_numbers(key))[0]


def _for_new_numbers(key: GraphKey) -> tuple[Plan | None]:
    specs, layouts = key[:2]
    nodes = tuple([spec or layout for spec, layout in zip(specs, layouts)])
    twins = tuple(map(dict(zip(layouts, count())).get, layouts))  # For each node, the last with its layout.
    structure = tuple(map(_STRUCTURE, nodes)), twins, key[2:]
    found = _plans.from_template(key, structure, nodes)
    if found is None:
        _plans.learn(key, structure, nodes, found := (plan(key),), partial(_plan_like, key, twins))
    return found


def _plan_like(key: GraphKey, twins: tuple[Any, ...], nodes: tuple[Any, ...]) -> tuple[Plan | None]:
    layouts = [node.layout if spec else node for node, spec in zip(nodes, key.specs)]
    specs = tuple([spec and node for node, spec in zip(nodes, key.specs)])
    return (plan(key._replace(specs=specs, layouts=tuple([layouts[n] for n in twins]))),)
