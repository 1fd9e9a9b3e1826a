"""Exponentials: e**x times the point at angle y on the unit circle."""

import math

from .. import math as real
from ..complex import Complex
from ..math.approximate import quotient
from ..math.bits import format_of, scale, within
from ..math.double_word import add, choose, constant, settled
from ..math.exponential import exp_pair
from ..math.pairs import Pair
from ..math.quadrants import payne_hanek
from ..math.tables.complex_plane import BITS_TO_NATS, BITS_TO_QUARTERS
from ..math.tables.trigonometric import HALF_PI, HUGE_EXPONENT
from ..record import Record
from ..values import Value, fma, isinf, select


def exp(z: Complex) -> Complex:
    return _polar(Pair(z.real, z.real.like(0)), z.imag, cis(z.imag))


def exp2(z: Complex) -> Complex:
    """exp(z * log(2)). Two parts of log(2) are too few for a huge angle, which is reduced as it is multiplied."""
    y, type = z.imag, z.imag.type
    ln2 = constant(y, BITS_TO_NATS[type])
    angle = Record(ln2 * y)
    with y.k.when(within(abs(y), 2.0 ** HUGE_EXPONENT[type], math.inf)):
        r, quarters = payne_hanek(abs(y), BITS_TO_QUARTERS[type])
        reduced = add(constant(y, HALF_PI[type][:2]) * (quarters & 3).to(type), Pair(r, y.like(0)))
        angle.store(choose(y < 0, -reduced, reduced))
    return exp_of_pairs(ln2 * z.real, angle.load())


def expm1(z: Complex) -> Complex:
    """exp(z) - 1. For small x, the real part is expm1(x) * cos(y) + (cos(y) - 1), so that the ones never meet."""
    turn, whole = cis(z.imag), exp(z)
    cosine, sine = turn.real, turn.imag
    drop = select(cosine > 0.5, quotient(sine * sine, cosine + 1), 1 - cosine)
    small = fma(real.expm1(z.real), cosine, -drop)
    # The standard asks for +0 from both zeros.
    return Complex(select(abs(z.real) < 1, select(small == 0, 0, small), whole.real - 1), whole.imag)


def exp_of_pairs(x: Pair, y: Pair) -> Complex:
    """exp(x + i * y) for double-word parts."""
    y = settled(y)
    # Two terms of each series turn by the low part. An angle too large for that has no digits left to save.
    low = select(abs(y.low) < format_of(y.low).roundoff ** (1 / 4) * 2, y.low, 0)
    square, turn = low * low, cis(y.high)
    change = turn * Complex(square * -0.5, fma(square * (-1 / 6), low, low))
    return _polar(x, y.high, (turn + change).unless(low == 0, turn.real, turn.imag))


def cis(angle: Value) -> Complex:
    """cos(angle) + i * sin(angle)."""
    sine, cosine = real.sincos(angle)
    return Complex(cosine, sine)


def near_overflow(x: Value) -> Value:
    """Whether e**x may overflow. Its product with a sine may not, so callers multiply by e**(x / 2) twice."""
    return x > format_of(x).bias * math.log(2)


def _polar(x: Pair, y: Value, turn: Complex) -> Complex:
    """e**x * turn, where `turn` is the point at angle `y` on the unit circle."""
    twice = near_overflow(x.high)
    size = scale(*exp_pair(choose(twice, Pair(x.high * 0.5, x.low * 0.5), x)))
    again = select(twice, size, 1)
    result = Complex(size * turn.real * again, select(turn.imag == 0, turn.imag, size * turn.imag * again))
    # At no particular angle, an infinite modulus is still infinite and zero is still zero.
    return result.unless(isinf(x.high) & ~real.isfinite(y), size, select(size == 0, real.copysign(size, y), math.nan))
