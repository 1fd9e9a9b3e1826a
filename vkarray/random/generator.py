"""The generator, and its methods that pick and reorder elements."""

from __future__ import annotations

import math
import operator
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..arrays import VkArray, as_array, assign, deliver
from ..layout.views import Shape
from ..routines.indexing.take import take_along_unchecked, take_unchecked
from .arguments import population, refuse, result_shape
from .distributions import Distributions, on_device
from .stream import Stream

_SPARSE = 16  # A population this many times larger than its sample is not worth permuting.


class Generator(Distributions):
    """`numpy.random.Generator` on the device. Its stream is not NumPy's."""

    def __init__(self, bit_generator: Any = None) -> None:
        self.bit_generator = bit_generator if isinstance(bit_generator, Stream) else Stream(bit_generator)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.bit_generator.state['bit_generator']})"

    def spawn(self, n_children: int) -> list[Self]:
        return [type(self)(child) for child in self.bit_generator.spawn(n_children)]

    @on_device
    def permutation(self, x: Any, axis: int = 0) -> Any:
        if isinstance(x, int | np.integer) or (isinstance(x, VkArray) and not x.ndim and x.dtype.kind in "iu"):
            return self._order((max(0, operator.index(x)),))
        x = population(x)
        axis = normalize_axis_index(axis, x.ndim)
        return take_unchecked(x, self._order((x.shape[axis],)), axis)

    @on_device
    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
        x = population(x)
        if axis is None:
            result = self.permutation(x.reshape(-1)).reshape(x.shape)
        else:
            axis = normalize_axis_index(axis, x.ndim)
            result = take_along_unchecked(x, self._order(x.shape, axis), axis)
        return deliver(result, out, "safe")

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """An ndarray or a list stays on the host, and is rearranged in an order that the device draws."""
        length = len(x)
        if isinstance(x, VkArray):
            assign(x, self.permutation(x, axis))
        elif isinstance(x, np.ndarray):
            x[...] = x.take(np.asarray(self.permutation(x.shape[normalize_axis_index(axis, x.ndim)])), axis)
        elif axis != 0:
            raise NotImplementedError("Axis argument is only supported on ndarray objects")
        else:
            for i, item in enumerate([x[j] for j in self.permutation(length).tolist()]):
                x[i] = item

    @on_device
    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> Any:
        """A sample is in random order whatever `shuffle` says."""
        shape = result_shape(size)
        if np.ndim(a):
            a = population(a)
            axis = normalize_axis_index(axis, a.ndim)
            refuse(not a.shape[axis] and 0 not in shape, "a cannot be empty unless no samples are taken")
            picked = take_unchecked(a, self._indices(a.shape[axis], shape, replace, p), axis)
        else:
            try:
                count = operator.index(a)
            except TypeError:
                raise ValueError(f"a must be a sequence or an integer, not {type(a)}") from None
            refuse(count <= 0 and 0 not in shape, "a must be a positive integer unless no samples are taken")
            picked = self._indices(count, shape, replace, p)
        return deliver(picked) if size is None else picked

    def _order(self, shape: Shape, axis: int = 0) -> Any:
        """Permutations along an axis. With keys of 64 bits, ties are too rare to matter."""
        return np.argsort(self.integers(0, 2**64, shape, np.uint64), axis)

    def _indices(self, count: int, shape: Shape, replace: bool, p: Any) -> Any:
        wanted, p = math.prod(shape), None if p is None else _probabilities(p, count)
        if not wanted or (p is None and (replace or wanted == 1)):
            return self.integers(count, size=shape)
        if replace:
            # Sums that are taken in parallel round unevenly, which must not open a gap for an impossible element.
            ends = np.maximum.accumulate(np.where(p > 0, np.cumsum(p), 0))
            return np.searchsorted(ends, self.random(shape) * ends[-1], "right").reshape(shape)
        refuse(wanted > count, "Cannot take a larger sample than population when replace is False")
        if p is not None:
            refuse(np.count_nonzero(p) < wanted, "Fewer non-zero entries in p than size")
            # The order of arrival in a race of exponential waits is that of drawing one at a time.
            distinct = np.argsort(self.standard_exponential(count) / p)
        else:
            distinct = self._distinct(count, wanted) if count > _SPARSE * wanted else self._order((count,))
        return distinct[:wanted].reshape(shape).copy()

    def _distinct(self, count: int, at_least: int) -> Any:
        """Draws with their repeats struck out."""
        while True:
            draws = self.integers(count, size=2 * at_least)
            firsts = np.unique(draws, return_index=True)[1]
            if firsts.size >= at_least:
                return take_unchecked(draws, as_array(np.sort(firsts)), 0)


def _probabilities(p: Any, count: int) -> Any:
    given = as_array(p)
    precision = max(np.finfo(given.dtype if given.dtype.kind == "f" else float).eps, np.finfo(float).eps)
    refuse(given.ndim != 1, "p must be 1-dimensional")
    refuse(given.size != count, "a and p must have same size")
    p = as_array(given, dtype=np.float64)
    total, least = np.stack([p.sum(), p.min(initial=0)]).tolist()
    refuse(math.isnan(total), "Probabilities contain NaN")
    refuse(least < 0, "Probabilities are not non-negative")
    refuse(abs(total - 1) > math.sqrt(precision), f"Probabilities do not sum to 1, but to {total}")
    return p


def default_rng(seed: Any = None) -> Generator:
    """Takes what `numpy.random.default_rng` takes. One of NumPy's generators gives a seed and is left behind."""
    if isinstance(seed, Generator):
        return seed if type(seed) is Generator else Generator(seed.bit_generator)
    return Generator(seed)
