"""General systems, inverses and determinants."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, cast, new_array
from ...routines.linalg.common import identity
from ...routines.linalg.decompositions import hermitian
from ...routines.linalg.solve_inv_det import eliminated
from ..serving import serves
from .arguments import for_lapack, require_finite, require_matrices, require_regular, right_sides, shaped_for
from .triangular import both_factors, has_zero_diagonal, through

_SHORT_NAMES = {"gen": "general", "sym": "symmetric", "her": "hermitian", "pos": "positive definite"}
_TRIANGLES = ("lower triangular", "upper triangular")
_OF_INVERSES = (None, "general", "diagonal", *_TRIANGLES, *_SHORT_NAMES)
_OF_SYSTEMS = (*_OF_INVERSES, "banded", "tridiagonal", "symmetric", "hermitian", "positive definite")


@serves("linalg")
def solve(
    a: Any, b: Any, lower: bool = False, overwrite_a: bool = False, overwrite_b: bool = False,
    check_finite: bool = True, assume_a: str | None = None, transposed: bool = False,
) -> Any:  # fmt: skip
    if assume_a not in _OF_SYSTEMS:
        raise ValueError(f"assume_a must be one of {_OF_SYSTEMS}, not {assume_a!r}")
    a, b = for_lapack(a, b, integers=np.float64)
    a, b = np.atleast_2d(a), np.atleast_1d(b)
    require_matrices(a, square=True)
    if transposed and a.dtype.kind == "c":
        raise NotImplementedError("transposed=True is for real matrices only; pass a.T or a.conj().T instead")
    if a.size == 1:  # It divides a right-hand side of any length.
        sides = b[:, None] if b.ndim == 1 else b
        require_regular(check_finite, a, b, flag=has_zero_diagonal(a) if b.size else None)
        return shaped_for(b, sides / a)
    structure = _SHORT_NAMES.get(assume_a or "gen", assume_a)
    return shaped_for(b, _solve(a, right_sides(a, b), structure, lower, transposed, check_finite, b))


@serves("linalg")
def inv(
    a: Any, overwrite_a: bool = False, check_finite: bool = True, *, assume_a: str | None = None, lower: bool = False
) -> Any:
    (a,) = for_lapack(a)
    require_matrices(a, square=True)
    if assume_a not in _OF_INVERSES:
        raise KeyError(f"assume_a must be one of {_OF_INVERSES}, not {assume_a!r}")
    structure = _SHORT_NAMES.get(assume_a or "gen", assume_a)
    return _solve(a, identity(a, a.shape, a.dtype), structure, lower, False, check_finite)


def _solve(
    a: Any, b: Any, structure: str | None, lower: bool, transposed: bool, check_finite: bool, *others: VkArray
) -> Any:
    """`a` and the `others` are checked in the same wait as the pivots."""
    if structure == "positive definite":
        factors = both_factors(a, lower, check_finite, *others)
        return through(factors, through(factors, b, lower=True), lower=False)
    matrix = _completed(a, structure, lower)
    matrix = matrix.mT if transposed else matrix
    if not b.size:
        require_finite(check_finite, a, *others)
        return new_array(b, b.shape, b.dtype)
    if structure == "diagonal" or structure in _TRIANGLES:
        require_regular(check_finite, a, *others, flag=has_zero_diagonal(a))
        if structure == "diagonal":
            return b / np.diagonal(a, 0, -2, -1)[..., None]
        return through(matrix, b, lower=(structure == "lower triangular") != bool(transposed))
    x, flag = eliminated(matrix, b, b.dtype, b.shape)
    require_regular(check_finite, a, *others, flag=flag)
    return x


def _completed(a: Any, structure: str | None, lower: bool) -> Any:
    """The matrix with this structure, from the part of `a` that describes it. A triangle is left as it is."""
    if structure == "tridiagonal":
        return np.triu(np.tril(a, 1), -1)
    if structure == "symmetric":
        return np.tril(a) + np.tril(a, -1).mT if lower else np.triu(a) + np.triu(a, 1).mT
    return hermitian(a, lower) if structure == "hermitian" else a


@serves("linalg")
def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """The result has double precision, and so a range that few determinants leave."""
    (a,) = for_lapack(a)
    require_matrices(a, square=True)
    require_finite(check_finite, a)
    return np.linalg.det(cast(a, np.promote_types(a.dtype, np.float64)))
