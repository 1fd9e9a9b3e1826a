"""What a script's `import numpy` gets.

Classes, constants and ufuncs are NumPy's own, and NumPy hands over any call that has a large array in it. Functions
that can make a large array out of small arguments are wrapped.
"""

from __future__ import annotations

import functools
import importlib
import math
import sys
from types import CodeType, FrameType, ModuleType
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays import VkArray
from ..arrays.registry import ROUTINES, routine_for
from ..arrays.trees import leaves
from . import placement, precision, sizes
from .array import ScriptArray
from .lending import Args, Function, Kwargs
from .placement import adopt, adopt_for_script, in_numpy, is_suited, on_device
from .provenance import DISPATCHER, STAND_IN_MODULES, own_files
from .syntax import LONGEST_DISPLAY

_NEVER_LARGER = {
    "all", "allclose", "amax", "amin", "any", "argmax", "argmin", "array_equal", "count_nonzero", "iscomplexobj",
    "isrealobj", "isscalar", "issubdtype", "iterable", "linalg.norm", "max", "mean", "median", "min", "ndim", "prod",
    "result_type", "shape", "size", "std", "sum", "trace", "var", "vdot",
}  # fmt: skip


def _place(frame: FrameType) -> tuple[CodeType, int]:
    return frame.f_code, frame.f_lineno


def _small_total(args: Args, kwargs: Kwargs) -> float:
    """How many elements the arguments have, if those are a few small arrays and the like. Otherwise infinity."""
    given = [*args, *kwargs.values()]
    if "out" in kwargs or any(type(x) in (list, tuple) and len(x) > LONGEST_DISPLAY for x in given):
        return math.inf
    found = [x.size if type(x) is ndarray else math.inf if isinstance(x, VkArray) else 1 for x in leaves(given)]
    return sum(found) if max(found, default=0) < placement.threshold and is_suited(args, kwargs) else math.inf


def _is_ours_to_make(args: Args, kwargs: Kwargs) -> bool:
    """Records go on to NumPy from there, as the ndarray that stands for them."""
    return is_suited(args, kwargs) or any(type(x) is ScriptArray and x._dtype.names for x in args[:1])


def _wrapper(real: Function, estimate: Function | None) -> Function:
    grown: dict[tuple[CodeType, int], int] = {}  # The places at which it last made a large result of small arrays.

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if estimate:
            try:
                size = estimate(args, kwargs)
                large = size >= placement.threshold
            except sizes.ODD:
                large = False
            if large and sys._getframe(1).f_code.co_filename in own_files and _is_ours_to_make(args, kwargs):
                return on_device(real, args, kwargs, routine=routine_for(real), size=0 if size == math.inf else size)
        elif grown and (size := grown.pop(_place(sys._getframe(1)), 0)) and _small_total(args, kwargs) < size:
            result = on_device(real, args, kwargs, routine=ROUTINES[real], size=size)
            if type(result) is ScriptArray and result.size >= placement.threshold:
                grown[_place(sys._getframe(1))] = result.size
                return result
            # It may be a view, which must be one of the argument itself.
        result = real(*args, **kwargs) if kwargs else real(*args)
        if result.size < placement.threshold if type(result) is ndarray else not issubclass(type(result), tuple):
            return result
        is_numpys, box = type(result) is ndarray, [result]
        del result
        result = adopt_for_script(box)
        is_new = is_numpys and type(result) is ScriptArray and real in ROUTINES
        if is_new and sizes.LEAST_GROWTH * _small_total(args, kwargs) <= result.size:
            grown[_place(sys._getframe(1))] = result.size
        return result

    return wrapper


class _Subscripted:
    """`mgrid`, `r_` and their kin."""

    def __init__(self, name: str, real: Any) -> None:
        self._name, self._real = name, real

    def __getitem__(self, key: Any) -> Any:
        try:
            size = sizes.subscripted(self._name, key)
        except sizes.ODD:
            size = 0
        if size < placement.threshold or precision.enabled or not is_suited((key,), {}):
            return adopt([self._real[key]])

        def make(key: Any) -> Any:
            return self._real[key]

        def routine(key: Any) -> Any:
            return getattr(importlib.import_module("vkarray"), self._name)[key]

        return on_device(make, (key,), {}, routine=routine, size=size)


def _wrapped(name: str, real: Any) -> Any:
    """What the script gets for a member of NumPy. `name` is its path from there, such as "fft.rfft"."""
    if isinstance(real, ModuleType):
        return stand_in(real)
    if name in ("c_", "mgrid", "r_"):
        return _Subscripted(name, real)
    # Like NumPy's own module, it is slow to import.
    draws = importlib.import_module(f"{__package__}.draws") if name.startswith("random.") else None
    if isinstance(real, type):
        return draws.GENERATORS.get(real, real) if draws else real
    if not callable(real) or isinstance(real, np.ufunc) or name in _NEVER_LARGER or not hasattr(real, "__name__"):
        return real
    estimate = sizes.ESTIMATES.get(name)
    wrapper = draws and draws.wrapper_for(real)
    if not wrapper:
        wrapper = _wrapper(real, estimate) if estimate or type(real) is DISPATCHER else in_numpy(real)
    functools.update_wrapper(wrapper, real, updated=())
    wrapper.__module__, wrapper.__qualname__ = __name__, f"numpy.{name}"  # Where pickle finds it again.
    return wrapper


class StandIn(ModuleType):
    """A NumPy module whose members are wrapped as they are asked for."""

    def __init__(self, real: ModuleType) -> None:
        def member(name: str) -> Any:
            path = f"{real.__name__}.{name}".removeprefix("numpy.")
            found = getattr(real, name)
            return found if name[0] == "_" else vars(self).setdefault(name, _wrapped(path, found))

        identity = {
            name: getattr(real, name) for name in ("__name__", "__doc__", "__loader__", "__package__", "__spec__")
        }
        vars(self).update(identity, __file__=real.__file__, __getattr__=member, __dir__=real.__dir__)

    def __setattr__(self, name: str, value: Any) -> None:
        """Scripts patch NumPy for the sake of old libraries, as in `np.float = float`."""
        setattr(sys.modules[self.__name__], name, value)
        vars(self)[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)


_stand_ins: dict[str, StandIn] = {}


def _stand_in(module: str) -> StandIn:
    return _stand_ins.get(module) or _stand_ins.setdefault(module, StandIn(sys.modules[module]))


numpy = _stand_in("numpy")


def stand_in(imported: Any, name: str = "") -> Any:
    """What to bind in place of a module, or of a member that was imported by this name."""
    if isinstance(imported, ModuleType):
        return _stand_in(imported.__name__) if imported.__name__ in STAND_IN_MODULES else imported
    for module in filter(sys.modules.__contains__, STAND_IN_MODULES):
        if name[:1] != "_" and vars(sys.modules[module]).get(name, numpy) is imported:
            return getattr(_stand_in(module), name)
    return imported


def stand_in_all(variables: dict[str, Any]) -> None:
    """Follow up a star import."""
    variables.update({name: stand_in(x, name) for name, x in variables.items()})
