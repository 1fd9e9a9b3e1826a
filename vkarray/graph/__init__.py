"""Pending nodes, the order of writes, and what shares a kernel.

Callers hold a `Base` and look at it through a `Window`. They never hold a `Node`: whether a base holds one is how
evaluation tells what must be kept.
"""

from .backlog import LOCK
from .evaluation import evaluate
from .layouts import Layout, common_device, new_layout, result_layout
from .nodes import Base, Window
from .prologues import prologue
from .record import Lookup, apply, copy, fill, gather, positions, reduce, roll
from .reinterpret import read_as, write_as
from .specs import copy_call, select_call
from .storage import buffer_of, download, modified, texels, upload, wrap
from .writes import write

__all__ = [
    "LOCK",
    "Base",
    "Layout",
    "Lookup",
    "Window",
    "apply",
    "buffer_of",
    "common_device",
    "copy",
    "copy_call",
    "download",
    "evaluate",
    "fill",
    "gather",
    "modified",
    "new_layout",
    "positions",
    "prologue",
    "read_as",
    "reduce",
    "result_layout",
    "roll",
    "select_call",
    "texels",
    "upload",
    "wrap",
    "write",
    "write_as",
]  # fmt: skip
