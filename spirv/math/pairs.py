"""Error-free sums and products, and the double-word numbers made from them.

All assume that nothing overflows or underflows. The methods are those of Knuth, Dekker and Veltkamp.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..emulation import fused_fma
from ..values import Value, fma
from .bits import format_of


@dataclass(frozen=True)
class Pair:
    """The unevaluated sum `high + low`, where `low` is much the smaller.

    Operators leave `low` unnormalised, which saves three additions each and costs little in a short chain.
    """

    high: Value
    low: Value

    def __neg__(self) -> Pair:
        return Pair(-self.high, -self.low)

    def __mul__(self, other: Pair | Value) -> Pair:
        if isinstance(other, Pair):
            product = self * other.high
            return Pair(product.high, fma(self.high, other.low, product.low))
        product = two_product(self.high, other)
        return Pair(product.high, fma(self.low, other, product.low))

    def add_to_larger(self, larger: Value) -> Pair:
        """The sum with a value that is zero or at least as large in magnitude."""
        total = fast_two_sum(larger, self.high)
        return Pair(total.high, total.low + self.low)

    def rounded(self) -> Value:
        return self.high + self.low


def fast_two_sum(larger: Value, smaller: Value) -> Pair:
    """The exact sum, if `larger` is zero or at least as large in magnitude as `smaller`."""
    total = larger + smaller
    return Pair(total, (larger - total) + smaller)


def two_sum(x: Value, y: Value) -> Pair:
    """The exact sum."""
    total = x + y
    from_y = total - x
    return Pair(total, (x - (total - from_y)) + (y - from_y))


def two_product(x: Value, y: Value) -> Pair:
    """The exact product."""
    product = x * y
    if x.k.target.fuses(x.type):
        return Pair(product, fused_fma(x, y, -product))
    a, b = _halves(x), _halves(y)
    return Pair(product, a.high * b.high - product + a.high * b.low + a.low * b.high + a.low * b.low)


def residual(z: Value, x: Value, y: Value) -> Value:
    """z - x * y with one rounding, if the product is within a factor of two of `z`."""
    if x.k.target.fuses(x.type):
        return fused_fma(-x, y, z)
    product = two_product(x, y)
    return (z - product.high) - product.low


def _halves(x: Value) -> Pair:
    """`x` as two numbers short enough to multiply exactly."""
    spread = x * (2.0 ** ((format_of(x).precision + 1) // 2) + 1)
    high = spread - (spread - x)
    return Pair(high, x - high)
