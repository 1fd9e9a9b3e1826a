"""Every cache of work that can be done again: each is bounded, and all are counted and cleared together."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
K = TypeVar("K")
V = TypeVar("V")


class _Cache(NamedTuple):
    entries: Callable[[], int]
    drop: Callable[[], None]
    compiled: bool


class _Symbolic(threading.local):
    active = False  # This thread is working on symbols, which no cache can hold. See `templates`.


symbolic = _Symbolic()
_registry: dict[str, _Cache] = {}


def register(name: str, entries: Callable[[], int], drop: Callable[[], None], *, compiled: bool = False) -> None:
    """For a cache that bounds itself, in bytes for instance. A `compiled` one holds the driver's machine code."""
    _registry[name] = _Cache(entries, drop, compiled)


def cached(most: int) -> Callable[[F], F]:
    """Keep a function's results for the `most` recently used arguments."""

    def decorate(function: F) -> F:
        wrapper = lru_cache(most)(function)
        name = f"{function.__module__}.{function.__qualname__}"
        register(name, lambda: wrapper.cache_info().currsize, wrapper.cache_clear)
        return cast(F, wrapper)

    return decorate


class Table(dict[K, V]):
    """For paths so hot that they build their own keys. It is read as a plain dict, and starts afresh when full."""

    def __init__(self, name: str, most: int) -> None:
        self._most = most
        register(name, self.__len__, self.clear)

    def keep(self, key: K, value: V) -> None:
        if len(self) >= self._most:
            self.clear()
        self[key] = value


def sizes() -> dict[str, int]:
    """The number of entries in each cache."""
    return {name: cache.entries() for name, cache in _registry.items()}


def clear(*, compiled: bool = False) -> None:
    """Compiled kernels are slow to make again and no setting outdates them, so they go only if that is asked for."""
    for cache in _registry.values():
        if compiled or not cache.compiled:
            cache.drop()
