"""Pending nodes, the order of writes, and what shares a kernel.

Callers hold a `Base` and look at it through a `Window`. They never hold a `Node`: whether a base holds one is how
evaluation tells what must be kept.
"""

from .algorithms import Algorithm
from .backlog import LOCK
from .evaluation import evaluate, evaluate_all
from .layouts import Layout, common_device, new_layout, result_layout
from .narrowing import enough_for
from .nodes import Base, Window
from .record import Lookup, apply, copy, custom, fill, gather, positions, reduce, roll
from .reinterpret import read_as, write_as
from .specs import copy_call, select_call
from .storage import download, texels, upload
from .writes import overwrite, write

__all__ = [
    "LOCK",
    "Algorithm",
    "Base",
    "Layout",
    "Lookup",
    "Window",
    "apply",
    "common_device",
    "copy",
    "copy_call",
    "custom",
    "download",
    "enough_for",
    "evaluate",
    "evaluate_all",
    "fill",
    "gather",
    "new_layout",
    "overwrite",
    "positions",
    "read_as",
    "reduce",
    "result_layout",
    "roll",
    "select_call",
    "texels",
    "upload",
    "write",
    "write_as",
]  # fmt: skip
