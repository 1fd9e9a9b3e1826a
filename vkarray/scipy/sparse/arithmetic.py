"""The operators of sparse matrices."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ...arrays import VkArray, as_array, cast
from ...errors import NoKernel
from . import algebra
from .base import Matrix, as_sparse, issparse
from .checks import common_dtype
from .host import left_to_scipy, method
from .patterns import Array, picked


def is_scalar(x: object) -> bool:
    return isinstance(x, numbers.Number | np.bool) or (isinstance(x, VkArray | np.ndarray) and not x.ndim)


def _is_dense(x: object) -> bool:
    return isinstance(x, VkArray | list | tuple) or (hasattr(x, "__array__") and not issparse(x))


class Arithmetic(Matrix):
    def _combined(self, operation: Callable[[Array, Array], Array], other: Any) -> Any:
        if other.shape != self.shape:
            raise ValueError(f"sparse matrices of shapes {self.shape} and {other.shape} cannot be combined")
        operands = (x._rows(self._by_columns) for x in (self, as_sparse(other, self.device)))
        return self._compressed(algebra.combined(operation, *operands))

    def _added(self, operation: Callable[[Array, Array], Array], other: Any) -> Any:
        if issparse(other):
            return self._combined(operation, other)
        if is_scalar(other):
            if other != 0:
                raise NotImplementedError("adding a scalar other than zero would fill a sparse matrix")
            return self._with_data(operation(self._stored()[1], self.dtype.type(0)))
        if not _is_dense(other):
            return NotImplemented
        return operation(self.toarray(), np.broadcast_to(self._operand(other), self.shape))

    @method
    def __add__(self, other: Any) -> Any:
        return self._added(np.add, other)

    @method
    def __radd__(self, other: Any) -> Any:
        return as_sparse(other, self.device) + self if issparse(other) else self._added(np.add, other)

    @method
    def __sub__(self, other: Any) -> Any:
        return self._added(_difference if issparse(other) or is_scalar(other) else np.subtract, other)

    @method
    def __rsub__(self, other: Any) -> Any:
        if is_scalar(other):
            return -self + other
        if issparse(other):
            return as_sparse(other, self.device) - self
        return self._added(lambda own, given: given - own, other)

    @method
    def __neg__(self) -> Self:
        if self.dtype.kind == "b":
            raise NotImplementedError("a sparse matrix of booleans cannot be negated")
        return self._with_data(-self._stored()[1])

    @method
    def __abs__(self) -> Self:
        self.sum_duplicates()
        return self._with_data(abs(self.data))

    @method
    def power(self, n: Any, dtype: Any = None) -> Self:
        if not is_scalar(n) or n == 0:
            raise NotImplementedError("the power of a sparse matrix must be a scalar other than zero")
        self.sum_duplicates()
        return self._with_data(as_array(self.data, dtype=dtype) ** n)

    @method
    def multiply(self, other: Any) -> Any:
        """Element by element."""
        if is_scalar(other):
            return self._with_data(self._stored()[1] * other)
        if issparse(other):
            if other.shape != self.shape:
                np.broadcast_shapes(other.shape, self.shape)  # NumPy checks that they fit.
                raise NoKernel("there is no kernel to broadcast a sparse matrix")
            return self._combined(np.multiply, other)
        factors = self._operand(other)
        if np.broadcast_shapes(factors.shape, self.shape) != self.shape:
            raise NoKernel("there is no kernel to broadcast a sparse matrix")
        summed = self.tocsr() if self.format == "coo" else self
        coo, factors = summed.tocoo(), np.atleast_2d(factors)
        pattern, data = coo._stored()
        rows: Array = cast(pattern.major, np.int64)
        offsets = rows * (factors.shape[1] * (factors.shape[0] > 1)) + pattern.minor * (factors.shape[1] > 1)
        return coo._with_data(data * picked(factors.reshape(-1), offsets))

    @method
    def __truediv__(self, other: Any) -> Any:
        if is_scalar(other):
            return (self.astype(float, copy=False) if self.dtype.kind != "c" else self).multiply(1 / other)
        if issparse(other):
            raise NoKernel("there is no kernel for the quotient of sparse matrices")
        return self.multiply(1 / self._operand(other)) if _is_dense(other) else NotImplemented

    def __imul__(self, other: Any) -> Any:
        if not is_scalar(other):
            return NotImplemented
        data = self._stored()[1]
        data *= other
        return self

    def __itruediv__(self, other: Any) -> Any:
        return self.__imul__(1 / other) if is_scalar(other) else NotImplemented

    def _product(self, other: Any, on_the_left: bool) -> Any:
        """`other @ self` if the other is on the left, and else `self @ other`."""
        if type(other) is not VkArray:
            if not (issparse(other) or _is_dense(other) or is_scalar(other)):
                return NotImplemented
            other = as_sparse(other, self.device) if issparse(other) else self._operand(other)
        if other.ndim not in (1, 2):
            raise ValueError(f"a sparse matrix multiplies vectors and matrices, not an array of shape {other.shape}")
        left, right = (other, self) if on_the_left else (self, other)
        if left.shape[-1] != right.shape[0]:
            raise ValueError(f"matmul: the dimensions of shapes {left.shape} and {right.shape} do not match")
        if isinstance(other, VkArray):
            return self._rows(True).times(other.T).T if on_the_left else self._rows().times(other)
        first, second = (x._rows(left._by_columns) for x in (left, right))
        return left._compressed(algebra.product(*((second, first) if left._by_columns else (first, second))))

    @method
    def __matmul__(self, other: Any) -> Any:
        return self._product(other, False)

    @method
    def __rmatmul__(self, other: Any) -> Any:
        return self._product(other, True)

    @method
    def dot(self, other: Any) -> Any:
        return self.multiply(other) if is_scalar(other) else self @ other

    def _star(self, other: Any, on_the_left: bool) -> Any:
        if not (is_scalar(other) or issparse(other) or _is_dense(other)):
            return NotImplemented
        return self.multiply(other) if self._is_array or is_scalar(other) else self._product(other, on_the_left)

    @method
    def __mul__(self, other: Any) -> Any:
        return self._star(other, False)

    @method
    def __rmul__(self, other: Any) -> Any:
        return self._star(other, True)

    @method
    def __pow__(self, n: Any) -> Any:
        if self._is_array:
            return self.power(n)
        if not isinstance(n, numbers.Integral) or n < 1 or self.shape[0] != self.shape[1]:
            raise NoKernel("there is a kernel only for positive powers of a square matrix")
        half = self if n < 4 else self ** (n // 2)
        return self.copy() if n == 1 else self @ half @ half if n % 2 else half @ half

    @method
    def __ne__(self, other: Any) -> Any:
        if not issparse(other) or other.shape != self.shape:
            raise NoKernel("there is a kernel only for the comparison of sparse matrices of one shape")
        return self._combined(np.not_equal, other)

    __eq__, __lt__, __le__ = map(left_to_scipy, ("__eq__", "__lt__", "__le__"))
    __gt__, __ge__, __round__ = map(left_to_scipy, ("__gt__", "__ge__", "__round__"))


def _difference(x: Array, y: Array) -> Array:
    return x != y if common_dtype(x.dtype, y.dtype).kind == "b" else x - y
