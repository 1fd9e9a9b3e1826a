"""When pending values are computed."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter

from .. import thresholds
from .backlog import LOCK, backlog
from .nodes import Base, Value
from .plans.keys import operands_of, stranded
from .shortage import IF_THERE_IS_ROOM, store

_STAGE = 12  # Operations that are taken for a stage of a program.
_MOST_STRANDED = 2  # Arrays that may stay alive for the sake of pending readers alone.
_IS_LONG = attrgetter("form.is_long")


def evaluate(bases: Iterable[Base]) -> None:
    """Start the pending work for these bases, together."""
    with LOCK:
        backlog.settle()
        if roots := [base.value for base in bases if base.value.form]:
            catch_up(roots)


def catch_up(roots: list[Value]) -> None:
    """Store these values, and others that would keep memory alive. The caller holds the lock."""
    if len(roots) == 1:
        store(roots, riders=True)
    else:
        _store_on_each_device(roots)
    release_stranded()


def make_room(for_long: bool) -> None:
    """Get ready for one more operation: flush if still over budget without the values that have died.

    Waiting for the operations that led up to the last flush cuts a loop at the same line each time, so that it
    settles on one set of kernels.
    """
    backlog.settle()
    if for_long:
        _start_long_reductions()
    budget = thresholds.PENDING_WEIGHT
    if backlog.weight < budget:
        return
    if not backlog.overdue:
        backlog.alive()
        backlog.overdue = backlog.weight >= budget * 3 // 4
    if backlog.overdue and (backlog.recent == backlog.before_last_flush or backlog.weight >= 2 * budget):
        backlog.before_last_flush = backlog.recent.copy()
        _flush()


def release_stranded(at_least: int = 0) -> None:
    """Flush if pending values keep too much memory from being freed."""
    if (values := backlog.alive()) and (kept := stranded(operands_of(values))):
        sizes = [value.layout.nbytes for value in kept]
        affordable = min(value.layout.device.pool.capacity for value in kept) // 4
        if sum(sizes) > min(affordable, max(at_least, _MOST_STRANDED * max(sizes))):
            del values, kept  # They would keep alive what the flush is to free.
            with IF_THERE_IS_ROOM:  # Nobody has asked for these values yet.
                _flush()


def _flush() -> None:
    _store_on_each_device([value for value in backlog.alive() if value.held])


def _start_long_reductions() -> None:
    """Those of a program's last stage, once the next begins. The device then works while the host records.

    Any sooner, and they would be parted from their siblings, or store temporaries that are about to die.
    """
    is_long = [*map(_IS_LONG, backlog.alive())]
    if any(is_long[:-_STAGE]) and not any(is_long[-_STAGE // 3 :]):
        with IF_THERE_IS_ROOM:
            _store_on_each_device(_last_long(backlog.alive()))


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


def _store_on_each_device(roots: list[Value]) -> None:
    by_device: dict[object, dict[Value, None]] = {}
    for value in roots:
        by_device.setdefault(value.layout.device, {})[value] = None
    for group in by_device.values():
        store([*group])
