"""Choosing the edges of a histogram's bins. Equal bins are a constant table, made on the host from their range."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...arrays import VkArray, cast
from ...arrays.repeats.replay import repeated
from ...errors import warn_at_user
from ..creation.common import positions
from ..parameters import parameter
from ..sorting.searchsorted import searchsorted
from ..sorting.sort_partition_lexsort import sort
from .median_quantile_percentile import percentile
from .monotonic import steps_of

Range = tuple[Any, Any]


def _extremes(*arrays: VkArray) -> Any:
    return np.stack([end for x in arrays for end in (x.min(), x.max())])


def ends_of_each(arrays: Sequence[VkArray]) -> list[Range]:
    """The least and greatest element of arrays of one dtype, as NumPy scalars, for one wait."""
    found = np.asarray(repeated(_extremes, *arrays)) if arrays else np.empty(0)
    return list(zip(found[::2], found[1::2]))


def ends(x: VkArray) -> Range:
    return ends_of_each([x])[0]


def outer_edges(x: VkArray, given: Any, measured: Range | None = None) -> Range:
    if given is not None:
        low, high = (np.asarray(end)[()] if isinstance(end, VkArray) else end for end in given)
        if low > high:
            raise ValueError("max must be larger than min in range parameter.")
    else:
        low, high = measured or (ends(x) if x.size else (0, 1))
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError(f"{'autodetected' if given is None else 'supplied'} range of [{low}, {high}] is not finite")
    return (low - 0.5, high + 0.5) if low == high else (low, high)


def given_edges(bins: Any) -> Any:
    """Checked edges, left on the host if they are there."""
    edges = parameter(bins)
    if edges.ndim != 1:
        raise ValueError(f"bins must be a number or a 1-d array, not an array of shape {edges.shape}")
    if steps_of(edges).fall:
        raise ValueError("`bins` must increase monotonically, when an array")
    return edges


def bin_count(bins: Any) -> int:
    if operator.index(bins) < 1:
        raise ValueError("`bins` must be positive, when an integer")
    return operator.index(bins)


def _distance(low: Any, high: Any) -> Any:
    """`high - low`, which may not fit their dtype if that is an integer."""
    return int(high) - int(low) if np.result_type(low, high).kind in "iu" else high - low


def _freedman_diaconis(x: VkArray, span: Any, outer: Range) -> Any:
    lower, upper = np.asarray(percentile(x, [25, 75]))
    return 2 * (upper - lower) * x.size ** (-1 / 3)


def _doane(x: VkArray, span: Any, outer: Range) -> Any:
    n, spread = x.size, x.std()
    if n <= 2 or not spread > 0:
        return 0
    skewness, error = float((((x - x.mean()) / spread) ** 3).mean()), math.sqrt(6 * (n - 2) / (n + 1) / (n + 3))
    return span / (1 + np.log2(n) + np.log2(1 + abs(skewness) / error))


def _stone(x: VkArray, span: Any, outer: Range) -> Any:
    """The width with the least cross-validated error. One sort serves all the candidates, which go in batches."""
    if not span:
        return 0
    n, most, dtype = x.size, max(100, math.isqrt(x.size)), _edge_dtype(x, outer)
    ordered, (low, high), errors = sort(cast(x, dtype)), map(float, outer), []
    batch = max(1, (1 << 22) // most)
    for first in range(0, most, batch):
        bins, edge = positions(x, most)[first : first + batch] + 1, positions(x, most + 1)
        below = searchsorted(ordered, cast(edge * ((high - low) / bins[:, None]) + low, dtype))
        shares = np.diff(np.where(edge < bins[:, None], below, n)) / n
        errors.append((2 - (n + 1) * np.square(shares).sum(1)) * bins)
    best = int(np.concatenate(errors).argmin()) + 1
    if best == most:
        warn_at_user("The number of bins estimated may be suboptimal.", RuntimeWarning)
    return span / best


def _automatic(x: VkArray, span: Any, outer: Range) -> Any:
    robust, root, sturges = (_WIDTHS[name](x, span, outer) for name in ("fd", "sqrt", "sturges"))
    return min(max(robust, root / 2), sturges)


# The width of a bin, from the data, the distance between its extremes, and the histogram's range.
_WIDTHS: dict[str, Callable[[VkArray, Any, Range], Any]] = {
    "auto": _automatic,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x, span, outer: span / (2 * x.size ** (1 / 3)),
    "scott": lambda x, span, outer: (24 * math.sqrt(math.pi) / x.size) ** (1 / 3) * np.asarray(x.std())[()],
    "sqrt": lambda x, span, outer: span / np.sqrt(x.size),
    "stone": _stone,
    "sturges": lambda x, span, outer: span / (np.log2(x.size) + 1),
}


def _estimated_count(x: VkArray, rule: str, outer: Range, *, trim: bool) -> int:
    if trim:
        x = x[(x >= outer[0]) & (x <= outer[1])]
    width = _WIDTHS[rule](x, _distance(*ends(x)), outer) if x.size else 0
    if not width:
        return 1
    return int(np.ceil(_distance(*outer) / (max(width, 1) if x.dtype.kind in "iu" else width)))


def _edge_dtype(x: VkArray, outer: Range) -> np.dtype[Any]:
    return np.result_type(np.result_type(*outer, x.dtype), 1.0)


def equal_edges(x: VkArray, bins: Any, given: Any, *, weighted: bool) -> Any:
    """The edges for a number of bins, or for the name of a rule that chooses one."""
    if isinstance(bins, str):
        if bins not in _WIDTHS:
            raise ValueError(f"{bins!r} is not a valid estimator for `bins`; use one of: {', '.join(_WIDTHS)}")
        if weighted:
            raise TypeError("Automated estimation of the number of bins is not supported for weighted data")
        outer = outer_edges(x, given)
        count = _estimated_count(x, bins, outer, trim=given is not None)
    else:
        count, outer = bin_count(bins), outer_edges(x, given)
    edges = np.linspace(*outer, count + 1, dtype=_edge_dtype(x, outer))
    if not (edges[:-1] < edges[1:]).all():
        raise ValueError(f"Too many bins for data range. Cannot create {count} finite-sized bins.")
    return edges
