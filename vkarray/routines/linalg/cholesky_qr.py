"""The Cholesky and QR factorisations."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, as_array, cast, implements, new_array
from ...arrays.algorithms import computed_together, layout_for
from ...errors import warn_at_user
from ...graph import Algorithm
from ...kernels.common.elements import DType
from ...kernels.linalg import cholesky as cholesky_kernels
from ...kernels.linalg import householder
from ...kernels.linalg.qr import factor_large
from ...kernels.linalg.stacks import PANEL
from ...kernels.linalg.teams import LARGEST
from ..creation.common import positions
from ..indexing.take import take_unchecked
from .common import adjoint, common_dtype, flag_layout, identity, real_dtype, require_square, require_stack, stack


class QRResult(NamedTuple):
    Q: VkArray
    R: VkArray


@implements(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    require_square(a := as_array(a))
    dtype = common_dtype(a)
    if not a.size:
        return new_array(a, a.shape, dtype)
    factors, has_failed = cholesky_factors(a, dtype, upper=upper)
    if has_failed:
        raise LinAlgError("Matrix is not positive definite")
    return (np.triu if upper else np.tril)(factors)


def cholesky_factors(a: VkArray, dtype: DType, *, upper: bool) -> list[Any]:
    """Both triangular factors in one matrix, from one triangle of `a`, and a flag that is raised for a failure."""
    work, layouts = (
        stack(a if upper else adjoint(a), dtype, spoilt=True),
        [layout_for([a], a.shape, dtype), flag_layout(a)],
    )
    return computed_together(Algorithm(cholesky_kernels.factor, overwrites=(0,)), [work], layouts)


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
        layouts = [layout_for([a], x, dtype) for x in (a.shape, (*batch, count), (*batch, m, max(q_columns, 1)))]
        packed, tau, q = computed_together(Algorithm(householder.factor_small), [stack(a, dtype)], layouts, q_columns)
        return packed, tau if raw else q
    factors = _column_factors(a)
    given = [a * factors, new_array(a, (*batch, m, count), dtype), *([identity(a, shape, dtype)] if q_columns else [])]
    shapes = a.shape, (*batch, m, count), shape if q_columns else (*batch, count * PANEL)
    operands = [*(stack(x, dtype, spoilt=True) for x in given), None][:3]
    algorithm = Algorithm(factor_large, overwrites=tuple(range(len(given))))
    r, v, q_or_couplings = computed_together(algorithm, operands, [layout_for([a], x, dtype) for x in shapes])
    upper = r * (1 / factors)
    if not raw:
        return upper, q_or_couplings
    upper[..., :count] = np.triu(upper[..., :count]) + np.tril(v, -1)
    steps = positions(a, count)
    return upper, take_unchecked(q_or_couplings, steps * PANEL + steps % PANEL, len(batch))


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
