"""Determinants from signed pivots, with the exponent kept apart so that no partial product overflows."""

from __future__ import annotations

import math

import numpy as np

from spirv import I32, Complex, Kernel, Value, cmath, select
from spirv import math as real

from ..common.elements import Element, Local, choose, partwise
from .lu import signed_pivots
from .scalars import is_zero, largest_part, like, times
from .stacks import Matrix, Stack, each_member, on_stacks, run_each


@on_stacks
def determinants(a: Stack) -> Stack:
    pivots, result = signed_pivots(a), a.new(1, 1)
    run_each(_determinant, pivots, result.out, pivots.columns)
    return result


@on_stacks
def signs_and_logarithms(a: Stack) -> tuple[Stack, Stack]:
    pivots, signs, logarithms = signed_pivots(a), a.new(1, 1), a.new(1, 1, np.finfo(a.dtype).dtype)
    run_each(_sign_and_logarithm, pivots, signs.out, logarithms.out, pivots.columns)
    return signs, logarithms


def _split(x: Element) -> tuple[Element, Value]:
    """`frexp`, with one exponent for both parts of a complex number."""
    if not isinstance(x, Complex):
        return real.frexp(x)
    exponent = real.frexp(largest_part(x))[1]
    return x.partwise(lambda part: real.ldexp(part, -exponent)), exponent


def _product(k: Kernel, pivots: Matrix, n: Value) -> tuple[Element, Value]:
    """A significand and an exponent. One zero pivot makes it zero, whatever the others are."""
    significand, exponent, singular = Local(like(pivots.zero, 1)), k.variable(k.value(I32, 0)), k.variable(n == 0)
    with k.loop(0, n) as j:
        factor, shift = _split(pivots.load(0, j))
        product, carry = _split(times(significand.load(), factor))
        significand.store(product)
        exponent.store(exponent.load() + shift + carry)
        singular.store(singular.load() | is_zero(factor))
    return choose(singular.load(), pivots.zero, significand.load()), exponent.load()


def _determinant(k: Kernel, pivots: Matrix, result: Matrix, n: Value, count: Value) -> None:
    with each_member(k, count, pivots, result) as (pivots, result):
        significand, exponent = _product(k, pivots, n)
        result.store(0, 0, partwise(lambda part: real.ldexp(part, exponent), significand))


def _sign_and_logarithm(k: Kernel, pivots: Matrix, signs: Matrix, logarithms: Matrix, n: Value, count: Value) -> None:
    with each_member(k, count, pivots, signs, logarithms) as (pivots, signs, logarithms):
        x, exponent = _product(k, pivots, n)
        sign: Element
        if isinstance(x, Complex):
            sign, size = cmath.sign(x), cmath.absolute(x)
        else:
            sign, size = select(x == 0, x, select(x < 0, x.like(-1), 1)), abs(x)
        # Near a determinant of 1, the two terms would cancel unless the exponent is zero.
        low = size < math.sqrt(0.5)
        logarithm = real.log(select(low, size * 2, size)) + (exponent - low.to(I32)).to(size.type) * math.log(2)
        signs.store(0, 0, sign)
        logarithms.store(0, 0, logarithm)
