"""The error function and its complement."""

from ..values import Value, fma, select
from .approximate import horner, reciprocal, series
from .bits import copysign, scale
from .exponential import exp_normal, exp_pair
from .pairs import residual, two_product
from .tables.error_function import ERF_LARGE, ERF_LIMIT, ERF_SMALL, ERFC, ERFC_LIMIT, ERFC_PIVOT


def erf(x: Value) -> Value:
    """An odd polynomial below 1, and 1 - exp(polynomial) above. Tested within 1.5 ULP."""
    size = abs(x)
    small = fma(size, series(x * x, ERF_SMALL[x.type]), size)
    large = 1 - exp_normal(horner(size - 1, ERF_LARGE[x.type]))
    return copysign(select(size >= ERF_LIMIT[x.type], 1, select(size >= 1, large, small)), x)


def erfc(x: Value) -> Value:
    """1 - erf(x), without cancellation. Tested within 3 ULP.

    Shepherd and Laframboise's method: (1 + 2 * x) * exp(x**2) * erfc(x) is nearly constant for x >= 0, and one
    polynomial in (x - pivot) / (x + pivot) covers all of it.
    """
    limit = ERFC_LIMIT[x.type]
    size = select(abs(x) > limit, limit, abs(x))
    twice = size * 2
    excess = horner(fma(twice, reciprocal(size + ERFC_PIVOT[x.type]), -1), ERFC[x.type])
    # (1 + excess) / (1 + twice), corrected by a remainder in which neither sum is rounded.
    inverse = reciprocal(twice + 1)
    ratio = fma(excess, inverse, inverse)
    ratio_low = ((residual(x.like(1), twice, ratio) - ratio) + excess) * inverse
    gaussian, n = exp_pair(-two_product(size, size))
    result = scale(fma(gaussian, ratio, gaussian * ratio_low), n)
    return select(x < 0, 2 - result, result)
