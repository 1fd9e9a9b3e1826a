"""The places in a script at which arrays are combined, and what has been learnt about each.

Two ndarrays offer no hook of their own, and one at every operator would slow scalar code. So each such expression is
compiled twice: as it was written, and as a series of `steps`. It runs as steps the first time, and goes on doing so
only while that gains something.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from typing import Any

from .provenance import own_files

_PERIOD = 8


class _Sometimes:
    """True at every eighth look."""

    def __init__(self) -> None:
        self._looks = 0

    def __bool__(self) -> bool:
        self._looks += 1
        return not self._looks % _PERIOD


class Site:
    __slots__ = ("_gained", "_waits", "hot", "keeps", "may_grow")

    def __init__(self, hot: bool) -> None:
        self.hot: bool | _Sometimes = hot  # It is to run as steps.
        self.keeps = False  # It has waited for a small result, so its steps are to leave those on the device.
        self.may_grow = False  # It has made an array larger than its operands, though still a small one.
        self._gained, self._waits = False, 0

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a function's globals along."""
        return Site, (False,)

    def gain(self) -> None:
        self._gained, self._waits = True, 0

    def note_wait(self) -> None:
        """Often the host does need the result, so the tries become ever rarer."""
        self._waits += 1
        if self._waits.bit_count() == 1:
            self.hot = self.keeps = self._gained = True

    def end_run(self) -> None:
        if self._gained:
            self.hot, self._gained = True, False
        else:
            self.hot, self.keeps = self.may_grow and _Sometimes(), False


SITES: list[Site] = []
_by_line: dict[tuple[str, int], list[Site]] = defaultdict(list)
large_arrays = 0


def new_site(file: str, lines: range) -> int:
    SITES.append(Site(True))
    for line in lines:
        _by_line[file, line].append(SITES[-1])
    return len(SITES) - 1


def note_wait() -> None:
    """The script's running line has had to wait for a small result, or for the size of a selection."""
    frame = sys._getframe().f_back
    while frame and frame.f_code.co_filename not in own_files:
        frame = frame.f_back
    for site in _by_line.get((frame.f_code.co_filename, frame.f_lineno), ()) if frame else ():
        site.note_wait()


def note_large_array() -> None:
    """NumPy has a large array. A site that met only scalars or small arrays may have made it, so all get a new look."""
    global large_arrays
    large_arrays += 1
    if large_arrays.bit_count() == 1:
        for site in SITES:
            site.hot = True
