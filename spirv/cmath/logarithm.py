"""Logarithms: log|z| + i * angle(z), cut along the negative real axis."""

import math

from .. import math as real
from ..complex import Complex
from ..math import double_word
from ..math.approximate import horner, reciprocal
from ..math.bits import copysign, format_of, iszero, magnitude, scale, signbit, split
from ..math.double_word import add, choose, constant, settled
from ..math.pairs import Pair, residual, two_product, two_sum
from ..math.tables.complex_plane import ATAN_STEP, ATAN_STEPS, ATAN_STEPS_LOW
from ..math.tables.exponential import LN2
from ..math.tables.logarithm import NATS_TO_BITS, NATS_TO_DIGITS
from ..math.tables.trigonometric import HALF_PI
from ..values import Value, fma, select
from .arithmetic import squared_modulus
from .classes import isfinite, isinf, isnan


def log(z: Complex) -> Complex:
    return Complex(log_modulus(z).high, real.atan2(z.imag, z.real))


def log2(z: Complex) -> Complex:
    return _rebased(z, NATS_TO_BITS[z.real.type])


def log10(z: Complex) -> Complex:
    return _rebased(z, NATS_TO_DIGITS[z.real.type])


def log1p(z: Complex) -> Complex:
    """log(1 + z), corrected to first order for the rounding of 1 + x."""
    total = two_sum(z.real, z.real.like(1))
    rounded = Complex(total.high, z.imag)
    square = squared_modulus(rounded)
    # The sum is exact near -1, and far from 0 its error is lost in the logarithm.
    matters = (square > 0.125) & (square < 1 / format_of(square).roundoff)
    correction = select(matters, total.low * total.high * reciprocal(square), 0)
    modulus = log_modulus(rounded)
    return Complex(settled(Pair(modulus.high, modulus.low + correction)).high, real.atan2(z.imag, total.high))


def log_modulus(z: Complex) -> Pair:
    """log|z| with about ten bits to spare. The squares are exact, as they must be near the unit circle."""
    larger, smaller, _, exponent = _octant(z)
    square = settled(add(two_product(larger, larger), two_product(smaller, smaller)))
    twice, e = double_word.log(square), exponent.to(larger.type)
    ln2, ln2_low = LN2[larger.type]
    result = settled(add(Pair(e * ln2, e * ln2_low), Pair(twice.high * 0.5, twice.low * 0.5)))
    special = select(isinf(z), math.inf, select(isnan(z), math.nan, e.like(-math.inf)))
    return choose(isfinite(z) & ~(iszero(z.real) & iszero(z.imag)), result, Pair(special, e.like(0)))


def angle(z: Complex) -> Pair:
    """atan2(y, x) with about ten bits to spare, for finite and nonzero z."""
    larger, smaller, steep, _ = _octant(z)
    reduced, left = _octant_angle(smaller, larger), signbit(z.real)
    quarters = select(steep, 1, select(left, 2, larger.like(0)))
    high, low, _ = HALF_PI[larger.type]
    upper = settled(add(Pair(quarters * high, quarters * low), choose(steep ^ left, -reduced, reduced)))
    return choose(signbit(z.imag), -upper, upper)


def normalised(z: Complex) -> tuple[Complex, Value]:
    """(m, e) such that z = m * 2**e, with the larger part of `m` near 1, for finite and nonzero z."""
    larger, smaller, steep, exponent = _octant(z)
    m = Complex(larger, smaller).unless(steep, smaller, larger)
    return Complex(copysign(m.real, z.real), copysign(m.imag, z.imag)), exponent


def _rebased(z: Complex, factor: tuple[float, ...]) -> Complex:
    modulus = settled(log_modulus(z) * constant(z.real, factor))
    return Complex(modulus.high, real.atan2(z.imag, z.real) * factor[0])


def _octant(z: Complex) -> tuple[Value, Value, Value, Value]:
    """(larger, smaller, steep, e): the magnitudes of the parts over 2**e, and whether the imaginary one is larger.

    `larger` is between sqrt(1/2) and sqrt(2), so `e` is zero on the unit circle.
    """
    x, y = magnitude(z.real), magnitude(z.imag)
    steep = y.bitcast(y.type.unsigned) > x.bitcast(x.type.unsigned)
    larger, exponent = split(select(steep, y, x), math.sqrt(0.5))
    return larger, scale(select(steep, x, y), -exponent), steep, exponent


def _octant_angle(rise: Value, run: Value) -> Pair:
    """atan(rise / run) as atan(t) + atan(u), for the nearest tabulated slope t. `run` is near 1, and the larger."""
    type = run.type
    steps = len(ATAN_STEPS[type]) - 1
    step = real.rint(rise * reciprocal(run) * steps)
    t, zero = step * (1 / steps), run.like(0)
    top = settled(add(Pair(rise, zero), -two_product(t, run)))
    bottom = two_product(t, rise).add_to_larger(run)
    inverse = reciprocal(bottom.high)
    u = top.high * inverse
    u_low = (residual(top.high, u, bottom.high) + fma(-u, bottom.low, top.low)) * inverse
    square = u * u
    rest = Pair(u, fma(square, fma(u, horner(square, ATAN_STEP[type]), -u_low), u_low))
    known = Pair(zero, zero)
    for i in range(1, steps + 1):
        known = choose(step == i, constant(run, (ATAN_STEPS[type][i], ATAN_STEPS_LOW[type][i])), known)
    return add(known, rest)
