"""Correctly rounded division and square root, on devices whose built-ins are not."""

import math

from ..spec import Glsl
from ..types import I32
from ..values import Value, extended, fma, isinf, isnan, select
from .approximate import quotient, reciprocal, reciprocal_sqrt
from .bits import (
    copysign,
    format_of,
    high_word,
    iszero,
    neighbour,
    scale_normal,
    signbit,
    split,
    with_high_word,
    within,
)
from .pairs import residual
from .scaling import round_to_subnormal

# Operands within these factors of 1 give residuals and corrections that are normal numbers even in float32.
_DIVIDE_RANGE = 2.0**48
_SQRT_RANGE = 2.0**78


def divide(x: Value, y: Value) -> Value:
    """x / y, correctly rounded.

    An estimate is refined until one neighbour is its only rival, and the smaller exact residual wins.
    """
    if x.type.bits in x.k.target.exact_divide_sqrt:
        return x / y
    result = x.k.variable(_moderate_quotient(x, y))
    with x.k.when(~(_is_moderate(x) & _is_moderate(y))):
        result.store(x * y)  # Right for a zero over a moderate number, which is common in masked data.
        with x.k.when(~(iszero(x) & _is_moderate(y))):
            result.store(_any_quotient(x, y))
    return result.load()


def sqrt(x: Value) -> Value:
    """The square root, correctly rounded: one Newton step, then Tuckerman's test against both neighbours."""
    if x.type.bits in x.k.target.exact_divide_sqrt:
        return extended(Glsl.Sqrt, x)
    result = x.k.variable(_moderate_root(x))
    with x.k.when(~within(x, 1 / _SQRT_RANGE, _SQRT_RANGE)):
        significand, exponent = split(x)
        root = scale_normal(_moderate_root(scale_normal(significand, exponent & 1)), exponent >> 1)
        root = select(signbit(x) | isnan(x), math.nan, select(isinf(x), x, root))
        result.store(select(iszero(x), x, root))
    return result.load()


def _is_moderate(x: Value) -> Value:
    return (abs(x) >= 1 / _DIVIDE_RANGE) & (abs(x) <= _DIVIDE_RANGE)


def _moderate_quotient(x: Value, y: Value) -> Value:
    inverse, estimate = reciprocal(y), quotient(x, y)
    remainder = residual(x, estimate, y)
    # The estimate is now at most a hair over half an ULP off. If it is over, this overshoot lands on the answer.
    rival = fma(remainder, inverse * 1.25, estimate)
    return select(abs(residual(x, rival, y)) < abs(remainder), rival, estimate)


def _any_quotient(x: Value, y: Value) -> Value:
    form = format_of(x)
    (top, top_exponent), (bottom, bottom_exponent) = split(x), split(y)
    smaller = (top < bottom).to(I32)
    top, exponent = scale_normal(top, smaller), top_exponent - bottom_exponent - smaller
    ratio = _moderate_quotient(top, bottom)  # In [1, 2).
    tiny = round_to_subnormal(ratio, (1 - form.bias) - exponent, residual(top, ratio, bottom))
    result = select(exponent <= -form.bias, tiny, scale_normal(ratio, exponent))
    infinite, zero = isinf(x) | iszero(y), iszero(x) | isinf(y)
    result = select(zero, 0, select(infinite | (exponent > form.bias), math.inf, result))
    result = copysign(result, with_high_word(x, high_word(x) ^ high_word(y)))
    return select(isnan(x) | isnan(y) | (infinite & zero), math.nan, result)


def _moderate_root(x: Value) -> Value:
    inverse = reciprocal_sqrt(x)
    root = x * inverse
    root = fma(residual(x, root, root), inverse * 0.5, root)
    # The root rounds to r exactly when r * below < x <= r * above.
    below, above = neighbour(root, -1), neighbour(root, 1)
    return select(residual(x, root, above) > 0, above, select(residual(x, root, below) > 0, root, below))
