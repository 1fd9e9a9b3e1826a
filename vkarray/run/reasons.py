"""Why NumPy did some large work of a script's, for the profile."""

from __future__ import annotations

import operator
import time
from typing import Any

from .. import profiling
from ..arrays import VkArray
from .lending import Args, Kwargs
from .matrices import is_sparse
from .mirror import Mirrored
from .provenance import Treatment, is_library_class, treatment

SHARED = "an ndarray or a library's object shares the array's memory"
DRAWN = "random draws of this kind or size, and the contents of files, are made on the host"


def note(reason: str) -> None:
    if profiling.timeline:
        profiling.timeline.add("numpy", time.perf_counter(), name=reason)


def note_call(function: Any, args: Args, kwargs: Kwargs, threshold: float) -> None:
    """For a call that is about to be lent ndarrays."""
    if not profiling.timeline:
        return
    arguments = (*args, *kwargs.values())
    bases: list[Any] = [x._base for x in arguments if issubclass(type(x), VkArray) and x.size >= threshold]
    if not bases:
        return
    name = getattr(function, "__qualname__", type(function).__name__)
    if treatment(function) in (Treatment.LEND, Treatment.EXPOSE):
        note(f"{name} is a library's, and gets an ndarray")
    elif args and (is_sparse(args[0]) or (function is operator.matmul and is_library_class(type(args[0])))):
        note(f"this product with a {type(args[0]).__name__} is its library's")
    elif any(type(base) is Mirrored and base.mirror.is_shared() for base in bases):
        note(SHARED)
    elif function is operator.setitem and all(type(base) is Mirrored for base in bases):
        note("a run of small accesses has moved the array to the host")
    else:
        note(f"the device has no {name} for these arguments")
