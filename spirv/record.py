"""A variable that holds several values together, such as the parts of a complex number."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from .values import Value

T = TypeVar("T")


class Record(Generic[T]):
    """Holds a dataclass whose fields are values, or other such dataclasses."""

    def __init__(self, initial: T) -> None:
        self._model = initial
        self._pointers = [value.k.variable(value) for value in _flatten(initial)]

    def load(self) -> T:
        loaded: T = _rebuild(self._model, (pointer.load() for pointer in self._pointers))
        return loaded

    def store(self, record: T) -> None:
        for pointer, value in zip(self._pointers, _flatten(record), strict=True):
            pointer.store(value)


def _flatten(record: object) -> list[Value]:
    if isinstance(record, Value):
        return [record]
    return [value for field in vars(record).values() for value in _flatten(field)]


def _rebuild(model: object, values: Iterator[Value]) -> Any:
    if isinstance(model, Value):
        return next(values)
    return type(model)(*(_rebuild(field, values) for field in vars(model).values()))
