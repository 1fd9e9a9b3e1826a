"""Linear operators: matrices that are known only by their products with arrays on the device."""

from __future__ import annotations

import functools
import numbers
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ....arrays import VkArray, as_array
from ....arrays.registry import fall_back
from ...serving import from_scipy
from ..arithmetic import is_scalar
from ..base import as_sparse, issparse
from ..checks import extents
from ..patterns import Array

Product = Callable[[Array], Array]


class LinearOperator:
    """Give it `matvec`, or define `_matvec` or `_matmat` in a subclass. Those get VkArrays."""

    __module__ = __package__
    __array_ufunc__ = None
    ndim = 2

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return object.__new__(_OfFunctions if cls is LinearOperator else cls)

    def __init__(self, dtype: Any, shape: Any) -> None:
        self.dtype: Any = None if dtype is None else np.dtype(dtype)
        self.shape = extents(shape)

    def _defines(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: Array) -> Array:
        if not self._defines("_matmat"):
            raise NotImplementedError("a LinearOperator needs _matvec or _matmat")
        return self.matmat(x.reshape(-1, 1))

    def _matmat(self, X: Array) -> Array:
        return np.stack([self.matvec(column) for column in X.T], axis=1)

    def _rmatvec(self, x: Array) -> Array:
        if self._defines("_adjoint"):
            return self.H.matvec(x)
        if not self._defines("_rmatmat"):
            raise NotImplementedError("this LinearOperator has no rmatvec")
        return self.rmatmat(x.reshape(-1, 1))

    def _rmatmat(self, X: Array) -> Array:
        if self._defines("_adjoint"):
            return self.H.matmat(X)
        return np.stack([self.rmatvec(column) for column in X.T], axis=1)

    def _adjoint(self) -> LinearOperator:
        return _OfFunctions(self.shape[::-1], self.rmatvec, self.matvec, self.rmatmat, _settled(self), self.matmat)

    def _transpose(self) -> LinearOperator:
        def conjugated(product: Product) -> Product:
            return lambda x: product(x.conj()).conj()

        forward, backward = conjugated(self.rmatvec), conjugated(self.matvec)
        return _OfFunctions(self.shape[::-1], forward, backward, conjugated(self.rmatmat), _settled(self))

    def matvec(self, x: Any) -> Array:
        return _on_vector(self._matvec, x, *self.shape)

    def rmatvec(self, x: Any) -> Array:
        return _on_vector(self._rmatvec, x, *self.shape[::-1])

    def matmat(self, X: Any) -> Array:
        return _on_matrix(self._matmat, X, self.shape[1])

    def rmatmat(self, X: Any) -> Array:
        return _on_matrix(self._rmatmat, X, self.shape[0])

    def adjoint(self) -> LinearOperator:
        return self._adjoint()

    def transpose(self) -> LinearOperator:
        return self._transpose()

    H, T = property(adjoint), property(transpose)

    def dot(self, x: Any) -> Any:
        if isinstance(x, LinearOperator):
            if self.shape[1] != x.shape[0]:
                raise ValueError(f"operators of shapes {self.shape} and {x.shape} cannot be multiplied")
            shape, dtype = (self.shape[0], x.shape[1]), np.result_type(_settled(self), _settled(x))
            return _composed(shape, dtype, lambda v: self.dot(x.dot(v)), lambda v: x.H.dot(self.H.dot(v)))
        if is_scalar(x):
            dtype = np.result_type(_settled(self), getattr(x, "dtype", type(x)))
            return _composed(self.shape, dtype, lambda v: x * self.dot(v), lambda v: np.conj(x) * self.H.dot(v))
        x = x if issparse(x) else as_array(x)
        return self.matvec(x) if x.ndim == 1 or (x.shape[1:] == (1,) and not issparse(x)) else self.matmat(x)

    __call__ = __mul__ = dot

    def __rmul__(self, x: Any) -> Any:
        return self.dot(x) if is_scalar(x) else self.T.dot((x if issparse(x) else as_array(x)).T).T

    def __matmul__(self, x: Any) -> Any:
        return self.dot(_not_scalar(x))

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_not_scalar(x))

    def __truediv__(self, x: Any) -> Any:
        if not is_scalar(x):
            raise ValueError("a LinearOperator can be divided only by a scalar")
        return self.dot(1 / x)

    def __neg__(self) -> Any:
        return _composed(self.shape, _settled(self), lambda v: -self.dot(v), lambda v: -self.H.dot(v))

    def __add__(self, x: Any) -> Any:
        if not isinstance(x, LinearOperator):
            return NotImplemented
        if self.shape != x.shape:
            raise ValueError(f"operators of shapes {self.shape} and {x.shape} cannot be added")
        dtype = np.result_type(_settled(self), _settled(x))
        return _composed(self.shape, dtype, lambda v: self.dot(v) + x.dot(v), lambda v: self.H.dot(v) + x.H.dot(v))

    def __sub__(self, x: Any) -> Any:
        return self.__add__(-x)

    def __pow__(self, p: Any) -> Any:
        if self.shape[0] != self.shape[1] or not isinstance(p, numbers.Integral) or p < 0:
            raise ValueError("only a square LinearOperator has powers, and those are integers from 0 up")

        def repeat(operator: LinearOperator, v: Array) -> Array:
            return functools.reduce(lambda w, _: operator.dot(w), range(p), v.copy())

        return _composed(self.shape, _settled(self), lambda v: repeat(self, v), lambda v: repeat(self.H, v))

    def to_scipy(self) -> Any:
        """As SciPy's class, which uploads and downloads for each product."""
        products = {name: getattr(self, name) for name in ("matvec", "rmatvec", "matmat", "rmatmat")}
        on_host = {name: lambda x, product=product: np.array(product(x)) for name, product in products.items()}
        return from_scipy("sparse.linalg", "LinearOperator").LinearOperator(self.shape, dtype=self.dtype, **on_host)

    def __repr__(self) -> str:
        return f"<LinearOperator of {self.dtype}, with shape {self.shape}>"


class _OfFunctions(LinearOperator):
    def __init__(
        self, shape: Any, matvec: Product, rmatvec: Product | None = None, matmat: Product | None = None,
        dtype: Any = None, rmatmat: Product | None = None,
    ) -> None:  # fmt: skip
        super().__init__(dtype, shape)
        given = {"_matvec": matvec, "_rmatvec": rmatvec, "_matmat": matmat, "_rmatmat": rmatmat}
        vars(self).update({name: product for name, product in given.items() if product is not None})
        self.dtype = _settled(self)


class MatrixOperator(LinearOperator):
    """That of a sparse or dense matrix on the device."""

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix.dtype, matrix.shape)
        self.A = matrix

    def _matvec(self, x: Array) -> Array:
        return self.A @ x

    def _rmatvec(self, x: Array) -> Array:
        return (self.A.T @ x.conj()).conj() if self.dtype.kind == "c" else self.A.T @ x

    _matmat, _rmatmat = _matvec, _rmatvec  # type: ignore[assignment]


def _composed(shape: Any, dtype: Any, forward: Product, backward: Product) -> LinearOperator:
    return _OfFunctions(shape, forward, backward, forward, dtype, backward)


def _settled(operator: LinearOperator) -> Any:
    """Its dtype or, if it has not said, that of its product with the narrowest numbers."""
    if operator.dtype is None:
        operator.dtype = operator.matvec(np.zeros(operator.shape[1], np.int8)).dtype
    return operator.dtype


def _not_scalar(x: Any) -> Any:
    if is_scalar(x):
        raise ValueError("@ takes no scalar; use * instead")
    return x


def _on_vector(product: Product, x: Any, rows: int, columns: int) -> Array:
    x = as_array(x)
    if x.shape not in ((columns,), (columns, 1)):
        raise ValueError(f"an operator with {columns} columns cannot multiply a vector of shape {x.shape}")
    y, shape = as_array(product(x), x), (rows, *x.shape[1:])
    return y if y.shape == shape else y.reshape(shape)


def _on_matrix(product: Product, X: Any, columns: int) -> Array:
    X = as_sparse(X) if issparse(X) else as_array(X)
    if X.ndim != 2 or X.shape[0] != columns:
        raise ValueError(f"an operator with {columns} columns cannot multiply a matrix of shape {X.shape}")
    Y = product(X)
    return Y if issparse(Y) else as_array(Y)


def _through_door(product: Product) -> Product:
    return lambda x: fall_back(product, (x,), {}, "one of SciPy's operators works on ndarrays")


def aslinearoperator(A: Any) -> LinearOperator:
    """A sparse or dense matrix, one of SciPy's operators, or anything with `shape` and `matvec`, as an operator."""
    if isinstance(A, LinearOperator):
        A.dtype = _settled(A)
        return A
    if issparse(A):
        return MatrixOperator(as_sparse(A))
    if isinstance(A, VkArray | np.ndarray):
        if A.ndim > 2:
            raise ValueError(f"an operator has two dimensions, not {A.ndim}")
        return MatrixOperator(np.atleast_2d(as_array(A)))
    if not (hasattr(A, "shape") and hasattr(A, "matvec")):
        raise TypeError(f"{type(A).__name__} is neither a matrix nor an operator")
    products = {name: getattr(A, name) for name in ("matvec", "rmatvec", "matmat", "rmatmat") if hasattr(A, name)}
    if (theirs := sys.modules.get("scipy.sparse.linalg")) and isinstance(A, theirs.LinearOperator):
        if type(A).__name__ == "MatrixLinearOperator":
            return aslinearoperator(A.A)
        products = {name: _through_door(product) for name, product in products.items()}
    return _OfFunctions(A.shape, dtype=getattr(A, "dtype", None), **products)
