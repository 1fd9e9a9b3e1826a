"""Finding a plan: the one for this very graph, or else one from a template for graphs of its structure."""

from __future__ import annotations

from functools import partial
from operator import attrgetter
from typing import Any

from ...templates import Cache
from .assembly import Plan
from .dataflow import Dataflow
from .graph_keys import GraphKey
from .planner import Planner
from .steps import plan_steps

_STRUCTURE = attrgetter("structure")
_plans: Cache[Plan] = Cache(f"{__name__}.plans", 1024, is_plan=True)


def plan(key: GraphKey, *, in_buffers: bool = False) -> Plan:
    flow = Dataflow(key, in_buffers)
    while racing := (planner := Planner(flow)).place_nodes():
        flow.keep_apart(racing)
    return plan_steps(flow, planner.steps, planner.stored, planner.needed_later, planner.scratch)


def plan_for(key: GraphKey) -> Plan:
    found = _plans.get(key)
    if found is None:
        structure = (*map(_STRUCTURE, key[0]), key[1:])
        found = _plans.from_template(key, structure, key[0])
        if found is None:
            _plans.learn(key, structure, key[0], found := plan(key), partial(_plan_like, key))
    return found


def _plan_like(key: GraphKey, kinds: tuple[Any, ...]) -> Plan:
    return plan(key._replace(kinds=kinds))
