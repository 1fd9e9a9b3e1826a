"""Exponentials and tanh. They write x = n * log(2) + r, with |r| <= log(2) / 2, and take a polynomial in r."""

import math

from ..values import Value, fma, minimum, select
from .approximate import odd_polynomial, reciprocal, series
from .bits import copysign, format_of, power_of_two, scale, scale_normal
from .pairs import Pair
from .rounding import round_product
from .tables.exponential import EXP, EXP2, LN2, LOG2_E, TANH, TANH_SWITCH


def exp(x: Value) -> Value:
    """e**x, as 2**n * (1 + expm1(r)). Tested within 1 ULP."""
    return scale(*exp_parts(x))


def exp2(x: Value) -> Value:
    """2**n * 2**f, with |f| <= 1/2. Tested within 1.5 ULP, and exact for whole numbers."""
    limit = _limit(x) / math.log(2)
    x = select(abs(x) > limit, copysign(x.like(limit), x), x)
    whole, n = round_product(x, 1)
    f = x - whole
    return scale(fma(f, series(f, EXP2[x.type]), 1), n)


def expm1(x: Value) -> Value:
    """e**x - 1, as (2**n * r + (2**n - 1)) + 2**n * (expm1(r) - r). Tested within 1.5 ULP."""
    form = format_of(x)
    lowest, highest = -(form.precision + 2) * math.log(2), (form.bias + 1.25) * math.log(2)
    r, n = _reduce(select(x < lowest, lowest, select(x > highest, highest, x)))
    fraction = _expm1_reduced(r)
    # Everything is halved, because 2**n overflows a little before the result does.
    half = power_of_two(n - 1, x.type)
    result = fma(half, fraction.low, fma(half, fraction.high, half - 0.5)) * 2
    return select(abs(x) < form.roundoff, x, result)


def tanh(x: Value) -> Value:
    """An odd polynomial near zero, and 1 - 2 / (exp(2 * |x|) + 1) elsewhere. Tested within 2 ULP."""
    size = abs(x)
    small = odd_polynomial(size, TANH[x.type])
    saturation = (format_of(x).precision + 3) * math.log(2)
    large = fma(reciprocal(exp_normal(minimum(size * 2, saturation)) + 1), -2, 1)
    return copysign(select(size >= TANH_SWITCH[x.type], large, small), x)


def exp_normal(x: Value) -> Value:
    """`exp` where the result is known to be a normal number."""
    return scale_normal(*_moderate_parts(x))


def exp_parts(x: Value) -> tuple[Value, Value]:
    """(m, n) to give to `scale` for e**x."""
    return _moderate_parts(select(_saturates(x), _saturation(x), x))


def exp_pair(x: Pair) -> tuple[Value, Value]:
    """(m, n) to give to `scale` for e**x. The last addition is all but the only rounding that `m` shows."""
    saturates = _saturates(x.high)
    r, n = _reduce(select(saturates, _saturation(x.high), x.high))
    fraction = _expm1_reduced(Pair(r.high, r.low + select(saturates, 0, x.low)))
    return fraction.add_to_larger(r.high.like(1)).rounded(), n


def _limit(x: Value) -> float:
    """A size beyond which e**x is infinite or zero, yet within the reach of `scale`."""
    form = format_of(x)
    return math.ceil((form.bias + form.precision) * math.log(2))


def _saturates(x: Value) -> Value:
    return abs(x) > _limit(x)  # False for NaN, which then passes through the arithmetic.


def _saturation(x: Value) -> Value:
    return copysign(x.like(_limit(x)), x)


def _moderate_parts(x: Value) -> tuple[Value, Value]:
    r, n = _reduce(x)
    return _expm1_reduced(r).rounded() + 1, n


def _reduce(x: Value) -> tuple[Pair, Value]:
    """(r, n) by Cody and Waite's method. The high part of `r` is exact."""
    whole, n = round_product(x, LOG2_E[x.type])
    high, low = LN2[x.type]
    return Pair(fma(whole, -high, x), whole * -low), n


def _expm1_reduced(r: Pair) -> Pair:
    whole = r.rounded()
    return Pair(r.high, fma(whole * whole, series(whole, EXP[whole.type]), r.low))
