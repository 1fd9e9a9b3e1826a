"""Threads that copy and compile beside the program's own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from threading import main_thread
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_is_forking = False


@contextmanager
def forking() -> Iterator[None]:
    """For work in a handler that runs before a fork, when `concurrent.futures` may already hold its own lock."""
    global _is_forking
    _is_forking = True
    try:
        yield
    finally:
        _is_forking = False


class Helpers:
    def __init__(self, count: int, name: str) -> None:
        self._count, self._name = count, name

    def start(self, function: Callable[..., Any], *args: Any) -> Future[Any] | None:
        """None if the caller has to make the call itself, as it has during a fork and while Python exits."""
        return None if _is_forking or not main_thread().is_alive() else self._pool.submit(function, *args)

    @cached_property
    def _pool(self) -> Executor:
        from concurrent.futures import ThreadPoolExecutor  # Slow to import, and many programs never get here.

        return ThreadPoolExecutor(self._count, self._name)
