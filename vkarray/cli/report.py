"""What `--profile` prints and `--trace` writes."""

from __future__ import annotations

import atexit
import json
import linecache
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, TextIO

from .. import profiling
from ..profiling import Event, Line
from ..run.provenance import own_files

_ROWS = 20
_HEADINGS = ("device ms", "kernels", "uploaded", "downloaded", "waits", "wait ms", "fallbacks")
_HOST, _DEVICE = 1, 2


def observe(*, profile: bool, trace: TextIO | None) -> None:
    """Record from now on, and report once the script's own exit handlers have run."""
    recording, start, process = ExitStack(), time.perf_counter(), os.getpid()
    events = recording.enter_context(profiling.recording(own_files))

    @atexit.register
    def report() -> None:
        if os.getpid() != process:
            return
        recording.close()
        if trace:
            with trace:
                json.dump(timeline(events, start), trace)
        if profile and sys.__stderr__:
            print(table(events, time.perf_counter() - start), file=sys.__stderr__)


def _place(line: Line) -> str:
    return f"{os.path.basename(line.file)}:{line.number}"


def _source(line: Line) -> str:
    return linecache.getline(line.file, line.number).strip()


def _amount(nbytes: int) -> str:
    unit, scale = next(
        (unit, 1000**i) for i, unit in enumerate(["B", "kB", "MB", "GB"]) if nbytes < 1000 ** (i + 1) or i == 3
    )
    return f"{nbytes / scale:,.{int(scale > 1)}f} {unit}"


def _cells(events: Iterable[Event]) -> list[str]:
    kinds = defaultdict(list)
    for event in events:
        kinds[event.kind].append(event)

    def timed(kind: str) -> list[str]:
        found = kinds[kind]
        return [f"{1e3 * sum(x.seconds for x in found):,.2f}", f"{len(found):,}"] if found else ["-", "-"]

    moved = [_amount(sum(x.nbytes for x in kinds[kind])) if kinds[kind] else "-" for kind in ("upload", "download")]
    return [*timed("kernel"), *moved, *reversed(timed("wait")), timed("fallback")[1]]


def table(events: list[Event], seconds: float) -> str:
    """The slowest lines, in the order of the source, and then every fallback."""
    heading = f"\nvkarray profile: {seconds:.2f} s"
    if not events:
        return f"{heading}; nothing ran on the device, which takes large arrays only (see --threshold)"
    compiles = [event.seconds for event in events if event.kind == "compile"]
    lines = defaultdict(list)
    for event in events:
        if event.kind != "compile":
            lines[event.line].append(event)
    slowest = sorted(lines, key=lambda line: -sum(event.seconds for event in lines[line]))
    rows = [["line", *_HEADINGS, ""]]
    rows += [[_place(line), *_cells(lines[line]), _printable(_source(line))] for line in sorted(slowest[:_ROWS])]
    if others := slowest[_ROWS:]:
        rows.append([f"{len(others)} more", *_cells(event for line in others for event in lines[line]), ""])
    rows.append(["total", *_cells(events), ""])
    widths = [max(map(len, column)) for column in zip(*rows)]
    text = [f"{heading}, of which {sum(compiles):.2f} s compiling {len(compiles)} kernels"]
    for place, *cells, source in rows:
        text.append("  ".join([place.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), source]).rstrip())
    fallbacks = dict.fromkeys((event.name, event.line) for event in events if event.kind == "fallback")
    return "\n".join([*text, *(f"{name} ran on the host at {_place(line)}" for name, line in fallbacks)])


def _printable(source: str, width: int = 60) -> str:
    shown = "".join(character if character.isprintable() else " " for character in source)
    return shown if len(shown) <= width else shown[: width - 3] + "..."


def timeline(events: list[Event], start: float) -> dict[str, Any]:
    """In Chrome's trace event format, which counts in microseconds."""
    entries: list[dict[str, Any]] = [
        {"ph": "M", "pid": 1, "tid": track, "name": "thread_name", "args": {"name": name}}
        for track, name in ((_HOST, "host"), (_DEVICE, "device"))
    ]
    for event in sorted(events, key=lambda event: event.start):
        details = {"file": event.line.file, "line": event.line.number, "source": _source(event.line)}
        entries.append({
            "ph": "X", "pid": 1, "tid": _DEVICE if event.kind == "kernel" else _HOST,
            "cat": event.kind, "name": event.name, "ts": 1e6 * (event.start - start), "dur": 1e6 * event.seconds,
            "args": {**details, "bytes": event.nbytes} if event.nbytes else details,
        })  # fmt: skip
    return {"traceEvents": entries, "displayTimeUnit": "ms"}
