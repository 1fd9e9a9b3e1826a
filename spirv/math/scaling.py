"""Taking a float apart and putting it together. All of it is integer work, so subnormals survive on every device."""

import math

from ..types import I32, U32
from ..values import Value, maximum, minimum, select
from .bits import copysign, format_of, isfinite, iszero, scale_normal, split


def frexp(x: Value) -> tuple[Value, Value]:
    """(m, e) such that x = m * 2**e, with |m| in [1/2, 1) and `e` an I32. Zeros, infinities and NaN give (x, 0)."""
    significand, exponent = split(x, 0.5)
    ordinary = isfinite(x) & ~iszero(x)
    return select(ordinary, copysign(significand, x), x), select(ordinary, exponent, 0)


def ldexp(x: Value, n: Value) -> Value:
    """x * 2**n, correctly rounded, for any I32 or I64 `n`."""
    form = format_of(x)
    significand, exponent = split(x)
    exponent += maximum(minimum(n, 4 * form.bias), -4 * form.bias).to(I32)
    size = x.k.variable(select(exponent > form.bias, math.inf, scale_normal(significand, exponent)))
    with x.k.when(exponent <= -form.bias):
        size.store(round_to_subnormal(significand, (1 - form.bias) - exponent, x.like(0)))
    return select(isfinite(x) & ~iszero(x), copysign(size.load(), x), x)


def integer_significand(x: Value) -> Value:
    """The significand of a normal number, as an unsigned integer of the same width."""
    implicit = 1 << (format_of(x).precision - 1)
    return (x.bitcast(x.type.unsigned) & (implicit - 1)) | implicit


def round_to_subnormal(x: Value, places: Value, remainder: Value) -> Value:
    """The significand of `x` shifted right by `places`. The remainder's sign settles what looks like a tie."""
    word = x.type.unsigned
    significand = (integer_significand(x) << 2) + (remainder > 0).to(word) - (remainder < 0).to(word)
    shift = minimum(places.to(U32), format_of(x).precision + 1) + 2
    below_half = (significand.like(1) << (shift - 1)) - 1
    return ((significand + below_half + ((significand >> shift) & 1)) >> shift).bitcast(x.type)
