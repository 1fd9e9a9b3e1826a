"""The places in a script at which arrays are combined, and what has been learnt about each.

Two ndarrays offer no hook of their own, and one at every operator would slow scalar code. So each such expression is
compiled twice: as it was written, and as a series of `steps`. It runs as steps the first time, and goes on doing so
only while that gains something.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from typing import Any
from weakref import WeakKeyDictionary

from ..graph import Base
from .provenance import own_files

# In runs. A function's calls may take turns, and these keep no rhythm with them.
_LOOKS, _PERIOD = frozenset([2, 3, 5, 8, 13, 21, 34, 55, 89, 144]), 31
_CREDIT = 8  # The runs without a gain that follow one with.


class _Sometimes:
    """True ever more seldom, since a function may be given other arrays at a later call."""

    def __init__(self, site: Site) -> None:
        self._site, self._runs = site, 1

    def __bool__(self) -> bool:
        self._runs = runs = self._runs + 1
        return runs in _LOOKS or (self._site.may_grow and not runs % _PERIOD)

    def is_over(self) -> bool:
        return self._runs >= max(_LOOKS) and not self._site.may_grow


class Site:
    __slots__ = ("_bound", "_credit", "_sometimes", "_unwanted", "_waits", "hot", "keeps", "may_grow")

    def __init__(self, hot: bool) -> None:
        self.hot: bool | _Sometimes = hot  # It is to run as steps.
        self.keeps = False  # It has waited for a small result, so its steps are to leave those on the device.
        self.may_grow = False  # It has made an array larger than its operands, though still a small one.
        self._credit, self._sometimes = 0, _Sometimes(self)
        self._waits = self._bound = self._unwanted = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a function's globals along."""
        return Site, (False,)

    def gain(self) -> None:
        self._credit, self._waits = _CREDIT, 0

    def note_wait(self) -> None:
        """Often the host does need the result, so the tries become ever rarer."""
        self._waits += 1
        if self._waits.bit_count() == 1:
            self.hot = self.keeps = True
            self._credit = max(self._credit, 1)

    def binds(self, base: Base) -> bool:
        """Whether to leave a small array on the device for a variable. Not if the host often comes to need those."""
        self._bound += 1
        binders[base] = self
        return self._unwanted <= 2 + self._bound // 16

    def end_run(self) -> None:
        if self._credit:
            self.hot, self._credit = True, self._credit - 1
        else:
            self.hot, self.keeps = not self._sometimes.is_over() and self._sometimes, False


SITES: list[Site] = []
_by_line: dict[tuple[str, int], list[Site]] = defaultdict(list)
binders: WeakKeyDictionary[Base, Site] = WeakKeyDictionary()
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


def note_download(base: Base) -> None:
    if site := binders.pop(base, None):
        site._unwanted += 1


def note_large_array() -> None:
    """NumPy has a large array. A site that met only scalars or small arrays may have made it, so all get a new look."""
    global large_arrays
    large_arrays += 1
    if large_arrays.bit_count() == 1:
        for site in SITES:
            site.hot = True
