"""The checks that the functions of `numpy.linalg` make of their arguments."""

from __future__ import annotations

import numpy as np
from numpy.linalg import LinAlgError

from ..arrays import VkArray, supported
from ..kernels.elements import DType

MATRIX = (-2, -1)  # The axes of each matrix in a stack.


def common_dtype(*operands: VkArray) -> DType:
    """The dtype in which to compute and answer. Integers and booleans count as float64."""
    dtypes = [x.dtype if x.dtype.kind in "fc" else np.dtype(np.float64) for x in operands]
    if np.float16 in dtypes:
        raise TypeError("array type float16 is unsupported in linalg")
    return supported(np.result_type(*dtypes))


def real_dtype(dtype: DType) -> DType:
    return supported(np.finfo(dtype).dtype)


def require_matrix(*operands: VkArray) -> None:
    for x in operands:
        if x.ndim != 2:
            raise LinAlgError(f"{x.ndim}-dimensional array given. Array must be two-dimensional")


def require_stack(x: VkArray) -> None:
    if x.ndim < 2:
        raise LinAlgError(f"{x.ndim}-dimensional array given. Array must be at least two-dimensional")


def require_square(x: VkArray) -> None:
    """A stack of square matrices."""
    require_stack(x)
    if x.shape[-2] != x.shape[-1]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
