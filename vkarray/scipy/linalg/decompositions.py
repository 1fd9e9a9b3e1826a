"""NumPy's decompositions, and what follows from them, under SciPy's signatures."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ...arrays import as_array, deliver, new_array
from ...arrays.repeats.replay import repeated
from ...errors import NoKernel
from ...routines.linalg.common import adjoint
from ...routines.linalg.decompositions import exponent_of, hermitian
from ..serving import serves
from .arguments import for_lapack, require_finite, require_matrices
from .triangular import both_factors, through

_QR_MODES = {"full": "complete", "qr": "complete", "economic": "reduced", "r": "r", "raw": "raw"}
_DRIVERS = (None, "ev", "evd", "evr", "evx"), (None, "gv", "gvd", "gvx")  # Without `b`, and with it.


def _matrices(a: Any, check_finite: bool, *, square: bool = False) -> Any:
    (a,) = for_lapack(a)
    require_matrices(a, square=square)
    require_finite(check_finite, a)
    return a


@serves("linalg")
def norm(a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True) -> Any:
    a = as_array(a)
    require_finite(check_finite and a.dtype.kind in "fc", a)
    is_whole = a.size and a.dtype.char in "fdFD" and axis is None and not keepdims
    if is_whole and a.ndim == 1 and ord in (None, 2):
        return repeated(_length, a)
    return np.linalg.norm(a, ord, axis, keepdims)


def _length(x: Any) -> Any:
    """As BLAS has it, without overflow or underflow in the squares."""
    peak = abs(x).max()
    unit = np.ldexp(np.ones_like(peak), exponent_of(peak))
    return deliver(np.linalg.norm(x * (1 / unit)) * unit)


@serves("linalg")
def qr(
    a: Any, overwrite_a: bool = False, lwork: Any = None, mode: str = "full", pivoting: bool = False,
    check_finite: bool = True,
) -> Any:  # fmt: skip
    if mode not in _QR_MODES:
        raise ValueError(f"mode must be 'full', 'r', 'economic' or 'raw', not {mode!r}")
    if pivoting:
        raise NoKernel("there is no kernel for a QR factorisation that exchanges columns")
    a = _matrices(a, check_finite)
    found: Any = np.linalg.qr(a, _QR_MODES[mode])  # type: ignore[call-overload]
    if mode == "raw":
        packed = found[0].mT
        return (packed, found[1]), np.triu(packed[..., : min(a.shape[-2:]), :])
    if mode == "r":
        zeros = new_array(a, (*a.shape[:-2], a.shape[-2] - found.shape[-2], a.shape[-1]), a.dtype)
        return (np.concatenate([found, zeros], axis=-2),)
    return tuple(found)


@serves("linalg")
def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, overwrite_a: bool = False, check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:  # fmt: skip
    if not isinstance(lapack_driver, str):
        raise TypeError(f"lapack_driver must be a string, not {lapack_driver!r}")
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError(f"lapack_driver must be 'gesdd' or 'gesvd', not {lapack_driver!r}")
    a = _matrices(a, check_finite)
    return tuple(np.linalg.svd(a, full_matrices)) if compute_uv else np.linalg.svdvals(a)


@serves("linalg")
def svdvals(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    return svd(a, compute_uv=False, check_finite=check_finite)


@serves("linalg")
def eigh(
    a: Any, b: Any = None, *, lower: bool = True, eigvals_only: bool = False, overwrite_a: bool = False,
    overwrite_b: bool = False, type: int = 1, check_finite: bool = True, subset_by_index: Any = None,
    subset_by_value: Any = None, driver: str | None = None,
) -> Any:  # fmt: skip
    """With `b`, its Cholesky factor turns the problem into one without. A subset is cut from the whole."""
    if driver not in _DRIVERS[b is not None]:
        raise ValueError(f"driver must be one of {_DRIVERS[b is not None]} here, not {driver!r}")
    a, *weights = for_lapack(a) if b is None else for_lapack(a, b)
    require_matrices(a, square=True)
    wanted = _by_index(subset_by_index, subset_by_value, a)
    if weights:
        a, factors = _reduced(a, weights[0], lower, type, check_finite)
    else:
        require_finite(check_finite, a)
    triangle: Any = "L" if lower else "U"
    values, vectors = (np.linalg.eigvalsh(a, triangle), None) if eigvals_only else np.linalg.eigh(a, triangle)
    if subset_by_value is not None:
        wanted = slice(*np.asarray(np.stack([(values <= bound).sum() for bound in subset_by_value])).tolist())
    if vectors is None:
        return values[..., wanted]
    vectors = vectors[..., wanted]
    if weights:
        vectors = np.tril(factors) @ vectors if type == 3 else through(factors, vectors, lower=False)
    return values[..., wanted], vectors


def _by_index(indices: Any, bounds: Any, a: Any) -> slice:
    """The eigenvalues that `subset_by_index` asks for. Both kinds of subset are checked."""
    if bounds is not None:
        if indices is not None:
            raise ValueError("a subset is chosen by index or by value, not by both")
        if not -math.inf <= bounds[0] < bounds[1] <= math.inf:
            raise ValueError(f"subset_by_value needs a lower bound and then a greater one, not {bounds}")
        if a.ndim > 2:
            raise NoKernel("the matrices of a stack may have unequal numbers of eigenvalues in a range")
    if indices is None:
        return slice(None)
    first, last = map(int, indices)
    if not 0 <= first <= last < a.shape[-1]:
        raise ValueError(f"subset_by_index needs two ascending indices below {a.shape[-1]}, not {indices}")
    return slice(first, last + 1)


def _reduced(a: Any, b: Any, lower: bool, type: int, check_finite: bool) -> tuple[Any, Any]:
    """A Hermitian matrix with the eigenvalues of the pair, and the factors of `b`."""
    if type not in (1, 2, 3):
        raise ValueError(f"type must be 1, 2 or 3, not {type!r}")
    if b.shape[-2:] != a.shape[-2:]:
        raise ValueError(f"a has shape {a.shape}, so b cannot have shape {b.shape}")
    factors = both_factors(b, lower, check_finite, a)
    a = np.broadcast_arrays(hermitian(a, lower), b)[0]
    if type == 1:
        return through(factors, adjoint(through(factors, a, lower=True)), lower=True), factors
    return np.triu(factors) @ a @ np.tril(factors), factors


@serves("linalg")
def eigvalsh(
    a: Any, b: Any = None, *, lower: bool = True, overwrite_a: bool = False, overwrite_b: bool = False, type: int = 1,
    check_finite: bool = True, subset_by_index: Any = None, subset_by_value: Any = None, driver: str | None = None,
) -> Any:  # fmt: skip
    return eigh(
        a, b, lower=lower, eigvals_only=True, type=type, check_finite=check_finite, subset_by_index=subset_by_index,
        subset_by_value=subset_by_value, driver=driver,
    )  # fmt: skip


@serves("linalg")
def eig(
    a: Any, b: Any = None, left: bool = False, right: bool = True, overwrite_a: bool = False,
    overwrite_b: bool = False, check_finite: bool = True, homogeneous_eigvals: bool = False,
) -> Any:  # fmt: skip
    """The values are always complex. The vectors are real if the matrices and all values are."""
    if b is not None or left:
        raise NoKernel("there is no kernel for left eigenvectors, nor for the eigenvalues of a general pair")
    a = _matrices(a, check_finite, square=True)
    values, vectors = np.linalg.eig(a) if right else (np.linalg.eigvals(a), None)
    if vectors is not None and vectors.dtype != a.dtype and not values.imag.any():
        vectors = vectors.real.copy()
    values = values.astype(np.result_type(a.dtype, 1j), copy=False)
    values = np.stack([values, np.ones_like(values)], axis=-2) if homogeneous_eigvals else values
    return (values, vectors) if right else values


@serves("linalg")
def eigvals(
    a: Any, b: Any = None, overwrite_a: bool = False, *later: Any, overwrite_b: bool = False, check_finite: bool = True,
    homogeneous_eigvals: bool = False,
) -> Any:  # fmt: skip
    if later:  # SciPy 1.18 put `overwrite_b` before the other two.
        raise NoKernel("what an argument after the third means depends on the release of SciPy; pass it by keyword")
    return eig(a, b, right=False, check_finite=check_finite, homogeneous_eigvals=homogeneous_eigvals)


@serves("linalg")
def lstsq(
    a: Any, b: Any, cond: float | None = None, overwrite_a: bool = False, overwrite_b: bool = False,
    check_finite: bool = True, lapack_driver: str | None = None,
) -> tuple[Any, Any, int, Any]:  # fmt: skip
    if lapack_driver not in (None, "gelsd", "gelsy", "gelss"):
        raise ValueError(f"lapack_driver must be 'gelsd', 'gelsy' or 'gelss', not {lapack_driver!r}")
    a, b = for_lapack(a, b)
    require_matrices(a)
    if a.ndim > 2 or b.ndim > 2:
        raise NoKernel("there is no kernel for a stack of least-squares problems")
    if b.shape[:1] != a.shape[:1]:
        raise ValueError(f"a matrix of shape {a.shape} cannot have a right-hand side of shape {b.shape}")
    require_finite(check_finite, a, b)
    x, residuals, rank, values = np.linalg.lstsq(a, b, float(np.finfo(a.dtype).eps) if cond is None else cond)
    if lapack_driver == "gelsy" or not residuals.size:
        residuals = new_array(a, (0,), a.dtype)
    elif b.ndim == 1:
        residuals = residuals[0]
    return x, residuals, operator.index(rank), None if lapack_driver == "gelsy" else values


@serves("linalg")
def pinv(
    a: Any, *, atol: float | None = None, rtol: float | None = None, return_rank: bool = False,
    check_finite: bool = True,
) -> Any:  # fmt: skip
    if (atol or 0) < 0 or (rtol or 0) < 0:
        raise ValueError(f"a tolerance cannot be negative, but atol is {atol} and rtol is {rtol}")
    u, values, vh = svd(a, full_matrices=False, check_finite=check_finite)
    share = max(u.shape[-2], vh.shape[-1]) * float(np.finfo(u.dtype).eps) if rtol is None else rtol
    kept = values > (atol or 0) + share * values[..., :1]
    inverse = adjoint(vh) @ np.where(kept[..., None], adjoint(u) / values[..., None], 0)
    return (inverse, kept.sum(-1)) if return_rank else inverse
