"""The logarithm of the beta function."""

import math

from ..record import Record
from ..values import Value, fma, isnan, minimum, select
from .approximate import reciprocal, series
from .division import divide
from .double_word import add, choose, constant, settled
from .gamma import log_gamma
from .logarithm import log, log1p
from .pairs import two_sum
from .rounding import trunc
from .tables.gamma import STIRLING, STIRLING_OFFSET, STIRLING_START


def betaln(x: Value, y: Value) -> Value:
    """log|gamma(x) * gamma(y) / gamma(x + y)|. Near its zeros, the error is small against 1 but not the result."""
    a, b = select(x < y, y, x), select(x < y, x, y)
    # Where gamma(b) and gamma(a + b) both have poles, their quotient has a limit.
    has_limit = _is_pole(b) & (b > -math.inf) & _is_pole(a + b) & (a == trunc(a)) & (a > 0)
    b = select(has_limit, (1 - b) - a, b)
    a, b = select(a < b, b, a), select(a < b, a, b)
    result = select(_is_pole(a + b), -math.inf, _away_from_poles(a, b))
    result = select(a == math.inf, select(b == a, math.nan, select(b > 0, -a, a)), result)
    return select(_is_pole(a) | _is_pole(b), math.inf, select(isnan(x) | isnan(y), math.nan, result))


def _is_pole(x: Value) -> Value:
    return (x <= 0) & (x == trunc(x))


def _away_from_poles(a: Value, b: Value) -> Value:
    """For a >= b. Logarithms of gamma that would cancel are replaced by what is left of their Stirling series."""
    k, start, total = a.k, STIRLING_START[a.type], two_sum(a, b)
    is_far = (a >= start) & (total.high >= start) & (b * -2 < a)
    logarithms = Record(constant(a, (0, 0)))
    with k.loop(0, select(is_far, select(b >= start, k.hidden_zero(), 1), 3)) as turn:  # Its code is long.
        term = log_gamma(select(turn == 0, b, select(turn == 1, a, total.high)))
        logarithms.store(add(logarithms.load(), choose(turn == 2, -term, term)))
    # The slope of the last is close to this logarithm, which is enough to undo the rounding of the sum.
    logarithm = log(total.high)
    near = settled(logarithms.load()).high
    result = k.variable(near - select(~is_far & (total.high > 1), total.low * logarithm, 0))
    with k.when(is_far):
        ratio = divide(b, a)
        gain = log1p(ratio)
        # (a - 1/2) * log1p(b / a), in a form that is right even if the quotient underflows.
        growth = select(abs(ratio) < 2.0**-60, b, a * gain) - gain * 0.5
        rest = _remainder(a) - _remainder(total.high)
        result.store(fma(-b, logarithm, near) + ((b - growth) + rest))
        with k.when(b >= start):
            rest += _remainder(b) + (sum(STIRLING_OFFSET[a.type]) + 0.5)
            result.store((fma(log(b), -0.5, rest) - growth) - b * log1p(divide(a, b)))
    return result.load()


def _remainder(x: Value) -> Value:
    """What log(gamma(x)) has beyond Stirling's formula."""
    inverse = reciprocal(minimum(x, 2.0**60))
    return inverse * series(inverse * inverse, STIRLING[x.type])
