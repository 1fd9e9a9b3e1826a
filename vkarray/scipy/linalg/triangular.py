"""Triangular systems, and Cholesky's factorisation."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, new_array
from ...arrays.repeats.replay import repeated
from ...errors import NoKernel
from ...routines.linalg.cholesky_qr import cholesky_factors
from ...routines.linalg.common import adjoint
from ...routines.linalg.triangular import substituted
from ..serving import serves
from .arguments import (
    for_lapack,
    has_failed,
    require_finite,
    require_matrices,
    require_regular,
    right_sides,
    shaped_for,
    transposed,
)  # fmt: skip


@serves("linalg")
def solve_triangular(
    a: Any, b: Any, trans: Any = 0, lower: bool = False, unit_diagonal: bool = False, overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:  # fmt: skip
    a, b = for_lapack(a, b)
    require_matrices(a, square=True)
    sides, triangle = right_sides(a, b), transposed(a, trans)
    # The wait comes first, so that the host goes on while the device substitutes.
    flag = repeated(has_zero_diagonal, a) if sides.size and not unit_diagonal else None
    require_regular(check_finite, a, b, flag=flag)
    return shaped_for(b, through(triangle, sides, lower=bool(lower) == (triangle is a), unit=bool(unit_diagonal)))


def has_zero_diagonal(a: Any) -> Any:
    return (np.diagonal(a, 0, -2, -1) == 0).any()


def through(triangle: Any, b: Any, *, lower: bool, unit: bool = False) -> Any:
    """`substituted`, for a `b` that may be empty."""
    return substituted(triangle, b, lower=lower, unit=unit) if b.size else new_array(b, b.shape, b.dtype)


@serves("linalg")
def cholesky(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    a = np.atleast_2d(*for_lapack(a))
    return (np.tril if lower else np.triu)(both_factors(a, lower, check_finite))


@serves("linalg")
def cho_factor(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Any, Any]:
    """For a stack, `lower` comes back once for each matrix."""
    factor = cholesky(a, lower, overwrite_a, check_finite)
    return factor, lower if factor.ndim == 2 else np.full(factor.shape[:-2], lower)


def both_factors(a: VkArray, lower: bool, check_finite: bool, *others: VkArray) -> Any:
    """L and its adjoint in one matrix. The `others` are checked in the same wait."""
    require_matrices(a, square=True)
    factors, flag = cholesky_factors(a, a.dtype, upper=not lower) if a.size else (a.copy(), None)
    if has_failed(check_finite, a, *others, flag=flag):
        raise LinAlgError("a matrix is not positive definite")
    return factors


@serves("linalg")
def cho_solve(c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True) -> Any:
    c, lower = c_and_lower
    if np.any(lower) != np.all(lower):
        raise NoKernel("the factors of a stack are not all in the same triangle")
    c, b = for_lapack(c, b)
    require_matrices(c, square=True)
    sides = right_sides(c, b)
    require_finite(check_finite, c, b)
    left, right = (c, adjoint(c)) if np.all(lower) else (adjoint(c), c)
    return shaped_for(b, through(right, through(left, sides, lower=True), lower=False))
