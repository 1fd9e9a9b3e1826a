"""Covariance and correlation."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, arrays, as_array, cast, implements, new_array
from ...errors import warn_at_user
from ..math.real_imag_angle import from_parts
from .average_ptp import average


def _variables(x: VkArray, name: str, rowvar: bool) -> Any:
    """A row for each variable."""
    if x.ndim > 2:
        raise ValueError(f"{name} has more than 2 dimensions")
    # NumPy takes a single row of `y` for one variable, whatever `rowvar` says.
    by_column = not rowvar and x.ndim == 2 and (name == "m" or len(x) != 1)
    return x.T if by_column else np.atleast_2d(x)


def _observation_weights(given: Any, name: str, rows: VkArray) -> VkArray:
    weights = as_array(given, rows, np.float64)
    if name == "fweights" and (weights != np.rint(weights)).any():
        raise TypeError("fweights must be integer")
    if weights.shape != rows.shape[1:]:
        raise RuntimeError(f"{name} has shape {weights.shape}, but there are {rows.shape[1]} observations")
    if (weights < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return weights


@implements(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: DTypeLike | None = None,
) -> Any:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias) if ddof is None else ddof
    given = arrays(m) if y is None else arrays(m, y)
    dtype = np.result_type(*given, np.float64) if dtype is None else dtype
    blocks = [cast(_variables(x, name, rowvar), dtype) for x, name in zip(given, "my")]
    if not len(blocks[0]):
        return new_array(given[0], (0, 0), np.float64)
    rows: Any = blocks[0] if y is None else np.concatenate(blocks)

    repeats = None if fweights is None else _observation_weights(fweights, "fweights", rows)
    trust = None if aweights is None else _observation_weights(aweights, "aweights", rows)
    weights = repeats if trust is None else trust if repeats is None else repeats * trust
    centred = cast(rows - average(rows, 1, weights, keepdims=True), dtype)
    if weights is None:
        freedom, weighted = rows.shape[1] - ddof, centred
        if freedom <= 0:
            warn_at_user("Degrees of freedom <= 0 for slice", RuntimeWarning)
    else:
        total, weighted = weights.sum(), centred * weights
        freedom = total - (ddof if trust is None else ddof * (weights * trust).sum() / total)
    scatter = centred @ weighted.T.conj()
    return cast(scatter / (np.maximum(freedom, 0) if weights is not None else max(freedom, 0)), scatter.dtype).squeeze()


@implements(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: DTypeLike | None = None) -> Any:
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    spread = np.sqrt(c.diagonal().real)
    c = c / spread[:, None] / spread
    # Rounding may overshoot.
    return from_parts(c.real.clip(-1, 1), c.imag.clip(-1, 1)) if c.dtype.kind == "c" else c.clip(-1, 1)
