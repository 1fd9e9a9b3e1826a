"""The error function and its complement."""

from ..values import Value, fma, minimum, select
from .approximate import horner, reciprocal, series
from .bits import copysign, scale
from .division import divide
from .exponential import exp_normal, exp_pair
from .pairs import Pair, residual, two_product
from .tables.error_function import ERF_LARGE, ERF_LIMIT, ERF_SMALL, ERFC, ERFC_LIMIT, ERFC_PIVOT, ERFCX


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
    ratio = _scaled_erfc(size)
    gaussian, n = exp_pair(-two_product(size, size))
    result = scale(fma(gaussian, ratio.high, gaussian * ratio.low), n)
    return select(x < 0, 2 - result, result)


def erfcx(x: Value) -> Value:
    """exp(x**2) * erfc(x), which decays only as 1 / x."""
    size, limit = abs(x), ERFC_LIMIT[x.type]
    result = x.k.variable(_scaled_erfc(size).rounded())
    with x.k.when(size > limit):
        inverse = reciprocal(minimum(size, 2.0**40))
        result.store(divide(horner(inverse * inverse, ERFCX[x.type]), size))
    with x.k.when(x < 0):
        size = minimum(size, limit)  # Overflow is certain by then.
        growth, n = exp_pair(two_product(size, size))
        result.store(scale(growth * 2, n) - result.load())
    return result.load()


def _scaled_erfc(x: Value) -> Pair:
    """`erfcx` from 0 to ERFC_LIMIT."""
    twice = x * 2
    excess = horner(fma(twice, reciprocal(x + ERFC_PIVOT[x.type]), -1), ERFC[x.type])
    # (1 + excess) / (1 + twice), corrected by a remainder in which neither sum is rounded.
    inverse = reciprocal(twice + 1)
    ratio = fma(excess, inverse, inverse)
    return Pair(ratio, ((residual(x.like(1), twice, ratio) - ratio) + excess) * inverse)
