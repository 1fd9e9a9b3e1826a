"""`numpy.random` for a script. A seed gives what it gives under `python`, whichever side makes a draw.

`wrappers` decides where a draw is made, and `methods` has those that the device can make.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ..lending import Function
from ..placement import in_numpy
from .methods import METHODS
from .wrappers import PLAIN_GENERATORS, wrapped

_GLOBAL = np.random.mtrand._rand


class _Kin(type):
    def __instancecheck__(cls, x: object) -> bool:
        """The generators that libraries make count as instances of our subclasses, but not of the script's."""
        return isinstance(x, cls.__mro__[1]) if cls in GENERATORS.values() else super().__instancecheck__(x)


def _subclass(real: type) -> type:
    def method(name: str, x: Function) -> Function:
        return functools.wraps(x)(wrapped(x, METHODS[real][name]) if name in METHODS[real] else in_numpy(x))

    methods = {name: method(name, x) for name, x in vars(real).items() if name[0] != "_" and callable(x)}
    return _Kin(real.__name__, (real,), {**methods, "__module__": real.__module__, "__doc__": real.__doc__})


GENERATORS: dict[type, type] = {real: _subclass(real) for real in (np.random.Generator, np.random.RandomState)}
PLAIN_GENERATORS.update(GENERATORS, GENERATORS.values())


def default_rng(seed: Any = None) -> Any:
    real = np.random.default_rng(seed)
    return real if real is seed else GENERATORS[np.random.Generator](real.bit_generator)


def wrapper_for(real: Function) -> Function | None:
    """For a function of `numpy.random` that needs more than any other function that NumPy runs."""
    if real is np.random.default_rng:
        return default_rng
    is_alias = real is np.random.ranf or real is np.random.sample
    if not is_alias and getattr(real, "__self__", None) is not _GLOBAL:
        return None
    method = METHODS[np.random.RandomState].get("random_sample" if is_alias else real.__name__)
    return method and wrapped(real, method, _GLOBAL)
