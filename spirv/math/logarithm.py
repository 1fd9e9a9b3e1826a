"""Logarithms. All write their argument as 2**e * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2)."""

import math

from ..values import Value, fma, select
from .approximate import reciprocal, series
from .bits import format_of, isfinite, iszero, power_of_two, signbit, split, split_normal, within
from .pairs import Pair, fast_two_sum, residual, two_product
from .tables.exponential import LN2
from .tables.logarithm import LOG, LOG10_2, LOG_PAIR, NATS_TO_BITS, NATS_TO_DIGITS, TWELFTH

_START = math.sqrt(0.5)


def log(x: Value) -> Value:
    """e * log(2) + 2 * atanh(f / (2 + f)). Tested within 1 ULP."""
    return _log_reduced(*_reduce(x))


def log_normal(x: Value) -> Value:
    """`log` where the argument is known to be a positive normal number."""
    significand, exponent = split_normal(x, _START)
    return _log_reduced(significand - 1, exponent.to(x.type))


def log2(x: Value) -> Value:
    """e + log(1 + f) / log(2). Tested within 2 ULP, and exact for powers of two."""
    f, e = _reduce(x)
    return e + _rebased(f, NATS_TO_BITS[x.type])


def log10(x: Value) -> Value:
    """e * log10(2) + log(1 + f) / log(10). Tested within 2 ULP, and exact for powers of ten."""
    f, e = _reduce(x)
    high, low = LOG10_2[x.type]
    return fma(e, high, fma(e, low, _rebased(f, NATS_TO_DIGITS[x.type])))


def log1p(x: Value) -> Value:
    """log(1 + x), with the rounding error of the sum restored to f. Tested within 1.5 ULP."""
    form, total = format_of(x), x + 1
    significand, exponent = split_normal(total, _START)
    lost = (x - (total - 1)) * power_of_two(-exponent, x.type)
    # Beyond this range nothing that matters was lost, and 2**-e may not exist.
    f = (significand - 1) + select(within(total, form.roundoff, 1 / form.roundoff), lost, 0)
    e = select(within(total, form.roundoff, math.inf), exponent.to(x.type), _special(total))
    return select(abs(x) < form.roundoff, x, _log_reduced(f, e))


def log_pair(x: Value) -> Pair:
    """log(x) with about ten bits to spare. Where that is not finite, only the high part means anything.

    With u = f / (1 + f / 2), the series u + u**3 / 12 + ... is summed in double-word arithmetic.
    """
    f, e = _reduce(x)
    half = f * 0.5
    inverse = reciprocal(half + 1)
    u = f * inverse
    u_low = residual(f - u, u, half) * inverse
    square = two_product(u, u)
    z = square.high
    twelfth, twelfth_low = TWELFTH[x.type]
    factor = fast_two_sum(x.like(twelfth), fma(z, series(z, LOG_PAIR[x.type]), twelfth_low))
    ln2, ln2_low = LN2[x.type]
    total = (square * u * factor).add_to_larger(u).add_to_larger(e * ln2)
    slope = series(z, (1, 1 / 4, 1 / 16))  # The series' derivative carries `u_low` into the sum.
    return Pair(total.high, fma(e, ln2_low, fma(u_low, slope, total.low)))


def _reduce(x: Value) -> tuple[Value, Value]:
    """(f, e). Where the logarithm is infinite or NaN, so is `e`, and the arithmetic that follows hands it on."""
    k = x.k
    significand, exponent = split_normal(x, _START)
    m, e = k.variable(significand), k.variable(exponent.to(x.type))
    with k.when(~within(x, format_of(x).smallest_normal, math.inf)):
        significand, exponent = split(x, _START)
        m.store(significand)
        e.store(select(isfinite(x) & ~signbit(x) & ~iszero(x), exponent.to(x.type), _special(x)))
    return m.load() - 1, e.load()


def _special(x: Value) -> Value:
    """The logarithm of anything but a finite positive number."""
    return select(iszero(x), -math.inf, select(signbit(x), math.nan, x))


def _log_reduced(f: Value, e: Value) -> Value:
    ln2, ln2_low = LN2[f.type]
    return fma(e, ln2, f + fma(e, ln2_low, _excess(f)))


def _rebased(f: Value, factor: tuple[float, ...]) -> Value:
    """log(1 + f) times a constant in two parts."""
    high, low = factor
    return fma(f, high, fma(_excess(f), high, f * low))


def _excess(f: Value) -> Value:
    """log(1 + f) - f."""
    s = f * reciprocal(f + 2)
    z, half_square = s * s, f * 0.5 * f
    # 2 * s = f - f**2 / 2 + s * f**2 / 2, which confines the error of the quotient to the smallest term.
    return fma(s, fma(z, series(z, LOG[f.type]), half_square), -half_square)
