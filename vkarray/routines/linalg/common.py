"""The checks that `numpy.linalg` makes of its arguments, and their way to and from its kernels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, cast, supported
from ...arrays.algorithms import contiguous, strided
from ...graph import Layout, Window, new_layout
from ...kernels.common.elements import DType
from ...layout.views import Shape, dense
from ..creation.eye_identity_tri import eye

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


def adjoint(a: Any) -> Any:
    return np.conjugate(a.mT) if a.dtype.kind == "c" else a.mT


def identity(like: VkArray, shape: Shape, dtype: DType) -> Any:
    """A broadcast view of ones on the diagonal."""
    return np.broadcast_to(eye(shape[-2], shape[-1], dtype=dtype, device=like.device, storage="buffer"), shape)


def _flat(shape: Shape) -> Shape:
    return math.prod(shape[:-2]), *shape[-2:]


def stack(x: VkArray, dtype: DType, *, spoilt: bool = False) -> Window:
    """The matrices where they lie, if they are evenly spaced. Those that are to be `spoilt` are copied."""
    if spoilt:
        return contiguous(x, _flat(x.shape), dtype, copy=True)
    base, view = strided(cast(x, dtype))
    flat = view.reshaped(_flat(x.shape))
    return (base, flat) if flat else contiguous(x, _flat(x.shape), dtype)


def flag_layout(like: VkArray) -> Layout:
    """For a result from `new_flag`."""
    return new_layout(like.device, supported(np.uint32), dense(()), "buffer")
