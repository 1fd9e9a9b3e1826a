"""Questions about dtypes. NumPy answers them, once arrays have been replaced by their dtypes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import VkArray, implements
from ..kernels.common.elements import DType


def _dtype_or_same(x: Any) -> Any:
    return x.dtype if isinstance(x, VkArray | np.ndarray) else x


@implements(np.result_type)
def result_type(*arrays_and_dtypes: Any) -> DType:
    return np.result_type(*map(_dtype_or_same, arrays_and_dtypes))


@implements(np.can_cast)
def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(_dtype_or_same(from_), to, casting)


@implements(np.min_scalar_type)
def min_scalar_type(a: Any, /) -> DType:
    return a.dtype if isinstance(a, VkArray) and a.ndim else np.min_scalar_type(np.asarray(a))


@implements(np.common_type)
def common_type(*arrays: Any) -> Any:
    return np.common_type(*(np.empty(0, x.dtype) for x in arrays))


@implements(np.iscomplexobj)
def iscomplexobj(x: Any) -> bool:
    return x.dtype.kind == "c" if isinstance(x, VkArray) else np.iscomplexobj(x)


@implements(np.isrealobj)
def isrealobj(x: Any) -> bool:
    return not iscomplexobj(x)


class finfo:
    """`numpy.finfo`, with limits as Python floats, as the array API standard has them."""

    def __init__(self, dtype: Any, /) -> None:
        self._limits = np.finfo(_dtype_or_same(dtype))

    def __getattr__(self, name: str) -> Any:
        field = getattr(self._limits, name)
        return float(field) if isinstance(field, np.floating) and field.itemsize <= 8 else field

    def __repr__(self) -> str:
        return repr(self._limits)


class iinfo(np.iinfo):
    """`numpy.iinfo`, of a dtype or an array."""

    def __init__(self, dtype: Any, /) -> None:
        super().__init__(_dtype_or_same(dtype))
