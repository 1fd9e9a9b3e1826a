"""Real powers."""

import math

from ..values import Value, isnan, select
from .bits import copysign, isfinite, magnitude, scale, signbit
from .exponential import exp_pair
from .logarithm import log_pair
from .rounding import trunc


def pow(x: Value, y: Value) -> Value:
    """x**y, as exp(y * log|x|) with a double-word exponent. Tested within 1 ULP.

    Any error below 1 ULP makes representable results, such as 10**2, exact.
    """
    logarithm = log_pair(magnitude(x))
    size = scale(*exp_pair(logarithm * y))
    result = x.k.variable(size)
    # Zeros and infinities come out right by themselves, except where the exponent is 0 * inf or 0 * NaN.
    with x.k.when(signbit(x) | isnan(size)):
        one = (y == 0) | (x == 1) | ~(isnan(x) | isnan(y))
        size = select(isnan(size) & one, 1, size)
        whole = trunc(y) == y
        odd = whole & (trunc(y * 0.5) != y * 0.5)
        undefined = signbit(x) & isfinite(logarithm.high) & ~whole
        result.store(select(undefined, math.nan, select(odd, copysign(size, x), size)))
    return result.load()
