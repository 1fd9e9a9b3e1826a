"""When pending values are computed, and the running of plans."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable
from functools import lru_cache
from threading import RLock
from typing import TYPE_CHECKING, Any
from weakref import ref

from .. import profiling
from .planner import Interest, Node, Plan, Step, plan
from .values import Base, Value

if TYPE_CHECKING:
    from ..device.logical import Device
    from ..device.memory import Memory

LOCK = RLock()  # Guards the graph and every device.
if hasattr(os, "register_at_fork"):  # A child would wait for ever for a lock that another thread held at the fork.
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

BUDGET = 192  # About this many light operations may wait, and at most twice as many.
_MOST_STRANDED = 2  # Arrays that may stay alive for the sake of pending readers alone.

_HELD, _ROOT = int(Interest.HELD), bytes([Interest.ROOT])
_cached_plan = lru_cache(1024)(plan)


class Backlog:
    """The pending values that keep others alive, oldest first."""

    def __init__(self) -> None:
        self.values: list[ref[Value]] = []
        self.weight = 0
        self.downloads = 0  # How often the host has read a value.
        self._overdue = False
        self.recent: deque[str] = deque(maxlen=24)  # The names of the last operations.
        self._before_last_flush: deque[str] = deque()
        # A write that waits for the end of its statement, so that the statement's temporaries are gone.
        self.deferred: Callable[[], None] | None = None

    def settle(self) -> None:
        """Make the deferred write. Everything that looks at a base's value does this first."""
        if self.deferred:
            self.deferred()
            self.deferred = None

    def admit(self, name: str) -> None:
        """Get ready for one more operation."""
        if self.deferred:
            self.settle()
        self.recent.append(name)
        if self.weight >= BUDGET:
            self._make_room()

    def _make_room(self) -> None:
        """Flush if still over budget without the values that have died. Waiting for the operations that led up to
        the last flush cuts a loop at the same line each time, so that it settles on one set of kernels."""
        if not self._overdue:
            self.alive()
            self._overdue = self.weight >= BUDGET * 3 // 4
        if self._overdue and (self.recent == self._before_last_flush or self.weight >= 2 * BUDGET):
            self._before_last_flush = self.recent.copy()
            self.flush()

    def alive(self) -> list[Value]:
        values, references, weight = [], [], 0
        for reference in self.values:
            value = reference()
            if value and value.form:
                values.append(value)
                references.append(reference)
                weight += value.form.weight
        self.values, self.weight, self._overdue = references, weight, False
        return values

    def flush(self) -> None:
        _run_on_each_device([value for value in self.alive() if value.held])

    def release_stranded(self, at_least: int = 0) -> None:
        """Flush if pending values keep too much memory from being freed."""
        stranded = {x for v in self.alive() for x in v.operands if type(x) is Value and x.memory and not x.held}
        if stranded:
            sizes = [value.layout.nbytes for value in stranded]
            affordable = min(value.layout.device.pool.capacity for value in stranded) // 4
            if sum(sizes) > min(affordable, max(at_least, _MOST_STRANDED * max(sizes))):
                self.flush()


backlog = Backlog()


def evaluate(bases: Iterable[Base]) -> None:
    """Start the pending work for these bases, together."""
    with LOCK:
        backlog.settle()
        if roots := [base.value for base in bases if base.value.form]:
            _run_on_each_device(roots)
            backlog.release_stranded()


def _run_on_each_device(roots: list[Value]) -> None:
    by_device: dict[object, dict[Value, None]] = {}
    for value in roots:
        by_device.setdefault(value.layout.device, {})[value] = None
    for group in by_device.values():
        run(group)


def run(roots: Iterable[Value]) -> bool:
    """Store these values. False, with nothing done, if the root is a write that would race with its own reads."""
    values: list[Any] = [root for root in roots if root.form]
    if not values:
        return True
    nodes, interests, scalars = _describe(values)
    found = _cached_plan(nodes, interests)
    if found:
        _execute(found, values, scalars)
    return found is not None


def _describe(values: list[Any]) -> tuple[tuple[Node, ...], bytes, list[bytes]]:
    """Extend the roots to all that they depend on, and say what a plan for them depends on."""
    numbers, roots = {value: n for n, value in enumerate(values)}, len(values)
    nodes: list[Node] = []
    scalars: list[bytes] = []
    for value in values:
        operands = []
        for operand in value.operands:
            if type(operand) is bytes:
                operands.append(~len(scalars))
                scalars.append(operand)
            elif operand in numbers:
                operands.append(numbers[operand])
            else:
                numbers[operand] = number = len(values)
                operands.append(number)
                values.append(operand)
        nodes.append((value.form or value.layout, tuple(operands)))
    shared = {x for reference in backlog.values if (v := reference()) and v not in numbers for x in v.operands}
    others = [_HELD if value.owner and value.owner() else value in shared for value in values[roots:]]
    return tuple(nodes), _ROOT * roots + bytes(others), scalars


def _execute(plan: Plan, values: list[Value], scalars: list[bytes]) -> None:
    """Each step leaves the graph whole, so an error loses nothing. Temporaries die as their readers are stored."""
    blocks: list[Any] = [value.memory and value.memory.block for value in values]
    blocks += [None] * (plan.slots - len(blocks))
    touched, device = {n: values[n] for n in plan.touched}, values[0].layout.device
    values.clear()
    for step in plan.steps:
        _take_step(step, device, touched, blocks, scalars)


def _take_step(step: Step, device: Device, touched: dict[int, Value], blocks: list[Any], scalars: list[bytes]) -> None:
    outputs, scratch, timeline = [], [], profiling.timeline
    for n, donor in step.outputs:
        value = touched.pop(n)
        memory: Any = value.layout.allocate() if donor is None else touched.pop(donor).memory
        outputs.append((value, memory))
        blocks[n] = memory.block
    for slot in step.scratch:
        scratch.append(device.pool.buffer(slot.size * slot.dtype.itemsize))
        blocks[slot.number] = scratch[-1].block
    if timeline:
        timeline.origin = outputs[0][0].origin
    when_done = device.pipelines.launched + len(step.launches)
    try:
        for launch in step.launches:
            launch(blocks, scalars)
        _store(outputs)
    except BaseException:
        # Ctrl-C can arrive anywhere. A kernel that has been launched may overwrite what its outputs came from.
        if device.pipelines.launched == when_done:
            _store(outputs)
        raise
    if timeline:
        timeline.origin = None


def _store(outputs: list[tuple[Value, Memory]]) -> None:
    for value, memory in outputs:
        value.store(memory)
