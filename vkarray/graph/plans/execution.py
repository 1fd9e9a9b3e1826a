"""The running of plans."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ... import profiling
from ...errors import DeviceError
from ...kernels.ops.reducers import INDEX
from ..backlog import backlog
from ..nodes import Node
from ..ranges import range_of
from .graph_keys import key_of
from .lookup import plan_for
from .planner import Plan, Step, plan

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory
    from ...kernels.fused.launches import Launch

_SPEC = attrgetter("spec")


def run(roots: Iterable[Node], *, co_outputs: bool = False) -> bool:
    """Store these nodes. False, with nothing done, if the root is a write that would race with its own reads."""
    nodes = [*filter(_SPEC, roots)]
    if not nodes:
        return True
    key, operands = key_of(nodes, backlog.nodes, co_outputs)
    found = plan_for(key)
    if found:
        operands = found.scalars(operands)  # The rest must not be kept alive.
        _execute(found, nodes, operands)
    return found is not None


def run_apart(root: Node) -> None:
    """Store a node whose pending operands are its alone. The stored ones are left as they are."""
    nodes = [root]
    key, operands = key_of(nodes, [], co_outputs=False)
    found = plan(key._replace(held=bytes(spec is None for spec in key.specs)))
    assert found, "only a write in place can race"
    _execute(found, nodes, found.scalars(operands))


def _execute(plan: Plan, nodes: list[Node], scalars: Sequence[bytes]) -> None:
    """Each step leaves the graph whole, so an error loses nothing. Temporaries die as their readers are stored."""
    blocks: list[Any] = [None] * plan.slots
    for n in plan.inputs:
        blocks[n] = nodes[n].memory.block  # type: ignore[union-attr]
    touched, device = [*plan.touched(nodes)], nodes[0].layout.device
    nodes.clear()
    for step in plan.steps:
        _take_step(step, device, touched, blocks, scalars)


def _take_step(step: Step, device: Device, touched: list[Node], blocks: list[Any], scalars: Sequence[bytes]) -> None:
    outputs, scratch, timeline = [], [], profiling.timeline
    for n, donor in step.outputs:
        node = touched.pop()
        if node.layout.dtype is INDEX:
            range_of(node)  # Once it is stored, nothing tells how it was made.
        memory: Any = node.layout.allocate() if donor is None else touched.pop().memory
        outputs.append((node, memory))
        blocks[n] = memory.block
    for number, nbytes in step.scratch:
        scratch.append(memory := device.pool.buffer(nbytes))
        blocks[number] = memory.block
    if timeline:
        timeline.origin = outputs[0][0].origin
    _finish(device, step.launches, outputs, scratch, blocks, scalars)
    if timeline:
        timeline.origin = None


def _finish(
    device: Device, launches: list[Launch], outputs: list[tuple[Node, Memory]],
    scratch: list[Memory], blocks: list[Any], scalars: Sequence[bytes],
) -> None:  # fmt: skip
    """Ctrl-C can arrive anywhere. Once a kernel has started it may overwrite its input, so its step must end."""
    before = device.pipelines.launched
    try:
        for launch in launches if outputs[0][0].spec else ():
            launch(blocks, scalars)
        for node, memory in outputs:
            node.store(memory)
    except DeviceError:
        raise
    except BaseException:
        if done := device.pipelines.launched - before:
            backlog.deferred.append(partial(_finish, device, launches[done:], outputs, scratch, blocks, scalars))
            backlog.interrupted = True
        raise
