"""LAPACK's reflectors `1 - tau v v^H`, where `v` starts with a 1, and QR by them for matrices that fit a team."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from spirv import Complex, Kernel, Value, maximum, minimum, select
from spirv import math as real
from spirv.math.bits import format_of, power_of_two

from ..common.elements import Element, Local, choose
from . import scalars
from .scalars import conjugate, divide, like, minus, multiply_add, plus, real_part, scaled, times
from .stacks import Matrix, Stack, on_stacks
from .teams import Columns, Team, run_teams


class Reflector(NamedTuple):
    """Turns the vector (alpha, *tail) into (beta, 0, ...). Its `v` is (1, *tail * scale)."""

    beta: Element
    tau: Element
    scale: Element


def find_reflector(alpha: Element, tail_squares: Value) -> Reflector:
    """The caller scales its columns so that no square overflows, and one near underflow is negligible."""
    form, squares = format_of(tail_squares), real_part(times(conjugate(alpha), alpha)) + tail_squares
    needless = (tail_squares == 0) & (alpha.imag == 0) if isinstance(alpha, Complex) else tail_squares == 0
    needless |= squares < form.smallest_normal / form.roundoff**2
    beta = -real.copysign(real.sqrt(squares), real_part(alpha))
    gap, zero = minus(alpha, like(alpha, beta)), like(alpha, 0)
    return Reflector(
        like(alpha, select(needless, real_part(alpha), beta)),
        choose(needless, zero, scalars.divide_by_real(gap, -beta)),
        choose(needless, zero, divide(like(alpha, 1), gap)),
    )


@on_stacks
def factor_small(a: Stack, q_columns: int) -> tuple[Stack, Stack, Stack]:
    """For matrices that fit a team: R with the reflectors below it, `tau`, and the first columns of Q."""
    m, n = a.rows, a.columns
    packed, tau, q = a.new(m, n), a.new(1, min(m, n)), a.new(m, max(q_columns, 1))
    run_teams(_factor_small, a.number, max(m, n), a, packed.out, tau.out, q.out, m, n, q_columns)
    return packed, tau, q


def _factor_small(k: Kernel, a: Matrix, packed: Matrix, tau: Matrix, q: Matrix, *sizes: Value) -> None:
    """Reflecting the identity along with the matrix gives the conjugate transpose of Q."""
    m, n, q_columns, teams, size = sizes
    team = Team(k, teams, size)
    a, packed, tau, q = (x.member(team.number) for x in (a, packed, tau, q))
    own, r, adjoint = team.place, Columns(team, a.dtype), Columns(team, a.dtype)
    with k.when(team.active), k.loop(0, m) as i:
        r[i, own] = a.load(i, minimum(own, n - 1))
        adjoint[i, own] = choose(i == own, like(a.zero, 1), a.zero)
    with k.loop(0, minimum(m, n)) as j:
        k.barrier()
        with k.when(team.active):
            (beta, weight, _), v = _reflector_of_column(k, r, j, m)
            _reflect_column(k, adjoint, own, j, m, weight, v)
            with k.when((own > j) & (own < n)):
                _reflect_column(k, r, own, j, m, weight, v)
                packed.store(j, own, r[j, own])
            with k.when((own >= j) & (own < m)):
                packed.store(own, j, choose(own == j, beta, v(own)))
            with k.when(own == j):
                tau.store(0, j, weight)
    with k.when(team.active & (own < m)), k.loop(0, q_columns) as i:
        q.store(own, i, conjugate(adjoint[i, own]))


def _reflector_of_column(k: Kernel, r: Columns, j: Value, m: Value) -> tuple[Reflector, Callable[[Value], Element]]:
    """The reflector that clears column `j` below the diagonal, and the element of its `v` in a row below `j`."""
    largest, squares = k.variable(real_part(r.zero)), k.variable(real_part(r.zero))
    with k.loop(j, m) as i:
        largest.store(maximum(largest.load(), scalars.largest_part(r[i, j])))
    reach = format_of(largest.load()).bias - 1
    exponent = maximum(minimum(real.frexp(largest.load())[1], reach), -reach)
    factor, unit = power_of_two(-exponent, largest.type), power_of_two(exponent, largest.type)
    with k.loop(j + 1, m) as i:
        x = scaled(r[i, j], factor)
        squares.store(squares.load() + real_part(times(conjugate(x), x)))
    found = find_reflector(scaled(r[j, j], factor), squares.load())
    return found._replace(beta=scaled(found.beta, unit)), lambda i: times(scaled(r[i, j], factor), found.scale)


def _reflect_column(
    k: Kernel, matrix: Columns, column: Value, j: Value, m: Value, tau: Element, v: Callable[[Value], Element]
) -> None:
    along = Local(matrix[j, column])
    with k.loop(j + 1, m) as i:
        along.store(multiply_add(conjugate(v(i)), matrix[i, column], along.load()))
    change = -times(conjugate(tau), along.load())
    matrix[j, column] = plus(matrix[j, column], change)
    with k.loop(j + 1, m) as i:
        matrix[i, column] = multiply_add(v(i), change, matrix[i, column])
