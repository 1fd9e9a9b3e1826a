"""Cholesky's factorisation."""

from __future__ import annotations

from spirv import Kernel, Value
from spirv import math as real

from ..common.elements import choose
from .blocks import mirror, pieces, solve_lower, subtract_product
from .scalars import conjugate, divide_by_real, like, multiply_add, real_part
from .stacks import Matrix, Stack, new_flag, on_stacks, raise_flag
from .teams import LARGEST, Columns, Team, run_teams


@on_stacks
def factor(a: Stack) -> tuple[Stack, Stack]:
    """Read the upper triangle, and leave U there and its conjugate transpose below.

    Returns the stack, and a flag that is raised if any matrix is not positive definite.
    """
    _factor(a, flag := new_flag(a))
    return a, flag


def _factor(a: Stack, flag: Stack) -> None:
    n = a.rows
    if n <= LARGEST:
        run_teams(_factor_small, a.number, n, a.out, flag.out)
        return
    for start, stop in pieces(0, n):
        corner, upper = a.block(start, stop, start, stop), a.block(start, stop, stop, n)
        lower = a.block(stop, n, start, stop)
        _factor(corner, flag)
        solve_lower(corner, upper, unit=False)
        mirror(lower, upper)
        subtract_product(a.block(stop, n, stop, n), lower, upper)


def _factor_small(k: Kernel, a: Matrix, flag: Matrix, teams: Value, n: Value) -> None:
    team = Team(k, teams, n)
    a, own, upper = a.member(team.number), team.place, Columns(team, a.dtype)
    with k.when(team.active), k.loop(0, own + 1) as i:
        upper[i, own] = a.load(i, own)
    with k.loop(0, n) as j:
        k.barrier()
        with k.when(team.active & (own >= j)):
            square = real_part(upper[j, j])
            raise_flag(k, flag, square <= 0)
            root = real.sqrt(square)
            x = choose(own == j, like(a.zero, root), divide_by_real(upper[j, own], root))
            a.store(j, own, x)
            with k.when(own > j):
                upper[j, own] = x
                a.store(own, j, conjugate(x))
        k.barrier()
        with k.when(team.active), k.loop(j + 1, own + 1) as i:
            upper[i, own] = multiply_add(-conjugate(upper[j, i]), upper[j, own], upper[i, own])
