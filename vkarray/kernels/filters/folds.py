"""What a filter makes of the elements in a window.

Sums add in SciPy's order, and round each product. A filter of integers truncates them, so their last bit can show.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spirv import U32, Kernel, Type, Value, fma, isnan, maximum, minimum, select
from spirv.math.bits import magnitude
from spirv.math.division import divide

from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import REGISTER, DType, wrap
from ..common.tiles import real

DOUBLE = np.dtype(np.float64)
_UNROLL = 4


class Windows(NamedTuple):
    """Those of one thread's results. `at(tap)` has an element of each."""

    k: Kernel
    taps: Value
    at: Callable[[Value | int], list[Value]]
    table: Buffer | None

    def weight(self, tap: Value | int) -> Value:
        assert self.table, "this fold needs a table"
        return real(self.table[tap])


class _Totals:
    """A variable for each of a thread's results."""

    def __init__(self, initial: list[Value]) -> None:
        self._variables = [x.k.variable(x) for x in initial]

    def load(self) -> list[Value]:
        return [variable.load() for variable in self._variables]

    def update(self, function: Callable[..., Value], *operands: list[Value]) -> None:
        for variable, *xs in zip(self._variables, *operands):
            variable.store(function(variable.load(), *xs))


@dataclass(frozen=True)
class Fold:
    dtype: DType  # To which the elements, and the constant beyond the edges, are converted.

    @property
    def result(self) -> DType:
        return self.dtype

    @property
    def run(self) -> int:
        """How many results a thread should compute. They share the loads of each tap's offset and weight."""
        return 8

    @property
    def held_type(self) -> Type:
        return REGISTER[self.dtype]

    def held(self, x: Value) -> Value:
        """An element in the form in which windows have it."""
        return x

    def turns(self, taps: int) -> int:
        """The most iterations of its loops."""
        return taps

    def __call__(self, windows: Windows) -> list[Value]:
        raise NotImplementedError


@dataclass(frozen=True)
class WeightedSum(Fold):
    skips_tiny: bool  # Leaves out a tap whose weight is about zero, so that a NaN there does not spread.

    def __call__(self, windows: Windows) -> list[Value]:
        k = windows.k
        totals = _Totals([k.hidden_zero().to(self.held_type)] * len(windows.at(0)))
        with k.loop(0, windows.taps, unroll=_UNROLL) as tap:
            weight = windows.weight(tap)
            with k.when(abs(weight) > sys.float_info.epsilon) if self.skips_tiny else nullcontext():
                totals.update(lambda total, x: total + x * weight, windows.at(tap))
        return totals.load()


@dataclass(frozen=True)
class LineSum(Fold):
    """A weighted sum that begins with its last tap."""

    def __call__(self, windows: Windows) -> list[Value]:
        last = windows.taps - 1
        first = windows.weight(last)
        totals = _Totals([x * first for x in windows.at(last)])
        with windows.k.loop(0, last, unroll=_UNROLL) as tap:
            weight = windows.weight(tap)
            totals.update(lambda total, x: total + x * weight, windows.at(tap))
        return totals.load()


@dataclass(frozen=True)
class PairedSum(Fold):
    """A weighted sum in which taps on either side of the middle one have equal weights, or opposite ones."""

    def __call__(self, windows: Windows) -> list[Value]:
        middle, last = windows.taps >> 1, windows.taps - 1
        first, sign = windows.weight(middle), windows.weight(windows.taps)  # The table ends with 1 or -1.
        totals = _Totals([x * first for x in windows.at(middle)])
        with windows.k.loop(0, middle, unroll=2) as tap:
            weight = windows.weight(tap)
            totals.update(lambda total, x, y: total + fma(sign, y, x) * weight, windows.at(tap), windows.at(last - tap))
        return totals.load()


@dataclass(frozen=True)
class Mean(Fold):
    def __call__(self, windows: Windows) -> list[Value]:
        totals = _Totals(windows.at(0))
        with windows.k.loop(1, windows.taps, unroll=_UNROLL) as tap:
            totals.update(Value.__add__, windows.at(tap))
        return [divide(total, windows.taps.to(total.type)) for total in totals.load()]


@dataclass(frozen=True)
class Extreme(Fold):
    """A NaN is the result if it is at the first tap, and is passed over elsewhere."""

    is_least: bool

    def better(self, best: Value, x: Value) -> Value:
        return select(x < best if self.is_least else x > best, x, best)

    def __call__(self, windows: Windows) -> list[Value]:
        extremes = _Totals(windows.at(0))
        with windows.k.loop(1, windows.taps, unroll=_UNROLL) as tap:
            extremes.update(self.better, windows.at(tap))
        return extremes.load()


@dataclass(frozen=True)
class RaisedExtreme(Extreme):
    """Of the elements plus the table's heights. As in SciPy, only the first tap's sum cannot wrap."""

    @property
    def result(self) -> DType:
        return DOUBLE

    def __call__(self, windows: Windows) -> list[Value]:
        def widened(x: Value) -> Value:
            return real(cast(wrap(x, self.dtype), self.dtype, DOUBLE))

        first = windows.weight(0)
        extremes = _Totals([widened(x) + first for x in windows.at(0)])
        with windows.k.loop(1, windows.taps) as tap:
            height = real(cast(windows.weight(tap), DOUBLE, self.dtype))
            extremes.update(self.better, [widened(x + height) for x in windows.at(tap)])
        return extremes.load()


@dataclass(frozen=True)
class _Ranked(Fold):
    """Floats are held as signed integers in the same order, with NaN last."""

    @property
    def held_type(self) -> Type:
        return REGISTER[self.dtype].signed if self.dtype.kind == "f" else REGISTER[self.dtype]

    def held(self, x: Value) -> Value:
        if self.dtype.kind != "f":
            return x
        return _unfolded(select(isnan(x), magnitude(x), x).bitcast(self.held_type))  # A GPU's `abs` may keep its sign.

    def restored(self, key: Value) -> Value:
        return _unfolded(key).bitcast(REGISTER[self.dtype]) if self.dtype.kind == "f" else key


def _unfolded(bits: Value) -> Value:
    """From sign and magnitude to the order of two's complement, and back."""
    return bits ^ (bits >> bits.type.bits - 1) & (1 << bits.type.bits - 1) - 1


@dataclass(frozen=True)
class SortedRank(_Ranked):
    """Sorts a small window in registers. The driver drops each comparison that has no bearing on this rank."""

    taps: int
    rank: int

    @property
    def run(self) -> int:
        return 4 if self.taps <= 12 else 2 if self.taps <= 27 else 1

    def __call__(self, windows: Windows) -> list[Value]:
        results = []
        for keys in map(list, zip(*map(windows.at, range(self.taps)))):
            for i, j in _merge_exchanges(self.taps):
                keys[i], keys[j] = minimum(keys[i], keys[j]), maximum(keys[i], keys[j])
            results.append(self.restored(keys[self.rank]))
        return results


def _merge_exchanges(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's sorting network for any count (Knuth, algorithm 5.2.2M)."""
    powers = [1 << bit for bit in reversed(range((count - 1).bit_length()))]
    for p in powers:
        for distance, side in [(p, 0), *((q - p, p) for q in powers if q > p)]:
            yield from ((i, i + distance) for i in range(count - distance) if i & p == side)


@dataclass(frozen=True)
class BisectedRank(_Ranked):
    """The table holds the rank. Each pass halves a range of keys, and then shrinks it to keys that the window has."""

    @property
    def run(self) -> int:
        return 1

    def turns(self, taps: int) -> int:
        return (taps + 1) * (min(taps, 8 * self.dtype.itemsize) + 1)

    def __call__(self, windows: Windows) -> list[Value]:
        k, rank, (first,) = windows.k, windows.weight(0), windows.at(0)
        low, high = k.variable(first), k.variable(first)
        with k.loop(1, windows.taps, unroll=_UNROLL) as tap:
            (key,) = windows.at(tap)
            low.store(minimum(low.load(), key))
            high.store(maximum(high.load(), key))
        with k.loop_while(lambda: low.load() < high.load()):
            least, most = low.load(), high.load()
            pivot = (least & most) + ((least ^ most) >> 1)
            count, below, above = k.variable(k.value(U32, 0)), k.variable(least), k.variable(most)
            with k.loop(0, windows.taps, unroll=2 * _UNROLL) as tap:
                (key,) = windows.at(tap)
                is_low = key <= pivot
                count.store(count.load() + is_low.to(U32))
                below.store(select(is_low & (key > below.load()), key, below.load()))
                above.store(select(~is_low & (key < above.load()), key, above.load()))
            low.store(select(count.load() > rank, least, above.load()))
            high.store(select(count.load() > rank, below.load(), most))
        return [self.restored(low.load())]
