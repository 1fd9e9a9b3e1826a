"""Substitution for few right-hand sides. A workgroup takes one, and goes down it by panels.

Each row waits for the one before, so that chain holds only a shuffle, a division and a multiply-add. The rest of a
panel's terms are shared among all threads, which load them while the panel before is being solved.
"""

from __future__ import annotations

from spirv import Kernel, Value, minimum, select

from ... import thresholds
from ..common.elements import REGISTER, DType, Local, Shared, choose
from ..common.subgroups import Team
from .scalars import divide, minus, multiply_add, plus
from .stacks import PANEL, Matrix, Stack, run

_THREADS = PANEL * PANEL
_PITCH = PANEL + 1  # A gap spares the banks conflicts.


def suits(b: Stack) -> bool:
    """Every column reads the triangle for itself, which pays only while the device has workgroups to spare."""
    if b.columns > 1 and b.number * b.columns > thresholds.NARROW_SUBSTITUTION:
        return False
    return b.device.limits.group_size >= _THREADS and not b.device.adapter.target.emulates(REGISTER[b.dtype])


def most_rows(dtype: DType) -> int:
    """A thread has registers for one element of each panel."""
    return _THREADS if dtype.itemsize <= 8 else _THREADS // 2


def solve_lower(lower: Stack, b: Stack, unit: bool) -> None:
    sizes = b.rows, b.columns, int(unit), int(abs(lower.down) < abs(lower.across))
    run(_solve_narrow, b.number * b.columns, b.out, lower, *sizes, group_size=_THREADS, passes=b.columns)


def _solve_narrow(k: Kernel, b: Matrix, lower: Matrix, rows: Value, columns: Value, unit: Value, turned: Value) -> None:
    """Threads cover a square of the triangle. Neighbours load neighbouring elements, even if it is `turned`."""
    b, lower, column = b.member(k.group // columns), lower.member(k.group // columns), k.group % columns
    slow, fast = k.thread // PANEL, k.thread % PANEL
    y, x = select(turned != 0, fast, slow), select(turned != 0, slow, fast)
    terms = [x + first for first in range(0, most_rows(b.dtype) - PANEL, PANEL)]
    solution, remainders = Shared(k, b.dtype, _THREADS), Shared(k, b.dtype, PANEL)
    corner, shares = (Shared(k, b.dtype, PANEL * _PITCH) for _ in range(2))
    of_corner, *of_terms = (Local(b.zero) for _ in range(1 + len(terms)))
    team = Team(k)

    def fetch(top: Value) -> None:
        row = minimum(top + y, rows - 1)
        for t, element in zip([top + x, *terms], [of_corner, *of_terms]):
            element.store(lower.load(row, minimum(t, row)))

    fetch(rows.like(0))
    solution[k.thread] = b.zero
    with k.when(k.thread < rows):
        solution[k.thread] = b.load(k.thread, column)
    k.barrier()
    with k.loop(0, rows, PANEL) as top:
        share = b.zero
        for t, element in zip(terms, of_terms):
            share = choose(t < top, multiply_add(element.load(), solution[t], share), share)
        shares[x * _PITCH + y], corner[x * _PITCH + y] = share, of_corner.load()
        fetch(top + PANEL)
        k.barrier()
        with k.when(k.thread < PANEL):
            sums = [shares[i * _PITCH + k.thread] for i in range(PANEL)]
            while len(sums) > 1:
                sums = [*map(plus, sums[::2], sums[1::2])]
            remainders[k.thread] = minus(solution[top + k.thread], sums[0])
        k.barrier()
        with k.when(team.index == 0):
            _solve_corner(team, corner, remainders, solution, top, rows, unit)
        k.barrier()
    with k.when(k.thread < rows):
        b.store(k.thread, column, solution[k.thread])


def _solve_corner(
    team: Team, corner: Shared, remainders: Shared, solution: Shared, top: Value, rows: Value, unit: Value
) -> None:
    """The team holds the panel's rows in stripes. Without subgroups it is one thread, which holds them all.

    Rows that are solved already, or lie past the end, are updated too, but never read again.
    """
    k, width = top.k, min(team.width, PANEL)
    own = [first + team.invocation % width for first in range(0, PANEL, width)]
    held = [Local(remainders[row]) for row in own]
    with k.loop(0, minimum(rows - top, PANEL)) as t:
        diagonal, factors = corner[t * _PITCH + t], [corner[t * _PITCH + row] for row in own]
        offered = held[0].load()
        for row, remainder in zip(own[1:], held[1:]):
            offered = choose(row == t, remainder.load(), offered)
        solved = Local(team.shuffle(offered, corner.dtype, t % width))
        with k.when(unit == 0):
            solved.store(divide(solved.load(), diagonal))
        for factor, remainder in zip(factors, held):
            remainder.store(multiply_add(-factor, solved.load(), remainder.load()))
        with k.when(team.invocation == 0):
            solution[top + t] = solved.load()
