"""The running of plans."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ... import profiling
from ...caches import cached
from ...errors import DeviceError
from ..backlog import backlog
from ..nodes import Value
from .keys import describe
from .planner import Plan, Step, plan

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory
    from ...kernels.fused.launches import Launch

_FORM = attrgetter("form")
_cached_plan = cached(1024)(plan)


def run(roots: Iterable[Value], *, riders: bool = False) -> bool:
    """Store these values. False, with nothing done, if the root is a write that would race with its own reads."""
    values = [*filter(_FORM, roots)]
    if not values:
        return True
    outline, operands = describe(values, backlog.values, riders)
    found = _cached_plan(outline)
    if found:
        operands = found.scalars(operands)  # The rest must not be kept alive.
        _execute(found, values, operands)
    return found is not None


def run_apart(root: Value) -> None:
    """Store a value whose pending operands are its alone. The stored ones are left as they are."""
    values = [root]
    outline, operands = describe(values, [], riders=False)
    found = _cached_plan(outline._replace(held=bytes(form is None for form in outline.forms)))
    assert found, "only a write in place can race"
    _execute(found, values, found.scalars(operands))


def _execute(plan: Plan, values: list[Value], scalars: Sequence[bytes]) -> None:
    """Each step leaves the graph whole, so an error loses nothing. Temporaries die as their readers are stored."""
    blocks: list[Any] = [None] * plan.slots
    for n in plan.inputs:
        blocks[n] = values[n].memory.block  # type: ignore[union-attr]
    touched, device = [*plan.touched(values)], values[0].layout.device
    values.clear()
    for step in plan.steps:
        _take_step(step, device, touched, blocks, scalars)


def _take_step(step: Step, device: Device, touched: list[Value], blocks: list[Any], scalars: Sequence[bytes]) -> None:
    outputs, scratch, timeline = [], [], profiling.timeline
    for n, donor in step.outputs:
        value = touched.pop()
        memory: Any = value.layout.allocate() if donor is None else touched.pop().memory
        outputs.append((value, memory))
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
    device: Device, launches: list[Launch], outputs: list[tuple[Value, Memory]],
    scratch: list[Memory], blocks: list[Any], scalars: Sequence[bytes],
) -> None:  # fmt: skip
    """Ctrl-C can arrive anywhere. Once a kernel has started it may overwrite its input, so its step must end."""
    before = device.pipelines.launched
    try:
        for launch in launches if outputs[0][0].form else ():
            launch(blocks, scalars)
        for value, memory in outputs:
            value.store(memory)
    except DeviceError:
        raise
    except BaseException:
        if done := device.pipelines.launched - before:
            backlog.deferred.append(partial(_finish, device, launches[done:], outputs, scratch, blocks, scalars))
            backlog.interrupted = True
        raise
