"""Complex arithmetic that takes one operation's code where float64 is emulated. See `common/rolled.py`."""

from __future__ import annotations

import operator

from spirv import Complex, Value, fma

from ..common.elements import Element, join, parts
from ..common.rolled import each, folded, is_emulated
from . import scalars


def plus(x: Element, y: Element) -> Element:
    return join([*each(operator.add, parts(x), parts(y))])


def minus(x: Element, y: Element) -> Element:
    return plus(x, -y)


def scaled(x: Element, factor: Value) -> Element:
    return join([*each(lambda part: part * factor, parts(x))])


def times(x: Element, y: Element) -> Element:
    is_long = isinstance(x, Complex) and is_emulated(x)
    return multiply_add(x, y, scalars.like(x, 0)) if is_long else scalars.times(x, y)


def multiply_add(x: Element, y: Element, total: Element) -> Element:
    if not (isinstance(x, Complex) and isinstance(y, Complex) and is_emulated(x)):
        return scalars.multiply_add(x, y, total)

    def accumulate(sums: Complex, factors: Complex) -> Complex:
        """The two parts change places, so that they take turns."""
        return Complex(sums.imag, fma(factors.real, factors.imag, sums.real))

    pairs = (x.real, y.real), (x.real, y.imag), (-x.imag, y.imag), (x.imag, y.real)
    return folded(accumulate, [Complex(*pair) for pair in pairs], Complex(*parts(total)))
