"""The modified Bessel function of order zero."""

import math

from ..values import Value, fma, isinf, minimum, select
from .approximate import horner, reciprocal, reciprocal_sqrt
from .bits import scale
from .exponential import exp_pair
from .pairs import Pair, two_product
from .tables.bessel import I0_LARGE, I0_SMALL, I0_SWITCH


def i0(x: Value) -> Value:
    """A polynomial in x**2, and further out exp(x) / sqrt(x) times one in 1 / x. As in SciPy, infinity gives NaN."""
    size, switch = abs(x), I0_SWITCH[x.type]
    z = two_product(size * 0.5, size * 0.5)
    small = fma(z.high, horner(z.high, I0_SMALL[x.type]), 1)
    # The slope in z is within 4% of i0 / sqrt(1 + z), which is enough to undo the rounding of z.
    result = x.k.variable(fma(small, z.low * reciprocal_sqrt(z.high + 1), small))
    with x.k.when(size > switch):
        size = minimum(size, 1000)  # Overflow is certain by then.
        growth, n = exp_pair(Pair(size, size.like(0)))
        factor = horner(reciprocal(size) - 0.5 / switch, I0_LARGE[x.type]) * reciprocal_sqrt(size)
        result.store(select(isinf(x), math.nan, scale(growth * factor, n)))
    return result.load()
