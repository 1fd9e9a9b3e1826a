"""`array.flat`: the elements in C order, to iterate over and to subscript."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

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

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int:
            return self.base[self._coordinates(key)]
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, values: Any) -> None:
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
