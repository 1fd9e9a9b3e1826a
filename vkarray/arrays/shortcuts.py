"""Repeating a plain ufunc call without working anything out again. Time loops spend their host time here."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..graph import LOCK, Base
from ..graph.forms import Form
from ..graph.record import pending
from ..kernels.elements import DType, to_words

_MOST = 4096
# `struct` packs a Python float several times as fast as NumPy does.
_PACKERS = {np.dtype("f8"): struct.Struct("d").pack, np.dtype("f4"): struct.Struct("f").pack}

# By ufunc and operands: the form, and for each operand that is a number, how to pack it.
_known: dict[tuple[Any, ...], tuple[Form, list[Callable[[Any], bytes] | None]]] = {}


def describe(x: Any) -> Any:
    """All about an operand that decides the form of a call."""
    return (x._base.layout, x._view, x._dtype) if hasattr(x, "_view") else type(x)


def remember(ufunc: np.ufunc, inputs: tuple[Any, ...], dtypes: tuple[DType, ...], form: Form) -> None:
    packers: list[Callable[[Any], bytes] | None] = []
    for x, dtype in zip(inputs, dtypes):
        quick = _PACKERS.get(dtype) if type(x) in (int, float, np.float64) else None
        packers.append(None if hasattr(x, "_view") else quick or partial(to_words, dtype=dtype))
    if len(_known) == _MOST:
        _known.clear()
    _known[ufunc, *map(describe, inputs)] = form, packers


def repeat(ufunc: np.ufunc, *inputs: Any) -> Base | None:
    """The result of a call like one that has been remembered."""
    known = _known.get((ufunc, *map(describe, inputs)))
    if known is None:
        return None
    try:
        operands = [pack(x) if pack else (x._base, x._view) for x, pack in zip(inputs, known[1])]
    except (OverflowError, struct.error):
        return None
    with LOCK:
        return Base(pending(known[0], operands))
