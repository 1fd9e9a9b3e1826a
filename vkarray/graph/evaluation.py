"""When pending nodes are computed."""

from __future__ import annotations

from collections.abc import Container, Iterable
from contextlib import suppress
from itertools import compress
from operator import attrgetter
from typing import Any

from .. import thresholds
from ..errors import NoKernel
from .backlog import LOCK, backlog
from .narrowing import put_off
from .nodes import Base, Node
from .plans.execution import run
from .plans.graph_keys import operands_of, retained
from .shortage import IF_THERE_IS_ROOM, store

_STAGE = 12  # Operations that are taken for a stage of a program.
_MOST_RETAINED = 2  # Retained nodes that may stay alive for the sake of pending readers alone.
_RETAINED_BY_WRITES = 32 << 20  # Bytes. A flush would come in the middle of a statement, and store its temporaries.
_LINGERING = 256  # Looks at pending nodes, which take about as long as storing them,
_SMALL = 8 << 20  # if they have at most so many bytes.
_MOST_LARGE = 2  # Large results of kernels that are not fused, to be left pending.
_IS_LONG = attrgetter("spec.is_long")


def evaluate(bases: Iterable[Base]) -> None:
    """Start the pending work for these bases, together."""
    with LOCK:
        backlog.settle()
        if backlog.unsized:
            select_unsized()
        if backlog.due:
            _store_due()
        if roots := [base.node for base in bases if base.node.spec]:
            catch_up(roots)


def evaluate_all() -> None:
    """Start the pending work of every array that there is room for."""
    with LOCK, IF_THERE_IS_ROOM:
        backlog.settle()
        _flush()


def select_unsized() -> None:
    """Make the selections that were put off, before the device stores what they would only keep a part of."""
    if backlog.unsized and not (backlog.is_selecting or backlog.rehearsal):
        backlog.is_selecting = True
        known: dict[int, Any] = {}
        try:
            for unsized in [*backlog.unsized.values()]:
                with IF_THERE_IS_ROOM, suppress(NoKernel):  # Such an error waits for a use of that array.
                    unsized.select(known)
            _store_due()
        finally:
            backlog.is_selecting = False


def catch_up(roots: list[Node]) -> None:
    """Store these nodes, and others that would keep memory alive. The caller holds the lock."""
    backlog.settle()
    if len(roots) == 1:
        store(roots, co_outputs=True)
    else:
        _store_on_each_device(roots)
    release_retained()


def make_room(for_long: bool) -> None:
    """Get ready for one more operation: store what is due, and flush if the live nodes are over budget.

    Waiting for the operations that led up to the last flush cuts a loop at the same line each time, so that it
    settles on one set of kernels.
    """
    backlog.settle()
    if backlog.due and backlog.weight >= backlog.limit:
        _store_due()
    if for_long:
        _start_long_work()
    budget = thresholds.PENDING_WEIGHT
    if backlog.weight < budget:
        backlog.limit = backlog.limit if backlog.due or backlog.is_spilling else budget
        return
    if not backlog.overdue:
        backlog.alive()
        backlog.overdue = backlog.weight >= budget * 3 // 4
    is_good_place = backlog.recent == backlog.before_last_flush and not backlog.unsized
    if backlog.overdue and (is_good_place or backlog.weight >= (3 if backlog.unsized else 2) * budget):
        backlog.before_last_flush = backlog.recent.copy()
        _flush(but=put_off(unread=False))
        backlog.alive()


def release_retained(at_least: int = 0) -> None:
    """After an evaluation: flush if what is still pending keeps too much memory from being freed, or has lingered."""
    nodes = backlog.alive()
    backlog.passed_over = backlog.passed_over + len(nodes) if nodes else 0
    if not nodes or backlog.is_selecting:
        return
    kept = [node.layout for node in retained(operands_of(nodes))]
    sizes = [layout.nbytes for layout in kept]
    if kept and sum(sizes) > min(kept[0].device.pool.capacity // 4, max(at_least, _MOST_RETAINED * max(sizes))):
        del nodes  # They would keep alive what the flush is to free.
        with IF_THERE_IS_ROOM:  # Nobody has asked for these nodes yet.
            _flush()
    elif backlog.passed_over > _LINGERING:
        # Every evaluation looks at them, as at a running total that is only read after its loop.
        roots = [node for node in nodes if node.held and node.layout.nbytes <= _SMALL]
        backlog.passed_over = 0
        del nodes
        with IF_THERE_IS_ROOM:
            _store_on_each_device(roots)


def _flush(but: Container[Node] = ()) -> None:
    select_unsized()
    _store_on_each_device([node for node in _alive_but(but) if node.held])


def _store_due() -> None:
    """If there is no room, they wait like any other node, without holding up the arrays that do not depend on them."""
    backlog.settle()
    due, backlog.due = backlog.due, []
    roots = [node for each in due if (node := each()) is not None and node.spec and node.owner()]
    if roots:
        with IF_THERE_IS_ROOM:
            for together in _by_device(roots) if len(roots) > 1 else (roots,):
                run(together, co_outputs=True)
                together.clear()
    roots.clear()
    release_retained(_RETAINED_BY_WRITES)


def _start_long_work() -> None:
    """That of a program's last stage, once the next begins. The device then works while the host records.

    Any sooner, and reductions would be parted from their siblings, or store temporaries that are about to die.
    """
    nodes = _alive_but(put_off(unread=True)) if backlog.narrowable else backlog.alive()
    is_long = [*map(_IS_LONG, nodes)]
    is_behind = any(is_long[:-_STAGE]) and not any(is_long[-_STAGE // 3 :])
    large = sum(node.layout.size >= thresholds.LARGE_RESULT for node in compress(nodes, is_long))
    if is_behind or large >= _MOST_LARGE:
        roots = _last_long(nodes)
        del nodes
        with IF_THERE_IS_ROOM:
            _store_on_each_device(roots)
        del roots
        if large:
            release_retained()
        else:
            backlog.alive()


def _alive_but(skipped: Container[Node]) -> list[Node]:
    return [node for node in backlog.alive() if node not in skipped]


def _last_long(nodes: list[Node]) -> list[Node]:
    """The long nodes among these that lead to no other."""
    found, needed = [], set[Node | bytes]()
    for node in reversed(nodes):
        if node not in needed and _IS_LONG(node):
            found.append(node)
            needed.add(node)
        if node in needed:
            needed.update(node.operands)
    return found[::-1]


def _by_device(roots: list[Node]) -> list[list[Node]]:
    found: dict[object, dict[Node, None]] = {}
    for node in roots:
        found.setdefault(node.layout.device, {})[node] = None
    return [*map(list, found.values())]


def _store_on_each_device(roots: list[Node]) -> None:
    for together in _by_device(roots):
        store(together)
