"""`array.flat`: the elements in C order, to iterate over and to subscript."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .host import downloaded
from .registry import dispatch


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Flat, Any], Any]:
    return lambda self, other: compare(self.copy(), other)


class Flat:
    """What `numpy.flatiter` is to an ndarray."""

    def __init__(self, array: Any) -> None:
        self.base, self.index = array, 0

    def _coordinates(self, number: int) -> tuple[int, ...]:
        if not -len(self) <= number < len(self):
            raise IndexError(f"index {number} is out of bounds for size {len(self)}")
        return tuple(map(int, np.unravel_index(number % len(self), self.base.shape)))

    @property
    def coords(self) -> tuple[int, ...]:
        shape = self.base.shape
        return self._coordinates(self.index) if self.index < len(self) else (*shape[:1], *[0] * len(shape[1:]))

    def __len__(self) -> int:
        return int(self.base.size)

    def __iter__(self) -> Flat:
        return self

    def __next__(self) -> Any:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def _plain(self, key: Any, access: Callable[..., Any], *value: int) -> Any:
        """The key as an int, a slice, or an array of positions or flags, which all mean the same to any 1-D array."""
        key = key[0] if type(key) is tuple and len(key) == 1 else key
        if type(key) is int or isinstance(key, slice) or key is ...:
            return key
        found = np.asarray(key) if isinstance(key, list | np.integer) else key
        kind = found.dtype.kind if isinstance(found, np.ndarray | type(self.base)) else None
        if kind in ("i", "u"):
            return found if found.ndim else int(found)
        if kind == "b" and found is key and found.shape == (len(self),):
            return key
        # The rest are mistakes or oddities, such as `True` for the first element. NumPy raises, warns or picks.
        key = downloaded(key)
        access(np.empty(len(self), np.int8).flat, key, *value)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            picked = np.arange(len(self)).flat[key]
        return picked if isinstance(picked, np.ndarray) else int(picked)

    def __delitem__(self, key: Any) -> None:
        raise TypeError("Cannot delete iterator elements")

    def __getitem__(self, key: Any) -> Any:
        key = self._plain(key, operator.getitem)
        if type(key) is int:
            return self.base[self._coordinates(key)]
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, values: Any) -> None:
        key = self._plain(key, operator.setitem, 0)
        if type(key) is int:
            self.base[self._coordinates(key)] = values
        else:
            dispatch(np.flatiter.__setitem__, self.base, key, values)

    def copy(self) -> Any:
        return self.base.flatten()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.base, dtype, copy=copy).ravel()

    __lt__, __le__, __gt__, __ge__ = map(_comparison, (operator.lt, operator.le, operator.gt, operator.ge))
    __eq__, __ne__ = map(_comparison, (operator.eq, operator.ne))
