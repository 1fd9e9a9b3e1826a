"""The forms that `numpy.linalg` gives to functions of `numpy`, which are stricter or take the last two axes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, implements
from ...arrays import arrays as on_device
from ..indexing.diagonal_fill_diagonal import diagonal
from ..manipulation.transpose_swapaxes_moveaxis import matrix_transpose as transposed


@implements(np.linalg.diagonal)
def diagonals(x: Any, /, *, offset: int = 0) -> VkArray:
    return diagonal(x, offset, -2, -1)


@implements(np.linalg.matrix_transpose)
def matrix_transpose(x: Any, /) -> VkArray:
    return transposed(x)


@implements(np.linalg.outer)
def outer(x1: Any, x2: Any, /) -> Any:
    x1, x2 = on_device(x1, x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"Input arrays must be one-dimensional, but they have {x1.ndim} and {x2.ndim} dimensions")
    return np.outer(x1, x2)


@implements(np.linalg.matmul)
def matmul(x1: Any, x2: Any, /) -> Any:
    x1, x2 = on_device(x1, x2)
    return np.matmul(x1, x2)


@implements(np.linalg.tensordot)
def tensordot(x1: Any, x2: Any, /, *, axes: Any = 2) -> Any:
    x1, x2 = on_device(x1, x2)
    return np.tensordot(x1, x2, axes)


@implements(np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    x1, x2 = on_device(x1, x2)
    return np.vecdot(x1, x2, axis=axis)  # type: ignore[call-overload]
