"""Tridiagonal systems, by elimination with partial pivoting. A thread takes one right-hand side of one system."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from spirv import Kernel, Value, minimum, select

from ..common.elements import Element, Local, choose
from ..common.rolled import each, is_emulated
from ..common.tiles import WORD
from .blocks import pieces
from .scalars import divide, is_zero, multiply_add, pivot_size
from .stacks import Matrix, Stack, new_flag, on_stacks, raise_flag, run

_ROWS = 2048  # That one dispatch takes, which bounds its loop.


@on_stacks
def solve(bands: Stack, b: Stack) -> tuple[Stack, Stack]:
    """The solution, and a flag that is raised if any matrix is singular. `bands` is in LAPACK's band storage."""
    return _solve(bands, b, flag := new_flag(b)), flag


@on_stacks
def solve_unchecked(bands: Stack, b: Stack) -> Stack:
    """Nothing reads its flag, which so need not be cleared."""
    return _solve(bands, b, b._replace(number=1).new(1, 1, WORD))


def _solve(bands: Stack, b: Stack, flag: Stack) -> Stack:
    """A row of U is stored as its two entries right of the diagonal and its right-hand side, divided by its pivot."""
    n, threads = b.rows, b.number * b.columns
    x, groups = b.new(n, b.columns), b.launcher.groups_for(threads)
    # Neighbouring threads have neighbouring places in these, whatever the shape of `b`.
    first, second, right = (b.new(n, b.columns)._replace(step=b.columns, down=threads) for _ in range(3))
    for rows in pieces(0, n, _ROWS):
        run(_eliminate, groups, bands, b, first.out, second.out, right.out, flag.out, threads, b.columns, n, *rows)
    for rows in reversed(pieces(0, n, _ROWS)):
        run(_substitute, groups, x.out, first, second, right, threads, b.columns, n, *rows)
    return x


@contextmanager
def _each_column(k: Kernel, threads: Value, columns: Value) -> Iterator[tuple[Value, Value]]:
    number = k.group * k.group_size + k.thread
    with k.when(number < threads):
        yield number // columns, number % columns


def _eliminate(
    k: Kernel, bands: Matrix, b: Matrix, first: Matrix, second: Matrix, right: Matrix, flag: Matrix, threads: Value,
    columns: Value, n: Value, start: Value, stop: Value,
) -> None:  # fmt: skip
    """Of the row in hand and the next, one goes to U and the other is kept. Between dispatches it waits in U too."""
    with _each_column(k, threads, columns) as (member, column):
        bands, b, zero = bands.member(member), b.member(member), b.zero
        upper = [matrix.member(member) for matrix in (first, second, right)]

        def given(i: Value) -> list[Element]:
            """The three entries of row i and its right-hand side. What lies outside the matrix is zero."""
            row = minimum(i, n - 1)
            below = bands.load(2, select(row == 0, row, row - 1))
            above = choose(row + 1 < n, bands.load(0, minimum(row + 1, n - 1)), zero)
            return [choose(i < n, x, zero) for x in (below, bands.load(1, row), above, b.load(row, column))]

        kept = [Local(x) for x in given(start)[1:]]
        with k.when(start != 0):
            for entry, matrix in zip(kept, upper):
                entry.store(matrix.load(start, column))
        # The loads of the next turn travel during the arithmetic, unless software float64 needs their registers.
        coming = [] if is_emulated(zero) else [Local(x) for x in given(start + 1)]
        with k.loop(start, stop) as i:
            own = [kept[0].load(), kept[1].load(), zero, kept[2].load()]
            following = [x.load() for x in coming] or given(i + 1)
            for entry, x in zip(coming, given(i + 2) if coming else ()):
                entry.store(x)
            swaps = pivot_size(following[0]) > pivot_size(own[0])
            pivot, *heads = (choose(swaps, y, x) for x, y in zip(own, following))
            lead, *others = (choose(swaps, x, y) for x, y in zip(own, following))
            raise_flag(k, flag, is_zero(pivot))
            ratio, *divided = each(lambda x: divide(x, pivot), [lead, *heads])
            factor = -choose(is_zero(pivot), lead, ratio)
            for entry, x in zip(kept, each(partial(multiply_add, factor), heads, others)):
                entry.store(x)
            for matrix, x in zip(upper, divided):
                matrix.store(i, column, x)
        with k.when(stop < n):
            for entry, matrix in zip(kept, upper):
                matrix.store(stop, column, entry.load())


def _substitute(
    k: Kernel, x: Matrix, first: Matrix, second: Matrix, right: Matrix, threads: Value, columns: Value, n: Value,
    start: Value, stop: Value,
) -> None:  # fmt: skip
    with _each_column(k, threads, columns) as (member, column):
        x, *upper = (matrix.member(member) for matrix in (x, first, second, right))
        near, far = (Local(choose(i < n, x.load(minimum(i, n - 1), column), x.zero)) for i in (stop, stop + 1))
        coming = [Local(matrix.load(stop - 1, column)) for matrix in upper]
        with k.loop(start, stop) as turn:
            i = stop - 1 - (turn - start)
            of_near, of_far, remainder = (entry.load() for entry in coming)
            for entry, matrix in zip(coming, upper):
                entry.store(matrix.load(select(i == 0, i, i - 1), column))
            solved = multiply_add(-of_near, near.load(), multiply_add(-of_far, far.load(), remainder))
            far.store(near.load())
            near.store(solved)
            x.store(i, column, solved)
