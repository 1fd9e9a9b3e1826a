"""Doing the host's work once for all sizes.

The input of some work, such as planning a graph, is a *structure* and *numbers*: offsets, extents and strides. Once a
structure has come with several sets of numbers, the work is done with symbols for those that have moved, and compiled
to a Python function. That *template* then serves any numbers that pass its guards, in a few microseconds.
"""

from ..caches import symbolic
from .lookup import Cache, memoized, templated
from .structures import Later, Parametric, later, structure_of
from .symbols import Symbol, Untraceable, ask, has_symbols

__all__ = [
    "Cache",
    "Later",
    "Parametric",
    "Symbol",
    "Untraceable",
    "ask",
    "has_symbols",
    "later",
    "memoized",
    "structure_of",
    "symbolic",
    "templated",
]
