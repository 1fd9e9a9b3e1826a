"""`numpy.random` for a script. NumPy draws the numbers, so that a seed gives what it gives under `python`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .placement import in_numpy


class _Kin(type):
    def __instancecheck__(cls, x: object) -> bool:
        """The generators that libraries make count as instances of our subclasses, but not of the script's."""
        return isinstance(x, cls.__mro__[1]) if cls in GENERATORS.values() else super().__instancecheck__(x)


def _subclass(real: type) -> type:
    public = {name: x for name, x in vars(real).items() if name[0] != "_" and callable(x)}
    methods = {name: functools.wraps(method)(in_numpy(method)) for name, method in public.items()}
    return _Kin(real.__name__, (real,), {**methods, "__module__": real.__module__, "__doc__": real.__doc__})


GENERATORS: dict[type, type] = {real: _subclass(real) for real in (np.random.Generator, np.random.RandomState)}


def default_rng(seed: Any = None) -> Any:
    real = np.random.default_rng(seed)
    return real if real is seed else GENERATORS[np.random.Generator](real.bit_generator)
