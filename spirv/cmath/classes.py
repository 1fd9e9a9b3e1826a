"""What kind of number a complex value is. One with an infinite part and a NaN part is both infinite and NaN."""

from .. import math as real
from .. import values
from ..complex import Complex
from ..values import Value


def isnan(z: Complex) -> Value:
    return values.isnan(z.real) | values.isnan(z.imag)


def isinf(z: Complex) -> Value:
    return values.isinf(z.real) | values.isinf(z.imag)


def isfinite(z: Complex) -> Value:
    return real.isfinite(z.real) & real.isfinite(z.imag)


def iszero(z: Complex) -> Value:
    return (z.real == 0) & (z.imag == 0)


def bearing(z: Complex) -> Complex:
    """Where an infinite `z` points: 1 for an infinite part and 0 for any other, with its sign."""
    return z.partwise(lambda part: real.copysign(values.isinf(part).to(part.type), part))
