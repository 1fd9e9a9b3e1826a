"""Cholesky's factorisation."""

from __future__ import annotations

from spirv import Kernel, Value, minimum
from spirv import math as real

from ..common.elements import Local, Shared, choose
from .blocks import (
    block_width,
    count_shallow,
    count_tiles,
    mirror,
    pieces,
    subtract_product,
    subtract_tile,
    terms_in_flight,
    tile_position,
)
from .scalars import conjugate, divide_by_real, like, minus, multiply_add, real_part
from .stacks import PANEL, Matrix, Stack, new_flag, on_stacks, raise_flag, run
from .teams import LARGEST, Columns, Team, run_teams
from .triangular import Strip, count_strips, substitute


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
        substitute(corner, upper, lower=True, unit=False)
        mirror(lower, upper)
        subtract_product(a.block(stop, n, stop, n), lower, upper)


def _factor_by_panels(a: Stack, flag: Stack) -> None:
    """All workgroups read a corner, so its factor waits in `corners` until the end."""
    n = a.rows
    corners = a.new(n, PANEL)
    for start, stop in pieces(0, n, PANEL):
        last = max(0, start - PANEL)
        strips = count_strips(a.block(start, stop, start, n))
        tiles = count_shallow(a.block(stop, n, stop, n)) if start else 0
        run(_advance, strips + tiles, a.block(last, n, last, n).out, corners.band(start, stop).out, flag.out,
            start - last, stop - start, n - start, strips)  # fmt: skip
    run(_place_corners, count_tiles(corners), a.out, corners, n)


def _advance(
    k: Kernel, a: Matrix, corners: Matrix, flag: Matrix, depth: Value, rows: Value, columns: Value, strips: Value
) -> None:
    """The first `depth` rows and columns of `a` are factors whose product is still to be subtracted from the rest.

    The first workgroups do that for the next `rows`, and factor them. Meanwhile the others do it for all below.
    """
    with k.when(k.group < strips):
        _factor_band(k, a, corners, flag, depth, rows, columns)
    with k.when(k.group >= strips):
        rest, side = depth + rows, columns - rows
        blocks = a.starting_at(rest, rest), a.starting_at(rest, 0), a.starting_at(0, rest)
        subtract_tile(k, *blocks, side, side, depth, upper=True, skipped=strips)


def _factor_band(
    k: Kernel, a: Matrix, corners: Matrix, flag: Matrix, depth: Value, rows: Value, columns: Value
) -> None:
    """Some rows of U, and their mirror. Each workgroup factors the corner for itself, beside its own columns."""
    strip, width = Strip(k, rows, columns), k.group_size // PANEL
    a, y, x, stride = a.member(strip.member), strip.y, strip.x, PANEL + width
    left, above, a = a.starting_at(depth, 0), a.starting_at(0, depth), a.starting_at(depth, depth)
    tile, places = Shared(k, a.dtype, PANEL * stride), [x + n for n in range(0, stride, width)]
    own_columns = [*(minimum(place, rows - 1) for place in places[:-1]), strip.column]
    elements = [a.load(minimum(strip.row, column), column) for column in own_columns]
    totals, count = [Local(a.zero) for _ in places], terms_in_flight(a)
    with k.loop(0, depth, count) as first:
        for t in (first + n for n in range(count)):
            of_left = left.load(strip.row, t)
            for column, total in zip(own_columns, totals):
                total.store(multiply_add(of_left, above.load(t, column), total.load()))
    for place, element, total in zip(places, elements, totals):
        tile[y * stride + place] = minus(element, total.load())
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
