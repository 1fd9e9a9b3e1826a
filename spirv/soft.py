"""IEEE binary64 in integer instructions, for devices that have no float64.

Each function takes and gives the bits of its numbers, as U64s. Results are rounded to nearest, halves to even, and
subnormals are kept. As on x86, a NaN operand is passed on with its payload, and a new NaN has the sign bit set.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from .spec import Glsl, Op
from .types import F32, I32, I64, U32, U64
from .values import Value, extended, maximum, minimum, select

SIGN = 1 << 63
_IMPLICIT = 1 << 52
_INFINITY = 0x7FF << 52
_QUIET = 1 << 51
_INVALID = SIGN | _INFINITY | _QUIET
_BIAS = 1023
_ONE, _HALF = _BIAS << 52, _BIAS - 1 << 52
_NO_EXPONENT = -8192  # That of zero: so low that any product with it stays below every other number.


class _Number(NamedTuple):
    """significand * 2**(exponent - 1023 - 52), where the exponent is an I32."""

    significand: Value
    exponent: Value


class _Wide(NamedTuple):
    """An integer of 128 bits."""

    high: Value
    low: Value


def negate(x: Value) -> Value:
    return x ^ SIGN


def magnitude(x: Value) -> Value:
    return x & SIGN - 1


def is_nan(x: Value) -> Value:
    return magnitude(x) > _INFINITY


def is_infinite(x: Value) -> Value:
    return magnitude(x) == _INFINITY


def equal(x: Value, y: Value) -> Value:
    return ((x == y) & ~is_nan(x)) | (magnitude(x | y) == 0)


def less(x: Value, y: Value) -> Value:
    return (_rank(x) < _rank(y)) & ~(is_nan(x) | is_nan(y))


def less_or_equal(x: Value, y: Value) -> Value:
    return (_rank(x) <= _rank(y)) & ~(is_nan(x) | is_nan(y))


def add(x: Value, y: Value) -> Value:
    return _sum(x, y, y)


def subtract(x: Value, y: Value) -> Value:
    return _sum(x, negate(y), y)


def _sum(x: Value, y: Value, given: Value) -> Value:
    """`given` is the second operand as it came, since subtraction leaves the sign of a NaN alone."""
    swapped, opposite = magnitude(y) > magnitude(x), _is_negative(x ^ y)
    larger = select(swapped, y, x)
    a, b = _fields(larger), _fields(select(swapped, x, y))
    aligned = _shifted_right(b.significand << 9, a.exponent - b.exponent)
    total = (a.significand << 9) + select(opposite, -aligned, aligned)
    places = minimum(leading_zeros(total) - 1, a.exponent)  # A subnormal result stops short of the top.
    size = _packed(_Number(total << places, a.exponent + 1 - places))
    usual = select(total == 0, x & y & SIGN, size | larger & SIGN)

    def special() -> Value:
        infinite = is_infinite(larger)
        result = select(infinite | ((size > _INFINITY) & (total != 0)), larger & SIGN | _INFINITY, usual)
        return _or_nan(result, infinite & opposite & (magnitude(x) == magnitude(y)), x, given)

    return _unless(a.exponent >= 0x7FE, special, usual)


def multiply(x: Value, y: Value) -> Value:
    (a, b), sign = _normalised(x, y), (x ^ y) & SIGN
    high, low = _product(a.significand << 10, b.significand << 11)
    short = (high >> 62 == 0).to(I32)
    exponent = a.exponent + b.exponent - (_BIAS - 1) - short

    def special() -> Value:
        return _or_nan(sign | _INFINITY, _is_zero(x) | _is_zero(y), x, y)

    return _rounded(_Number(high << short | (low != 0).to(U64), exponent), sign, _any_not_finite(x, y), special)


def multiply_add(x: Value, y: Value, z: Value) -> Value:
    """The product keeps 61 bits. That is better than rounding it, and takes half as long as keeping them all."""
    (a,), (b,), (c,) = map(_normalised, (x, y, z))  # One branch for all would spill the registers of an FFT on an M1.
    sign = (x ^ y) & SIGN
    high, low = _product(a.significand << 10, b.significand << 10)
    product, addend, exponent = high | (low != 0).to(U64), c.significand << 8, a.exponent + b.exponent - _BIAS
    swapped = c.exponent > exponent
    aligned = _shifted_right(select(swapped, product, addend), abs(exponent - c.exponent))
    signed = select(swapped, addend, product) + select(_is_negative(sign ^ z), -aligned, aligned)
    total = select(_is_negative(signed), -signed, signed)
    places = leading_zeros(total) - 1
    number = _Number(total << places, maximum(exponent, c.exponent) + 2 - places)
    return _rounded_sum(x, y, z, number, select(swapped, z, sign) ^ signed)


def fused_multiply_add(x: Value, y: Value, z: Value) -> Value:
    (a, b, c), sign = _normalised(x, y, z), (x ^ y) & SIGN
    # Both terms have their unit at bit 124.
    product, addend = _product(a.significand << 10, b.significand << 10), _Wide(c.significand << 8, z.like(0))
    exponent = a.exponent + b.exponent - _BIAS
    swapped, opposite = c.exponent > exponent, _is_negative(sign ^ z)
    larger, smaller = _chosen(swapped, addend, product), _chosen(swapped, product, addend)
    aligned = _negated_if(opposite, _wide_shifted_right(smaller, abs(exponent - c.exponent)))
    low = larger.low + aligned.low
    high = larger.high + aligned.high + (low < larger.low).to(U64)
    total, places = _leading_word(_negated_if(_is_negative(high), _Wide(high, low)))
    number = _Number(total, maximum(exponent, c.exponent) + 3 - places)
    return _rounded_sum(x, y, z, number, select(swapped, z, sign) ^ high)


def _rounded_sum(x: Value, y: Value, z: Value, total: _Number, signed: Value) -> Value:
    """x * y + z, given its size and a word with its sign, which hold if the operands are finite."""
    not_finite = _any_not_finite(x, y, z)

    def special() -> Value:
        infinite, sign = is_infinite(x) | is_infinite(y), (x ^ y) & SIGN
        invalid = infinite & (_is_zero(x) | _is_zero(y) | (_is_negative(sign ^ z) & is_infinite(z)))
        return _or_nan(select(infinite, sign | _INFINITY, select(not_finite, z, sign & z)), invalid, x, y, z)

    return _rounded(total, signed & SIGN, not_finite | (total.significand == 0), special)


def series(x: Value, coefficients: Sequence[float]) -> Value:
    """Horner's rule in fixed point, for |x| <= 1. Each step errs by 2**-60 of the coefficients' total size."""
    point = 62 - math.frexp(sum(map(abs, coefficients)))[1]
    size = (x << 11 | SIGN) >> minimum((_BIAS - _biased(x)).to(U32), 63)  # Its unit is at bit 63.
    total = x.like(0)
    for power in reversed(range(len(coefficients))):
        whole = x.like(round(math.ldexp(coefficients[power], point)))
        term = select(_is_negative(x), -whole, whole) if power % 2 else whole
        total = term + (_product(total, size).high - select(_is_negative(total), size, 0) << 1)
    result = select(total == 0, 0, from_signed(total) - (point << 52))
    return select(_biased(x) > _BIAS, _INVALID, result)


def divide(x: Value, y: Value) -> Value:
    """Long division in three digits of 18 bits. Each is estimated in float32, and errs on the low side."""
    (a, b), sign = _normalised(x, y), (x ^ y) & SIGN
    short = (a.significand < b.significand).to(I32)
    left, divisor, quotient = a.significand << short, b.significand, x.like(0)
    # The estimate's four roundings, with a division that is 2.5 ULP off, come to less than this margin.
    inverse = 2.0**18 * (1 - 6 * 2.0**-23) / _top(divisor | _IMPLICIT)
    for _ in range(3):
        digit = (_top(left) * inverse).to(U32).to(U64)
        left, quotient = (left << 18) - digit * divisor, (quotient << 18) + digit
    quotient = quotient + (left >= divisor).to(U64) << 8 | ((left != 0) & (left != divisor)).to(U64)
    number = _Number(quotient, a.exponent - b.exponent + _BIAS - short)

    def special() -> Value:
        infinite, zero = is_infinite(x) | _is_zero(y), _is_zero(x) | is_infinite(y)
        return _or_nan(select(infinite, sign | _INFINITY, sign), infinite & zero, x, y)

    return _rounded(number, sign, _any_not_finite(x, y) | _is_zero(y), special)


def square_root(x: Value) -> Value:
    """A float32 seed of 27 bits, and two of Newton's steps that each add 14, on an exact remainder."""
    (a,) = _normalised(x)
    square = (a.significand | _IMPLICIT) << (~a.exponent & 1)
    inverse = extended(Glsl.InverseSqrt, _top(square))
    root = (_top(square) * inverse * 2.0**12).to(U32).to(U64)
    for step in range(2):
        left = (((square << 28 * step) - root * root).bitcast(I64) >> 8 + 8 * step).to(I32).to(F32)
        # Less a quarter, the last digit is right or one too small.
        digit = extended(Glsl.Floor, left * inverse * 2.0 ** (9 - 6 * step) - 0.25)
        root = (root << 14) + digit.to(I32).to(U64)
    left, next_square = (square << 56) - root * root, 2 * root + 1
    root = root + (left >= next_square).to(U64) << 8 | ((left != 0) & (left != next_square)).to(U64)
    usual = _packed(_Number(root, a.exponent + _BIAS >> 1))
    return _unless(x - 1 >= _INFINITY - 1, lambda: _or_nan(x, x > SIGN, x), usual)


def truncate(x: Value) -> Value:
    return _whole(x, x.like(0), x.like(0))


def floor(x: Value) -> Value:
    return _away_if(_is_negative(x), x)


def ceiling(x: Value) -> Value:
    return _away_if(~_is_negative(x), x)


def round_to_even(x: Value) -> Value:
    fraction = _fraction_mask(x)
    odd = (x & fraction + 1 != 0).to(U64) & fraction
    return _whole(x, (fraction >> 1) + odd, select(magnitude(x) > _HALF, x.like(_ONE), 0))


def _away_if(condition: Value, x: Value) -> Value:
    return _whole(x, select(condition, _fraction_mask(x), 0), select(condition & ~_is_zero(x), x.like(_ONE), 0))


def _whole(x: Value, increment: Value, below_one: Value) -> Value:
    whole = select(_biased(x) < _BIAS, x & SIGN | below_one, x + increment & ~_fraction_mask(x))
    return select(is_nan(x), x | _QUIET, whole)


def _fraction_mask(x: Value) -> Value:
    """The bits below the point, for a magnitude of one or more."""
    return x.like(_IMPLICIT - 1) >> minimum((_biased(x) - _BIAS).to(U32), 52)


def from_single(bits: Value) -> Value:
    """From the U32 that holds a float32."""
    biased, sign = (bits >> 23 & 0xFF).to(I32), (bits & 1 << 31).to(U64) << 32
    unsigned = bits & 0x7FFFFFFF
    # A subnormal is a whole number of 2**-149, and converting that number normalises it.
    normal = select(biased == 0, unsigned.to(F32).bitcast(U32), unsigned)
    rebias = select(biased == 0, _BIAS - 127 - 149, select(biased == 0xFF, 0x7FF - 0xFF, bits.like(_BIAS - 127)))
    wide = (normal.to(U64) << 29) + (rebias.to(U64) << 52)
    return select(unsigned == 0, 0, select(unsigned > 0xFF << 23, wide | _QUIET, wide)) | sign


def to_single(x: Value) -> Value:
    """To the U32 that holds the nearest float32."""
    a = _fields(x)
    exponent = a.exponent - (_BIAS - 127)
    kept = _shifted_right(a.significand, 22 + maximum(1 - exponent, 0)).to(U32)  # Seven bits more than it needs.
    field = (minimum(maximum(exponent, 1), 0xFF) - 1).to(U32) << 23
    size = minimum(field + (kept + 0x3F + (kept >> 7 & 1) >> 7), 0xFF << 23)
    nan = (x >> 29).to(U32) & 0x7FFFFF | 0x7FC00000
    return select(is_nan(x), nan, size) | (x >> 32).to(U32) & 1 << 31


def from_unsigned(n: Value) -> Value:
    total, places = _leading_word(_Wide(n, n.like(0)))
    return select(n == 0, 0, _packed(_Number(total, _BIAS + 63 - places)))


def from_signed(n: Value) -> Value:
    return from_unsigned(select(_is_negative(n), -n, n)) | n & SIGN


def to_unsigned(x: Value) -> Value:
    """The whole part of the magnitude. What is out of range gives what it does on x86."""
    places = _biased(x) - _BIAS
    whole = (x << 11 | SIGN) >> (63 - places & 63)
    return select(places.to(U32) < 64, whole, select(is_nan(x), x.like(SIGN), 0))


def to_signed(x: Value) -> Value:
    whole = to_unsigned(x)
    return select(_biased(x) >= _BIAS + 63, SIGN, select(_is_negative(x), -whole, whole))


def _is_negative(x: Value) -> Value:
    return (x >> 32).to(I32) < 0


def _is_zero(x: Value) -> Value:
    return magnitude(x) == 0


def _biased(x: Value) -> Value:
    return ((x >> 32).to(U32) >> 20 & 0x7FF).to(I32)


def _rank(x: Value) -> Value:
    """An I64 that is ordered as the numbers are, with both zeros at zero."""
    return select(_is_negative(x), SIGN - x, x).bitcast(I64)


def _top(significand: Value) -> Value:
    """An F32 of a number below 2**56, over 2**24."""
    return (significand >> 24).to(U32).to(F32)


def _fields(x: Value) -> _Number:
    exponent = maximum(_biased(x), 1)
    return _Number(magnitude(x) - ((exponent - 1 << 20).to(U32).to(U64) << 32), exponent)


def _any_not_finite(*operands: Value) -> Value:
    return reduce(maximum, map(_biased, operands)) == 0x7FF


def _normalised(*operands: Value) -> list[_Number]:
    """With each significand's leading bit at 52, unless it is zero. Branches are slow, so one serves them all."""

    def in_general(x: Value) -> tuple[Value, Value]:
        a = _fields(x)
        places = leading_zeros(a.significand) - 11
        return a.significand << places, select(_is_zero(x), _NO_EXPONENT, a.exponent - places)

    usual = [part for x in operands for part in (x & _IMPLICIT - 1 | _IMPLICIT, _biased(x))]
    is_rare = reduce(minimum, map(_biased, operands)) == 0
    parts = _all_unless(is_rare, lambda: [part for x in operands for part in in_general(x)], usual)
    return [*map(_Number, parts[::2], parts[1::2])]


def _rounded(x: _Number, sign: Value, is_special: Value, special: Callable[[], Value]) -> Value:
    """As `_packed`, with a sign and for any exponent, unless the result is a special one."""

    def rare() -> Value:
        subnormal = _packed(_Number(_shifted_right(x.significand, abs(1 - x.exponent)), x.exponent.like(1)))
        return select(is_special, special(), select(x.exponent < 1, subnormal, _INFINITY) | sign)

    return _unless(is_special | ((x.exponent - 1).to(U32) >= 0x7FE), rare, _packed(x) | sign)


def _packed(x: _Number) -> Value:
    """The bits of a positive number that has ten bits to spare, so that its unit is at 62, and an exponent in range.

    The unit adds itself to the exponent's field, and so does a carry from rounding.
    """
    field = (x.exponent - 1 << 20).to(U32).to(U64) << 32
    return field + (x.significand + 0x1FF + (x.significand >> 10 & 1) >> 10)


def _or_nan(result: Value, invalid: Value, *operands: Value) -> Value:
    result = select(invalid, _INVALID, result)
    for x in reversed(operands):
        result = select(is_nan(x), x | _QUIET, result)
    return result


def leading_zeros(n: Value) -> Value:
    """As an I32. Zero has 64."""
    high = (n >> 32).to(U32)
    k, word = n.k, select(high == 0, n.to(U32), high)
    return select(high == 0, 63, k.value(I32, 31)) - k.pure(Op.ExtInst, I32, k.module.glsl, Glsl.FindUMsb, word.id)


def _shifted_right(n: Value, places: Value) -> Value:
    """Of a number below 2**63. The last bit is set if any that was set is lost, which is all that rounding needs."""
    places = minimum(places, 63)
    kept = n >> places
    return kept | (kept << places != n).to(U64)


def _wide_shifted_right(n: _Wide, places: Value) -> _Wide:
    far, places = places >= 64, minimum(places, 127) & 63
    high, low = select(far, 0, n.high), select(far, n.high, n.low)
    lost = (far & (n.low != 0)) | (low << 1 << 63 - places != 0)
    return _Wide(high >> places, low >> places | high << 1 << 63 - places | lost.to(U64))


def _leading_word(n: _Wide) -> tuple[Value, Value]:
    """The number with its leading bit at 62 and the lost bits in the last, and the zeros that came before that bit."""
    far = n.high == 0
    high, low = select(far, n.low, n.high), select(far, 0, n.low)
    places = leading_zeros(high) & 63
    word = high << places | low >> 1 >> 63 - places
    return word >> 1 | word & 1 | (low << places != 0).to(U64), select(far, places + 64, places)


def _product(x: Value, y: Value) -> _Wide:
    (x_low, x_high), (y_low, y_high) = ((n.to(U32).to(U64), n >> 32) for n in (x, y))
    lowest = x_low * y_low
    first = x_high * y_low + (lowest >> 32)
    second = x_low * y_high + (first & 0xFFFFFFFF)
    return _Wide(x_high * y_high + (first >> 32) + (second >> 32), second << 32 | lowest & 0xFFFFFFFF)


def _chosen(condition: Value, x: _Wide, y: _Wide) -> _Wide:
    return _Wide(select(condition, x.high, y.high), select(condition, x.low, y.low))


def _negated_if(condition: Value, n: _Wide) -> _Wide:
    return _chosen(condition, _Wide(~n.high + (n.low == 0).to(U64), -n.low), n)


def _unless(rare: Value, special: Callable[[], Value], usual: Value) -> Value:
    return _all_unless(rare, lambda: (special(),), (usual,))[0]


def _all_unless(rare: Value, special: Callable[[], Sequence[Value]], usual: Sequence[Value]) -> list[Value]:
    results = [rare.k.variable(x) for x in usual]
    with rare.k.when(rare):
        for result, x in zip(results, special()):
            result.store(x)
    return [result.load() for result in results]
