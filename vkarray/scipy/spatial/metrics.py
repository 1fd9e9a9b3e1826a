"""Each metric, from folds over the features of all pairs of points."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...arrays import as_array, new_array
from ...arrays.algorithms import computed, contiguous, layout_for
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.distances.pairs import FORM, fold_pairs, parts_for

_FOLD = Algorithm(fold_pairs, takes_numbers=True)
_LONGEST_AXIS = 1 << 31


class Pairs(NamedTuple):
    """Each row of `first` with each of `second` or, if `is_condensed`, with each later one. All is float64."""

    first: Any
    second: Any
    is_condensed: bool
    weights: Any = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (math.comb(len(self.first), 2),) if self.is_condensed else (len(self.first), len(self.second))

    @property
    def total_weight(self) -> Any:
        return self.first.shape[1] if self.weights is None else self.weights.sum()

    @property
    def points(self) -> Any:
        return self.first if self.is_condensed else np.concatenate([self.first, self.second])

    def each(self, change: Callable[[Any], Any]) -> Pairs:
        first = change(self.first)
        return self._replace(first=first, second=first if self.second is self.first else change(self.second))

    def fold(self, fold: str, *, root: bool = False, exponent: float = 0.0, of_nothing: float = 0.0) -> Any:
        """See `kernels/distances/pairs.py`."""
        first, second, is_condensed, weights = self
        terms, size = first.shape[1] ** (2 if fold == FORM else 1), math.prod(self.shape)
        if not (terms and size):
            return new_array(first, self.shape, float, of_nothing)
        if max(terms, len(first), len(second)) >= _LONGEST_AXIS:
            raise NoKernel("there are too many points or features")
        parts, columns = parts_for(size, terms), contiguous(first.T)
        operands = columns, columns if second is first else contiguous(second.T)
        result: Any = computed(
            _FOLD, [*operands, None if weights is None else contiguous(weights)],
            layout_for([first, second], self.shape if parts == 1 else (parts, *self.shape), float),
            fold, is_condensed, parts, root and parts == 1, numbers=struct.pack("d", exponent),
        )  # fmt: skip
        if parts == 1:
            return result
        result = result.max(axis=0) if fold == "largest gap" else result.sum(axis=0)
        return np.sqrt(result) if root else result


def _minkowski(pairs: Pairs, p: float = 2.0) -> Any:
    if special := {1: "cityblock", 2: "euclidean", math.inf: "chebyshev"}.get(p):
        return METRICS[special](pairs)
    return pairs.fold("powers", exponent=p) ** (1 / p if p else math.inf)


def _cosine(pairs: Pairs) -> Any:
    """Half the squared distance between unit vectors, which is accurate for small angles too."""

    def unit(x: Any) -> Any:
        squares = x * x if pairs.weights is None else x * x * pairs.weights
        return x / np.sqrt(squares.sum(axis=1, keepdims=True))

    return np.minimum(0.5 * pairs.each(unit).fold("squares", of_nothing=math.nan), 2.0)


def _correlation(pairs: Pairs) -> Any:
    def centred(x: Any) -> Any:
        return x - (x if pairs.weights is None else x * pairs.weights).sum(axis=1, keepdims=True) / pairs.total_weight

    return _cosine(pairs.each(centred))


def _seuclidean(pairs: Pairs, V: Any = None) -> Any:
    variances: Any = pairs.points.var(axis=0, ddof=1) if V is None else as_array(V, pairs.first, float)
    if variances.shape != pairs.first.shape[1:]:
        raise ValueError(f"V has shape {variances.shape}, but the points have {pairs.first.shape[1]} features")
    return pairs._replace(weights=1 / variances).fold("squares", root=True)


def _mahalanobis(pairs: Pairs, VI: Any = None) -> Any:
    features = pairs.first.shape[1]
    if VI is None:
        if len(points := pairs.points) <= features:
            raise ValueError(f"the covariance of {len(points)} points with {features} features has no inverse; pass VI")
        VI = np.linalg.inv(np.cov(points.T).reshape(features, features))
    inverse = as_array(VI, pairs.first, float)
    if inverse.size != features**2:
        raise ValueError(f"VI has shape {inverse.shape}, but the points have {features} features")
    return pairs._replace(weights=inverse).fold(FORM, root=True)


def _jensenshannon(pairs: Pairs) -> Any:
    def shares(x: Any) -> Any:
        total = x.sum(axis=1, keepdims=True)
        is_distribution = (total != 0) & ~(x < 0).any(axis=1, keepdims=True)
        return np.where(is_distribution, x / total, -1.0)  # The fold takes a negative share as infinitely far.

    return np.sqrt(0.5 * pairs.each(shares).fold("divergences", of_nothing=math.inf))


def _braycurtis(pairs: Pairs) -> Any:
    return pairs.fold("gaps") / pairs._replace(second=-pairs.second).fold("gaps")


def _truth(x: Any) -> Any:
    return (x != 0).astype(float)


def _count(pairs: Pairs, in_first: bool, in_second: bool) -> Any:
    """The weight of the features that have these truth values."""
    first, second = (((x != 0) == truth).astype(float) for x, truth in zip(pairs[:2], (in_first, in_second)))
    return pairs._replace(first=first, second=second).fold("products")


def _unlike(pairs: Pairs) -> Any:
    """The weight of the features that are true in just one of the points."""
    return pairs.each(_truth).fold("gaps")


def _jaccard(pairs: Pairs) -> Any:
    unlike = _unlike(pairs)
    return np.where(unlike == 0, 0.0, unlike / (unlike + _count(pairs, True, True)))


def _dice(pairs: Pairs) -> Any:
    """Both forms agree for booleans. Other numbers get what SciPy gives them."""
    if pairs.weights is not None:
        unlike = pairs.fold("mismatches")
        return unlike / (2 * _count(pairs, True, True) + unlike)
    first, second = pairs[:2]
    unlike = pairs._replace(first=1 - first).fold("products") + pairs._replace(second=1 - second).fold("products")
    return unlike / (2 * pairs.fold("products") + unlike)


def _rogerstanimoto(pairs: Pairs) -> Any:
    unlike = _unlike(pairs)
    return 2 * unlike / (pairs.total_weight + unlike)


def _sokalsneath(pairs: Pairs) -> Any:
    twice = 2 * _unlike(pairs)
    return twice / (twice + _count(pairs, True, True))


def _yule(pairs: Pairs) -> Any:
    crossed = _count(pairs, True, False) * _count(pairs, False, True)
    return np.where(
        crossed == 0, 0.0, 2 * crossed / (_count(pairs, True, True) * _count(pairs, False, False) + crossed)
    )


METRICS: dict[str, Callable[..., Any]] = {
    "braycurtis": _braycurtis,
    "canberra": lambda pairs: pairs.fold("relative gaps"),
    "chebyshev": lambda pairs: pairs.fold("largest gap"),
    "cityblock": lambda pairs: pairs.fold("gaps"),
    "correlation": _correlation,
    "cosine": _cosine,
    "dice": _dice,
    "euclidean": lambda pairs: pairs.fold("squares", root=True),
    "hamming": lambda pairs: pairs.fold("mismatches") / pairs.total_weight,
    "jaccard": _jaccard,
    "jensenshannon": _jensenshannon,
    "mahalanobis": _mahalanobis,
    "minkowski": _minkowski,
    "rogerstanimoto": _rogerstanimoto,
    "russellrao": lambda pairs: (pairs.total_weight - _count(pairs, True, True)) / pairs.total_weight,
    "seuclidean": _seuclidean,
    "sokalsneath": _sokalsneath,
    "sqeuclidean": lambda pairs: pairs.fold("squares"),
    "yule": _yule,
}
