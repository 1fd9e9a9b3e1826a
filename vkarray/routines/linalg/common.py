"""The checks that `numpy.linalg` makes of its arguments, and their way to and from its kernels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, cast, eager, supported
from ...kernels.common.elements import DType
from ...kernels.common.launch import In
from ...kernels.linalg.stacks import Stack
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


def read_stack(x: VkArray, dtype: DType) -> Stack:
    """The matrices where they lie, if they are evenly spaced."""
    buffer, view = eager.strided(x := cast(x, dtype))
    flat = view.reshaped(_flat(x.shape))
    return copy_stack(x, dtype) if flat is None else Stack.of(x.device, *buffer, flat)


def copy_stack(x: VkArray, dtype: DType) -> Stack:
    return Stack.of(x.device, *eager.contiguous(x, dtype, copy=True), dense(_flat(x.shape)))


def from_stack(stack: Stack, shape: Shape, *operands: VkArray) -> Any:
    return eager.result(In(stack.memory, stack.dtype), shape, *operands)
