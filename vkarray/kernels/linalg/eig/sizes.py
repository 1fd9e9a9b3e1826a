"""Sizes and sums of float64 and complex128 elements. Scaling is by powers of two, which is exact."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from spirv import F64, I32, Complex, Value, fma, maximum, minimum
from spirv.math.bits import FORMATS, high_word, iszero, magnitude, power_of_two

from ...common.elements import Element, parts, partwise
from ...common.rolled import each, folded

_FORMAT = FORMATS[F64]
EPSILON = 2 * _FORMAT.roundoff
TINY = _FORMAT.smallest_normal / EPSILON  # Anything less is negligible, whatever it stands beside.
LEAST_EXPONENT, NOT_FINITE = -_FORMAT.bias, _FORMAT.bias + 1


def exponent(*elements: Element) -> Value:
    """That of the largest part: `LEAST_EXPONENT` for zero and subnormals, and `NOT_FINITE` for infinity and NaN."""
    word = reduce(maximum, (high_word(magnitude(part)) for x in elements for part in parts(x)))
    return (word >> _FORMAT.exponent_shift).to(I32) - _FORMAT.bias


def largest_exponent(element: Callable[[Value], Element], start: Value, stop: Value) -> Value:
    found = start.k.variable(start.like(LEAST_EXPONENT))
    with start.k.loop(start, stop, unroll=4) as i:
        found.store(maximum(found.load(), exponent(element(i))))
    return found.load()


def clamp(n: Value, low: Value | int, high: Value | int) -> Value:
    return maximum(minimum(n, high), low)


def two_to(n: Value) -> Value:
    """2**n, or the nearest power whose inverse is a normal number too."""
    return power_of_two(clamp(n, 1 - _FORMAT.bias, _FORMAT.bias - 1), F64)


def is_nothing(*elements: Element) -> Value:
    return reduce(Value.__and__, (iszero(part) for x in elements for part in parts(x)))


def size(x: Element) -> Value:
    """The sum of the parts' magnitudes."""
    return abs(x.real) + abs(x.imag) if isinstance(x, Complex) else abs(x)


def total_size(*elements: Element) -> Value:
    first, *others = (abs(part) for x in elements for part in parts(x))
    return folded(Value.__add__, others, first)


def add_product(total: Element, x: Element, y: Element) -> Element:
    """total + x y. Emulated parts share their code, in a loop."""
    if not isinstance(x, Complex):
        return partwise(fma, x, y, total)
    real, imag = parts(y)
    sums = each(lambda so_far, u, v: fma(x.imag, v, fma(x.real, u, so_far)), parts(total), [real, imag], [-imag, real])
    return Complex(*sums)


def add_square(total: Value | None, x: Element) -> Value:
    """total + |x|**2."""
    for part in parts(x):
        total = part * part if total is None else fma(part, part, total)
    assert total is not None
    return total
