"""What the solvers of square systems share: their arguments, norms and inner products."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ....arrays import as_array, cast, new_array
from ....arrays.repeats.replay import repeated
from ..base import issparse
from ..patterns import Array
from .operators import LinearOperator, Product, aslinearoperator


def floating(dtype: Any) -> Any:
    return dtype if dtype.char in "fdFD" else np.dtype(float)


def norm(x: Array) -> Array:
    return np.sqrt((x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x).sum())


def inner(x: Array, y: Array) -> Array:
    """`vdot` as a sum, which shares a kernel with the updates of its operands."""
    return ((x.conj() if x.dtype.kind == "c" else x) * y).sum()


def unchanged(v: Array) -> Array:
    return v


def keeping_dtype(product: Product) -> Product:
    return lambda v: y if (y := product(v)).dtype is v.dtype else y.astype(v.dtype, casting="same_kind")


class System(NamedTuple):
    multiply: Product
    precondition: Product
    b: Array
    x: Array
    residual: Array
    b_norm: float
    tolerance: float  # On the norm of the residual.
    maxiter: int
    operators: tuple[LinearOperator, LinearOperator | None]  # What the two products come from.


def system(A: Any, b: Any, x0: Any, M: Any, rtol: float, atol: Any, maxiter: int | None) -> System:
    """Waits for the norm of `b`."""
    operator = aslinearoperator(A)
    n, columns = operator.shape
    if n != columns:
        raise ValueError(f"the matrix must be square, but has shape {operator.shape}")
    b = _vector(as_array(b), "b", n)
    b = cast(b, dtype := np.result_type(floating(operator.dtype), floating(b.dtype)))
    if M is not None and (M := aslinearoperator(M)).shape != operator.shape:
        raise ValueError(f"the preconditioner has shape {M.shape}, but the matrix has shape {operator.shape}")
    if atol is None or isinstance(atol, str) or atol < 0:
        raise ValueError(f"atol must be a number that is not negative, not {atol!r}")

    if M is None and not issparse(A) and hasattr(A, "psolve"):
        M = aslinearoperator(SimpleNamespace(shape=operator.shape, matvec=A.psolve, dtype=dtype))

    multiply, precondition = keeping_dtype(operator.matvec), keeping_dtype(unchanged if M is None else M.matvec)
    if x0 is None:
        x = new_array(b, (n,), dtype)
    elif isinstance(x0, str) and x0 == "Mb":
        x = precondition(b).copy()
    else:
        x = _vector(as_array(x0, b, dtype), "x0", n).copy()
    b_norm = float(repeated(norm, b))
    tolerance, limit = max(float(atol), float(rtol) * b_norm), 10 * n if maxiter is None else maxiter
    residual = b.copy() if x0 is None else b - multiply(x)
    return System(multiply, precondition, b, x, residual, b_norm, tolerance, limit, (operator, M))


def _vector(x: Array, name: str, n: int) -> Array:
    if x.shape not in ((n,), (n, 1)):
        raise ValueError(f"{name} has shape {x.shape}, but the matrix has {n} rows")
    return x.reshape(n)
