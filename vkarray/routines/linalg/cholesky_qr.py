"""The Cholesky and QR factorisations."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, as_array, cast, implements, new_array
from ...errors import warn_at_user
from ...kernels.linalg import cholesky as cholesky_kernels
from ...kernels.linalg import householder
from ...kernels.linalg.qr import Reflectors
from ...kernels.linalg.stacks import PANEL
from ...kernels.linalg.teams import LARGEST
from ..creation.common import positions
from ..indexing.take import take_unchecked
from .common import (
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


class QRResult(NamedTuple):
    Q: VkArray
    R: VkArray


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
