"""Very many tiny systems, each in the registers of one thread. The arithmetic is that of a team, step for step."""

from __future__ import annotations

from spirv import BOOL, Kernel, Value, select

from ... import thresholds
from ..common.elements import REGISTER, choose
from .scalars import divide, is_zero, multiplier, multiply_add, pivot_size
from .stacks import Matrix, Stack, raise_flag, run

_MOST_ROWS, _MOST_BYTES = 8, 512
_THREADS = 64  # Each needs most of the registers that a thread can have.


def suits(a: Stack) -> bool:
    small = a.rows <= _MOST_ROWS and a.rows**2 * a.dtype.itemsize <= _MOST_BYTES
    # Emulated arithmetic takes far longer than a team's barriers, and unrolled it would only be slow to compile.
    return small and a.number >= thresholds.UNROLLED_STACK and not a.device.adapter.target.emulates(REGISTER[a.dtype])


def solve(a: Stack, b: Stack, x: Stack, flag: Stack) -> None:
    """Each right-hand side has a thread, which factors the matrix for itself."""
    threads = a.number * b.columns
    run(_solve, -(-threads // _THREADS), a, b, x.out, flag.out, range(a.rows), b.columns, threads, group_size=_THREADS)


def _solve(
    k: Kernel, a: Matrix, b: Matrix, x: Matrix, flag: Matrix, steps: range, columns: Value, threads: Value
) -> None:
    n, number = len(steps), k.group * k.group_size + k.thread
    with k.when(number < threads):
        a, b, x = (matrix.member(number // columns) for matrix in (a, b, x))
        column, singular = number % columns, k.value(BOOL, False)
        rows = [[*(a.load(i, j) for j in steps), b.load(i, column)] for i in steps]
        for j in steps:
            chosen, largest = number.like(j), pivot_size(rows[j][j])
            for i in steps[j + 1 :]:
                larger = (size := pivot_size(rows[i][j])) > largest
                chosen, largest = select(larger, i, chosen), select(larger, size, largest)
            # Registers cannot be indexed, so every row is offered the exchange.
            head = rows[j]
            for i in steps[j + 1 :]:
                rows[j] = [choose(chosen == i, lower, upper) for lower, upper in zip(rows[i], rows[j])]
                rows[i] = [choose(chosen == i, upper, lower) for lower, upper in zip(rows[i], head)]
            singular |= is_zero(rows[j][j])
            for row in rows[j + 1 :]:
                factor = -multiplier(row[j], rows[j][j])
                row[j + 1 :] = [multiply_add(factor, rows[j][t], row[t]) for t in range(j + 1, n + 1)]
        raise_flag(k, flag, singular)
        for i in reversed(steps):
            for t in steps[i + 1 :]:
                rows[i][n] = multiply_add(-rows[i][t], rows[t][n], rows[i][n])
            rows[i][n] = divide(rows[i][n], rows[i][i])
            x.store(i, column, rows[i][n])
