"""The class that the namespace calls `ndarray`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays.array import VkArray
from ...arrays.host import is_numeric
from ...arrays.registry import dispatch


class _Either(type):
    """A user's subclass inherits this metaclass, and must behave as any subclass of NumPy's does."""

    def __instancecheck__(cls, x: Any) -> bool:
        if cls is not ndarray:
            return super().__instancecheck__(x)
        return not x._scalar if isinstance(x, VkArray) else isinstance(x, np.ndarray)

    def __subclasscheck__(cls, kind: type) -> bool:
        return issubclass(kind, VkArray | np.ndarray) if cls is ndarray else super().__subclasscheck__(kind)


class ndarray(np.ndarray, metaclass=_Either):
    """For `isinstance`, an array on the device or the host. Called, it makes a VkArray unless given host memory."""

    __module__ = "vkarray"

    def __new__(
        cls, shape: Any, dtype: Any = None, buffer: Any = None, offset: int = 0, strides: Any = None, order: Any = None
    ) -> Any:
        if cls is ndarray and buffer is None and strides is None and is_numeric(np.dtype(dtype)):
            return dispatch(np.empty, shape, dtype, order)
        kind: Any = np.ndarray if cls is ndarray else cls
        return np.ndarray.__new__(kind, shape, dtype, buffer, offset, strides, order)
