"""Householder reflectors with LAPACK's signs, and the reduction to upper Hessenberg form by them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from spirv import F64, Complex, Value, fma, select
from spirv import math as real

from ...common.elements import Element, Local, choose
from ...common.rolled import each
from ..scalars import conjugate, like, multiply_add, real_part, scaled, times
from .sizes import add_square, is_nothing, largest_exponent, two_to
from .workspace import Team, Workspace, stage


class Reflector(NamedTuple):
    """The adjoint of `1 - tau v v^H` turns (alpha, *tail) into (beta, 0, ...), where `v` is (1, *tail * scale)."""

    beta: Value
    tau: Element
    scale: Element


def reflector(alpha: Element, squares: Value) -> Reflector:
    """For a vector whose largest part is near 1, and whose squared length is given."""
    beta = -real.copysign(real.sqrt(squares), real_part(alpha))
    gap, one = real_part(alpha) - beta, beta.like(1)
    if not isinstance(alpha, Complex):
        return Reflector(beta, real.divide(gap, -beta), real.divide(one, gap))
    # Smith's method gives the inverse of gap + i alpha.imag, whose real part is the larger.
    tau_real, tau_imag, slope = each(real.divide, [gap, alpha.imag, alpha.imag], [-beta, -beta, gap])
    inverse = real.divide(one, fma(alpha.imag, slope, gap))
    return Reflector(beta, Complex(tau_real, tau_imag), Complex(inverse, -slope * inverse))


def reduce_to_hessenberg(space: Workspace) -> None:
    n = space.n
    if n > 2:
        space.run(_reduce, turns=n - 2, turn_length=(2 * n + 6) * (space.share(2 * n) + space.share(n)) + 2 * n)


@stage
def _reduce(team: Team) -> None:
    """A turn clears one column below the subdiagonal, where it keeps `v` meanwhile."""
    k, n, h = team.k, team.n, team.h
    with team.turns() as j:
        peak = largest_exponent(lambda i: h[i, j], j + 1, n)
        down, squares, is_needed = two_to(-peak), k.variable(k.value(F64, 0)), k.variable(j < 0)
        with k.loop(j + 1, n) as i:
            x = h[i, j]
            squares.store(add_square(squares.load(), scaled(x, down)))
            is_needed.store(is_needed.load() | ((i > j + 1) & ~is_nothing(x)))
        with k.when(is_needed.load()):
            beta, tau, scale = reflector(scaled(h[j + 1, j], down), squares.load())
            team.sync()
            with team.each(j + 1, n) as i:
                h[i, j] = choose(i == j + 1, team.one, times(scaled(h[i, j], down), scale))
            team.sync()
            with team.each(0, team.rows) as row:
                _reflect(team, lambda i: (row, i), lambda i: conjugate(h[i, j]), tau, j + 1)
            team.sync()
            with team.each(j + 1, n) as column:
                _reflect(team, lambda i: (i, column), lambda i: h[i, j], conjugate(tau), j + 1)
            team.sync()
            with team.each(j + 1, n) as i:
                h[i, j] = like(tau, select(i == j + 1, beta * two_to(peak), 0))


def _reflect(
    team: Team, place: Callable[[Value], tuple[Value, Value]], v: Callable[[Value], Element], tau: Element, start: Value
) -> None:
    """x -= tau v v^H x, for the elements of a row or column from `start` on."""
    h, along = team.h, Local(team.zero)
    with team.k.loop(start, team.n) as i:
        along.store(multiply_add(conjugate(v(i)), h[place(i)], along.load()))
    change = -times(tau, along.load())
    with team.k.loop(start, team.n) as i:
        h[place(i)] = multiply_add(v(i), change, h[place(i)])
