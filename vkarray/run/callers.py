"""Who has called a method of a script's array, which decides what that gives."""

from __future__ import annotations

import sys
from opcode import opmap
from types import FrameType
from typing import Any

from .provenance import is_library, own_files

_SUBSCRIPTS = {opmap[name] for name in ("BINARY_SUBSCR", "STORE_SUBSCR", "STORE_SLICE") if name in opmap}


def called_by_script() -> bool:
    """Whether the caller's caller is the script's own code, or the stand-in for a NumPy function that it called."""
    frame = sys._getframe(1).f_back
    if frame and frame.f_code.co_name == "_forward" and is_ours(frame):  # As in `reduce(np.minimum, arrays)`.
        frame = frame.f_back
    return frame is not None and (frame.f_code.co_filename in own_files or frame.f_globals is _wrappers())


def _wrappers() -> dict[str, Any]:
    return vars(sys.modules[f"{__package__}.namespace"])


def called_by_library(depth: int = 1) -> bool:
    """Whether the caller's caller is a library. One can still meet an array, in a subscript or in a script's object."""
    return is_library(sys._getframe(depth).f_back)


def is_ours(frame: FrameType | None) -> bool:
    return frame is not None and str(frame.f_globals.get("__name__")).startswith("vkarray.")


def only_copies(frame: FrameType | None) -> bool:
    """Whether the compiled code that this frame has called is sure to copy an array's elements, and be done with it.

    That holds for `small[i] = big[0]`, which should not move all of `big` to the host, and for printing.
    """
    if frame is None:
        return False
    if frame.f_code.co_filename in own_files:
        return frame.f_code.co_code[frame.f_lasti] in _SUBSCRIPTS
    return is_ours(frame) and frame.f_globals["__package__"] != __package__
