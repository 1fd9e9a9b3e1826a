"""Elementwise operations. One whose name is a NumPy ufunc's implements that ufunc."""

from . import arithmetic, complex, elementary, floats, logic, moves, random, special
from .table import OPS, Call, Op

__all__ = ["OPS", "Call", "Op", "arithmetic", "complex", "elementary", "floats", "logic", "moves", "random", "special"]
