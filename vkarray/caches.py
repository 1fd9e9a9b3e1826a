"""Every cache of work that can be done again: each is bounded, and all are counted and cleared together."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
K = TypeVar("K")
V = TypeVar("V")

# By name: a function that counts the entries, and one that drops them.
_registry: dict[str, tuple[Callable[[], int], Callable[[], None]]] = {}


def cached(most: int) -> Callable[[F], F]:
    """Keep a function's results for the `most` recently used arguments."""

    def decorate(function: F) -> F:
        wrapper = lru_cache(most)(function)
        name = f"{function.__module__}.{function.__qualname__}"
        _registry[name] = lambda: wrapper.cache_info().currsize, wrapper.cache_clear
        return cast(F, wrapper)

    return decorate


class Table(dict[K, V]):
    """For paths so hot that they build their own keys. It is read as a plain dict, and starts afresh when full."""

    def __init__(self, name: str, most: int) -> None:
        self._most = most
        _registry[name] = self.__len__, self.clear

    def keep(self, key: K, value: V) -> None:
        if len(self) >= self._most:
            self.clear()
        self[key] = value


def sizes() -> dict[str, int]:
    """The number of entries in each cache."""
    return {name: count() for name, (count, _) in _registry.items()}


def clear() -> None:
    for _, drop in _registry.values():
        drop()
