"""Bessel functions of the first kind, plain and modified, of orders zero and one. As in SciPy, infinity gives NaN."""

import math
from collections.abc import Sequence

from ..values import Value, fma, isinf, minimum, select
from .approximate import horner, reciprocal, reciprocal_sqrt
from .bits import copysign, flip_sign, high_word, scale
from .division import divide, sqrt
from .exponential import exp_pair
from .pairs import Pair, two_product
from .tables import bessel as tables
from .trigonometric import sincos


def i0(x: Value) -> Value:
    return _growing(abs(x), 0, tables.I0_SMALL[x.type], tables.I0_LARGE[x.type])


def i1(x: Value) -> Value:
    """As in SciPy, both zeros give +0."""
    return select(x == 0, 0, copysign(_growing(abs(x), 1, tables.I1_SMALL[x.type], tables.I1_LARGE[x.type]), x))


def j0(x: Value) -> Value:
    return _oscillating(abs(x), 0, tables.J0_SMALL[x.type], tables.J0_COS[x.type], tables.J0_SIN[x.type])


def j1(x: Value) -> Value:
    size = flip_sign(x, high_word(x))
    return flip_sign(
        _oscillating(size, 1, tables.J1_SMALL[x.type], tables.J1_COS[x.type], tables.J1_SIN[x.type]), high_word(x)
    )


def _growing(x: Value, order: int, near: Sequence[float], far: Sequence[float]) -> Value:
    """A polynomial in x**2, and further out exp(x) / sqrt(x) times one in 1 / x."""
    switch, z = tables.I_SWITCH[x.type], two_product(x * 0.5, x * 0.5)
    small = fma(z.high, horner(z.high, near), 1)
    # The slope in z is close enough to small / sqrt((1 + order)**2 + z) to undo the rounding of z.
    small = fma(small, z.low * reciprocal_sqrt(z.high + (1 + order) ** 2), small)
    result = x.k.variable(small * (x * 0.5) if order else small)
    with x.k.when(x > switch):
        size = minimum(x, 1000)  # Overflow is certain by then.
        growth, n = exp_pair(Pair(size, size.like(0)))
        factor = horner(reciprocal(size) - 0.5 / switch, far) * reciprocal_sqrt(size)
        result.store(select(isinf(x), math.nan, scale(growth * factor, n)))
    return result.load()


def _oscillating(
    x: Value, order: int, near: Sequence[float], of_cosine: Sequence[float], of_sine: Sequence[float]
) -> Value:
    """A polynomial in x**2, and further out the cosine and sine of x itself, so that no phase is rounded.

    Near a zero other than 0, the error is small against the height of the waves but not against the result.
    """
    switch, z = tables.J_SWITCH[x.type], x * x
    small = fma(z, horner(z - switch**2 / 2, near), 0.5**order)
    result = x.k.variable(small * x if order else small)
    with x.k.when(x > switch):
        (sine, cosine), t = sincos(x), reciprocal(minimum(x, 2.0**100)) - 0.5 / switch
        result.store(divide(fma(horner(t, of_cosine), cosine, horner(t, of_sine) * sine), sqrt(x)))
    return result.load()
