"""Forms of a total that come out the same in whatever order its terms arrive, so that 32-bit atomics can build them.

A total is a *cell* of a few words, which starts as zeros. It is built in one or two passes over the terms, and the
second may look at the word that the first has settled.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from spirv import BOOL, I32, U32, U64, Type, Value, compose, isnan, maximum, minimum, select
from spirv.math.bits import FORMATS, high_word, signbit
from spirv.soft import leading_zeros

from ..common.casts import HALF
from ..common.elements import REGISTER, DType, decode, encode, word_count

_HEADROOM = 26  # Bits that a sum of floats may grow by.
MOST_TERMS = 1 << _HEADROOM


class Pass(NamedTuple):
    """It merges so many `words` into each cell, from the `first` on. In a sum, each carries into the next."""

    merge: Literal["add", "max", "or", "xor"]
    first: int
    words: int


@dataclass(frozen=True)
class Form:
    """For terms of this dtype. A cell that is still all zeros would change nothing, and has no `total`."""

    dtype: DType

    @property
    def passes(self) -> list[Pass]:
        raise NotImplementedError

    @property
    def words(self) -> int:
        return sum(each.words for each in self.passes)

    def split(self, x: Value, settled: Value | None) -> list[Value]:
        """The words that a term merges in. `settled` is the cell's first word, in a second pass."""
        raise NotImplementedError

    def total(self, cell: Sequence[Value]) -> Value:
        raise NotImplementedError

    def _decoded(self, words: Sequence[Value]) -> Value:
        x = decode(words, self.dtype)
        assert isinstance(x, Value)
        return x


@dataclass(frozen=True)
class Bits(Form):
    """Integers as they are or, to find the bits that all of them have, `inverted`."""

    merge: Literal["add", "max", "or", "xor"]
    inverted: bool = False

    @property
    def passes(self) -> list[Pass]:
        return [Pass(self.merge, 0, word_count(self.dtype))]

    def split(self, x: Value, settled: Value | None) -> list[Value]:
        return encode(~x if self.inverted else x, self.dtype)

    def total(self, cell: Sequence[Value]) -> Value:
        return self._decoded([~word if self.inverted else word for word in cell])


@dataclass(frozen=True)
class Extreme(Form):
    """The greatest or `least` term, as an unsigned key. Of 64 bits, the high word is settled first."""

    least: bool
    skips_nan: bool

    @property
    def passes(self) -> list[Pass]:
        return [Pass("max", word, 1) for word in range(word_count(self.dtype))]

    def split(self, x: Value, settled: Value | None) -> list[Value]:
        key = x.to(U32) if x.type is BOOL else x.bitcast(x.type.unsigned)
        key ^= self._flips(key.type, signbit(x) if self.dtype.kind == "f" else None)
        if self.dtype.kind == "f":
            key = select(isnan(x), key.like(0 if self.skips_nan else -1), key)
        high = (key >> key.type.bits - 32).to(U32)
        return [high if settled is None else select(high == settled, key.to(U32), 0)]

    def total(self, cell: Sequence[Value]) -> Value:
        type = REGISTER[self.dtype]
        key = compose(cell[::-1]).bitcast(U64) if len(cell) == 2 else cell[0]
        is_negative = (cell[0] >> 31 == int(self.least)) if self.dtype.kind == "f" else None
        key ^= self._flips(key.type, is_negative)
        return key != 0 if type is BOOL else key.bitcast(type)

    def _flips(self, type: Type, is_negative: Value | None) -> Value | int:
        """The bits in which a term and its key differ."""
        sign, reverse = 1 << type.bits - 1, -1 if self.least else 0
        if is_negative is None:
            return (sign if self.dtype.kind == "i" else 0) ^ reverse
        return select(is_negative, is_negative.k.value(type, ~reverse), sign ^ reverse)


@dataclass(frozen=True)
class FixedPoint(Form):
    """A sum of at most `MOST_TERMS` floats, as a signed integer of 96 bits with a scale of its own.

    The scale is the largest exponent among the cell's terms. Each is rounded to 69 bits below that, and the sum is
    rounded once more, to the dtype. Under the exponent of infinity, two words count the infinities of either sign, and
    a NaN counts as both. A term of -0.0 changes no sum, so it alone leaves the scale at zero.
    """

    @property
    def passes(self) -> list[Pass]:
        return [Pass("max", 0, 1), Pass("add", 1, 3)]

    def split(self, x: Value, settled: Value | None) -> list[Value]:
        form, bits, negative = FORMATS[x.type], x.bitcast(x.type.unsigned), signbit(x)
        field = high_word(x) << 1 >> form.exponent_shift + 1
        exponent, infinite = maximum(field, 1), 2 * form.bias + 1
        if settled is None:
            return [select(bits == 1 << x.type.bits - 1, 0, exponent)]
        fraction = bits.to(U64) << 65 - form.precision
        significand = fraction >> 1 | (field != 0).to(U64) << 63
        # The significand starts in the top 64 of the 96 bits, and moves down.
        places = maximum(settled, exponent) - exponent + (_HEADROOM + 1)
        high, below = _moved_down(significand, places), _moved_down(significand, maximum(places, 33) - 33)
        low = select(places <= 32, significand << 32 - minimum(places, 32), below >> 1).to(U32)
        rounds_up = (places > 32) & (below.to(U32) & 1 != 0)
        limbs = _signed(high, low, negative, rounds_up)
        is_odd, is_nan = field == infinite, fraction != 0
        counts = [(is_odd & (is_nan | side)).to(U32) for side in (~negative, negative)]
        return [select(settled == infinite, count, limb) for count, limb in zip([*counts, low.like(0)], limbs)]

    def total(self, cell: Sequence[Value]) -> Value:
        type, (scale, *limbs) = REGISTER[self.dtype], cell
        form, negative = FORMATS[type], limbs[2] >> 31 != 0
        low, middle, top = _signed(compose(limbs[1:]).bitcast(U64), limbs[0], negative, negative.like(False))
        is_short = top == 0
        leading = compose([select(is_short, low, middle), select(is_short, middle, top)]).bitcast(U64)
        zeros = minimum(leading_zeros(leading).to(U32), 63)
        rest = select(is_short, 0, low).to(U64) << minimum(zeros, 32)
        significand = leading << zeros | rest >> 32 | (rest.to(U32) != 0).to(U64)
        exponent = (scale + (_HEADROOM + 1) - zeros - 32 * is_short.to(U32)).to(I32)

        # Rounded in integers, since a device may flush subnormals.
        dropped = minimum(maximum(1 - exponent, 0) + (64 - form.precision), 63)
        kept = significand >> dropped
        kept += ((significand << 64 - dropped | kept & 1) > 1 << 63).to(U64)
        infinity, sign = 2 * form.bias + 1 << form.precision - 1, 1 << type.bits - 1
        size = minimum(((maximum(exponent, 1) - 1).to(U64) << form.precision - 1) + kept, infinity)
        finite = select(leading == 0, 0, size | negative.to(U64) * sign)
        rises, falls = limbs[0] != 0, limbs[1] != 0
        odd = select(falls, select(rises, size.like(1 << form.precision - 2), sign), 0) | infinity
        return select(scale == 2 * form.bias + 1, odd, finite).to(type.unsigned).bitcast(type)


def _moved_down(x: Value, places: Value) -> Value:
    return select(places < 64, x >> minimum(places, 63), 0)


def _signed(high: Value, low: Value, negative: Value, plus_one: Value) -> list[Value]:
    """The words of a number of 96 bits, perhaps plus one, and then negated if `negative`."""
    carry = (negative ^ plus_one).to(U32)
    low = select(negative, ~low, low) + carry
    high = select(negative, ~high, high) + (low < carry).to(U64)
    return [low, high.to(U32), (high >> 32).to(U32)]


def form_for(op: str, dtype: DType) -> Form | None:
    """How the terms of an op can be merged in any order, if they can. `dtype` is real."""
    if dtype == HALF:
        return None
    if dtype.kind == "b":
        if op in ("add", "maximum", "fmax", "logical_or", "bitwise_or"):
            return Extreme(dtype, least=False, skips_nan=False)
        return Extreme(dtype, True, False) if op in ("multiply", "minimum", "logical_and", "bitwise_and") else None
    if op in ("maximum", "minimum", "fmax", "fmin"):
        return Extreme(dtype, least="min" in op, skips_nan=op.startswith("f"))
    if op == "add":
        return FixedPoint(dtype) if dtype.kind == "f" else Bits(dtype, "add")
    if op in ("bitwise_or", "bitwise_and"):
        return Bits(dtype, "or", inverted=op == "bitwise_and")
    return Bits(dtype, "xor") if op == "bitwise_xor" else None
