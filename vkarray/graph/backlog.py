"""The work that has been recorded but not done, and the lock that guards it."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from operator import attrgetter, call
from threading import RLock
from typing import Any, Protocol
from weakref import ref

from ..templates import Untraceable, symbolic
from .nodes import Node

LOCK = RLock()  # Guards the graph and every device.
if hasattr(os, "register_at_fork"):  # A child would wait for ever for a lock that another thread held at the fork.
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

_SPEC, _WEIGHT = map(attrgetter, ("spec", "spec.weight"))


class Unsized(Protocol):
    expression: Any

    def select(self, known: dict[int, Any]) -> None:
        """Give the array its base. `known` has the results that those selected along with it have in common."""


class Backlog:
    """The pending nodes that keep others alive, oldest first."""

    def __init__(self) -> None:
        self.nodes: list[ref[Node]] = []
        self.weight = 0
        self.downloads = 0  # How often the host has read a node.
        self.overdue = False  # It is over budget, and waits for a good place to flush.
        self.recent: deque[str] = deque(maxlen=24)  # The names of the last operations.
        self.before_last_flush: deque[str] = deque()
        # Work to do before anything else, the last first: a write that waits for the end of its statement, so that
        # the statement's temporaries are gone, and the rest of a step that was interrupted. Each may safely run twice.
        self.deferred: list[Callable[[], None]] = []
        self.unsized: dict[int, Unsized] = {}  # By `id`, the selections whose masks have not been counted.
        self.selected_bytes: list[int] = []  # Of each array that they select from, and so keep alive.
        self.is_selecting = False
        self.interrupted = False  # The last deferred work is the rest of a step, so nothing else may run before it.

    def settle(self) -> None:
        """Do the deferred work. Everything that looks at a base's node does this first."""
        if symbolic.active:
            raise Untraceable("the work needs the elements")
        while self.deferred:
            self.deferred[-1]()
            self.deferred.pop()
            self.interrupted = False

    def alive(self) -> list[Node]:
        nodes = [*filter(_SPEC, filter(None, map(call, self.nodes)))]
        self.nodes, self.weight, self.overdue = [*map(ref, nodes)], sum(map(_WEIGHT, nodes)), False
        return nodes


backlog = Backlog()
