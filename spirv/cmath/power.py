"""Complex powers, in double-word arithmetic: an exponent magnifies every rounding made before it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .. import math as real
from ..complex import Complex
from ..math.double_word import add, settled
from ..math.pairs import Pair
from ..record import Record
from ..types import I32
from ..values import Value, isnan, select
from .arithmetic import divide
from .classes import bearing, isfinite, isinf, iszero
from .exponential import exp_of_pairs
from .logarithm import angle, log_modulus, normalised

_MULTIPLIED_BELOW = 100  # NumPy's limit. Such a power of a number near 1 still fits a float32.


@dataclass(frozen=True)
class _Wide:
    """A complex number with double-word parts. The high ones round as those of a `Complex` would."""

    real: Pair
    imag: Pair

    @staticmethod
    def of(z: Complex) -> _Wide:
        zero = z.real.like(0)
        return _Wide(Pair(z.real, zero), Pair(z.imag, zero))

    def __mul__(self, other: _Wide) -> _Wide:
        a, b, c, d = self.real, self.imag, other.real, other.imag
        return _Wide(add(a * c, -(b * d)), add(a * d, b * c))

    def rounded(self) -> Complex:
        return Complex(settled(self.real).high, settled(self.imag).high)


def pow(z: Complex, w: Complex) -> Complex:
    """z**w: by multiplication for small whole `w`, and as exp(w * log(z)) otherwise.

    The logarithm has about ten bits to spare, so the error grows once |w * log(z)| is in the thousands.
    """
    k, result = z.real.k, Record(z)
    whole = (w.imag == 0) & (real.rint(w.real) == w.real) & (abs(w.real) < _MULTIPLIED_BELOW)
    with k.when(whole):
        result.store(_by_multiplication(z, w.real.to(I32)))
    with k.when(~whole):
        result.store(_by_logarithm(z, w))
    of_zero = select(w.real > 0, 0, w.real.like(math.nan))
    return result.load().unless(iszero(z), of_zero, of_zero).unless(iszero(w), 1, 0)


def _by_logarithm(z: Complex, w: Complex) -> Complex:
    direction = Record(angle(z))
    with z.real.k.when(~isfinite(z)):
        direction.store(Pair(real.atan2(z.imag, z.real), z.real.like(0)))
    logarithm = _Wide(log_modulus(z), direction.load())
    product = logarithm * _Wide.of(w)
    exponent = Record(product)
    with z.real.k.when(isnan(product.real.high) & isnan(product.imag.high)):
        exponent.store(_Wide.of(_infinite_product(logarithm.rounded(), w)))
    return exp_of_pairs(settled(exponent.load().real), exponent.load().imag)


def _infinite_product(z: Complex, w: Complex) -> Complex:
    """z * w by C99 Annex G, where the usual formula gives only NaN: an infinite factor makes it infinite."""

    def direction(factor: Complex) -> Complex:
        far = bearing(factor)
        return factor.partwise(lambda part: select(isnan(part), 0, part)).unless(isinf(factor), far.real, far.imag)

    return (direction(z) * direction(w)).scaled(select(isinf(z) | isinf(w), math.inf, z.real.like(math.nan)))


def _by_multiplication(z: Complex, n: Value) -> Complex:
    """By squaring, with the binary exponent kept apart so that nothing overflows on the way."""
    # A zero that drivers cannot see, or they would fold it and lose the signs of zero results.
    k, one = n.k, Complex(z.real.like(1), (abs(n) >> 7).to(z.real.type))
    base, exponent = normalised(z)
    base, exponent = base.unless(~isfinite(z), z.real, z.imag), select(isfinite(z), exponent, 0)
    # NumPy starts from z rather than 1 up to the cube, which shows in signed zeros and infinities.
    short = (n > 0) & (n <= 3)
    product, square = Record(_Wide.of(one.unless(short, base.real, base.imag))), Record(_Wide.of(base))
    bits = k.variable(abs(n) - short.to(I32))
    with k.loop_while(lambda: bits.load() != 0):
        with k.when(bits.load() & 1 != 0):
            product.store(product.load() * square.load())
        factor = square.load()
        square.store(factor * factor)
        bits.store(bits.load() >> 1)
    power = product.load().rounded()
    inverse = divide(one, power)
    power = power.unless(n < 0, inverse.real, inverse.imag).partwise(lambda part: real.ldexp(part, exponent * n))
    return power.unless(n == 1, z.real, z.imag)
