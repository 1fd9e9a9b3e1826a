"""NumPy's head start, and the opening of the device beside it.

Starting a device takes as long as a good deal of NumPy's work does, so NumPy does a script's first large operations.
Their cost is counted in elements and never by a clock, so a script rounds the same way in every run.
"""

from __future__ import annotations

import atexit
import os
import zlib
from contextlib import suppress
from pathlib import Path

from .. import profiling, settings
from ..device import open_in_background, opened

HEAD_START = 80e6  # Additions of single elements: about a fifth of a second.
_BEFORE_OPENING = 0.5  # Of the head start. A script that ends while the device opens has to wait for that.
_MOST_NOTES = 4096

# By the name of a function or method.
_FREE = "asanyarray asarray get iscomplexobj isrealobj ndim ravel reshape result_type shape size swapaxes transpose"
_SLOW = "argpartition argsort histogram interp isin lexsort median partition percentile quantile searchsorted sort"
_COSTS = {**dict.fromkeys(_FREE.split(), 0), **dict.fromkeys([*_SLOW.split(), "draw", "unique"], 10)}
_PRODUCTS = {"dot", "einsum", "imatmul", "inner", "matmul", "tensordot"}
_CUBIC = {"cholesky", "cond", "corrcoef", "cov", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq"}
_CUBIC |= {"matrix_power", "matrix_rank", "multi_dot", "pinv", "polyfit", "qr", "slogdet", "solve", "svd", "svdvals"}
_PAIRWISE = {"convolve", "correlate", "kron", "outer"}

left = 0.0


def _cost(name: str, sizes: list[float]) -> float:
    largest, second = sorted([1, 1, *sizes], reverse=True)[:2]
    if name in _PAIRWISE:
        return max(largest, min(sizes, default=1) * largest / 4)
    if name in _PRODUCTS:
        return float(largest * max(1, second**0.5 / 16))
    if name in _CUBIC:
        return float(largest**1.5 / 4)
    return largest * (10 if "fft" in name else _COSTS.get(name, 1))


def stays_in_numpy(name: str, sizes: list[float]) -> bool:
    """Whether a call on arrays of these sizes is part of the head start. A profile is to show the device's work."""
    global left
    if left > 0:
        left = 0 if opened or profiling.active else left - _cost(name, sizes)
        if left < (1 - _BEFORE_OPENING) * HEAD_START:
            open_in_background()
    return left > 0


def begin(script: str, *, head_start: bool) -> None:
    """A script that used the device in its last run will do so again, so that opens at once."""
    global left
    left = HEAD_START if head_start and not profiling.timeline and settings.storage() != "texture" else 0
    text, forked_first = os.fsencode(script), list[bool]()
    note = Path(settings.cache_dir(), "scripts", str(zlib.crc32(text) % _MOST_NOTES))
    is_noted = False
    with suppress(OSError):
        is_noted = note.read_bytes() == text
    if is_noted:
        open_in_background()
    if hasattr(os, "register_at_fork"):  # A child can open a device of its own only if its parent has not.
        os.register_at_fork(before=lambda: forked_first.append(not opened))

    @atexit.register
    def remember() -> None:
        is_worth_it = bool(opened) and not any(forked_first)
        with suppress(OSError):  # Without a note, the device merely opens later.
            if is_worth_it and not is_noted:
                note.parent.mkdir(parents=True, exist_ok=True)
                note.write_bytes(text)
            elif is_noted and not is_worth_it:
                note.unlink()
