"""Rounding to whole numbers. Each is exact, and passes infinities and NaN through.

Vulkan lets the built-ins lose the sign of a zero result, so it is copied from the argument.
"""

from ..spec import Glsl
from ..types import I32
from ..values import Value, extended, fma, select
from .bits import copysign, format_of, low_word


def floor(x: Value) -> Value:
    """Round towards minus infinity."""
    return copysign(extended(Glsl.Floor, x), x)


def ceil(x: Value) -> Value:
    """Round towards plus infinity."""
    return copysign(extended(Glsl.Ceil, x), x)


def trunc(x: Value) -> Value:
    """Round towards zero."""
    if x.type.bits in x.k.target.rounds_by_floor:
        return copysign(extended(Glsl.Floor, abs(x)), x)
    return copysign(extended(Glsl.Trunc, x), x)


def rint(x: Value) -> Value:
    """Round to nearest, and halves to even."""
    return copysign(nearest_whole(x), x)


def nearest_whole(x: Value) -> Value:
    """`rint`, but a zero result may have either sign."""
    if x.type.bits not in x.k.target.rounds_by_floor:
        return extended(Glsl.RoundEven, x)
    below = extended(Glsl.Floor, x)
    # Compared with the midpoint, because x - below is rounded when x is in (-1/2, 0).
    midpoint, odd = below + 0.5, extended(Glsl.Floor, below * 0.5) != below * 0.5
    return select((x != below) & ((x > midpoint) | ((x == midpoint) & odd)), below + 1, below)


def round_product(x: Value, factor: float) -> tuple[Value, Value]:
    """The whole number nearest x * factor, and its last 32 bits as an I32. It must be below 2**(precision - 2)."""
    # Adding this rounds to a whole number and leaves it in the low bits, without a slow conversion.
    shifter = 1.5 * 2.0 ** (format_of(x).precision - 1)
    shifted = fma(x, factor, shifter)
    return shifted - shifter, low_word(shifted).bitcast(I32) - x.type.words(shifter)[0]
