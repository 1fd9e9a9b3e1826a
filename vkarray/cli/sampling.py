"""Where a script spends its time, by looking at its main thread now and then."""

from __future__ import annotations

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from ..profiling import Line
from ..run.provenance import own_files

_PAUSE = 2e-3  # Seconds.


def _own_line(frame: FrameType | None) -> Line | None:
    while frame and frame.f_code.co_filename not in own_files:
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno or 0) if frame else None


@contextmanager
def seconds_by_line() -> Iterator[dict[Line, float]]:
    """A look may have to wait for a long call to end, so it counts for all the time since the last."""
    seconds, watched, done = defaultdict[Line, float](float), threading.get_ident(), threading.Event()

    def look() -> None:
        last = time.perf_counter()
        while not done.wait(_PAUSE):
            line, before, last = _own_line(sys._current_frames().get(watched)), last, time.perf_counter()
            if line:
                seconds[line] += last - before

    looker = threading.Thread(target=look, name="vkarray-profile", daemon=True)
    looker.start()
    try:
        yield seconds
    finally:
        done.set()
        looker.join()
