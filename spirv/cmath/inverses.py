"""The inverse trigonometric and hyperbolic functions, by the formulas of Kahan's paper on branch cuts."""

import math

from .. import math as real
from ..complex import Complex
from ..math.bits import copysign, flip_sign, format_of
from ..values import Value, fma, isinf, select
from . import classes
from .arithmetic import larger_part, reciprocal, sqrt, squared_modulus


def asin(z: Complex) -> Complex:
    x, below, above, height = _ellipse(z)
    angle = select(z.real == 0, z.real, real.atan2(x, fma(below.real, above.real, below.imag * above.imag)))
    return Complex(angle, copysign(height, z.imag)).unless(_is_tiny(z), z.real, z.imag)


def acos(z: Complex) -> Complex:
    _, below, above, height = _ellipse(z)
    angle = select(z.real == 0, math.pi / 2, real.atan2(below.real, above.real) * 2)
    return Complex(angle, copysign(height, flip_sign(z.imag)))


def atanh(z: Complex) -> Complex:
    """log1p(4 * x / |1 - z|**2) / 4 + i * angle((1 - x) * (1 + x) - y**2 + 2 * i * y) / 2, in the first quadrant."""
    k, roundoff = z.real.k, format_of(z.real).roundoff
    x, y = abs(z.real), abs(z.imag)
    along = k.variable(real.log1p(real.divide(x * 4, squared_modulus(Complex(1 - x, y)))) * 0.25)
    with k.when((x == 1) & (y < roundoff)):  # y**2 may underflow.
        along.store((math.log(2) - real.log(y)) * 0.5)
    far = (x > 2 / roundoff) | (y > 2 / roundoff)
    with k.when(far):
        along.store(select(classes.isinf(z), 0, reciprocal(Complex(x, y)).real))
    angle = real.atan2(y * 2, fma(1 - x, 1 + x, -(y * y))) * 0.5
    angle = select(isinf(y) | (far & ~classes.isnan(z)), math.pi / 2, angle)
    return Complex(copysign(select(x == 0, 0, along.load()), z.real), copysign(angle, z.imag))


def asinh(z: Complex) -> Complex:
    return asin(z.swapped()).swapped()


def acosh(z: Complex) -> Complex:
    angle = acos(z)
    return Complex(abs(angle.imag), copysign(angle.real, z.imag))


def atan(z: Complex) -> Complex:
    return atanh(z.swapped()).swapped()


def _is_tiny(z: Complex) -> Value:
    roundoff = format_of(z.real).roundoff
    return (abs(z.real) < roundoff) & (abs(z.imag) < roundoff)


def _ellipse(z: Complex) -> tuple[Value, Complex, Complex, Value]:
    """What asin and acos share: x, sqrt(1 - x + i * |y|), sqrt(1 + x + i * |y|), and the size of the imaginary part.

    Far from the origin the real part depends on the direction alone, so the first three are of a point nearer in.
    """
    far = 2.0 ** (format_of(z.real).bias - 4)
    huge, infinite = larger_part(z) > far, classes.isinf(z)
    inward = classes.bearing(z).scaled(far).unless(classes.isnan(z), math.nan, math.nan)
    point = z.scaled(select(huge, 1 / 16, z.real.like(1))).unless(infinite, inward.real, inward.imag)
    x, y = point.real, abs(point.imag)
    below, above = sqrt(Complex(1 - x, y)), sqrt(Complex(1 + x, y))
    height = real.asinh(fma(below.real, above.imag, below.imag * above.real))
    return x, below, above, select(infinite, math.inf, select(huge, height + math.log(16), height))
