"""The choice of method for eigenvalue and singular value decompositions of stacks that are not empty.

Each function returns the values and then the vectors. The values are NaN for a matrix that is not finite.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray
from ...arrays.repeats.replay import repeated
from ...kernels.linalg.jacobi import widest
from . import condensed, jacobi
from .common import MATRIX, adjoint, identity


def decompose_hermitian(a: VkArray, *, with_vectors: bool) -> list[Any]:
    """As `eigh`, from the lower triangles. Vectors that are not asked for may be None."""
    if a.shape[-1] <= widest(a.device, a.dtype, hermitian=True):
        return jacobi.in_one_dispatch(a, sides=1)
    scaled, scale = _normalised(repeated(hermitian, a, True))
    if not with_vectors:
        return [condensed.eigenvalues(scaled) * scale, None]
    if np.tril(a, -1).any():
        values, vectors = condensed.eigenpairs(scaled)
        vectors, is_rough = jacobi.refined(scaled, values, jacobi.orthonormal(vectors))
        if not is_rough:
            return [values * scale, vectors]
    else:
        vectors = identity(a, a.shape, a.dtype)  # Exact, and only to be put in order.
    values, _, vectors = jacobi.in_blocks(scaled, [vectors])
    return [values * scale, vectors]


def decompose_general(a: VkArray, mode: str) -> list[Any]:
    """As `svd`. `mode` is that of the `qr` which makes a tall matrix square; with "r", the vectors may be None."""
    rows, columns = a.shape[-2:]
    small = widest(a.device, a.dtype, hermitian=False)
    if rows == columns <= small:
        return jacobi.in_one_dispatch(a, sides=2)
    if rows < columns:
        values, u, vh = decompose_general(a.mT, mode)
        return [values, None, None] if mode == "r" else [values, vh.mT, u.mT]
    scaled, scale = _normalised(a)
    if mode == "r" and columns > small:
        squarish = scaled if 2 * rows < 3 * columns else np.linalg.qr(scaled, "r")
        return [condensed.singular_values(squarish) * scale, None, None]
    if rows == columns:
        # A step of the QR algorithm parts large values from small ones, and so halves the sweeps if they are far apart.
        left = np.linalg.qr(scaled).Q
        values, diagonal, left, right = jacobi.in_blocks(scaled, [left, np.linalg.qr(adjoint(scaled) @ left).Q])
        phases = np.where(diagonal == 0, 1, np.sign(diagonal))
        return [values * scale, left * phases[..., None, :], adjoint(right)]
    factors: Any = np.linalg.qr(scaled, mode)  # type: ignore[call-overload]
    q, r = (None, factors) if mode == "r" else factors
    values, u, vh = decompose_general(r[..., :columns, :], mode)
    if q is not None:
        u = np.concatenate([q[..., :columns] @ u, q[..., columns:]], axis=-1)
    return [values * scale, u, vh]


def hermitian(a: Any, lower: bool) -> Any:
    """The Hermitian matrices with one triangle of these, and the real parts of their diagonals."""
    half = np.tril(a, -1) if lower else np.triu(a, 1)
    return np.where(jacobi.on_diagonal(a), np.real(a), half + adjoint(half))


def _normalised(a: Any) -> tuple[Any, Any]:
    """Matrices whose largest parts are near 1, and the powers of two that restore their values.

    One that is not finite becomes zero, and its factor NaN.
    """
    peak = repeated(_peak, a)
    return repeated(_divided, a, peak), repeated(_factor, peak)[..., 0]


def _peak(a: Any) -> Any:
    size = np.maximum(abs(a.real), abs(a.imag)) if a.dtype.kind == "c" else abs(a)
    return size.max(MATRIX, keepdims=True)


def exponent_of(peak: Any) -> Any:
    """Clipped, so that two to its power and the reciprocal of that are both normal numbers."""
    limit = -np.finfo(peak.dtype).minexp
    return np.frexp(peak)[1].clip(-limit, limit)


def _divided(a: Any, peak: Any) -> Any:
    return np.where(np.isfinite(peak), a * np.ldexp(np.ones_like(peak), -exponent_of(peak)), 0)


def _factor(peak: Any) -> Any:
    return np.where(np.isfinite(peak), np.ldexp(np.ones_like(peak), exponent_of(peak)), np.nan)
