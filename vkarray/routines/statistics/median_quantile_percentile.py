"""Medians and quantiles. The methods are those of Hyndman and Fan (1996), under NumPy's names.

Ranks depend only on `q` and on the number of elements, so the same code finds them on the host when both are there,
and on the device when `q` is, or when NaNs are left out. Nothing here waits unless an exception depends on the data.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ... import thresholds
from ...arrays import VkArray, as_array, cast, deliver, implements
from ...arrays.algorithms import computed, contiguous, layout_for
from ...arrays.host import is_numeric
from ...arrays.repeats.replay import repeated
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.sort.order_statistics import MOST_RANKS, order_statistics
from ...layout.views import Shape
from ..indexing.take import take_along_unchecked
from ..math.sum_prod_max_min import NO_VALUE
from ..parameters import parameter
from ..sorting.nonzero_argwhere import count_nonzero
from ..sorting.sort_partition_lexsort import argsort, sort
from .average_ptp import aligned_weights
from .mean_var_std import mean


def _plotting_position(alpha: float, beta: float) -> Callable[[Any, Any], Any]:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


# Each gives the rank, counted from zero, of quantile q among n elements. These pick an element...
_PICKING: dict[str, Callable[[Any, Any], Any]] = {
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
}
# ...and these may fall between two.
_BLENDING: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: n * q - 1,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(0.5, 0.5),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}


def _axes(a: VkArray, axis: Any) -> Shape:
    return tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)


def _rows(a: Any, axes: Shape) -> Any:
    """The other axes, and then these as one."""
    others = [axis for axis in range(a.ndim) if axis not in axes]
    shape = [a.shape[axis] for axis in others]
    return a.transpose(*others, *axes).reshape(*shape, math.prod(a.shape[axis] for axis in axes))


def _finish(result: Any, a: VkArray, axes: Shape, out: Any, keepdims: Any) -> Any:
    if keepdims and keepdims is not NO_VALUE:
        result = np.expand_dims(result, tuple(axis - a.ndim for axis in axes))
    if isinstance(out, VkArray | np.ndarray):  # NumPy finishes with a ufunc, which broadcasts to its output.
        result = np.broadcast_to(result, out.shape)
    return deliver(result, out, "same_kind")


def _count(rows: VkArray, skip_nan: bool) -> Any:
    if skip_nan and rows.dtype.kind in "fc":
        return count_nonzero(~np.isnan(rows), -1, keepdims=True)
    return rows.shape[-1]


def _index(rank: Any, count: Any) -> Any:
    """Clipping integers keeps the access inside the row, even where a float cannot hold its length."""
    return np.maximum(np.minimum(rank.astype(np.intp), count - 1), 0)


def _at(ordered: VkArray, index: Any) -> Any:
    """An element of each row. Indices have a last axis of one, and any axes of `q` come first."""
    if not isinstance(index, VkArray) and index.size == 1 and index.ndim <= ordered.ndim:
        return ordered[..., index.item()]
    rows = ordered[(None,) * (index.ndim - ordered.ndim)]
    return take_along_unchecked(rows, as_array(index, ordered), index.ndim - 1)[..., 0]


def _ranked(rows: VkArray, indices: list[Any]) -> list[Any]:
    """`_at` in the sorted rows, for each of these indices. A few from one long row are selected without a sort."""
    wanted = sum(index.size for index in indices)
    long_row = thresholds.SHORTEST_SELECTED <= rows.size == rows.shape[-1] < thresholds.NARROW_INDICES
    if not (long_row and wanted <= MOST_RANKS and rows.dtype.kind != "c"):
        # No copy follows a sort of rows in C order, so the graph sees which of its places are read.
        ordered = sort(rows if rows.flags.c_contiguous else rows.copy())
        return [_at(ordered, index) for index in indices]
    ranks = as_array(np.concatenate(indices, None, dtype=np.uint32, casting="unsafe"), rows)
    layout = layout_for([rows], (wanted,), rows.dtype)
    found = computed(Algorithm(order_statistics), [contiguous(rows), contiguous(ranks)], layout)
    stops = itertools.accumulate(index.size for index in indices)
    return [found[stop - index.size : stop].reshape(index.shape[:-1]) for index, stop in zip(indices, stops)]


def _last(rows: VkArray) -> Any:
    return np.full((1,) * rows.ndim, rows.shape[-1] - 1)


def _spoiled_by_nan(result: Any, last: Any, skip_nan: bool) -> Any:
    """NaN sorts last, so a row's last element tells whether it has any."""
    return result.copy() if skip_nan or last.dtype.kind not in "fc" else np.where(np.isnan(last), last, result)


def _median(a: VkArray, axis: Any, out: Any, keepdims: Any, *, skip_nan: bool) -> Any:
    axes = _axes(a, axis)
    rows = _rows(a, axes)
    if not rows.size:
        return _finish(mean(rows, -1), a, axes, out, keepdims)
    count = _count(rows, skip_nan)
    count = count if isinstance(count, VkArray) else _last(rows) + 1
    found = _ranked(rows, [_index((count - 1) >> 1, count), _index(count >> 1, count), _last(rows)])
    odd = count[..., 0] & 1 if isinstance(count, VkArray) else rows.shape[-1] & 1
    return _finish(repeated(_middle, *found, odd, skip_nan), a, axes, out, keepdims)


def _middle(low: VkArray, high: VkArray, last: VkArray, odd: Any, skip_nan: bool) -> Any:
    dtype = low.dtype if low.dtype.kind in "fc" else np.dtype(np.float64)
    low, high = (cast(x, np.promote_types(dtype, np.float32)) for x in (low, high))
    return _spoiled_by_nan(np.where(odd, low, (low + high) / 2).astype(dtype, copy=False), last, skip_nan)


def _unweighted(rows: VkArray, q: Any, method: str, *, weak: bool, skip_nan: bool) -> Any:
    count = _count(rows, skip_nan)
    n = cast(count, np.result_type(q.dtype, 1.0)) if isinstance(count, VkArray) else count
    rank = (_PICKING | _BLENDING)[method](n, q)
    if method in _PICKING or (method == "linear" and q.dtype.kind != "f"):
        picked, last = _ranked(rows, [_index(rank, count), _last(rows)])
        return _spoiled_by_nan(picked, last, skip_nan)
    below = np.floor(rank)
    low, high, last = _ranked(rows, [_index(below, count), _index(below + 1, count), _last(rows)])
    share = (rank - below)[..., 0]
    if method == "averaged_inverted_cdf":
        share = np.where(share == 0, 0.5, 1).astype(share.dtype)
    step = np.where(share >= 0.5, -(1 - share), share).astype(np.result_type(low.dtype, 1.0 if weak else share.dtype))
    return repeated(_blend, low, high, last, as_array(step, rows), skip_nan)


def _blend(low: VkArray, high: VkArray, last: VkArray, step: VkArray, skip_nan: bool) -> Any:
    """A step with its sign set starts from `high`. The nearer end keeps results monotonic, and exact at both ends."""
    return _spoiled_by_nan(np.where(np.signbit(step), high, low) + (high - low) * step, last, skip_nan)


def _weighted(rows: VkArray, weights: VkArray, q: Any, skip_nan: bool) -> Any:
    """The first element at which the running weight reaches `q` of the whole, and is not zero."""
    if skip_nan:
        weights = np.where(np.isnan(rows), weights.dtype.type(0), weights)  # type: ignore[assignment]
    order = argsort(rows)
    ordered = take_along_unchecked(rows, order, rows.ndim - 1)
    running = take_along_unchecked(weights, order, rows.ndim - 1).cumsum(-1, np.float64)
    shares = running / running[..., -1:]
    count = _count(ordered, skip_nan)
    negative, undefined = np.stack([(weights < 0).any(), (np.isnan(shares[..., -1:]) & (count > 0)).any()]).tolist()
    if negative or undefined:
        raise ValueError("weights must be finite and non-negative, and not all zero")
    shares = cast(shares, q.dtype if q.dtype.kind == "f" else shares.dtype)
    rank = count_nonzero((shares < q) | (shares == 0), -1, keepdims=True)
    return _spoiled_by_nan(_at(ordered, _index(rank, count)), ordered[..., -1], skip_nan)


def _quantile(
    a: Any, q: Any, axis: Any, out: Any, method: str, keepdims: Any, weights: Any, *, whole: int, skip_nan: bool
) -> Any:
    a, weak = as_array(a, q if isinstance(q, VkArray) else None), type(q) in (int, float)
    if a.dtype.kind == "c":
        raise TypeError("a must be an array of real numbers")
    q = parameter(q) if whole == 1 else parameter(q) / whole
    if not is_numeric(q.dtype):
        raise NoKernel(f"there is no kernel for quantiles at a `q` of {q.dtype}")
    if not np.all((q >= 0) & (q <= 1)):
        raise ValueError(f"{'Quantiles' if whole == 1 else 'Percentiles'} must be in the range [0, {whole}]")
    if q.ndim > 2:
        raise ValueError("q must be a scalar or 1d")
    if method not in _PICKING and method not in _BLENDING:
        raise ValueError(f"{method!r} is not a valid method. Use one of: {', '.join(_PICKING | _BLENDING)}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"Only method 'inverted_cdf' supports weights. Got: {method}.")

    axes = _axes(a, axis)
    rows = _rows(a, axes)
    if skip_nan and not rows.size:
        return _finish(mean(rows, -1), a, axes, out, keepdims)
    if not rows.shape[-1]:
        raise IndexError("cannot take a quantile along an axis of size 0")
    q = q.reshape(*q.shape, *[1] * rows.ndim)
    if weights is not None:
        weights = np.broadcast_to(aligned_weights(as_array(weights, a), a, axis), a.shape)
        result = _weighted(rows, _rows(weights, axes), q, skip_nan)
    else:
        result = _unweighted(rows, q, method, weak=weak, skip_nan=skip_nan)
    return _finish(result, a, axes, out, keepdims)


def _serve_median(original: Callable[..., Any], *, skip_nan: bool) -> Callable[..., Any]:
    def routine(a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: Any = False) -> Any:
        """`overwrite_input` is a permission, which is not needed here."""
        return _median(as_array(a), axis, out, keepdims, skip_nan=skip_nan)

    routine.__name__ = routine.__qualname__ = original.__name__
    return implements(original)(routine)


def _serve_quantile(original: Callable[..., Any], *, whole: int, skip_nan: bool) -> Callable[..., Any]:
    def routine(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: Any = False,
        *,
        weights: Any = None,
    ) -> Any:
        """`overwrite_input` is a permission, which is not needed here."""
        return _quantile(a, q, axis, out, method, keepdims, weights, whole=whole, skip_nan=skip_nan)

    routine.__name__ = routine.__qualname__ = original.__name__
    return implements(original)(routine)


median = _serve_median(np.median, skip_nan=False)
nanmedian = _serve_median(np.nanmedian, skip_nan=True)
quantile = _serve_quantile(np.quantile, whole=1, skip_nan=False)
nanquantile = _serve_quantile(np.nanquantile, whole=1, skip_nan=True)
percentile = _serve_quantile(np.percentile, whole=100, skip_nan=False)
nanpercentile = _serve_quantile(np.nanpercentile, whole=100, skip_nan=True)
