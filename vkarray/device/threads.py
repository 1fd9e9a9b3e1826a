"""Threads that copy and compile beside the program's own.

They are made with `_thread`. Those of `threading` are listed for a program that joins them all, and
`concurrent.futures` takes no work while Python forks or exits.
"""

from __future__ import annotations

import _thread
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Semaphore
from typing import Any


class Job:
    def __init__(self, function: Callable[[], Any]) -> None:
        self._function: Any = function
        self._done, self._result = Event(), None
        self._error: Exception | None = None

    def run(self) -> None:
        try:
            self._result = self._function()
        except Exception as error:
            self._error = error
        self._function = None  # It may hold an array.
        self._done.set()

    def has_failed(self) -> bool:
        """It waits for the end, as `result` does."""
        self._done.wait()
        return self._error is not None

    def result(self) -> Any:
        self._done.wait()
        if self._error:
            raise self._error
        return self._result


class Helpers:
    def __init__(self, most: int) -> None:
        self._most, self._count = most, 0
        self._jobs, self._waiting = deque[Job](), Semaphore(0)

    def start(self, function: Callable[[], Any]) -> Job:
        if self._count < self._most:
            with suppress(RuntimeError):  # Python is exiting, or the system has no more threads.
                _thread.start_new_thread(self._work, ())
                self._count += 1
        job = Job(function)
        if self._count:
            self._jobs.append(job)
            self._waiting.release()
        else:
            job.run()
        return job

    def _work(self) -> None:
        while self._waiting.acquire():
            self._jobs.popleft().run()
