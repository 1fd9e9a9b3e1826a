"""Arithmetic that reads the same for real and complex elements."""

from __future__ import annotations

import math
import operator

from spirv import Complex, Value, cmath, fma, isnan, select
from spirv import math as real

from ..common.elements import Element, choose, join, parts, partwise


def like(model: Element, x: Value | float) -> Element:
    """A real number as an element of the model's kind."""
    first, *others = parts(model)
    return join([first.like(x), *(part.like(0) for part in others)])


def real_part(x: Element) -> Value:
    return parts(x)[0]


def conjugate(x: Element) -> Element:
    return x.conjugate() if isinstance(x, Complex) else x


def plus(x: Element, y: Element) -> Element:
    return partwise(operator.add, x, y)


def minus(x: Element, y: Element) -> Element:
    return partwise(operator.sub, x, y)


def scaled(x: Element, factor: Value) -> Element:
    return partwise(lambda part: part * factor, x)


def times(x: Element, y: Element) -> Element:
    product: Element = operator.mul(x, y)
    return product


def multiply_add(x: Element, y: Element, total: Element) -> Element:
    if isinstance(x, Complex) and isinstance(y, Complex) and isinstance(total, Complex):
        first, second = fma(x.real, y.real, total.real), fma(x.real, y.imag, total.imag)
        return Complex(fma(-x.imag, y.imag, first), fma(x.imag, y.real, second))
    return partwise(fma, x, y, total)


def divide(x: Element, y: Element) -> Element:
    if isinstance(x, Complex) and isinstance(y, Complex):
        return cmath.divide(x, y)
    return partwise(real.divide, x, y)


def divide_by_real(x: Element, y: Value) -> Element:
    return partwise(lambda part: real.divide(part, y), x)


def is_zero(x: Element) -> Value:
    return (x.real == 0) & (x.imag == 0) if isinstance(x, Complex) else x == 0


def multiplier(x: Element, pivot: Element) -> Element:
    """Below a zero pivot all is zero, and stays so."""
    return choose(is_zero(pivot), x, divide(x, pivot))


def largest_part(x: Element) -> Value:
    return cmath.arithmetic.larger_part(x) if isinstance(x, Complex) else abs(x)


def pivot_size(x: Element) -> Value:
    """The sum of the parts' magnitudes. NaN counts as largest, so that it spreads rather than passing for singular."""
    size = abs(x.real) + abs(x.imag) if isinstance(x, Complex) else abs(x)
    return select(isnan(size), math.inf, size)
