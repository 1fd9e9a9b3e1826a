"""The hyperbolic functions, and the trigonometric ones, which are the same with the axes exchanged."""

import math

from .. import math as real
from ..complex import Complex
from ..math.bits import flip_sign, high_word
from ..values import Value, fma, isinf, select
from .exponential import cis, near_overflow


def sinh(z: Complex) -> Complex:
    """sinh(x) * cos(y) + i * cosh(x) * sin(y)."""
    odd, even, again = _sinh_and_cosh(z.real)
    return _combine(z, odd, even, again)


def cosh(z: Complex) -> Complex:
    """cosh(x) * cos(y) + i * sinh(x) * sin(y)."""
    odd, even, again = _sinh_and_cosh(z.real)
    return _combine(z, even, odd, again)


def tanh(z: Complex) -> Complex:
    """(sinh(x) * cosh(x) + i * sin(y) * cos(y)) / (sinh(x)**2 + cos(y)**2), in which nothing cancels.

    Top and bottom are divided by cosh(x)**2, so that nothing overflows either.
    """
    x, y = z.real, z.imag
    along, turn = real.tanh(x), cis(y).scaled(real.divide(x.like(1), real.cosh(x)))
    bottom = fma(along, along, turn.real * turn.real)
    result = Complex(along, turn.real * turn.imag).partwise(lambda part: real.divide(part, bottom))
    result = result.unless(x == 0, x, result.imag)
    return result.unless(isinf(x) | (y == 0), along, real.copysign(y.like(0), y))


def sin(z: Complex) -> Complex:
    return sinh(z.swapped()).swapped()


def cos(z: Complex) -> Complex:
    return cosh(Complex(flip_sign(z.imag), z.real))


def tan(z: Complex) -> Complex:
    return tanh(z.swapped()).swapped()


def _sinh_and_cosh(x: Value) -> tuple[Value, Value, Value]:
    """sinh(x) and cosh(x), each short of a common factor that comes third."""
    twice = near_overflow(abs(x))
    x = select(twice, x * 0.5, x)
    even = real.cosh(x)
    return real.sinh(x), even, select(twice, even * 2, 1)


def _combine(z: Complex, first: Value, second: Value, again: Value) -> Complex:
    """(first * cos(y) + i * second * sin(y)) * again."""
    turn = cis(z.imag)
    result = Complex(_times(first, turn.real, again), _times(second, turn.imag, again))
    return result.unless(isinf(z.real) & ~real.isfinite(z.imag), math.inf, math.nan)


def _times(x: Value, y: Value, again: Value) -> Value:
    """x * y * again, but a zero `x` or `y` wins against an infinity or a NaN."""
    zero = flip_sign(x.like(0), high_word(x) ^ high_word(y))
    return select((x == 0) | (y == 0), zero, x * y * again)
