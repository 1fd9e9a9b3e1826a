"""Only numbers go to the device. A call on other data is NumPy's own, and no fallback: nothing is transferred."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import VkArray
from ..arrays.convert import holds_arrays
from ..arrays.host import is_numeric
from ..arrays.ufuncs import Ufunc


def _keeps_its_kind(x: Any) -> bool:
    """NumPy's functions answer for a table, a matrix or a masked array with another of the same kind."""
    if type(x) is np.ndarray or type(x) is np.memmap:
        return not is_numeric(x.dtype)
    return type(x) is not VkArray and hasattr(x, "__array_ufunc__")


def _names_device(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    placed = kwargs.get("storage") is not None or kwargs.get("device") is not None
    return placed or holds_arrays((*args, *kwargs.values()))


def numbers_only(
    routine: Callable[..., Any], original: Callable[..., Any], module: str = "vkarray"
) -> Callable[..., Any]:
    """The routine, but for data that it refuses with a TypeError, which goes to NumPy's function.

    The refusal stands if the call has a VkArray, a `storage` or a `device` in it.
    """
    converts = original in (np.array, np.asarray, np.ascontiguousarray, np.asfortranarray, np.from_dlpack)

    @functools.wraps(routine)
    def function(*args: Any, like: Any = None, **kwargs: Any) -> Any:
        if like is not None:
            return original(*args, like=like, **kwargs)
        if converts or not (args and _keeps_its_kind(args[0])) or _names_device(args, kwargs):
            try:
                return routine(*args, **kwargs)
            except TypeError:
                if _names_device(args, kwargs):
                    raise
        return original(*args, **kwargs)

    # Pickle finds a function by these names.
    function.__module__, function.__name__, function.__qualname__ = module, original.__name__, original.__name__
    function.__doc__ = routine.__doc__ or original.__doc__
    return function


def _method(name: str) -> Callable[..., Any]:
    return lambda self, /, *args, **kwargs: self._methods[name](*args, **kwargs)


class NumbersOnlyUfunc(Ufunc):
    _NAMES = ("__call__", "reduce", "accumulate", "reduceat", "outer")
    __call__, reduce, accumulate, reduceat, outer = map(_method, _NAMES)

    @functools.cached_property
    def _methods(self) -> dict[str, Callable[..., Any]]:
        plain = Ufunc(self._ufunc)
        return {name: numbers_only(getattr(plain, name), getattr(self._ufunc, name)) for name in self._NAMES}

    def __reduce__(self) -> tuple[Any, ...]:
        return NumbersOnlyUfunc, (self._ufunc,)
