"""Where a Hessenberg matrix splits, and how a QR sweep of its last block begins, by the rules of LAPACK's `lahqr`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from spirv import BOOL, F64, U32, Complex, Value, fma, maximum, minimum, select
from spirv import math as real

from ...common.elements import Element, Local, choose
from ...common.rolled import each
from ..scalars import minus, real_part
from .sizes import (
    EPSILON,
    LEAST_EXPONENT,
    TINY,
    add_product,
    add_square,
    exponent,
    is_nothing,
    size,
    total_size,
    two_to,
)
from .workspace import Team

_Columns: TypeAlias = Callable[[Value], list[Element]]  # From a row, the column that would start a sweep there.

_EXCEPTIONAL_EVERY = 10  # Sweeps without progress, after which an arbitrary shift breaks any symmetry.
_PATIENCE = 35  # Sweeps without progress, after which an element need only be small beside the whole block.


def last_block(team: Team, last: Value, stalled: Value) -> Value:
    """The first row of the block that ends at `last`, and has nothing negligible on its subdiagonal."""
    k, h = team.k, team.h
    floor = k.variable(k.value(F64, TINY))
    # The test below is stricter than stability needs, and a bulge may underflow at an element that fails it.
    with k.when(stalled >= _PATIENCE):
        peak, i = k.variable(last.like(LEAST_EXPONENT)), k.variable(last)
        with k.loop_while(lambda: (i.load() > 0) & ~is_nothing(h[i.load(), maximum(i.load() - 1, 0)])):
            row = i.load()
            peak.store(maximum(peak.load(), exponent(h[row, row], h[row, row - 1], h[row - 1, row])))
            i.store(row - 1)
        floor.store(maximum(two_to(peak.load() - 52), TINY))
    first, joined = k.variable(last), k.variable(last > 0)
    with k.loop_while(joined.load):
        splits = _is_negligible(team, first.load(), last, floor.load())
        first.store(select(splits, first.load(), first.load() - 1))
        joined.store(~splits & (first.load() > 0))
    return first.load()


def _is_negligible(team: Team, i: Value, last: Value, floor: Value) -> Value:
    """For the element left of the diagonal in row `i`. The second test is Ahues and Tisseur's."""
    k, h = team.k, team.h
    below, own, previous = size(h[i, i - 1]), h[i, i], h[i - 1, i - 1]
    beside, negligible = k.variable(total_size(own, previous)), k.variable(below <= floor)
    with k.when(is_nothing(own, previous)):
        earlier = choose(i > 1, h[i - 1, maximum(i - 2, 0)], team.zero)
        beside.store(total_size(earlier, choose(i < last, h[minimum(i + 1, last), i], team.zero)))
    with k.when(~negligible.load() & (below <= EPSILON * beside.load())):
        above, gap = size(h[i - 1, i]), size(minus(previous, own))
        down = two_to(-exponent(below, above, own, gap))
        negligible.store(below * down * above <= maximum(size(own) * down * gap * EPSILON, TINY))
    return negligible.load()


def start_of_sweep(team: Team, first: Value, last: Value, stalled: Value) -> tuple[Value, list[Element]]:
    """The row where the bulge is made, and what is not zero in the shifted matrix's column there, up to a factor.

    That is the lowest row where two small elements on the subdiagonal make the bulge's spill to the left negligible.
    """
    k, h = team.k, team.h
    is_exceptional = stalled.to(U32) % _EXCEPTIONAL_EVERY == 0
    at_bottom = stalled.to(U32) % (2 * _EXCEPTIONAL_EVERY) == 0
    column_at = (_singly_shifted if team.is_complex else _doubly_shifted)(team, first, last, is_exceptional, at_bottom)
    column = [Local(team.zero) for _ in range(2 if team.is_complex else 3)]
    row, goes_on = k.variable(last + 2 - len(column)), k.variable(k.value(BOOL, True))
    with k.loop_while(goes_on.load):
        i = row.load() - 1
        row.store(i)
        head, *tail = column_at(i)
        for variable, x in zip(column, [head, *tail]):
            variable.store(x)
        before, down = maximum(i - 1, first), two_to(-exponent(head, *tail))
        diagonal = [h[j, j] for j in ([i, i + 1] if team.is_complex else [before, i, i + 1])]
        spill = total_size(*tail) * down * size(h[i, before])
        goes_on.store((i > first) & (spill > size(head) * down * total_size(*diagonal) * EPSILON))
    return row.load(), [x.load() for x in column]


def _singly_shifted(team: Team, first: Value, last: Value, is_exceptional: Value, at_bottom: Value) -> _Columns:
    """Wilkinson's shift is the eigenvalue of the last 2 x 2 block that is nearer to its last element."""
    h = team.h
    a, b, c, d = (_complex(h[last - i, last - j]) for i in (1, 0) for j in (1, 0))
    gap = a - d
    peak = exponent(gap, b, c)
    gap, b, c = each(lambda x: x.scaled(two_to(-peak)), [gap, b, c])
    half_gap, product = gap.scaled(0.5), _complex(add_product(team.zero, b, c))
    root = _square_root(_complex(add_product(product, half_gap, half_gap)))
    is_opposed = fma(half_gap.real, root.real, half_gap.imag * root.imag) < 0
    further = half_gap + root.unless(is_opposed, -root.real, -root.imag)
    squares = add_square(None, further)
    factor = select(squares > TINY, real.divide(squares.like(1), squares), 0)
    step = _complex(add_product(team.zero, product, further.conjugate())).scaled(factor)
    row = select(at_bottom, last, first + 1)
    corner = select(at_bottom, last, first)
    odd = _complex(h[corner, corner])
    shift = (d - step.scaled(two_to(peak))).unless(is_exceptional, fma(size(h[row, row - 1]), 0.75, odd.real), odd.imag)
    return lambda i: [minus(h[i, i], shift), h[i + 1, i]]


def _square_root(z: Complex) -> Complex:
    """Either root of a number that is not large. That of a very small one is rough, which does a shift no harm."""
    larger = real.sqrt((real.sqrt(add_square(None, z)) + abs(z.real)) * 0.5)
    smaller = select(larger > TINY, real.divide(z.imag, larger * 2), 0)
    return Complex(larger, smaller).unless(z.real < 0, smaller, larger)


def _complex(x: Element) -> Complex:
    assert isinstance(x, Complex)
    return x


def _doubly_shifted(team: Team, first: Value, last: Value, is_exceptional: Value, at_bottom: Value) -> _Columns:
    """Francis's shifts are the eigenvalues of the last 2 x 2 block or, if they are real, Wilkinson's twice."""

    def h(i: Value, j: Value) -> Value:
        return real_part(team.h[i, j])

    row, corner = select(at_bottom, last, first + 2), select(at_bottom, last, first)
    spread = abs(h(row, row - 1)) + abs(h(row - 1, row - 2))
    odd = fma(spread, 0.75, h(corner, corner))
    usual = [h(last - i, last - j) for i in (1, 0) for j in (1, 0)]
    a, b, c, d = (select(is_exceptional, *pair) for pair in zip([odd, spread * -0.4375, spread, odd], usual))
    half_gap = (a - d) * 0.5
    peak = exponent(half_gap, b, c)
    x, y, z = (part * two_to(-peak) for part in (half_gap, b, c))
    discriminant = fma(x, x, y * z)
    root, are_real = real.sqrt(abs(discriminant)) * two_to(peak), discriminant > 0
    centre = d + half_gap + select(are_real, select(half_gap > 0, -root, root), 0)
    imaginary = select(are_real, 0, root)

    def column_at(i: Value) -> list[Element]:
        top, below = h(i, i) - centre, h(i + 1, i)
        down = two_to(-exponent(top, imaginary, below))
        below *= down
        leading = fma(below, h(i, i + 1), fma(top * down, top, imaginary * down * imaginary))
        return [leading, below * (top + (h(i + 1, i + 1) - centre)), below * h(i + 2, i + 1)]

    return column_at
