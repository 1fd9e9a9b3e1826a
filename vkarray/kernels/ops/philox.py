"""Philox4x32-10, and the plainest variates that one block of its output gives.

Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
"""

from __future__ import annotations

from math import pi
from typing import NamedTuple

from spirv import U32, U64, Type, Value, compose, fma, select, vector
from spirv.math.approximate import odd_polynomial, reciprocal_sqrt, series
from spirv.math.bits import FORMATS
from spirv.math.logarithm import log_normal
from spirv.math.tables.trigonometric import COS, SIN

BLOCKS_PER_DRAW = 1 << 16  # Offsets are multiples of this, and no element uses as many blocks.
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_ROUNDS = 10
_TINY = 2.0**-100  # Keeps a radius from zero, whose reciprocal is needed.


def _halves(x: Value) -> tuple[Value, Value]:
    words = x.bitcast(vector(U32, 2))
    return words[0], words[1]


def _joined(low: Value, high: Value) -> Value:
    return compose([low, high]).bitcast(U64)


class Block(NamedTuple):
    """128 random bits, as two U64s."""

    low: Value
    high: Value


class Source(NamedTuple):
    """The random bits of one element of one draw."""

    position: Value
    key: Value
    offset: Value

    def block(self, number: Value | int = 0) -> Block:
        """Philox of the counter whose low half is the position, and whose high half is `offset + number`."""
        (a, b), (c, d), (key0, key1) = _halves(self.position), _halves(self.offset), _halves(self.key)
        c += number
        for _ in range(_ROUNDS):
            (low0, high0), (low1, high1) = (_halves(x.to(U64) * m) for x, m in zip((a, c), _MULTIPLIERS))
            a, b, c, d = high1 ^ b ^ key0, low1, high0 ^ d ^ key1, low0
            key0, key1 = key0 + _KEY_STEPS[0], key1 + _KEY_STEPS[1]
        return Block(_joined(a, b), _joined(c, d))

    def skip(self, blocks: int) -> Source:
        return self._replace(offset=self.offset + blocks)


def unit(bits: Value, type: Type) -> Value:
    """Uniform in [0, 1). Nothing is rounded, so all devices agree."""
    precision = FORMATS[type].precision
    return (bits >> 64 - precision).to(type.unsigned).to(type) * 2.0**-precision


def log_unit(bits: Value, type: Type) -> Value:
    """The logarithm of a uniform variate in (0, 1]. Small ones keep all their bits, so it reaches -44 in any type."""
    return log_normal((bits | 1).to(type) * 2.0**-64)


def gaussian(block: Block, type: Type, second: Value | None = None) -> Value:
    """One of the two independent variates of Box and Muller's method.

    The angle spans a quarter turn, so it needs no reduction. Two spare bits mirror the point into the other three.
    """
    form, spare = FORMATS[type], _halves(block.high)[0]
    mantissa = (block.high >> 65 - form.precision).to(type.unsigned)
    angle = fma((mantissa | form.bias << form.precision - 1).bitcast(type), pi / 2, -3 * pi / 4)
    sine, cosine = odd_polynomial(angle, SIN[type]), fma(angle * angle, series(angle * angle, COS[type]), 1)
    square = fma(log_unit(block.low, type), -2, _TINY)
    radius = square * reciprocal_sqrt(square)
    swapped = (spare if second is None else spare ^ second.to(U32)) & 1 != 0
    return select(spare & 2 != 0, -radius, radius) * select(swapped, sine, cosine)


def up_to(block: Block, last: Value) -> Value:
    """floor(x * (last + 1)) for the block as a fraction x. The chances of two results differ by 2**-128 at most."""
    words = [word.to(U64) for half in block for word in _halves(half)]
    total = list(words)
    for digit in _halves(last):
        carry = last.like(0)
        for i, word in enumerate(words):
            column = digit.to(U64) * word + total[i] + carry
            total[i], carry = column & 0xFFFFFFFF, column >> 32
        total = [*total[1:], carry]
    return total[-1] << 32 | total[-2]
