"""Tracebacks as `python` would have given them."""

from __future__ import annotations

import os
import sys
from types import TracebackType
from typing import Any

from .provenance import own_files

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _trimmed(first: TracebackType | None) -> TracebackType | None:
    """Without vkarray's frames, nor those of the NumPy functions that its routines call."""
    entries, inside, entry, count = [], False, first, 0
    while entry:
        file = entry.tb_frame.f_code.co_filename
        if file.startswith(PACKAGE):
            inside = entry.tb_frame.f_globals.get("__package__") != __package__
        elif file in own_files or not (inside or file.startswith("<frozen importlib")):
            entries.append(entry)
        entry, count = entry.tb_next, count + 1
    if len(entries) == count:
        return first
    for kept in reversed(entries):
        entry = TracebackType(entry, kept.tb_frame, kept.tb_lasti, kept.tb_lineno)
    return entry


def trim() -> None:
    """Those of the exception that is being handled, and of its causes. `python -X dev` shows vkarray's frames."""
    seen, chain = set(), list[Any]([] if sys.flags.dev_mode else [sys.exception()])
    while chain:
        link = chain.pop()
        if link is not None and id(link) not in seen:
            seen.add(id(link))
            BaseException.with_traceback(link, _trimmed(link.__traceback__))
            chain += [link.__cause__, link.__context__]
