"""When pending values are computed, and the running of plans."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from threading import RLock
from typing import Any
from weakref import ref

from .. import profiling
from .planner import Interest, Node, Plan, plan
from .values import Base, Value

LOCK = RLock()  # Guards the graph and every device.

BUDGET = 192  # About this many light operations may wait, and at most twice as many.
_MOST_STRANDED = 4  # Arrays that may stay alive for the sake of pending readers alone.

_HELD = int(Interest.HELD)
_cached_plan = lru_cache(1024)(plan)


class Backlog:
    """The pending values that keep others alive, oldest first."""

    def __init__(self) -> None:
        self.values: list[ref[Value]] = []
        self.weight = 0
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

    def make_room(self) -> None:
        """Flush if still over budget without the values that have died. Waiting for the operations that led up to
        the last flush cuts a loop at the same line each time, so that it settles on one set of kernels."""
        if not self._overdue:
            self.alive()
            self._overdue = self.weight >= BUDGET * 3 // 4
        if self._overdue and (self.recent == self._before_last_flush or self.weight >= 2 * BUDGET):
            self._before_last_flush = self.recent.copy()
            self.flush()

    def alive(self) -> list[Value]:
        values: list[Any] = [value for reference in self.values if (value := reference()) and value.form]
        self.values, self.weight, self._overdue = [*map(ref, values)], sum([v.form.weight for v in values]), False
        return values

    def flush(self) -> None:
        by_device: dict[object, list[Value]] = {}
        for value in [value for value in self.alive() if value.held]:
            by_device.setdefault(value.layout.device, []).append(value)
        for roots in by_device.values():
            run(roots)

    def release_stranded(self, at_least: int = 0) -> None:
        """Flush if pending values keep too much memory from being freed."""
        if not self.values:
            return
        stranded = {x for v in self.alive() for x in v.operands if isinstance(x, Value) and x.memory and not x.held}
        sizes = [value.layout.nbytes for value in stranded]
        if sizes and sum(sizes) > max(at_least, _MOST_STRANDED * max(sizes)):
            self.flush()


backlog = Backlog()


def evaluate(bases: Iterable[Base]) -> None:
    """Start the pending work for these bases, together."""
    with LOCK:
        backlog.settle()
        by_device: dict[Any, list[Value]] = {}
        for base in dict.fromkeys(bases):
            by_device.setdefault(base.layout.device, []).append(base.value)
        for roots in by_device.values():
            run(roots)
        backlog.release_stranded()


def run(roots: Sequence[Value]) -> bool:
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
    nodes, scalars = list[Node](), list[bytes]()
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
    shared = {operand for value in backlog.alive() if value not in numbers for operand in value.operands}
    others = [_HELD if value.owner and value.owner() else value in shared for value in values[roots:]]
    return tuple(nodes), bytes([Interest.ROOT] * roots + others), scalars


def _execute(plan: Plan, values: list[Value], scalars: list[bytes]) -> None:
    """Each step leaves the graph whole, so an error loses nothing. Temporaries die as their readers are stored."""
    blocks: list[Any] = [value.memory and value.memory.block for value in values]
    blocks += [None] * (plan.slots - len(blocks))
    touched, pool = {n: values[n] for n in plan.touched}, values[0].layout.device.pool
    values.clear()
    timeline = profiling.timeline
    for step in plan.steps:
        memories: list[Any] = [
            touched[n].layout.allocate() if donor is None else touched.pop(donor).memory for n, donor in step.outputs
        ]
        memories += [pool.buffer(slot.size * slot.dtype.itemsize) for slot in step.scratch]
        for made, memory in zip([*step.outputs, *step.scratch], memories):
            blocks[made.number] = memory.block
        if timeline:
            timeline.origin = touched[step.outputs[0].number].origin
        for launch in step.launches:
            launch(blocks, scalars)
        for (n, _), memory in zip(step.outputs, memories):
            touched.pop(n).store(memory)
        del memories, memory
    if timeline:
        timeline.origin = None
