"""Reduction of an angle to x = n * pi / 2 + r, with |r| about pi / 4 at most and good to its last bit for every x."""

import math
from collections.abc import Sequence
from itertools import pairwise

from ..types import F64, I64, U32, U64
from ..values import Value, fma, select
from .bits import format_of, high_word, isfinite, split_normal
from .pairs import Pair, residual, two_product
from .rounding import round_product
from .scaling import integer_significand
from .tables.trigonometric import HALF_PI, HUGE_EXPONENT, TWO_OVER_PI, TWO_OVER_PI_WORDS

_WORD = 0xFFFFFFFF


def reduce_angle(x: Value) -> tuple[Value, Value]:
    """(r, n) for an `x` whose sign bit is clear. Only the last two bits of the U32 `n` mean anything."""
    k = x.k
    r, n = map(k.variable, _cody_waite(x))
    with k.when(high_word(x) >= format_of(x).high_word(2.0 ** HUGE_EXPONENT[x.type])):
        left, quadrant = payne_hanek(x, TWO_OVER_PI_WORDS[x.type])
        r.store(select(isfinite(x), left, math.nan))
        n.store(quadrant)
    return r.load(), n.load()


def _cody_waite(x: Value) -> tuple[Value, Value]:
    first, second, third = map(x.like, HALF_PI[x.type])
    n, quadrant = round_product(x, TWO_OVER_PI[x.type])
    middle = two_product(n, second)
    return (residual(x, n, first) - middle.high) - fma(n, third, middle.low), quadrant.bitcast(U32)


def payne_hanek(x: Value, words: Sequence[float]) -> tuple[Value, Value]:
    """(r, n) for a huge finite `x`, given the bits of the number of quarter turns in one unit of it.

    Only those bits are multiplied that give neither whole turns nor too little to matter.
    """
    exponent = split_normal(x)[1]
    significand = integer_significand(x).to(U64)
    digits = [significand & _WORD, significand >> 32][: x.type.bits // 32]
    product = _low_product(digits, _window(x, words, (exponent - int(HUGE_EXPONENT[x.type])).to(U32)))
    # Quarter turns in fixed point, with 62 bits of fraction.
    turns = product[-1] << 32 | product[-2]
    quadrant = (turns + (1 << 61)) >> 62
    fraction = (turns - (quadrant << 62)).to(I64)
    # Each piece converts exactly. Only a float64 comes so close to a multiple of pi / 2 that it needs more bits.
    pieces = {38: fraction >> 38, 14: fraction >> 14 & 0xFFFFFF, 0: fraction & 0x3FFF}
    if x.type is F64:
        pieces |= {-32: product[-3], -64: product[-4]}
    total = Pair(x.like(0), x.like(0))
    for place, piece in pieces.items():
        total = Pair(piece.to(x.type) * 2.0**place, total.low).add_to_larger(total.high)
    unit = Pair(*(x.like(part * 2.0**-62) for part in HALF_PI[x.type][:2]))
    return (total * unit).rounded(), quadrant.to(U32)


def _window(x: Value, table: Sequence[float], offset: Value) -> list[Value]:
    """Three floats' worth of the table's bits from `offset` on, as words in U64s, low word first.

    A barrel shifter stands in for an array, which a driver might copy into every thread's memory, needed or not.
    """
    words = [offset.like(word) for word in table]
    step = (format_of(x).bias + 1) // 64
    while step:
        words = [select(offset & 32 * step != 0, far, near) for near, far in zip(words, words[step:])]
        step //= 2
    pairs = [high.to(U64) << 32 | low.to(U64) for high, low in pairwise(words)]
    return [pair << (offset & 31) >> 32 for pair in reversed(pairs)]


def _low_product(short: list[Value], long: list[Value]) -> list[Value]:
    """As many low words of the product as `long` has."""
    product = [long[0].like(0)] * len(long)
    for i, digit in enumerate(short):
        carry = digit.like(0)
        for j in range(len(long) - i):
            column = digit * long[j] + product[i + j] + carry
            product[i + j], carry = column & _WORD, column >> 32
    return product
