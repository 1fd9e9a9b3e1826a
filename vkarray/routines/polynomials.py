"""Polynomials as vectors of coefficients, the highest power first."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import VkArray, arrays, as_array, cast, deliver, implements, new_array
from ..errors import NoKernel, warn_at_user
from .creation.common import positions
from .creation.logspace_geomspace_vander import vander
from .math.convolve_correlate import convolve
from .parameters import parameter
from .sorting.sort_partition_lexsort import sort


def _coefficients(*polynomials: Any) -> list[Any]:
    return [np.atleast_1d(p) for p in arrays(*(p.coeffs if isinstance(p, np.poly1d) else p for p in polynomials))]


def _like(result: Any, *given: Any) -> Any:
    return np.poly1d(result) if any(isinstance(p, np.poly1d) for p in given) else result


def _from_first(p: VkArray, significant: Any) -> VkArray:
    """Without leading terms that do not count, though never without the constant one."""
    return p[int(np.where(significant, positions(p, len(p)), len(p) - 1).min()) :]


@implements(np.poly)
def poly(seq_of_zeros: Any) -> Any:
    (zeros,) = _coefficients(seq_of_zeros)
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] != 0:
        zeros = np.linalg.eigvals(zeros)
    if zeros.ndim != 1:
        raise ValueError("input must be 1d or non-empty square 2d array.")
    if not zeros.size:
        return 1.0
    zeros = cast(zeros, np.mintypecode(zeros.dtype.char))
    p = cast(positions(zeros, len(zeros) + 1) == 0, zeros.dtype)
    for degree in range(1, len(p)):
        p[1 : degree + 1] -= zeros[degree - 1] * p[:degree]
    in_conjugate_pairs = p.dtype.kind == "c" and (sort(zeros) == sort(zeros.conj())).all()
    return p.real.copy() if in_conjugate_pairs else p


@implements(np.roots)
def roots(p: Any) -> Any:
    """The eigenvalues of the companion matrix, and then a zero for each trailing coefficient that is zero."""
    (p,) = _coefficients(p)
    if p.ndim != 1:
        raise ValueError("Input must be a rank-1 array.")
    place = positions(p, len(p))
    ends: Any = np.where(p != 0, np.stack([place, len(p) - 1 - place]), len(p)).min(1, initial=len(p))
    leading, trailing = ends.tolist()
    if leading + trailing + 1 >= len(p):
        return new_array(p, (trailing if leading < len(p) else 0,), np.float64)
    p = cast(p[leading : len(p) - trailing], p.dtype if p.dtype.kind in "fc" else np.float64)
    index = positions(p, len(p) - 1)
    found = np.linalg.eigvals(np.where(index[:, None] == 0, -p[1:] / p[0], index[:, None] == index + 1))
    if p.dtype.kind == "f" and found.dtype.kind == "c" and not found.imag.any():
        found = found.real.copy()
    return np.concatenate([found, new_array(p, (trailing,), found.dtype)]) if trailing else found


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    if isinstance(x, np.poly1d):
        raise NoKernel("there is no kernel for composing polynomials")
    p = parameter(p.coeffs if isinstance(p, np.poly1d) else p)
    x = as_array(x, p if isinstance(p, VkArray) else None)
    y: Any = np.zeros_like(x)
    for coefficient in p:
        y = y * x + coefficient
    return y


def _aligned(a1: Any, a2: Any) -> list[Any]:
    pair = _coefficients(a1, a2)
    length = max(map(len, pair))
    return [p if len(p) == length else np.concatenate([new_array(p, (length - len(p),), p.dtype), p]) for p in pair]


@implements(np.polyadd)
def polyadd(a1: Any, a2: Any) -> Any:
    return _like(np.add(*_aligned(a1, a2)), a1, a2)


@implements(np.polysub)
def polysub(a1: Any, a2: Any) -> Any:
    return _like(np.subtract(*_aligned(a1, a2)), a1, a2)


@implements(np.polymul)
def polymul(a1: Any, a2: Any) -> Any:
    pair = _coefficients(a1, a2)
    if any(p.ndim > 1 for p in pair):
        raise ValueError("Polynomial must be 1d only.")
    return _like(convolve(*(_from_first(p, p != 0) if p.size else new_array(p, (1,), p.dtype) for p in pair)), a1, a2)


@implements(np.polydiv)
def polydiv(u: Any, v: Any) -> Any:
    dividend, divisor = (p + 0.0 for p in _coefficients(u, v))
    remainder, steps = dividend.astype(np.result_type(dividend, divisor)), len(dividend) - len(divisor) + 1
    quotient, inverse = new_array(remainder, (max(steps, 1),), remainder.dtype), 1 / divisor[0]
    for step in range(steps):
        quotient[step] = factor = inverse * remainder[step]
        remainder[step : step + len(divisor)] -= factor * divisor
    return _like(quotient, u, v), _like(_from_first(remainder, ~np.isclose(remainder, 0)), u, v)


def _powers(p: VkArray) -> VkArray:
    """From the number of coefficients down to one."""
    return len(p) - positions(p, len(p))


@implements(np.polyder)
def polyder(p: Any, m: int = 1) -> Any:
    if int(m) < 0:
        raise ValueError("Order of derivative must be positive (see polyint)")
    (result,) = _coefficients(p)
    for _ in range(int(m)):
        result = result[:-1] * _powers(result[:-1])
    return _like(result, p)


@implements(np.polyint)
def polyint(p: Any, m: int = 1, k: Any = None) -> Any:
    m = int(m)
    if m < 0:
        raise ValueError("Order of integral must be positive (see polyder)")
    result, constants = _coefficients(p, 0.0 if k is None else k)
    if len(constants) == 1 and m > 1:
        constants = constants * new_array(constants, (m,), np.float64, 1)
    if len(constants) < m:
        raise ValueError("k must be a scalar or a rank-1 array of length 1 or >m.")
    for i in range(m):
        result = np.concatenate([result / _powers(result), constants[i : i + 1]])
    return _like(result, p)


def _check_samples(x: VkArray, y: VkArray, w: VkArray | None) -> None:
    if x.ndim != 1 or not x.size:
        raise TypeError(f"expected a non-empty 1D vector for x, not shape {x.shape}")
    if y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(f"expected a 1D or 2D array of {len(x)} rows for y, not shape {y.shape}")
    if w is not None and w.shape != x.shape:
        raise TypeError(f"expected {len(x)} weights in a 1D vector, not shape {w.shape}")


@implements(np.polyfit)
def polyfit(x: Any, y: Any, deg: int, rcond: Any = None, full: bool = False, w: Any = None, cov: Any = False) -> Any:
    if deg < 0:
        raise ValueError("expected deg >= 0")
    x, y = (a + 0.0 for a in arrays(x, y))
    w = None if w is None else as_array(w, x) + 0.0
    _check_samples(x, y, w)
    terms, per_column = int(deg) + 1, (..., *[None] * (y.ndim - 1))
    rcond = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    design = vander(x, terms)
    if w is not None:
        design, y = design * w[:, None], cast(y * w[per_column], y.dtype)
    # Columns of equal length make the problem far better conditioned.
    lengths = np.sqrt((design * design).sum(0))
    design = design / lengths
    solution, residuals, rank, singular_values = np.linalg.lstsq(design, y, rcond)
    p = solution / lengths[per_column]
    if full:
        return (
            p,
            residuals,
            rank,
            singular_values,
            deliver(as_array(rcond, x)) if isinstance(rcond, np.generic) else rcond,
        )
    if rank != terms:
        warn_at_user("Polyfit may be poorly conditioned", np.exceptions.RankWarning)
    if not cov:
        return p
    covariance = (np.linalg.inv(design.T @ design) / (lengths[:, None] * lengths))[per_column]
    if cov == "unscaled":
        return p, covariance
    if len(x) <= terms:
        raise ValueError("the number of data points must exceed order to scale the covariance matrix")
    return p, covariance * (residuals / (len(x) - terms))
