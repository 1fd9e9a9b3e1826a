"""Plane rotations, and the ones that make a 2 x 2 matrix diagonal.

The arithmetic is the device's own: a rotation of sine s only has to be unitary to within a few roundings of s * s.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from spirv import Complex, Value, fma, maximum, select
from spirv.math.bits import format_of
from spirv.spec import Glsl
from spirv.values import extended

from ..common.elements import Element, choose, join, parts, partwise
from ..common.rolled import each, folded, is_emulated
from .compact import multiply_add, scaled, times
from .scalars import conjugate, largest_part, like, real_part

Block: TypeAlias = list[Element]  # A 2 x 2 matrix, row by row.


def negated(x: Element) -> Element:
    return partwise(Value.__neg__, x)


def sum_of_products(xs: Sequence[Value], ys: Sequence[Value]) -> Value:
    """Where arithmetic is emulated, a loop takes the first term too."""
    first, start = (0, xs[0].like(0)) if len(xs) > 1 and is_emulated(xs[0]) else (1, xs[0] * ys[0])
    return folded(lambda total, x, y: fma(x, y, total), xs[first:], start, ys[first:])


def squared_norm(*elements: Element) -> Value:
    terms = [part for x in elements for part in parts(x)]
    return sum_of_products(terms, terms)


def peak(*elements: Element) -> Value:
    return reduce(maximum, map(largest_part, elements))


def polar(x: Element) -> tuple[Value, Element]:
    """The magnitude and the phase, which is 1 for zero. No square underflows."""
    if not isinstance(x, Complex):
        return abs(x), select(x < 0, x.like(-1), 1)
    size = largest_part(x)
    unit = Complex(*each(lambda part: part / size, parts(x))).unless(size == 0, 1, 0)
    length = extended(Glsl.Sqrt, squared_norm(unit))
    return size * length, scaled(unit, 1 / length)


class Rotation(NamedTuple):
    """The matrix [[c, -conj(s)], [s, c]]. It keeps c - 1, as a rounded c would lengthen vectors at every use."""

    cosine_less_one: Value
    sine: Element

    @classmethod
    def towards(cls, x: Value, y: Element) -> Rotation:
        """The one whose first column is along (x, y), for x >= 0."""
        length = extended(Glsl.Sqrt, squared_norm(x, y))
        inverse = 1 / (length * (length + x))
        less_one, factor = each(lambda term: term * inverse, [-squared_norm(y), length + x])
        return cls(less_one, scaled(y, factor))

    def of_columns(self, m: Block) -> Block:
        """m @ self."""
        return turn_columns([self], [m])[0]

    def of_rows(self, m: Block) -> Block:
        """self.conj().T @ m."""
        return _transposed(self._replace(sine=conjugate(self.sine)).of_columns(_transposed(m)))


def turn_columns(rotations: Sequence[Rotation], blocks: Sequence[Block]) -> list[Block]:
    """Each block times its rotation. It goes part by part, so that emulated arithmetic makes one short loop."""

    def turned(own: Value, cosine_less_one: Value, *factors: Value) -> Value:
        return own + sum_of_products([own, *factors[::2]], [cosine_less_one, *factors[1::2]])

    operands = [
        (own, cosine_less_one, *factors)
        for (cosine_less_one, sine), m in zip(rotations, blocks)
        for x, factor, other in zip(m, [sine, negated(conjugate(sine))] * 2, [m[1], m[0], m[3], m[2]])
        for own, factors in zip(parts(x), _terms(factor, other))
    ]
    results = each(turned, *zip(*operands))
    return [[join([next(results) for _ in parts(x)]) for x in m] for m in blocks]


def _terms(x: Element, y: Element) -> list[tuple[Value, ...]]:
    """For each part of `x * y`, the factors of its terms, pair after pair."""
    if isinstance(x, Complex) and isinstance(y, Complex):
        return [(x.real, y.real, -x.imag, y.imag), (x.real, y.imag, x.imag, y.real)]
    return [(*parts(x), *parts(y))]


def _transposed(m: Block) -> Block:
    return [m[0], m[2], m[1], m[3]]


def negligible(x: Value) -> float:
    """Entries below this are never rotated, in a matrix whose largest is near 1. Its square is still normal."""
    return format_of(x).roundoff ** 2


def hermitian_rotation(a: Value, b: Element, d: Value) -> Rotation:
    """The one of at most 45 degrees whose columns are the eigenvectors of [[a, b], [conj(b), d]]."""
    half_gap = (a - d) * 0.5
    reach = abs(half_gap) + extended(Glsl.Sqrt, squared_norm(half_gap, b))
    return Rotation.towards(maximum(reach, negligible(a)), conjugate(choose(half_gap < 0, negated(b), b)))


def singular_rotations(m: Block, cluster: Value) -> tuple[Rotation, Rotation, Value]:
    """A left and a right rotation for a block that is not diagonal, and whether they make it so.

    Where the singular values are closer than `cluster`, or than the off-diagonal entries are large, there is no right
    rotation, as it would be wide and of little use. The left one alone then leaves no more than their difference.
    """
    unit = 1 / peak(*m)
    a, b, c, d = m = list(each(lambda x: scaled(x, unit), m))
    first, second, beside = map(real_part, each(lambda x, y: like(x, squared_norm(x, y)), [a, b, b], [c, d, c]))
    inner = multiply_add(conjugate(a), b, times(conjugate(c), d))
    split = squared_norm(first - second, inner)
    least = each(operator.mul, [beside, width := unit * cluster], [beside.like(0.25), width])
    exact = split > maximum(*least)
    right = hermitian_rotation(first, choose(exact, inner, like(inner, 0)), second)
    # The columns are now orthogonal. The longer one, which has kept its direction best, is turned onto its axis.
    a, b, c, d = right.of_columns(m)
    x, y = choose(first >= second, a, conjugate(d)), choose(first >= second, c, negated(conjugate(b)))
    # Multiplying that column by `conj(x)` makes its first entry real, and needs no root or quotient.
    is_tiny = peak(x) < negligible(first)
    along, across = select(is_tiny, 0, squared_norm(x)), choose(is_tiny, y, times(y, conjugate(x)))
    return Rotation.towards(along, across), right, exact
