"""The gamma function and its logarithm. Both come from log|gamma| in double-word arithmetic."""

import math

from ..record import Record
from ..types import U32
from ..values import Value, fma, minimum, select
from . import double_word
from .approximate import reciprocal, series
from .bits import isfinite, magnitude, scale, signbit
from .double_word import add, choose, constant, settled
from .exponential import exp_pair
from .logarithm import log_pair
from .pairs import Pair, fast_two_sum, two_product, two_sum
from .rounding import rint, trunc
from .tables.gamma import NEAR_TWO, SLOPE_AT_TWO, STIRLING, STIRLING_OFFSET, STIRLING_START


def gamma(x: Value) -> Value:
    """Exact for factorials that the type can hold. As in SciPy, negative integers give NaN and zeros infinity."""
    size = scale(*exp_pair(log_gamma(x)))
    whole = trunc(x)
    negative = signbit(x) & (trunc(whole * 0.5) == whole * 0.5)
    return select((x < 0) & (x == whole), math.nan, select(negative, -size, size))


def gammaln(x: Value) -> Value:
    """log|gamma(x)|. Near its zeros below -2, the error is small against 1 but not against the result."""
    pole = (x < 0) & (x == trunc(x))
    return select(isfinite(x), select(pole, math.inf, log_gamma(x).high), x)


def log_gamma(x: Value) -> Pair:
    result, small = Record(Pair(x, x)), abs(x) < STIRLING_START[x.type]
    with x.k.when(small):
        result.store(_by_recurrence(x))
    with x.k.when(~small):
        result.store(_by_stirling(abs(x)))
        with x.k.when(x < 0):
            result.store(add(_log_reflection(abs(x)), -result.load()))
    return settled(result.load())


def _near_two(r: Value) -> Pair:
    """log(gamma(2 + r)) for |r| <= 1/2."""
    slope = constant(r, SLOPE_AT_TWO[r.type])
    return Pair(r * series(r, NEAR_TWO[r.type]), slope.low).add_to_larger(slope.high) * r


def _by_recurrence(x: Value) -> Pair:
    """gamma(x + 1) = x * gamma(x) leads to 2 + r, from above or from below."""
    n = rint(x)
    r, above = x - n, n > 2
    first, product = select(above, r + 2, x), Record(constant(x, (1, 0)))
    with x.k.loop(0, abs(n - 2).to(U32)) as step:
        product.store(product.load() * two_sum(first, step.to(x.type)))
    factor = product.load()
    logarithm = double_word.log(Pair(magnitude(factor.high), select(factor.high < 0, -factor.low, factor.low)))
    return add(_near_two(r), choose(above, logarithm, -logarithm))


def _by_stirling(x: Value) -> Pair:
    """(x - 1/2) * (log(x) - 1) + a constant + a series in 1 / x. In this form no term overflows before the sum."""
    inverse = reciprocal(minimum(x, 2.0**40))
    offset, logarithm = constant(x, STIRLING_OFFSET[x.type]), settled(log_pair(x))
    rest = fast_two_sum(offset.high, fma(inverse, series(inverse * inverse, STIRLING[x.type]), offset.low))
    return add(Pair(logarithm.high - 1, logarithm.low) * (x - 0.5), rest)


def _log_reflection(x: Value) -> Pair:
    """log|gamma(x) * gamma(-x)|, which is log|pi / (x * sin(pi * r))| for the distance r to a whole number.

    No sine is needed, since pi * r / sin(pi * r) = gamma(2 + r) * gamma(2 - r) / (1 - r**2).
    """
    r = abs(x - rint(x))
    divisor = two_product(x, r) * (-two_product(r, r)).add_to_larger(r.like(1))
    return add(add(_near_two(r), _near_two(-r)), -double_word.log(divisor))
