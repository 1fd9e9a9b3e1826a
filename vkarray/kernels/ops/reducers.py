"""Ways to fold many elements into one."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from spirv import I32, I64, U32, Kernel, Target, Value, isnan, math, maximum, minimum, select

from ..common.casts import cast
from ..common.elements import REGISTER, DType, Element, choose, constant, decode, encode, parts, partwise
from . import OPS, Call
from .table import Footprint

State: TypeAlias = Sequence[Element]

INDEX = np.dtype(np.int64)
_CHOOSING = {"maximum", "minimum", "fmax", "fmin", "greater", "less"}


@dataclass(frozen=True)
class Reducer:
    """Folds elements of `dtype` with a commutative, associative operation. Subclasses keep a richer state."""

    op: str
    dtype: DType
    identity: complex

    @property
    def result_dtype(self) -> DType:
        return self.dtype

    @property
    def state_dtypes(self) -> tuple[DType, ...]:
        return (self.dtype,)

    @property
    def needs_index(self) -> bool:
        return False

    @property
    def cost(self) -> int:
        return OPS[self.op].cost

    def footprint(self, target: Target) -> Footprint:
        return self._call.footprint(target) * len(self.state_dtypes) ** 2

    @property
    def ordered(self) -> bool:
        """Whether the result depends on the order of folding, because it rounds."""
        return self.dtype.kind in "fc" and self.op not in _CHOOSING

    @property
    def drifts(self) -> bool:
        """Whether rounding errors grow with the length of a run."""
        return self.ordered

    @property
    def sequential(self) -> bool:
        """Whether elements must come one after another. A product of some of them can overflow where none does so."""
        return self.ordered and self.op == "multiply"

    @property
    def _call(self) -> Call:
        return Call(OPS[self.op], (self.dtype, self.dtype), self.dtype)

    def empty(self, k: Kernel) -> State:
        return [constant(k, self.identity, self.dtype)]

    def single(self, x: Element, index: Value | None) -> State:
        """The state after the one element at this index of the reduced axes."""
        return [x]

    def combine(self, a: State, b: State) -> State:
        return [self._call(a[0], b[0])]

    def in_sequence(self, k: Kernel, states: Iterable[State]) -> State:
        return reduce(self.combine, states, self.empty(k))

    def result(self, state: State) -> Element:
        return state[0]


@dataclass(frozen=True)
class FloatExtreme(Reducer):
    """A maximum or minimum that takes 0.0 for greater than -0.0, so that the order of comparisons never shows."""

    def combine(self, a: State, b: State) -> State:
        (equal,) = parts(Call(OPS["equal"], (self.dtype, self.dtype), np.dtype(bool))(a[0], b[0]))
        pick = maximum if self.op in ("maximum", "fmax") else minimum

        def by_bits(x: Value, y: Value) -> Value:
            signed = I32 if x.type.bits == 32 else I64
            return pick(x.bitcast(signed), y.bitcast(signed)).bitcast(x.type)

        return [choose(equal, partwise(by_bits, a[0], b[0]), self._call(a[0], b[0]))]


@dataclass(frozen=True)
class CompensatedSum(Reducer):
    """A sum that carries its rounding errors along, so that float32 needs no float64 to stay accurate."""

    @property
    def state_dtypes(self) -> tuple[DType, ...]:
        return (self.dtype, self.dtype)

    @property
    def drifts(self) -> bool:
        return False

    def empty(self, k: Kernel) -> State:
        return [constant(k, 0, self.dtype)] * 2

    def single(self, x: Element, index: Value | None) -> State:
        return [x]  # No error yet, and nothing to add for it.

    def combine(self, a: State, b: State) -> State:
        def lost(x: Value, y: Value) -> Value:
            from_y = (x + y) - x
            return (x - ((x + y) - from_y)) + (y - from_y)

        errors = [*a[1:], *b[1:], partwise(lost, a[0], b[0])]
        return [partwise(Value.__add__, a[0], b[0]), reduce(lambda x, y: partwise(Value.__add__, x, y), errors)]

    def result(self, state: State) -> Element:
        return partwise(lambda total, error: select(math.isfinite(error), total + error, total), *state)


@dataclass(frozen=True)
class FirstExtreme(Reducer):
    """The index of the first element that none beats under the comparison `op`. NaN beats everything."""

    index_dtype: DType

    @property
    def result_dtype(self) -> DType:
        return INDEX

    @property
    def state_dtypes(self) -> tuple[DType, ...]:
        return (self.dtype, self.index_dtype)

    @property
    def needs_index(self) -> bool:
        return True

    def empty(self, k: Kernel) -> State:
        return [constant(k, self.identity, self.dtype), k.value(REGISTER[self.index_dtype], -1)]

    def single(self, x: Element, index: Value | None) -> State:
        assert index is not None
        return [x, index.to(REGISTER[self.index_dtype])]

    def combine(self, a: State, b: State) -> State:
        take_b = self._beats(b[0], a[0]) | (~self._beats(a[0], b[0]) & (parts(b[1])[0] < parts(a[1])[0]))
        return [choose(take_b, y, x) for x, y in zip(a, b)]

    def in_sequence(self, k: Kernel, states: Iterable[State]) -> State:
        """NVIDIA's release 580 breaks ties wrongly between elements that it knows to be one of two constants."""
        zero = k.hidden_zero()
        hidden = ([decode([word ^ zero for word in encode(x, self.dtype)], self.dtype), i] for x, i in states)
        return reduce(lambda a, b: [choose(self._beats(b[0], a[0]), y, x) for x, y in zip(a, b)], hidden)

    def result(self, state: State) -> Element:
        return cast(state[1], self.index_dtype, INDEX)

    def _beats(self, x: Element, y: Element) -> Value:
        (better,) = parts(Call(OPS[self.op], (self.dtype, self.dtype), np.dtype(bool))(x, y))
        if self.dtype.kind not in "fc":
            return better
        x_nan, y_nan = (reduce(operator.or_, map(isnan, parts(v))) for v in (x, y))
        return better | (x_nan & ~y_nan)


@dataclass(frozen=True)
class Unrolled:
    """A reduction over so few elements that it is an elementwise operation on them."""

    reducer: Reducer
    count: int

    @property
    def cost(self) -> int:
        return 4 * self.reducer.cost

    def footprint(self, target: Target) -> Footprint:
        return self.reducer.footprint(target) * self.count

    def __call__(self, *elements: Element) -> Element:
        reducer, k = self.reducer, parts(elements[0])[0].k
        states = (reducer.single(x, k.value(U32, i)) for i, x in enumerate(elements))
        return reducer.result(reducer.in_sequence(k, states))
