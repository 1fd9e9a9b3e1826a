"""Distances between points, as in `scipy.spatial.distance`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import VkArray, arrays, as_array, cast, deliver, new_array
from ...arrays.convert import array_of
from ...arrays.repeats.replay import repeated
from ...errors import NoKernel
from ...routines.creation.common import positions
from ...routines.indexing.take import take_unchecked
from ..serving import other_names as _other_names
from ..serving import serves
from ..tables import constant
from .metrics import METRICS, Pairs

__all__ = ["cdist", "pdist", "squareform"]

_OTHER_NAMES = {
    "chebyshev": "ch cheb cheby chebychev", "cityblock": "c cb cblock", "correlation": "co", "cosine": "cos",
    "euclidean": "e eu euclid", "hamming": "h ha hamm matching", "jaccard": "j ja jacc", "jensenshannon": "js",
    "mahalanobis": "mah mahal", "minkowski": "m mi pnorm", "seuclidean": "s se", "sqeuclidean": "sqe sqeuclid",
}  # fmt: skip
_NAMES = {other: name for name in METRICS for other in (name, *_OTHER_NAMES.get(name, "").split())}
_OPTIONS = {"jensenshannon": (), "mahalanobis": ("VI",), "minkowski": ("p", "w"), "seuclidean": ("V",)}


def _weights(w: Any, points: VkArray) -> VkArray:
    weights = w if isinstance(w, VkArray) else array_of(w, float)
    if weights.shape != points.shape[1:]:
        raise ValueError(f"w has shape {weights.shape}, but the points have {points.shape[1]} features")
    if (weights < 0).any():
        raise ValueError("w has a negative weight")
    return constant(weights, points, float)


def _measured(name: str, first: VkArray, second: VkArray | None, w: VkArray | None = None, **options: Any) -> Any:
    first = cast(first, float)
    return METRICS[name](Pairs(first, first if second is None else cast(second, float), second is None, w), **options)


def _distances(first: VkArray, second: VkArray | None, metric: Any, out: Any, options: dict[str, Any]) -> Any:
    if callable(metric) or (isinstance(metric, str) and metric.lower().startswith("test_")):
        raise NoKernel("the metric is a Python function")
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a name or a function, not {type(metric).__name__}")
    if (name := _NAMES.get(metric.lower())) is None:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
    options = {key: x for key, x in options.items() if x is not None or key not in ("w", "V", "VI")}
    if unknown := options.keys() - _OPTIONS.get(name, ("w",)):
        raise TypeError(f"metric {name!r} takes no argument {unknown.pop()!r}")
    if first.dtype.kind == "c" or (second is not None and second.dtype.kind == "c"):
        raise NoKernel("there is no kernel for distances between complex points")
    if isinstance(out, VkArray | np.ndarray) and not (out.dtype == float and out.flags.c_contiguous):
        raise ValueError("out must be a C-contiguous array of float64")
    for key, x in options.items():
        options[key] = float(x) if key == "p" else _weights(x, first) if key == "w" else constant(x, first, float)
    return deliver(repeated(_measured, name, first, second, **options), out)


def _points(*given: Any) -> list[VkArray]:
    sets = arrays(*given)
    if any(x.ndim != 2 or x.shape[1:] != sets[0].shape[1:] for x in sets):
        shapes = " and ".join(str(x.shape) for x in sets)
        raise ValueError(f"points must be the rows of matrices with one number of columns, not of {shapes}")
    return sets


@serves("spatial.distance")
def cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    """The distance from each row of one matrix to each of another."""
    first, second = _points(XA, XB)
    return _distances(first, second, metric, out, kwargs)


@serves("spatial.distance")
def pdist(X: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    """The distance from each row to each later one, in a vector."""
    return _distances(_points(X)[0], None, metric, out, kwargs)


def _to_matrix(vector: VkArray, side: int) -> Any:
    index: Any = positions(vector, side)
    low, high = np.minimum(index[:, None], index), np.maximum(index[:, None], index)
    picked = take_unchecked(vector, (low * (2 * side - 3 - low) >> 1) + high - 1, 0)
    return np.where(low == high, vector.dtype.type(0), picked)


def _to_vector(matrix: VkArray) -> VkArray:
    side = len(matrix)
    index: Any = positions(matrix, math.comb(side, 2))
    # Counted from the end, rows begin at the triangular numbers.
    row = side - 2 - ((np.sqrt(8 * (len(index) - index) - 7) - 1) * 0.5).astype(np.int64)
    return take_unchecked(matrix.reshape(-1), index + ((row + 1) * (row + 2) >> 1), 0)


def _flaws(matrix: Any) -> Any:
    return np.stack([(matrix != matrix.T).any(), matrix.diagonal().any()])


@serves("spatial.distance")
def squareform(X: Any, force: str = "no", checks: bool = True) -> Any:
    """A matrix of distances from the vector of those above its diagonal, or that vector from the matrix."""
    x = as_array(X)
    x = x if x.ndim else x.reshape(1)
    if x.ndim != {"tomatrix": 1, "tovector": 2}.get(force.lower(), min(x.ndim, 2)):
        raise ValueError(f"with force={force!r}, an array of {x.ndim} dimensions cannot be converted")
    if x.ndim == 1:
        side = math.isqrt(2 * x.size) + 1
        if math.comb(side, 2) != x.size:
            raise ValueError(f"no number of points has {x.size} pairs")
        return repeated(_to_matrix, x, side) if x.size else new_array(x, (1, 1), x.dtype)
    if x.shape[0] != x.shape[1]:
        raise ValueError(f"a matrix of distances must be square, not of shape {x.shape}")
    if checks and any(flaws := repeated(_flaws, x).tolist()):
        raise ValueError(f"a matrix of distances must {'be symmetric' if flaws[0] else 'have zeros on its diagonal'}")
    return repeated(_to_vector, x) if len(x) > 1 else new_array(x, (0,), x.dtype)


__getattr__ = _other_names("spatial.distance")
