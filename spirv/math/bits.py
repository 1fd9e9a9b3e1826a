"""The binary32 and binary64 formats, and operations on their bits.

Bit operations see subnormals on devices that flush them, and drivers do not fold them as they do `x * 0.0`.
The sign and exponent are reached through the *high word*, so that nothing here needs 64-bit integers.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..types import F32, F64, I32, U32, Type, vector
from ..values import Value, compose, select

SIGN = 1 << 31


@dataclass(frozen=True)
class Format:
    type: Type
    precision: int  # Bits of the significand, the implicit one included.
    bias: int

    @property
    def exponent_shift(self) -> int:
        """Where the exponent starts in the high word."""
        return (self.precision - 1) % 32

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def roundoff(self) -> float:
        """The largest relative error of one rounding."""
        return 2.0**-self.precision

    def high_word(self, number: float) -> int:
        return self.type.words(number)[-1]


FORMATS = {F32: Format(F32, 24, 127), F64: Format(F64, 53, 1023)}


def format_of(x: Value) -> Format:
    if x.type not in FORMATS:
        raise TypeError(f"expected f32 or f64, got {x.type}; convert with .to()")
    return FORMATS[x.type]


def _words(x: Value) -> Value:
    return x.bitcast(vector(U32, format_of(x).type.bits // 32))


def low_word(x: Value) -> Value:
    """The 32 least significant bits, as a U32."""
    return _words(x)[0]


def high_word(x: Value) -> Value:
    """The 32 most significant bits, as a U32."""
    return _words(x)[x.type.bits // 32 - 1]


def with_high_word(x: Value, word: Value) -> Value:
    return (word if x.type is F32 else compose([low_word(x), word])).bitcast(x.type)


def signbit(x: Value) -> Value:
    """Whether the sign bit is set, as it is in -0.0."""
    return high_word(x).bitcast(I32) < 0


def copysign(x: Value, y: Value) -> Value:
    """`x` with the sign bit of `y`. Every other bit is kept."""
    return with_high_word(x, (high_word(x) & (SIGN - 1)) | (high_word(y) & SIGN))


def flip_sign(x: Value, word: Value | int = SIGN) -> Value:
    """-x where the top bit of `word` is set, and `x` elsewhere. Every other bit is kept."""
    return with_high_word(x, high_word(x) ^ (word & SIGN))


def magnitude(x: Value) -> Value:
    """`abs(x)` that keeps subnormals on every device."""
    return with_high_word(x, high_word(x) & (SIGN - 1))


def isfinite(x: Value) -> Value:
    """Whether `x` is neither infinite nor NaN."""
    exponent_mask = format_of(x).high_word(float("inf"))
    return (high_word(x) & exponent_mask) != exponent_mask


def iszero(x: Value) -> Value:
    """`x == 0` that is false for subnormals on every device."""
    unsigned = high_word(x) & (SIGN - 1)
    return (unsigned if x.type is F32 else unsigned | low_word(x)) == 0


def within(x: Value, low: float, high: float) -> Value:
    """`low <= x < high` in one comparison, for positive bounds that are powers of two or infinite."""
    form = format_of(x)
    return high_word(x) - form.high_word(low) < form.high_word(high) - form.high_word(low)


def neighbour(x: Value, steps: int) -> Value:
    """The float that lies `steps` places further from zero."""
    return (x.bitcast(x.type.unsigned) + steps).bitcast(x.type)


def power_of_two(n: Value, type: Type) -> Value:
    """2**n for an I32 `n` that is the exponent of a normal number."""
    form = FORMATS[type]
    return with_high_word(n.k.value(type, 0), ((n + form.bias) << form.exponent_shift).bitcast(U32))


def scale_normal(x: Value, n: Value) -> Value:
    """x * 2**n where both `x` and the result are normal numbers."""
    return with_high_word(x, high_word(x) + (n << format_of(x).exponent_shift).bitcast(U32))


def scale(x: Value, n: Value) -> Value:
    """x * 2**n for `x` near 1 and |n| up to 1.5 times the bias, with one rounding on overflow or underflow."""
    half = n >> 1
    return x * power_of_two(half, x.type) * power_of_two(n - half, x.type)


def split_normal(x: Value, start: float = 1.0) -> tuple[Value, Value]:
    """(m, e) such that x = m * 2**e, for a positive normal `x`. The binade of `m` begins at `start`'s high word."""
    form = format_of(x)
    exponent = (high_word(x) - form.high_word(start)).bitcast(I32) >> form.exponent_shift
    return with_high_word(x, high_word(x) - (exponent << form.exponent_shift).bitcast(U32)), exponent


def split(x: Value, start: float = 1.0) -> tuple[Value, Value]:
    """`split_normal` of |x|, subnormals included. Zeros, infinities and NaN give some finite `m`."""
    form, x = format_of(x), magnitude(x)
    subnormal = high_word(x) < form.high_word(form.smallest_normal)
    # Under the exponent of 1.0, a subnormal's fraction reads as 1 + x / smallest_normal.
    enlarged = with_high_word(x, high_word(x) | form.high_word(1.0)) - 1
    significand, exponent = split_normal(select(subnormal, enlarged, x), start)
    return significand, select(subnormal, exponent + (1 - form.bias), exponent)
