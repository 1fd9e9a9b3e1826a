"""The exact remainder of a division."""

import math

from ..values import Value, isnan, minimum, select
from .approximate import reciprocal
from .bits import copysign, format_of, isfinite, iszero, magnitude, split, within
from .pairs import residual
from .rounding import nearest_whole
from .scaling import integer_significand, ldexp

_DIVISOR_RANGE = 2.0**64  # Within this factor of 1, no step of the short method overflows or underflows.


def fmod(x: Value, y: Value) -> Value:
    """x - trunc(x / y) * y without any rounding. It has the sign of `x`."""
    dividend, divisor = magnitude(x), magnitude(y)
    ratio = dividend * reciprocal(divisor)
    left = residual(dividend, nearest_whole(ratio), divisor)
    result = x.k.variable(select(dividend < divisor, dividend, select(left < 0, left + divisor, left)))
    # Below this bound the ratio is less than 1/2 off, so that at most one divisor too many was taken.
    short = (ratio < 1 / (16 * format_of(x).roundoff)) & within(divisor, 1 / _DIVISOR_RANGE, _DIVISOR_RANGE)
    with x.k.when(~short):
        result.store(_long_division(dividend, divisor))
    return copysign(result.load(), x)


def _long_division(x: Value, y: Value) -> Value:
    """On integer significands, bringing down as many bits at a time as the word has room for."""
    k, precision, word = x.k, format_of(x).precision, x.type.unsigned
    (top, top_exponent), (bottom, bottom_exponent) = split(x), split(y)
    divisor = integer_significand(bottom)
    undefined = ~isfinite(x) | iszero(y) | isnan(y)
    left = k.variable(integer_significand(top) % divisor)
    places = k.variable(select(undefined, 0, top_exponent - bottom_exponent))
    with k.loop_while(lambda: places.load() > 0):
        step = minimum(places.load(), word.bits - precision)
        left.store((left.load() << step) % divisor)
        places.store(places.load() - step)
    result = ldexp(left.load().to(x.type), bottom_exponent - (precision - 1))
    return select(undefined, math.nan, select(x.bitcast(word) < y.bitcast(word), x, result))
