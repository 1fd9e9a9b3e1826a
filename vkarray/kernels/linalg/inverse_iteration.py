"""A step of inverse iteration with real symmetric tridiagonal matrices, a thread to each eigenvalue."""

from __future__ import annotations

from spirv import Kernel, Value, minimum, select
from spirv.math.bits import format_of

from .scalars import real_part
from .stacks import Matrix, Stack, on_stacks, run, sweep

_THREADS = 64  # There are few in all, and each is slow, so they are spread widely.


@on_stacks
def solve_shifted(x: Stack, diagonal: Stack, beside: Stack, shifts: Stack) -> Stack:
    """Divide each column of `x`, in place, by the matrix less its shift. `beside` ends with a zero."""
    n = x.rows
    upper, groups = [x.new(n, n).out for _ in range(2)], -(-n // _THREADS)
    run(_solve_shifted, x.number * groups, x.out, *upper, diagonal, beside, shifts, n, groups, group_size=_THREADS)
    return x


def _solve_shifted(
    k: Kernel, x: Matrix, near: Matrix, far: Matrix, diagonal: Matrix, beside: Matrix, shifts: Matrix, *sizes: Value
) -> None:
    """Elimination with partial pivoting. The upper factor has ones on its diagonal, then `near`, then `far`."""
    n, groups = sizes
    x, near, far, diagonal, beside, shifts = (
        matrix.member(k.group // groups) for matrix in (x, near, far, diagonal, beside, shifts)
    )
    own, zero = k.group % groups * k.group_size + k.thread, real_part(x.zero)
    least, emulated = format_of(zero).roundoff, k.target.emulates(zero.type)

    def entry(matrix: Matrix, row: Value | int, column: Value | int) -> Value:
        return real_part(matrix.load(row, column))

    def equation(i: Value) -> list[Value]:
        """The coefficients of row `i` from the diagonal on, and its right-hand side."""
        i = minimum(i, n - 1)
        return [entry(diagonal, 0, i) - entry(shifts, 0, own), entry(beside, 0, i), entry(x, i, own)]

    with k.when(own < n):
        left = [k.variable(term) for term in equation(n.like(0))]
        with sweep(k, n.like(0), n, 1, emulated=emulated) as rows:
            for (i, real), below in zip(rows, [[entry(beside, 0, i), *equation(i + 1)] for i, _ in rows]):
                above = [left[0].load(), left[1].load(), zero, left[2].load()]
                swap = abs(below[0]) > abs(above[0])
                pivot, *upper = (select(swap, b, a) for a, b in zip(above, below))
                factor, *lower = (select(swap, a, b) for a, b in zip(above, below))
                inverse = 1 / select(abs(pivot) < least, least, pivot)  # The shift makes the matrix singular.
                with k.when(real):
                    for matrix, variable, u, term in zip((near, far, x), left, upper, lower):
                        matrix.store(i, own, u * inverse)
                        variable.store(term - factor * (u * inverse))

        last, before = k.variable(zero), k.variable(zero)
        with sweep(k, n.like(0), n, 1, emulated=emulated) as rows:
            loaded = [[entry(matrix, n - 1 - i, own) for matrix in (near, far, x)] for i, _ in rows]
            for (i, real), (first, second, known) in zip(rows, loaded):
                found = known - second * before.load() - first * last.load()
                before.store(last.load())
                last.store(found)
                with k.when(real):
                    x.store(n - 1 - i, own, found)
