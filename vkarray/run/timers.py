"""`--sync-timers`: a script's clocks wait for the work before them, and so time more than its recording."""

from __future__ import annotations

import sys
import time
import timeit
from collections.abc import Callable
from functools import update_wrapper

from .. import graph
from ..namespace.control import synchronize
from . import placement
from .provenance import own_files

CLOCKS = [f"{name}{unit}" for name in ("monotonic", "perf_counter", "process_time", "time") for unit in ("", "_ns")]


def finish_work() -> None:
    if not placement.forked:
        graph.evaluate_all()
        synchronize()


class _Clock:
    """Not a function, which would become a method where a class keeps it."""

    def __init__(self, read: Callable[[], float]) -> None:
        self._read = read
        update_wrapper(self, read)

    def __call__(self) -> float:
        file = sys._getframe(1).f_code.co_filename
        if file in own_files or file == timeit.dummy_src_name:  # type: ignore[attr-defined]
            finish_work()
        return self._read()

    def __reduce__(self) -> str:
        return self._read.__name__


def make_clocks_wait() -> None:
    for name in CLOCKS:
        setattr(time, name, _Clock(getattr(time, name)))
    # `timeit` has bound its clock already, as the default of arguments.
    plain, timeit.default_timer = timeit.default_timer, time.perf_counter
    for function in (timeit.Timer.__init__, timeit.timeit, timeit.repeat):
        function.__defaults__ = tuple(time.perf_counter if x is plain else x for x in function.__defaults__ or ())
