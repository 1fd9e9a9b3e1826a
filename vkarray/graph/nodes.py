"""The nodes of the graph, whose elements never change, and the mutable bases that point at them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import ref

from numpy.typing import NDArray

from ..kernels.common.elements import DType
from ..layout.views import View
from .layouts import Layout
from .specs import NodeSpec

if TYPE_CHECKING:
    from ..device.memory import Memory
    from ..profiling import Line

LOAD_COST = 4
CHEAP = 24  # Computing this much again is about as quick as storing it and loading it back.
_NOBODY: ref[Any] = ref(set[None]())  # Dead from the start.


@dataclass(slots=True)
class Facts:
    """All that has been found out about a node's elements. They never change, so nothing here is waited for twice."""

    range: tuple[int, int] | None = None  # They are integers, and none is outside these two.
    extremes: tuple[View, DType, tuple[int, int]] | None = None  # The least and greatest in a view, as int64.
    steps: tuple[View, DType, Any] | None = None  # Whether neighbours in a 1-D view rise or fall.
    selection: tuple[View, Any] | None = None  # How the true elements in a view of booleans are spread.
    pages: dict[int, NDArray[Any]] | None = None  # Stretches that have been downloaded for reading single elements.


class Node:
    """Stored in `memory`, or pending: a `spec` to be computed from `operands`. An empty node is neither."""

    __slots__ = ("__weakref__", "_facts", "cost", "layout", "memory", "operands", "origin", "owner", "read_at", "spec")

    def __init__(
        self, layout: Layout, spec: NodeSpec | None = None, operands: Sequence[Node | bytes] = (),
        cost: int = LOAD_COST, memory: Memory | None = None,
    ) -> None:  # fmt: skip
        self.layout, self.spec, self.operands, self.memory = layout, spec, operands, memory
        self.owner: ref[Base] = _NOBODY
        self.cost = cost  # Of getting one element, as things stood when the node was recorded.
        self.read_at: object = None  # Where its first reader looked.
        self._facts: Facts | None = None
        self.origin: Line | None = None  # Kept for a timeline only.

    @property
    def held(self) -> bool:
        return self.owner() is not None

    @property
    def facts(self) -> Facts:
        if self._facts is None:  # Most nodes never have any.
            self._facts = Facts()
        return self._facts


class Base:
    """What an array and its views share. No two bases point at one node."""

    __slots__ = ("__weakref__", "layout", "node")

    def __init__(self, node: Node) -> None:
        self.layout, self.node = node.layout, node
        node.owner = ref(self)

    def replace(self, node: Node) -> None:
        node.owner, self.node.owner = self.node.owner, _NOBODY
        self.node = node

    @property
    def whole(self) -> Window:
        return self, self.layout.view


Window: TypeAlias = tuple[Base, View]
