"""When pending values are computed, and the running of plans."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter, call
from threading import RLock
from typing import TYPE_CHECKING, Any
from weakref import ref

from .. import profiling, thresholds
from ..caches import cached
from ..errors import DeviceError
from .outline import describe, operands_of, stranded
from .planner import Plan, Step, plan
from .values import Base, Value

if TYPE_CHECKING:
    from ..device.logical import Device
    from ..device.memory import Memory
    from ..kernels.fused import Launch

LOCK = RLock()  # Guards the graph and every device.
if hasattr(os, "register_at_fork"):  # A child would wait for ever for a lock that another thread held at the fork.
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

_STAGE = 12  # Operations that are taken for a stage of a program.
_MOST_STRANDED = 2  # Arrays that may stay alive for the sake of pending readers alone.

_FORM, _WEIGHT, _IS_LONG = map(attrgetter, ("form", "form.weight", "form.is_long"))
_cached_plan = cached(1024)(plan)


class Backlog:
    """The pending values that keep others alive, oldest first."""

    def __init__(self) -> None:
        self.values: list[ref[Value]] = []
        self.weight = 0
        self.downloads = 0  # How often the host has read a value.
        self._overdue = False
        self.recent: deque[str] = deque(maxlen=24)  # The names of the last operations.
        self._before_last_flush: deque[str] = deque()
        # Work to do before anything else, the last first: a write that waits for the end of its statement, so that
        # the statement's temporaries are gone, and the rest of a step that was interrupted. Each may safely run twice.
        self.deferred: list[Callable[[], None]] = []

    def settle(self) -> None:
        """Do the deferred work. Everything that looks at a base's value does this first."""
        while self.deferred:
            self.deferred[-1]()
            self.deferred.pop()

    def make_room(self, for_long: bool) -> None:
        """Get ready for one more operation: flush if still over budget without the values that have died.

        Waiting for the operations that led up to the last flush cuts a loop at the same line each time, so that it
        settles on one set of kernels.
        """
        self.settle()
        if for_long:
            self._start_long_reductions()
        if self.weight < thresholds.PENDING_WEIGHT:
            return
        if not self._overdue:
            self.alive()
            self._overdue = self.weight >= thresholds.PENDING_WEIGHT * 3 // 4
        if self._overdue and (self.recent == self._before_last_flush or self.weight >= 2 * thresholds.PENDING_WEIGHT):
            self._before_last_flush = self.recent.copy()
            self.flush()

    def _start_long_reductions(self) -> None:
        """Those of a program's last stage, once the next begins. The device then works while the host records.

        Any sooner, and they would be parted from their siblings, or store temporaries that are about to die.
        """
        is_long = [*map(_IS_LONG, self.alive())]
        if any(is_long[:-_STAGE]) and not any(is_long[-_STAGE // 3 :]):
            _run_on_each_device(_last_long(self.alive()))

    def alive(self) -> list[Value]:
        values = [*filter(_FORM, filter(None, map(call, self.values)))]
        self.values, self.weight, self._overdue = [*map(ref, values)], sum(map(_WEIGHT, values)), False
        return values

    def flush(self) -> None:
        _run_on_each_device([value for value in self.alive() if value.held])

    def release_stranded(self, at_least: int = 0) -> None:
        """Flush if pending values keep too much memory from being freed."""
        if (values := self.alive()) and (kept := stranded(operands_of(values))):
            sizes = [value.layout.nbytes for value in kept]
            affordable = min(value.layout.device.pool.capacity for value in kept) // 4
            if sum(sizes) > min(affordable, max(at_least, _MOST_STRANDED * max(sizes))):
                self.flush()


backlog = Backlog()


def _last_long(values: list[Value]) -> list[Value]:
    """The long reductions among these that lead to no other."""
    found, needed = [], set[Value | bytes]()
    for value in reversed(values):
        if value not in needed and _IS_LONG(value):
            found.append(value)
            needed.add(value)
        if value in needed:
            needed.update(value.operands)
    return found[::-1]


def evaluate(bases: Iterable[Base]) -> None:
    """Start the pending work for these bases, together."""
    with LOCK:
        backlog.settle()
        if roots := [base.value for base in bases if base.value.form]:
            catch_up(roots)


def catch_up(roots: list[Value]) -> None:
    """Store these values, and others that would keep memory alive. The caller holds the lock."""
    if len(roots) == 1:
        run(roots, riders=True)
    else:
        _run_on_each_device(roots)
    backlog.release_stranded()


def _run_on_each_device(roots: list[Value]) -> None:
    by_device: dict[object, dict[Value, None]] = {}
    for value in roots:
        by_device.setdefault(value.layout.device, {})[value] = None
    for group in by_device.values():
        run(group)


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
        raise
