"""Cholesky's factorisation."""

from __future__ import annotations

from spirv import Kernel, Value, minimum
from spirv import math as real

from ..common.elements import Shared, choose
from .blocks import (
    Strip,
    block_width,
    count_strips,
    count_tiles,
    mirror,
    pieces,
    solve_lower,
    subtract_product,
    tile_position,
)
from .scalars import conjugate, divide_by_real, like, multiply_add, real_part
from .stacks import PANEL, Matrix, Stack, new_flag, on_stacks, raise_flag, run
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
    if (width := block_width(n, n)) == PANEL:
        _factor_by_panels(a, flag)
        return
    for start, stop in pieces(0, n, width):
        corner, upper = a.block(start, stop, start, stop), a.block(start, stop, stop, n)
        lower = a.block(stop, n, start, stop)
        _factor(corner, flag)
        solve_lower(corner, upper, unit=False)
        mirror(lower, upper)
        subtract_product(a.block(stop, n, stop, n), lower, upper)


def _factor_by_panels(a: Stack, flag: Stack) -> None:
    """All workgroups read a corner, so its factor waits in `corners` until the end."""
    n = a.rows
    corners = a.new(n, PANEL)
    for start, stop in pieces(0, n, PANEL):
        band = a.block(start, stop, start, n)
        run(_factor_band, count_strips(band), a.block(start, n, start, n).out, corners.band(start, stop).out, flag.out,
            stop - start, n - start)  # fmt: skip
        subtract_product(
            a.block(stop, n, stop, n), a.block(stop, n, start, stop), a.block(start, stop, stop, n), upper=True
        )
    run(_place_corners, count_tiles(corners), a.out, corners, n)


def _factor_band(k: Kernel, a: Matrix, corners: Matrix, flag: Matrix, rows: Value, columns: Value) -> None:
    """The first rows of U, and their mirror. Each workgroup factors the corner for itself, beside its own columns."""
    strip, width = Strip(k, rows, columns), k.group_size // PANEL
    a, y, x, stride = a.member(strip.member), k.thread // width, k.thread % width, PANEL + width
    tile, places = Shared(k, a.dtype, PANEL * stride), [x + n for n in range(0, stride, width)]
    for place, column in zip(places, [*(minimum(place, rows - 1) for place in places[:-1]), strip.column]):
        tile[y * stride + place] = a.load(minimum(strip.row, column), column)
    with k.loop(0, rows) as j:
        k.barrier()
        with k.when(y > j):
            factor = -conjugate(divide_by_real(tile[j * stride + y], real_part(tile[j * stride + j])))
            for place in places:
                tile[y * stride + place] = multiply_add(factor, tile[j * stride + place], tile[y * stride + place])
    k.barrier()
    with k.when(strip.inside & (strip.column >= y)):
        square = real_part(tile[y * stride + y])
        raise_flag(k, flag, square <= 0)
        root = real.sqrt(square)
        u = choose(strip.column == y, like(a.zero, root), divide_by_real(tile[y * stride + places[-1]], root))
        with k.when(strip.column < rows):
            corners.member(strip.member).store(y, strip.column, u)
        with k.when(strip.column >= rows):
            a.store(y, strip.column, u)
            a.store(strip.column, y, conjugate(u))


def _place_corners(k: Kernel, a: Matrix, corners: Matrix, n: Value) -> None:
    with tile_position(k, n, n.like(PANEL)) as (member, i, place):
        a, j = a.member(member), i // PANEL * PANEL + place
        with k.when((j >= i) & (j < n)):
            a.store(j, i, conjugate(u := corners.member(member).load(i, place)))
            a.store(i, j, u)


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
