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

    SciPy would make a new matrix each time, of which the device has no copy. `make` gives that one from the original.
    """

    def __init__(self, matrix: Any, make: Function, scale: complex | None = None, is_transposed: bool = False) -> None:
        self._matrix, self._then = matrix, attributes(matrix).copy()
        self.make, self.scale, self.is_transposed = make, scale, is_transposed

    @property
    def matrix(self) -> Any:
        """The original as it was: a call in the other operand may have given it new arrays."""
        then, self._then = self._then, {}  # To hold the arrays any longer would keep them from being trusted.
        if any(attributes(self._matrix).get(name) is not value for name, value in then.items()):
            self._matrix = object.__new__(type(self._matrix))
            attributes(self._matrix).update(then)
        return self._matrix

    def dot(self, x: Any) -> Any:
        ready = sparse_product(self, x)
        return ready() if ready else on_host(unwrapped(self).dot, (x,), {})


def scaled(function: Function, operands: Args) -> Factor | None:
    """`c * A`, `A * c`, `A / c` or `-A`, if to scale the product instead would only round differently."""
    given = operands[-1] if function is operator.mul and type(operands[0]) in _SCALES else operands[0]
    if (type(given) is not Factor and not is_sparse(given)) or sum(type(x) not in _SCALES for x in operands) > 1:
        return None
    inner = given if type(given) is Factor else Factor(given, lambda matrix: matrix)
    if attributes(inner.matrix)["data"].dtype not in (np.float64, np.complex128):
        return None

    def applied(value: Any) -> Any:
        return function(*[value if x is given else x for x in operands])

    scale = applied(1 if inner.scale is None else inner.scale)
    return Factor(inner.matrix, lambda matrix: applied(inner.make(matrix)), scale, inner.is_transposed)


def unwrapped(x: Any) -> Any:
    return x.make(x.matrix) if type(x) is Factor else x


@refusing
def _multiply(factor: Any, is_left: bool, matrix: Any, x: Any) -> Any:
    scale, is_transposed = (factor.scale, factor.is_transposed) if type(factor) is Factor else (None, False)
    copy = device_copy(matrix, at_once=False)
    if copy is None:
        raise NeedsNumPy
    copy = copy.T if is_transposed else copy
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
