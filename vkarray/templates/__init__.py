"""Doing the host's work once for all sizes.

The input of some work, such as planning a graph, is a *structure* and *numbers*: offsets, extents and strides. Once a
structure has come with several sets of numbers, the work is done on symbols, and compiled to a Python function. That
*template* then serves any numbers that pass its guards, in a few microseconds.
"""

from .lookup import Cache, memoized, templated
from .structures import Parametric, packing, structure_of
from .symbols import Symbol, Untraceable, symbolic

__all__ = [
    "Cache",
    "Parametric",
    "Symbol",
    "Untraceable",
    "memoized",
    "packing",
    "structure_of",
    "symbolic",
    "templated",
]
