"""Linear systems, determinants, and the Cholesky and QR factorisations."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ..arrays import VkArray, arrays, as_array, cast, deliver, implements, new_array
from ..errors import warn_at_user
from ..kernels.common.elements import DType
from ..kernels.linalg import cholesky as cholesky_kernels
from ..kernels.linalg import determinant, householder, lu
from ..kernels.linalg.qr import Reflectors
from ..kernels.linalg.stacks import PANEL, Stack, is_raised
from ..kernels.linalg.teams import LARGEST
from ..layout.views import Shape, broadcast_shapes
from .creation import positions
from .matrices import (
    adjoint,
    common_dtype,
    copy_stack,
    from_stack,
    identity,
    read_stack,
    real_dtype,
    require_square,
    require_stack,
)
from .selection import take_unchecked


class QRResult(NamedTuple):
    Q: VkArray
    R: VkArray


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
    stretched: Any = a if a.shape[:-2] == b.shape[:-2] else np.broadcast_to(cast(a, dtype), (*batch, n, n))
    if n <= LARGEST:
        right = read_stack(b, dtype)
        singular = lu.solve_small(read_stack(stretched, dtype), right, x := right.new(n, right.columns))
    else:
        singular = lu.solve_large(copy_stack(stretched, dtype), x := copy_stack(b, dtype))
    if checked and is_raised(singular):
        raise LinAlgError("Singular matrix")
    return from_stack(x, shape, a, b)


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


def _signed_pivots(a: VkArray, dtype: DType) -> Stack:
    if a.shape[-1] <= LARGEST:
        return lu.signed_pivots_small(read_stack(a, dtype))
    return lu.signed_pivots_large(copy_stack(a, dtype))


@implements(np.linalg.det)
def det(a: Any) -> Any:
    require_square(a := as_array(a))
    dtype, batch = common_dtype(a), a.shape[:-2]
    if not a.size:
        return deliver(new_array(a, batch, dtype, 1))
    return deliver(from_stack(determinant.determinants(_signed_pivots(a, dtype)), batch, a))


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> SlogdetResult:
    require_square(a := as_array(a))
    dtype, batch = common_dtype(a), a.shape[:-2]
    if not a.size:
        return SlogdetResult(deliver(new_array(a, batch, dtype, 1)), deliver(new_array(a, batch, real_dtype(dtype))))
    stacks = determinant.signs_and_logarithms(_signed_pivots(a, dtype))
    return SlogdetResult(*(deliver(from_stack(stack, batch, a)) for stack in stacks))


@implements(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    require_square(a := as_array(a))
    dtype = common_dtype(a)
    if not a.size:
        return new_array(a, a.shape, dtype)
    work = copy_stack(a if upper else adjoint(a), dtype)
    if cholesky_kernels.factor(work):
        raise LinAlgError("Matrix is not positive definite")
    return (np.triu if upper else np.tril)(from_stack(work, a.shape, a))


def _column_factors(a: Any) -> Any:
    """Powers of two, which leave Q as it is. They make each column as large as its sum of squares allows."""
    limits = np.finfo(a.dtype)
    exponents = np.frexp(np.abs(a).max(axis=-2, keepdims=True))[1]
    one = new_array(a, (), real_dtype(a.dtype), 1)
    return np.ldexp(one, np.minimum(limits.maxexp // 2 - 24 - exponents, -limits.minexp))


def _factor_qr(a: VkArray, q_columns: int, *, raw: bool = False) -> tuple[Any, Any]:
    """R above something else, and the first columns of Q. If `raw`, R above the reflectors, and `tau`."""
    *batch, m, n = a.shape
    dtype, count = a.dtype, min(m, n)
    shape = (*batch, count) if raw else (*batch, m, q_columns)
    if not a.size:
        return a.copy(), new_array(a, shape, dtype) if raw else identity(a, shape, dtype).copy()
    if max(m, n) <= LARGEST:
        packed, tau, q = householder.factor_small(read_stack(a, dtype), q_columns)
        return from_stack(packed, a.shape, a), from_stack(tau if raw else q, shape, a)
    factors = _column_factors(a)
    r, v = copy_stack(a * factors, dtype), copy_stack(new_array(a, (*batch, m, count), dtype), dtype)
    reflectors, upper = Reflectors(r, v), from_stack(r, a.shape, a) * (1 / factors)
    if raw:
        upper[..., :count] = np.triu(upper[..., :count]) + np.tril(from_stack(v, (*batch, m, count), a), -1)
        couplings = from_stack(reflectors.couplings, (*batch, count * PANEL), a)
        steps = positions(a, count)
        return upper, take_unchecked(couplings, steps * PANEL + steps % PANEL, len(batch))
    if not q_columns:
        return upper, None
    reflectors.form_q(q := copy_stack(identity(a, shape, dtype), dtype))
    return upper, from_stack(q, shape, a)


@implements(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    if mode in ("f", "full", "e", "economic"):
        warn_at_user(f"qr's mode {mode!r} is deprecated; use 'reduced' or 'raw'", DeprecationWarning)
    elif mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"Unrecognized mode '{mode}'")
    require_stack(a := as_array(a))
    a = cast(a, common_dtype(a))
    if mode in ("raw", "e", "economic"):
        packed, tau = _factor_qr(a, 0, raw=True)
        return (packed.mT, tau) if mode == "raw" else packed
    rows = a.shape[-2] if mode == "complete" else min(a.shape[-2:])
    upper, q = _factor_qr(a, 0 if mode == "r" else rows)
    r: Any = np.triu(upper[..., :rows, :])
    return r if mode == "r" else QRResult(q, r)
