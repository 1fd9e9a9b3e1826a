"""A script's products of a SciPy sparse matrix and an array, which the device makes with its copy of the matrix."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from . import placement, precision
from .array import ScriptArray
from .attempts import ready_call, refusing
from .lending import Args, Function
from .matrices import attributes, device_copy, is_sparse, sparse_size
from .narrowing import NeedsNumPy
from .placement import is_suited, on_host

_SCALES = {int, float, complex, np.float64, np.complex128}


class Factor:
    """A sparse matrix that is transposed or scaled on its way into a product.

    SciPy would make a new matrix each time, of which the device has no copy. `made` gives that one. Without a `scale`,
    it is the transpose.
    """

    def __init__(self, matrix: Any, made: Function, scale: complex | None = None) -> None:
        self.matrix, self.made, self.scale = matrix, made, scale

    def dot(self, x: Any) -> Any:
        ready = sparse_product(self, x)
        return ready() if ready else on_host(self.made().dot, (x,), {})


def scaled(function: Function, operands: Args) -> Factor | None:
    """`c * A`, `A * c`, `A / c` or `-A`, if to scale the product instead would only round differently."""
    matrix = operands[-1] if function is operator.mul and type(operands[0]) in _SCALES else operands[0]
    is_double = is_sparse(matrix) and attributes(matrix)["data"].dtype in (np.float64, np.complex128)
    if not is_double or sum(type(x) not in _SCALES for x in operands) > 1:
        return None
    return Factor(matrix, partial(function, *operands), function(*[1 if x is matrix else x for x in operands]))


def unwrapped(x: Any) -> Any:
    return x.made() if type(x) is Factor else x


@refusing
def _multiply(factor: Any, is_left: bool, matrix: Any, x: Any) -> Any:
    scale = factor.scale if type(factor) is Factor else None
    copy = device_copy(matrix, at_once=False)
    if copy is None:
        raise NeedsNumPy
    copy = copy.T if type(factor) is Factor and scale is None else copy
    result = copy @ x if is_left else copy.__rmatmul__(x)
    return result if scale is None else scale * result


def sparse_product(a: Any, b: Any, function: Function = operator.matmul) -> Function | None:
    """`a @ b` or `a * b` of a sparse matrix and an array, ready to be made on the device, if it belongs there."""
    is_left = type(a) is not ScriptArray and type(a) is not ndarray
    factor, x = (a, b) if is_left else (b, a)
    matrix = factor.matrix if type(factor) is Factor else factor
    if (type(x) is not ScriptArray and type(x) is not ndarray) or precision.enabled or not is_sparse(matrix):
        return None
    if not x.ndim or (function is operator.mul and not type(matrix).__name__.endswith("_matrix")):
        return None  # These multiply element by element.
    if (size := max(x.size, sparse_size(matrix))) < placement.threshold or not is_suited((x,), {}):
        return None

    def sparse_matmul(matrix: Any, x: Any) -> Any:
        return function(unwrapped(factor), x) if is_left else function(x, unwrapped(factor))

    return ready_call(sparse_matmul, partial(_multiply, factor, is_left), (matrix, x), {}, size)
