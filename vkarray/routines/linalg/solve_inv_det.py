"""Linear systems, inverses and determinants, by Gaussian elimination."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, arrays, as_array, cast, deliver, implements, new_array
from ...arrays.algorithms import computed, computed_together, layout_for
from ...graph import Algorithm, Window
from ...kernels.common.elements import DType
from ...kernels.linalg import determinant, lu
from ...kernels.linalg.teams import LARGEST
from ...layout.views import Shape, broadcast_shapes
from .common import common_dtype, flag_layout, identity, real_dtype, require_square, stack


class SlogdetResult(NamedTuple):
    sign: VkArray
    logabsdet: VkArray


def _solve(a: VkArray, b: Any, dtype: DType, shape: Shape, *, checked: bool = True) -> Any:
    """`b` is a whole stack of matrices, perhaps a broadcast view. `shape` has as many elements, and is the result's."""
    *batch, n, _ = b.shape
    if not b.size:
        if n and all(batch):  # A singular matrix is an error even so.
            _solve(a, new_array(a, (*batch, n, 1), dtype), dtype, (*batch, n, 1))
        return new_array(a, shape, dtype)
    x, is_singular = eliminated(a, b, dtype, shape)
    if checked and is_singular:
        raise LinAlgError("Singular matrix")
    return x


def eliminated(a: VkArray, b: VkArray, dtype: DType, shape: Shape) -> list[Any]:
    """`_solve` for a `b` that is not empty, without a wait: the solution, and a flag for a zero pivot."""
    *batch, n, _ = b.shape
    stretched: Any = a if a.shape[:-2] == b.shape[:-2] else np.broadcast_to(cast(a, dtype), (*batch, n, n))
    operands = [stack(x, dtype, spoilt=n > LARGEST) for x in (stretched, b)]
    algorithm = Algorithm(lu.solve, overwrites=(0, 1) if n > LARGEST else ())
    return computed_together(algorithm, operands, [layout_for([a, b], shape, dtype), flag_layout(a)])


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = arrays(a, b)
    require_square(a)
    dtype, n = common_dtype(a, b), a.shape[-1]
    if not b.ndim or b.shape[-min(b.ndim, 2)] != n:
        raise ValueError(f"solve: a has shape {a.shape}, so b must have shape ({n},) or (..., {n}, k), not {b.shape}")
    if b.ndim == 1:
        return _solve(a, np.broadcast_to(b[:, None], (*a.shape[:-1], 1)), dtype, a.shape[:-1])
    shape = (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:])
    if n > LARGEST and a.size == n * n and b.ndim > 2 and b.size:
        # One matrix serves every right-hand side, so it is factored once.
        side_by_side = np.moveaxis(b, -2, 0)
        x = solve(a.reshape(n, n), side_by_side.reshape(n, -1)).reshape(side_by_side.shape)
        return np.moveaxis(x, 0, -2).reshape(shape).copy()
    return _solve(a, b if b.shape == shape else np.broadcast_to(b, shape), dtype, shape)


@implements(np.linalg.inv)
def inv(a: Any) -> Any:
    return inverse(as_array(a), checked=True)


def inverse(a: VkArray, *, checked: bool) -> Any:
    """Unless `checked`, a singular matrix is no error, and some of its inverse is not finite."""
    require_square(a)
    dtype = common_dtype(a)
    return _solve(a, identity(a, a.shape, dtype), dtype, a.shape, checked=checked)


@implements(np.linalg.tensorsolve)
def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    a, b = arrays(a, b)
    if axes is not None:
        order = list(range(a.ndim))
        for axis in axes:
            order.append(order.pop(order.index(axis)))
        a = a.transpose(order)
    shape = a.shape[b.ndim - a.ndim :]
    n = math.prod(shape)
    if a.size != n * n:
        raise LinAlgError("Input arrays must satisfy the requirement prod(a.shape[b.ndim:]) == prod(a.shape[:b.ndim])")
    return solve(a.reshape(n, n), b.ravel()).reshape(shape)


@implements(np.linalg.tensorinv)
def tensorinv(a: Any, ind: int = 2) -> Any:
    a = as_array(a)
    if ind <= 0:
        raise ValueError("Invalid ind argument.")
    return inv(a.reshape(math.prod(a.shape[ind:]), -1)).reshape(a.shape[ind:] + a.shape[:ind])


def _factoring(launch: Callable[..., Any], a: VkArray, dtype: DType) -> tuple[Algorithm, list[Window]]:
    is_large = a.shape[-1] > LARGEST
    return Algorithm(launch, overwrites=(0,) if is_large else ()), [stack(a, dtype, spoilt=is_large)]


@implements(np.linalg.det)
def det(a: Any) -> Any:
    require_square(a := as_array(a))
    dtype, batch = common_dtype(a), a.shape[:-2]
    if not a.size:
        return deliver(new_array(a, batch, dtype, 1))
    return deliver(computed(*_factoring(determinant.determinants, a, dtype), layout_for([a], batch, dtype)))


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> SlogdetResult:
    require_square(a := as_array(a))
    dtype, batch = common_dtype(a), a.shape[:-2]
    if not a.size:
        return SlogdetResult(deliver(new_array(a, batch, dtype, 1)), deliver(new_array(a, batch, real_dtype(dtype))))
    layouts = [layout_for([a], batch, kind) for kind in (dtype, real_dtype(dtype))]
    return SlogdetResult(
        *map(deliver, computed_together(*_factoring(determinant.signs_and_logarithms, a, dtype), layouts))
    )
