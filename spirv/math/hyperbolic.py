"""sinh, cosh and the inverse hyperbolic functions."""

import math

from ..values import Value, fma, minimum, select
from .approximate import odd_polynomial, quotient, reciprocal
from .bits import copysign, format_of, scale, scale_normal
from .division import sqrt
from .exponential import exp_parts
from .logarithm import log1p
from .tables.exponential import SINH


def sinh(x: Value) -> Value:
    """An odd polynomial below 1, and (e**x - e**-x) / 2 above. Tested within 2.5 ULP."""
    size = abs(x)
    growing, fading = _halved_exponentials(size)
    return copysign(select(size >= 1, growing - fading, odd_polynomial(size, SINH[x.type])), x)


def cosh(x: Value) -> Value:
    """(e**x + e**-x) / 2. Tested within 2 ULP."""
    growing, fading = _halved_exponentials(abs(x))
    return growing + fading


def asinh(x: Value) -> Value:
    """log1p(|x| + x**2 / (1 + sqrt(1 + x**2))). Tested within 2.5 ULP."""
    size, square = abs(x), x * x
    return copysign(_log1p_of_sum(size, quotient(square, sqrt(square + 1) + 1)), x)


def acosh(x: Value) -> Value:
    """log1p(t + sqrt(t**2 + 2 * t)), where t = x - 1. Tested within 3 ULP."""
    t = x - 1
    return select(t < 0, math.nan, _log1p_of_sum(t, sqrt(fma(t, t, t * 2))))


def atanh(x: Value) -> Value:
    """log1p(2 * |x| + 2 * x**2 / (1 - |x|)) / 2. Tested within 2.5 ULP."""
    size = abs(x)
    inside = log1p(fma(size, quotient(size, 1 - size), size) * 2) * 0.5
    return copysign(select(size < 1, inside, select(size == 1, math.inf, x.like(math.nan))), x)


def _halved_exponentials(x: Value) -> tuple[Value, Value]:
    """(e**x / 2, e**-x / 2) for x >= 0. The second stops falling once it is too small to matter beside the first."""
    m, n = exp_parts(x)
    return scale(m, n - 1), scale_normal(reciprocal(m), -1 - minimum(n, format_of(x).precision))


def _log1p_of_sum(x: Value, twin: Value) -> Value:
    """log1p(x + twin), for a `twin` that tends to `x`. Where they would be equal, it may have overflowed."""
    huge = x > 1 / format_of(x).roundoff
    logarithm = log1p(select(huge, x, x + twin))
    return select(huge, logarithm + math.log(2), logarithm)
