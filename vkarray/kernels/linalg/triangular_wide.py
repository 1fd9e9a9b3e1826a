"""Substitution for many real right-hand sides. A thread takes one, and holds a panel of its rows in registers.

So each element that it loads serves a whole panel, and the threads share nothing but the triangle.
"""

from __future__ import annotations

from spirv import Kernel, Value, compose, fma, minimum, select, vector
from spirv.math import divide

from ... import thresholds
from ..common.elements import REGISTER
from ..common.tiles import real
from .stacks import PANEL, Matrix, Stack, run

_THREADS = 128  # And the most rows, since each thread fetches one column of the triangle.
_VECTOR_BYTES = 16
_TERMS = 4  # That a thread loads while it multiplies the last ones.


def suits(b: Stack) -> bool:
    """With few columns, most of the device would have no thread."""
    if b.columns < thresholds.WIDE_SUBSTITUTION or b.dtype.kind != "f" or not PANEL < b.rows <= _THREADS:
        return False
    fits = _THREADS * (PANEL * b.dtype.itemsize + _VECTOR_BYTES) <= b.device.limits.shared_bytes
    return fits and not b.device.adapter.target.emulates(REGISTER[b.dtype])


def solve_lower(lower: Stack, b: Stack, unit: bool) -> None:
    groups, passes = b.number * -(-b.columns // _THREADS), -(-b.rows // PANEL)
    run(_solve_wide, groups, b.out, lower, b.rows, b.columns, int(unit), group_size=_THREADS, passes=passes)


class _Band:
    """A panel of rows of the triangle in shared memory, by columns. A gap after each spares the banks conflicts."""

    def __init__(self, k: Kernel, lower: Matrix) -> None:
        self._k, self._lower, self._run = k, lower, _VECTOR_BYTES // lower.dtype.itemsize
        self._pitch = PANEL // self._run + 1
        self._vectors = k.shared(vector(REGISTER[lower.dtype], self._run), _THREADS * self._pitch)

    def fetch(self, rows: list[Value]) -> None:
        """Has barriers."""
        k = self._k
        column = [real(self._lower.load(row, minimum(k.thread, row))) for row in rows]
        k.barrier()  # Others may still be reading the last panel.
        for i in range(PANEL // self._run):
            self._vectors[k.thread * self._pitch + i] = compose(column[i * self._run : (i + 1) * self._run])
        k.barrier()

    def column(self, t: Value) -> list[Value]:
        vectors = [self._vectors[t * self._pitch + i] for i in range(PANEL // self._run)]
        return [v[component] for v in vectors for component in range(self._run)]


def _solve_wide(k: Kernel, b: Matrix, lower: Matrix, rows: Value, columns: Value, unit: Value) -> None:
    strips = (columns + (_THREADS - 1)) // _THREADS
    b, band = b.member(k.group // strips), _Band(k, lower.member(k.group // strips))
    column = k.group % strips * _THREADS + k.thread
    with k.loop(0, rows, PANEL) as top:
        own = [minimum(top + i, rows - 1) for i in range(PANEL)]
        band.fetch(own)
        with k.when(column < columns):
            remainders = [k.variable(real(b.load(row, column))) for row in own]
            coming = [k.variable(real(b.load(t, column))) for t in range(_TERMS)]
            with k.loop(0, top, _TERMS) as first:
                known, sums = [x.load() for x in coming], [x.load() for x in remainders]
                for t, x in enumerate(coming):
                    x.store(real(b.load(minimum(first + (_TERMS + t), top), column)))
                for t, solved in enumerate(known):
                    sums = [fma(-factor, solved, total) for factor, total in zip(band.column(first + t), sums)]
                for x, total in zip(remainders, sums):
                    x.store(total)
            sums = [x.load() for x in remainders]
            for t in range(PANEL):
                diagonal, *below = band.column(top + t)[t:]
                solved = select(unit != 0, sums[0], divide(sums[0], diagonal))
                sums = [fma(-factor, solved, total) for factor, total in zip(below, sums[1:])]
                with k.when(top + t < rows):
                    b.store(top + t, column, solved)
