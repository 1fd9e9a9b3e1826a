"""Counts of what the device was asked to do, and a timeline of it."""

from __future__ import annotations

import time
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

from .errors import user_frame


@dataclass(eq=False)
class Profile:
    """`compiles` counts kernels that had to be generated; `uploaded`, `downloaded` and `spilled` are bytes."""

    dispatches: int = 0
    compiles: int = 0
    uploaded: int = 0
    downloaded: int = 0
    fallbacks: list[str] = field(default_factory=list)
    spilled: int = 0  # Moved to the host for want of room. They count as downloaded too.

    def __str__(self) -> str:
        rows = {
            "dispatches": f"{self.dispatches:,}",
            "compiles": f"{self.compiles:,}",
            "uploaded": f"{self.uploaded:,} bytes",
            "downloaded": f"{self.downloaded:,} bytes",
            **({"spilled": f"{self.spilled:,} bytes"} if self.spilled else {}),
            "fallbacks": ", ".join(dict.fromkeys(self.fallbacks)) or "none",
        }
        return "\n".join(f"{name:<12}{value}" for name, value in rows.items())


active: list[Profile] = []


@contextmanager
def profile() -> Iterator[Profile]:
    """Count the work that starts inside the block, in any thread. Work still pending at its end is not counted."""
    counts = Profile()
    active.append(counts)
    try:
        yield counts
    finally:
        active.remove(counts)


class Line(NamedTuple):
    file: str
    number: int


class Event(NamedTuple):
    """`kind` is kernel, upload, download, wait, compile, warm, fallback or numpy.

    `start` is on the clock of `perf_counter`. To warm a kernel is to wait for its compiler, or to launch it without
    work.
    """

    kind: str
    name: str
    line: Line
    nbytes: int = 0
    start: float = 0.0
    seconds: float = 0.0


def user_line() -> Line:
    """The innermost line in one of the timeline's `files`, or else the innermost outside vkarray."""
    frame = outer = user_frame()[0]
    if timeline and timeline.files:
        while outer.f_back and outer.f_code.co_filename not in timeline.files:
            outer = outer.f_back
        frame = outer if outer.f_code.co_filename in timeline.files else frame
    return Line(frame.f_code.co_filename, frame.f_lineno)


class Timeline:
    def __init__(self, files: Container[str]) -> None:
        self.files = files
        self.events: list[Event] = []
        self.collectors: set[Callable[[], None]] = set()  # They add the kernels, whose times come later.
        self.warmed: set[object] = set()

    def add(self, kind: str, start: float, nbytes: int = 0, name: str = "") -> None:
        """What the host has been doing since `start`."""
        seconds = time.perf_counter() - start
        self.events.append(Event(kind, name or kind, user_line(), nbytes, start, seconds))

    @contextmanager
    def span(self, kind: str, nbytes: int, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.add(kind, start, nbytes, name)


timeline: Timeline | None = None
_UNRECORDED = nullcontext()


def span(kind: str, nbytes: int = 0, name: str = "") -> AbstractContextManager[None]:
    """Put what the host does inside the block on the timeline, if one is being kept."""
    return timeline.span(kind, nbytes, name) if timeline else _UNRECORDED


@contextmanager
def recording(files: Container[str] = ()) -> Iterator[list[Event]]:
    """Keep a timeline, by the lines of `files` where possible. The list is complete when the block has ended."""
    global timeline
    timeline = kept = Timeline(files)
    try:
        yield kept.events
    finally:
        timeline = None
        for collect in kept.collectors:
            collect()
