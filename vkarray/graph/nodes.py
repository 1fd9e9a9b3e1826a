"""Immutable values, and the mutable bases that point at them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import ref

from ..layout.views import View
from .layouts import Layout

if TYPE_CHECKING:
    from ..device.memory import Memory
    from ..profiling import Line
    from .specs import Form


LOAD_COST = 4
CHEAP = 24  # Computing this much again is about as quick as storing it and loading it back.
_NOBODY: ref[Any] = ref(set[None]())  # Dead from the start.


class Value:
    """Stored in `memory`, or pending: a `form` to be computed from `operands`. An empty value is neither."""

    __slots__ = ("__weakref__", "cost", "form", "layout", "memory", "operands", "origin", "owner", "pages", "read_at")

    def __init__(
        self, layout: Layout, form: Form | None = None, operands: Sequence[Value | bytes] = (), cost: int = LOAD_COST
    ) -> None:
        self.layout, self.form, self.operands = layout, form, operands
        self.memory: Memory | None = None
        self.owner: ref[Base] = _NOBODY
        self.cost = cost  # Of getting one element, as things stood when the value was recorded.
        self.read_at: object = None  # Where its first reader looked.
        self.pages: dict[int, Any] | None = None  # Stretches that have been downloaded for reading single elements.
        self.origin: Line | None = None  # Kept for a timeline only.

    @property
    def held(self) -> bool:
        return self.owner() is not None

    def store(self, memory: Memory) -> Value:
        self.memory, self.form, self.operands, self.cost = memory, None, (), LOAD_COST
        return self


class Base:
    """What an array and its views share. No two bases point at one value."""

    __slots__ = ("__weakref__", "layout", "value")

    def __init__(self, value: Value) -> None:
        self.layout, self.value = value.layout, value
        value.owner = ref(self)

    def replace(self, value: Value) -> None:
        value.owner, self.value.owner = self.value.owner, _NOBODY
        self.value = value

    @property
    def whole(self) -> Window:
        return self, self.layout.view


Window: TypeAlias = tuple[Base, View]
