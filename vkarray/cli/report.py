"""When `--profile` prints, and what `--trace` writes."""

from __future__ import annotations

import atexit
import json
import os
import signal
import sys
import time
from contextlib import ExitStack
from typing import Any, TextIO

from .. import profiling
from ..profiling import Event
from ..run.provenance import own_files
from .sampling import seconds_by_line
from .table import source, table

_HOST, _DEVICE = 1, 2


def observe(*, profile: bool, trace: TextIO | None, timers_wait: bool) -> None:
    """Record from now on, and report once the script's own exit handlers have run, or when it is terminated."""
    recording, start, process = ExitStack(), time.perf_counter(), os.getpid()
    events = recording.enter_context(profiling.recording(own_files))
    wall = recording.enter_context(seconds_by_line()) if profile else {}

    @atexit.register
    def report() -> None:
        if os.getpid() != process:
            return
        recording.close()
        if trace:
            with trace:
                json.dump(timeline(events, start), trace)
        if profile and sys.__stderr__:
            text = table(events, wall, time.perf_counter() - start, timers_wait=timers_wait)
            print(text, file=sys.__stderr__, flush=True)

    def report_and_end(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        try:
            report()
        finally:
            signal.raise_signal(number)

    signal.signal(signal.SIGTERM, report_and_end)


def timeline(events: list[Event], start: float) -> dict[str, Any]:
    """In Chrome's trace event format, which counts in microseconds."""
    entries: list[dict[str, Any]] = [
        {"ph": "M", "pid": 1, "tid": track, "name": "thread_name", "args": {"name": name}}
        for track, name in ((_HOST, "host"), (_DEVICE, "device"))
    ]
    for event in sorted(events, key=lambda event: event.start):
        details = {"file": event.line.file, "line": event.line.number, "source": source(event.line)}
        entries.append({
            "ph": "X", "pid": 1, "tid": _DEVICE if event.kind == "kernel" else _HOST,
            "cat": event.kind, "name": event.name, "ts": 1e6 * (event.start - start), "dur": 1e6 * event.seconds,
            "args": {**details, "bytes": event.nbytes} if event.nbytes else details,
        })  # fmt: skip
    return {"traceEvents": entries, "displayTimeUnit": "ms"}
