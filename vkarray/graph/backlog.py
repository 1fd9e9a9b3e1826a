"""The work that has been recorded but not done, and the lock that guards it."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from threading import RLock
from typing import Any, Protocol
from weakref import WeakKeyDictionary, ref

from .. import thresholds
from ..templates import Untraceable
from .nodes import Base, Node

LOCK = RLock()  # Guards the graph and every device.
if hasattr(os, "register_at_fork"):  # A child would wait for ever for a lock that another thread held at the fork.
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


class Unsized(Protocol):
    expression: Any

    def select(self, known: dict[int, Any]) -> None:
        """Give the array its base. `known` has the results that those selected along with it have in common."""


class Backlog:
    """The pending nodes that keep others alive, oldest first."""

    def __init__(self) -> None:
        self.nodes: list[ref[Node]] = []
        self.weight = 0
        self.limit = 0  # From this weight on, recording has more to do than to add a node.
        self.passed_over = 0  # How many nodes evaluations have left pending, in all.
        self.overdue = False  # It is over budget, and waits for a good place to flush.
        self.recent: deque[str] = deque(maxlen=24)  # The names of the last operations.
        self.before_last_flush: deque[str] = deque()
        self.due: list[ref[Node]] = []  # To be stored soon, once their statement's temporaries have gone.
        self.unfinished: Callable[[], None] | None = None  # The rest of an interrupted plan. It clears this itself.
        self.unsized: dict[int, Unsized] = {}  # By `id`, the selections whose masks have not been counted.
        # Pending nodes that may be read in part. Each may have a stand-in, with the spans of a row that are in that.
        self.narrowable = WeakKeyDictionary[Node, tuple[Base, tuple[tuple[int, int], ...]] | None]()
        self.selected_bytes: list[int] = []  # Of each array that they select from, and so keep alive.
        self.is_selecting = False
        self.is_spilling = False  # Not all stored nodes fit a device at once, so each operation needs a check.
        self.rehearsal: Any = None  # While a call is made on stand-ins, whose nodes are no part of the graph.

    def settle(self) -> None:
        """Whatever needs a device's memory does this first."""
        if self.rehearsal:
            raise Untraceable("the work needs the elements")
        if self.unfinished:
            self.unfinished()

    def store_soon(self, node: Node, patience: int = 0) -> None:
        """Before the next operation, or after so many more."""
        if not self.rehearsal:
            self.due.append(ref(node))
            self.limit = 0 if self.is_spilling else min(self.weight + patience, thresholds.PENDING_WEIGHT)

    def note_spilling(self) -> None:
        self.is_spilling, self.limit = True, 0

    def alive(self) -> list[Node]:
        nodes, references, weight = [], [], 0
        for reference in self.nodes:
            if (node := reference()) is not None and node.spec:
                nodes.append(node)
                references.append(reference)
                weight += node.spec.weight
        self.nodes, self.weight, self.overdue = references, weight, False
        self.limit = 0 if self.due or self.is_spilling else thresholds.PENDING_WEIGHT
        return nodes


backlog = Backlog()
