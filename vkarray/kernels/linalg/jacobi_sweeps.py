"""Between the sweeps of large matrices: sorting them, and judging how near to diagonal they are.

With the diagonal in order, close values share a band. Apart, they would slow convergence to linear.
"""

from __future__ import annotations

from spirv import U32, Kernel, Value, minimum, select
from spirv import math as real

from ..common.tiles import WORD
from .blocks import count_tiles, tile_position
from .jacobi import sort_key
from .rotations import squared_norm
from .scalars import real_part
from .stacks import PANEL, Matrix, Stack, each_member, new_flag, on_stacks, panel_position, raise_flag, run, run_each


@on_stacks
def put_in_order(work: Stack, allowed: Stack, hermitian: bool) -> tuple[Stack, Stack, Stack, Stack]:
    """`work` holds the matrices, then their left vectors, then any right ones.

    Returns it in order; the eigenvalues or singular values so far, in NumPy's order; the tolerances for a sweep; and a
    flag that is raised if the norm of what is off any diagonal is above `allowed`.
    """
    count, n = allowed.number, work.rows
    ordered, ranks, tolerances = work.new(n, n), allowed.new(1, n, WORD), allowed.new(1, 2)
    values, squares, unfinished = allowed.new(1, n), allowed.new(1, n), new_flag(work)
    bands = -(-n // (work.device.limits.group_size // PANEL))
    run(_survey, count * bands, work, ranks.out, values.out, squares.out, n, bands, hermitian)
    run_each(_judge, squares, allowed, tolerances.out, unfinished.out, n)
    run(_reorder, count_tiles(work), ordered.out, work, ranks, count, n)
    return ordered, values, tolerances, unfinished


def _survey(
    k: Kernel, a: Matrix, ranks: Matrix, values: Matrix, squares: Matrix, n: Value, bands: Value, hermitian: bool
) -> None:
    """For each row: the rank of its diagonal entry, and the sum of the squares of the others."""
    a, ranks, values, squares = (matrix.member(k.group // bands) for matrix in (a, ranks, values, squares))
    y, x, height = panel_position(k)
    counted = k.group % bands * height + y
    row = minimum(counted, n - 1)
    own = sort_key(a.load(row, row), hermitian)
    rank, total = k.variable(n.like(0)), k.variable(own.like(0))
    with k.loop(x, n, PANEL) as column:
        rival = sort_key(a.load(column, column), hermitian)
        ahead = (rival < own) | ((rival == own) & (column < row))
        rank.store(rank.load() + (ahead & (column != row)).to(U32))
        total.store(total.load() + select(column == row, 0, squared_norm(a.load(row, column))))
    counts, sums = k.shared(U32, k.group_size), k.shared(own.type, k.group_size)
    counts[k.thread], sums[k.thread] = rank.load(), total.load()
    k.barrier()
    with k.when((x == 0) & (counted < n)):
        with k.loop(k.thread + 1, k.thread + PANEL) as other:
            rank.store(rank.load() + counts[other])
            total.store(total.load() + sums[other])
        ranks.store(0, row, rank.load())
        values.store(0, rank.load(), own if hermitian else abs(own))
        squares.store(0, row, total.load())


def _judge(
    k: Kernel, squares: Matrix, allowed: Matrix, tolerances: Matrix, unfinished: Matrix, n: Value, count: Value
) -> None:
    """Find the `absolute` and the `cluster` of each matrix's `Tolerance`."""
    with each_member(k, count, squares, allowed, tolerances) as (squares, allowed, tolerances):
        total = k.variable(real_part(squares.zero))
        with k.loop(0, n) as row:
            total.store(total.load() + real_part(squares.load(0, row)))
        limit, remaining = real_part(allowed.load(0, 0)), real.sqrt(total.load())
        raise_flag(k, unfinished, remaining > limit)
        for place, norm in enumerate((limit, remaining)):
            tolerances.store(0, place, norm / (2 * n).to(norm.type))


def _reorder(k: Kernel, to: Matrix, work: Matrix, ranks: Matrix, count: Value, n: Value) -> None:
    """Columns move in all of `work`, and rows too in the matrices themselves."""
    with tile_position(k, n, n) as (member, i, j):
        row, column = (real_part(ranks.member(member % count).load(0, index)) for index in (i, j))
        to.member(member).store(select(member < count, row, i), column, work.member(member).load(i, j))
