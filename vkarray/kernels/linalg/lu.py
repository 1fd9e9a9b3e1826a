"""Gaussian elimination with partial pivoting.

Multipliers are true quotients, so that a repeated row cancels exactly. *Signed pivots* are the diagonal of U, negated
where rows were exchanged: their product is the determinant.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spirv import Kernel, Value, minimum, select

from ..common.elements import Element, Local, choose
from . import lu_unrolled
from .blocks import block_width, pieces, subtract_product
from .lu_panels import exchange_rows, factor_panel, panel_width
from .scalars import divide, is_zero, multiplier, multiply_add, pivot_size
from .stacks import Matrix, Stack, new_flag, on_stacks, raise_flag
from .teams import LARGEST, Columns, Team, run_teams
from .triangular import substitute


@on_stacks
def solve(a: Stack, b: Stack) -> tuple[Stack, Stack]:
    """The solution, and a flag that is raised if any matrix is singular.

    Matrices that fit a team take one dispatch. Larger ones are replaced by their factors, and `b` by the solution.
    """
    if a.rows > LARGEST:
        factors = _Factors(a)
        exchange_rows(b, factors.exchanges)
        substitute(a, b, lower=True, unit=True)
        substitute(a, b, lower=False, unit=False)
        return b, factors.flag
    x, flag, shares = b.new(b.rows, b.columns), new_flag(a), -(-b.columns // a.rows)
    if lu_unrolled.suits(a):
        lu_unrolled.solve(a, b, x, flag)
    else:
        run_teams(_solve_small, a.number * shares, a.rows, a, b, x.out, flag.out, b.columns)
    return x, flag


@on_stacks
def factor(a: Stack) -> tuple[Stack, Stack, Stack]:
    """As LAPACK's `getrf`, for any shape: L and U in place, the exchanges, and a flag for a zero pivot."""
    factors, n = _Factors(a), a.rows
    if a.columns > n:
        substitute(a.block(0, n, 0, n), a.block(0, n, n, a.columns), lower=True, unit=True)
    return a, factors.exchanges, factors.flag


@on_stacks
def exchanged(b: Stack, exchanges: Stack) -> Stack:
    """Repeat a factorisation's exchanges of rows, in place. Each must name a row of `b`."""
    exchange_rows(b, exchanges)
    return b


def signed_pivots(a: Stack) -> Stack:
    """Matrices that are too large for a team are replaced by their factors."""
    if a.rows > LARGEST:
        return _Factors(a).pivots
    pivots = a.new(1, a.rows)
    run_teams(_pivots_small, a.number, a.rows, a, pivots.out)
    return pivots


def _eliminate(team: Team, n: Value, a: Columns, others: Sequence[Columns]) -> Element:
    """Leave U in `a`, treating the rows of the `others` alike. Returns the signed pivot of this thread's column."""
    k, own = team.k, team.place
    signed, pivot, below = (Local(a.zero) for _ in range(3))
    chosen = k.variable(n)
    with k.loop(0, n) as j:
        k.barrier()
        with k.when(team.active):
            chosen.store(j)
            pivot.store(a[j, j])
            with k.loop(j + 1, n) as i:
                larger = pivot_size(x := a[i, j]) > pivot_size(pivot.load())
                chosen.store(select(larger, i, chosen.load()))
                pivot.store(choose(larger, x, pivot.load()))
            below.store(a[select(own == chosen.load(), j, own), j])
        k.barrier()
        # Each thread exchanges within its own columns, and finds the multiplier of the row with its number.
        with k.when(team.active):
            p, x = chosen.load(), pivot.load()
            for matrix in others:
                matrix[j, own], matrix[p, own] = matrix[p, own], matrix[j, own]
            with k.when(own > j):
                a[j, own], a[p, own] = a[p, own], a[j, own]
                a[own, j] = multiplier(below.load(), x)
            with k.when(own == j):
                a[j, j] = x
                signed.store(choose(p == j, x, -x))
        k.barrier()
        with k.when(team.active):
            heads = [matrix[j, own] for matrix in (a, *others)]
            with k.loop(j + 1, n) as i:
                factor = -a[i, j]
                for matrix, head in zip(others, heads[1:]):
                    matrix[i, own] = multiply_add(factor, head, matrix[i, own])
                with k.when(own > j):
                    a[i, own] = multiply_add(factor, heads[0], a[i, own])
    return signed.load()


def _solve_small(
    k: Kernel, a: Matrix, b: Matrix, x: Matrix, flag: Matrix, columns: Value, teams: Value, n: Value
) -> None:
    """Each thread takes a right-hand side too. If there are more than `n`, several teams factor the same matrix."""
    team, shares = Team(k, teams, n), (columns + n - 1) // n
    a, b, x = (matrix.member(team.number // shares) for matrix in (a, b, x))
    own, column = team.place, team.number % shares * n + team.place
    left, right = Columns(team, a.dtype), Columns(team, a.dtype)
    with k.when(team.active), k.loop(0, n) as i:
        left[i, own], right[i, own] = a.load(i, own), b.load(i, minimum(column, columns - 1))
    pivot = _eliminate(team, n, left, [right])
    raise_flag(k, flag, team.active & is_zero(pivot))
    with k.when(team.active & (column < columns)), k.loop(0, n) as done:
        i = n - 1 - done
        remainder = Local(right[i, own])
        with k.loop(i + 1, n) as t:
            remainder.store(multiply_add(-left[i, t], right[t, own], remainder.load()))
        right[i, own] = solution = divide(remainder.load(), left[i, i])
        x.store(i, column, solution)


def _pivots_small(k: Kernel, a: Matrix, pivots: Matrix, teams: Value, n: Value) -> None:
    team = Team(k, teams, n)
    columns = Columns(team, a.dtype)
    with k.when(team.active), k.loop(0, n) as i:
        columns[i, team.place] = a.member(team.number).load(i, team.place)
    pivot = _eliminate(team, n, columns, [])
    with k.when(team.active):
        pivots.member(team.number).store(0, team.place, pivot)


class _Factors:
    """Factors in place. Step `j` exchanged row `j` with row `exchanges[0, j]`."""

    def __init__(self, a: Stack) -> None:
        self._a, self.flag = a, new_flag(a)
        steps = min(a.rows, a.columns)
        self.exchanges, self.pivots = a.new(1, steps, np.dtype(np.uint32)), a.new(1, steps)
        self._factor(0, steps)

    def _factor(self, left: int, right: int) -> None:
        a, n = self._a, self._a.rows
        for start, stop in pieces(left, right, block_width(n - left, right - left, panel_width(a, left))):
            upper = a.block(start, stop, stop, right)
            if stop - start <= panel_width(a, start):
                factor_panel(a, self.exchanges, self.pivots, self.flag, start, stop, right)
            else:
                self._factor(start, stop)
                substitute(a.block(start, stop, start, stop), upper, lower=True, unit=True)
            subtract_product(a.block(stop, n, stop, right), a.block(stop, n, start, stop), upper)
