"""When pending nodes are computed."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from typing import Any

from .. import thresholds
from ..errors import NoKernel
from .backlog import LOCK, backlog
from .nodes import Base, Node
from .plans.graph_keys import operands_of, retained
from .shortage import IF_THERE_IS_ROOM, store

_STAGE = 12  # Operations that are taken for a stage of a program.
_MOST_RETAINED = 2  # Retained nodes that may stay alive for the sake of pending readers alone.
_IS_LONG = attrgetter("spec.is_long")


def evaluate(bases: Iterable[Base]) -> None:
    """Start the pending work for these bases, together."""
    with LOCK:
        backlog.settle()
        select_unsized()
        if roots := [base.node for base in bases if base.node.spec]:
            catch_up(roots)


def select_unsized() -> None:
    """Make the selections that were put off, before the device stores what they would only keep a part of."""
    if backlog.unsized and not backlog.is_selecting:
        backlog.is_selecting = True
        known: dict[int, Any] = {}
        try:
            for unsized in [*backlog.unsized.values()]:
                with IF_THERE_IS_ROOM, suppress(NoKernel):  # Such an error waits for a use of that array.
                    unsized.select(known)
        finally:
            backlog.is_selecting = False


def catch_up(roots: list[Node]) -> None:
    """Store these nodes, and others that would keep memory alive. The caller holds the lock."""
    if len(roots) == 1:
        store(roots, co_outputs=True)
    else:
        _store_on_each_device(roots)
    release_retained()


def make_room(for_long: bool) -> None:
    """Get ready for one more operation: flush if still over budget without the nodes that have died.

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
    is_good_place = backlog.recent == backlog.before_last_flush and not backlog.unsized
    if backlog.overdue and (is_good_place or backlog.weight >= (3 if backlog.unsized else 2) * budget):
        backlog.before_last_flush = backlog.recent.copy()
        _flush()


def release_retained(at_least: int = 0) -> None:
    """Flush if pending nodes keep too much memory from being freed."""
    if not backlog.is_selecting and (nodes := backlog.alive()) and (kept := retained(operands_of(nodes))):
        sizes = [node.layout.nbytes for node in kept]
        affordable = min(node.layout.device.pool.capacity for node in kept) // 4
        if sum(sizes) > min(affordable, max(at_least, _MOST_RETAINED * max(sizes))):
            del nodes, kept  # They would keep alive what the flush is to free.
            with IF_THERE_IS_ROOM:  # Nobody has asked for these nodes yet.
                _flush()


def _flush() -> None:
    select_unsized()
    _store_on_each_device([node for node in backlog.alive() if node.held])


def _start_long_reductions() -> None:
    """Those of a program's last stage, once the next begins. The device then works while the host records.

    Any sooner, and they would be parted from their siblings, or store temporaries that are about to die.
    """
    is_long = [*map(_IS_LONG, backlog.alive())]
    if any(is_long[:-_STAGE]) and not any(is_long[-_STAGE // 3 :]):
        with IF_THERE_IS_ROOM:
            _store_on_each_device(_last_long(backlog.alive()))


def _last_long(nodes: list[Node]) -> list[Node]:
    """The long reductions among these that lead to no other."""
    found, needed = [], set[Node | bytes]()
    for node in reversed(nodes):
        if node not in needed and _IS_LONG(node):
            found.append(node)
            needed.add(node)
        if node in needed:
            needed.update(node.operands)
    return found[::-1]


def _store_on_each_device(roots: list[Node]) -> None:
    by_device: dict[object, dict[Node, None]] = {}
    for node in roots:
        by_device.setdefault(node.layout.device, {})[node] = None
    for together in by_device.values():
        store([*together])
