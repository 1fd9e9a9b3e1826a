"""Only numbers go to the device.

A call on strings, dates, objects or tables is NumPy's own. It is no fallback, since no device could make it and nothing
is transferred. One on plain numbers that a routine refuses is reported to the fallback door.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ..arrays import VkArray
from ..arrays.convert import holds_arrays, unwrapped
from ..arrays.fallback.door import report_made_on_host
from ..arrays.host import is_numeric
from ..arrays.registry import exports
from ..arrays.trees import leaves
from ..arrays.ufuncs import Ufunc


def _keeps_its_kind(x: Any) -> bool:
    """NumPy's functions answer for a table, a matrix or a masked array with another of the same kind."""
    if type(x) is np.ndarray or type(x) is np.memmap:
        return not is_numeric(x.dtype)
    return type(x) is not VkArray and hasattr(x, "__array_ufunc__")


def _are_numbers(tree: Any) -> bool:
    return all(
        type(x) in (bool, int, float, complex) or (isinstance(x, np.ndarray | np.generic) and is_numeric(x.dtype))
        for x in leaves(tree)
    )


def _names_device(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    placed = kwargs.get("storage") is not None or kwargs.get("device") is not None
    return placed or holds_arrays((*args, *kwargs.values()))


class NeverAMethod(staticmethod):  # type: ignore[type-arg]
    """A function that, like NumPy's built-in ones, is not handed the instance when a class has it as an attribute."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return repr(self.__func__)


def numbers_only(
    routine: Callable[..., Any], original: Callable[..., Any], module: str = "vkarray", operands: int = 1
) -> Callable[..., Any]:
    """The routine, but for data that it refuses with a TypeError, which goes to NumPy's function.

    So does a call with a table, a matrix or the like among its first `operands` arguments.
    The refusal stands if the call has a VkArray, a `storage` or a `device` in it.
    """
    converts = original in (np.array, np.asarray, np.ascontiguousarray, np.asfortranarray, np.from_dlpack)

    @functools.wraps(routine)
    def function(*args: Any, like: Any = None, **kwargs: Any) -> Any:
        if like is not None:
            return original(*args, like=like, **kwargs)
        refusal = None
        is_ours = converts or (args and type(args[0]) is VkArray)
        if is_ours or not any(map(_keeps_its_kind, args[:operands])) or _names_device(args, kwargs):
            try:
                return routine(*args, **kwargs)
            except TypeError as error:
                if _names_device(args, kwargs):
                    raise
                refusal = str(error)
            except ValueError as error:
                # NumPy was asked about an argument whose `__array__` gives a VkArray, and refuses that.
                if "__array__" not in str(error) or (plain := unwrapped(args)) is args:
                    raise
                return function(*plain, **kwargs)
        result = original(*args, **kwargs)
        if refusal and isinstance(result, np.ndarray | np.generic) and _are_numbers((result, args)):
            report_made_on_host(original.__name__, refusal)
        return result

    # Pickle finds a function by these names.
    function.__module__, function.__name__, function.__qualname__ = module, original.__name__, original.__name__
    function.__doc__ = routine.__doc__ or original.__doc__
    return function if hasattr(type(original), "__get__") else NeverAMethod(function)


def served(module: ModuleType, ours: str) -> dict[str, Callable[..., Any]]:
    """Our functions for one of NumPy's modules, by name. They are to live in the module called `ours`."""
    return {name: numbers_only(routine, getattr(module, name), ours) for name, routine in exports(module).items()}


def _method(name: str) -> Callable[..., Any]:
    return lambda self, /, *args, **kwargs: self._methods[name](*args, **kwargs)


class NumbersOnlyUfunc(Ufunc):
    _NAMES = ("__call__", "reduce", "accumulate", "reduceat", "outer")
    __call__, reduce, accumulate, reduceat, outer = map(_method, _NAMES)

    @functools.cached_property
    def _methods(self) -> dict[str, Callable[..., Any]]:
        plain = Ufunc(self._ufunc)
        operands = {"__call__": self._ufunc.nin, "outer": 2}
        return {
            name: numbers_only(getattr(plain, name), getattr(self._ufunc, name), operands=operands.get(name, 1))
            for name in self._NAMES
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return NumbersOnlyUfunc, (self._ufunc,)
