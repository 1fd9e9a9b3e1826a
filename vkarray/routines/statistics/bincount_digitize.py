"""Counting labels, and labelling numbers by their bins."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays import VkArray, arrays, implements, new_array
from ...arrays.algorithms import computed, layout_for, strided
from ...arrays.repeats.replay import repeated
from ...graph import Algorithm
from ...kernels.indexing.bincount import count_labels, weigh_labels
from ...layout.views import dense
from ..indexing.bounds import extremes, known_within
from ..math.ufunc_at_reduceat import integer_vector
from ..sorting.searchsorted import require_1d, searchsorted
from .monotonic import steps_of


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> VkArray:
    x = integer_vector(x, "bincount: x", casting="same_kind")
    if operator.index(minlength) < 0:
        raise ValueError("'minlength' must not be negative")
    labels, *given = arrays(x) if weights is None else arrays(x, weights)
    if not labels.size:
        return new_array(labels, (operator.index(minlength),), np.intp)
    if known_within(x, 0, operator.index(minlength)):
        return repeated(tally, labels, operator.index(minlength), *given)  # type: ignore[no-any-return]
    ((lowest, highest),) = extremes([x])
    if lowest < 0:
        raise ValueError(f"bincount: x must have no negative elements, but has {lowest}")
    return repeated(tally, labels, max(highest + 1, operator.index(minlength)), *given)  # type: ignore[no-any-return]


def tally(labels: VkArray, bins: int, weights: VkArray | None = None, dtype: Any = np.float64) -> VkArray:
    """`bincount`, for at least one label. Each is in `range(bins)`, or is `bins` and falls in none."""
    if weights is None:
        layout = layout_for([labels], (bins,), np.int64)
        return computed(Algorithm(count_labels), [strided(labels)], layout, dense((bins,)))
    if weights.shape != labels.shape:
        raise ValueError(f"bincount: the weights have shape {weights.shape}, but x has shape {labels.shape}")
    if weights.dtype.kind == "c":
        raise TypeError(
            f"Cannot cast array data from {weights.dtype!r} to dtype('float64') according to the rule 'safe'"
        )
    layout = layout_for([labels, weights], (bins,), dtype)
    return computed(Algorithm(weigh_labels), [strided(labels), strided(weights)], layout, dense((bins,)), layout.dtype)


def _decreases(bins: Any) -> bool:
    """The first neighbours that differ set the direction. Like NumPy, this takes a NaN for a step down."""
    rise, fall, differ, rise_first, _ = steps_of(bins)
    if rise and (fall or not rise_first):
        raise ValueError("bins must be monotonically increasing or decreasing")
    return bool(differ and not rise)


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    x, edges = arrays(x, bins)
    if "c" in (x.dtype.kind, edges.dtype.kind):
        raise TypeError("x and bins may not be complex")
    require_1d(edges.shape)
    side = "left" if right else "right"
    if _decreases(bins if isinstance(bins, np.ndarray) else edges):
        return len(edges) - searchsorted(edges[::-1], x, side)
    return repeated(searchsorted, edges, x, side)
