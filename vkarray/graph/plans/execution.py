"""The running of plans. Every kernel is launched from here."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

from ... import profiling
from ...device.commands import Command
from ...errors import DeviceError
from ..backlog import backlog
from ..layouts import as_buffer
from ..narrowing import narrow
from ..nodes import LOAD_COST, Node
from ..ranges import range_of
from .assembly import Plan
from .graph_keys import key_of
from .lookup import plan, plan_for

if TYPE_CHECKING:
    from ...device.memory import Memory

_SPEC, _MEMORY, _ADDRESS = map(attrgetter, ("spec", "memory", "block.address"))


def run(roots: Iterable[Node], co_outputs: bool = False) -> None:
    """Store these nodes."""
    if nodes := [*filter(_SPEC, roots)]:
        if backlog.narrowable:
            narrow(nodes)
        key, scalars = key_of(nodes, backlog.nodes, co_outputs)
        execute(plan_for(key), nodes, scalars)


def run_apart(root: Node) -> Node:
    """A stored twin of a pending node. It and its temporaries are buffers, and the graph is left as it is."""
    nodes = [root]
    key, scalars = key_of(nodes, [], co_outputs=False)
    found = plan(key._replace(held=tuple([node.spec is None for node in nodes])), in_buffers=True)
    nodes[0] = twin = Node(as_buffer(root.layout))
    execute(found, nodes, scalars)
    return twin


def execute(plan: Plan, nodes: Sequence[Node], scalars: Sequence[bytes]) -> None:
    """All memory is taken before the first command, so running out of it changes nothing."""
    for node in plan.indices(nodes):
        range_of(node)  # Once it is stored, nothing tells how it was made.
    memories = [*map(_MEMORY, plan.inputs(nodes))]
    pool, spill = plan.device.pool, plan.device.spill
    try:
        spill.needed = memories
        for allocate, arguments in plan.allocations:
            memories.append(allocate(*arguments))
        if spill.has_begun:
            backlog.note_spilling()
            spill.bring_back(memories)
    finally:
        spill.needed = ()
    pool.clock = now = pool.clock + 1
    for memory in memories:
        memory.used_at = now
    table = [*map(_ADDRESS, memories), *scalars, *plan.constants]
    for entry, address, nbytes in plan.shifts:
        table[entry] = (int.from_bytes(table[address], "little") + nbytes).to_bytes(8, "little")
    _finish(plan, plan.commands, nodes, memories, table)


def _finish(
    plan: Plan, commands: Sequence[Command], nodes: Sequence[Node], memories: list[Memory], table: list[bytes]
) -> None:
    """Ctrl-C can arrive anywhere. Once a kernel has started it may overwrite its input, so the plan must end."""
    dispatcher = plan.device.dispatcher
    before = dispatcher.launched
    try:
        dispatcher.run(commands, memories, table, [node.origin for node in nodes] if profiling.timeline else ())
        for number, home in plan.outputs:
            node = nodes[number]
            node.memory, node.spec, node.operands, node.cost = memories[home], None, (), LOAD_COST
        backlog.unfinished = None
    except DeviceError:
        raise
    except BaseException:
        if done := dispatcher.launched - before:
            backlog.unfinished = partial(_finish, plan, commands[done:], nodes, memories, table)
        raise
