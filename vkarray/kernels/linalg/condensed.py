"""Householder's reductions of a Hermitian matrix to tridiagonal form, and of any other to bidiagonal form.

A step clears one column. It needs the whole product of the last reflector with the matrix, so workgroups can share it
only within a dispatch of its own. One is enough, as each step leaves its reflection *pending*: the next one applies
that in the pass over the matrix that gives its own product. Every workgroup finds the reflector for itself.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from spirv import Kernel, Value, maximum, minimum, select
from spirv.memory import Array

from ... import thresholds
from ..common.elements import REGISTER, DType, Element, Local, Shared, choose
from .compact import minus, multiply_add, plus, scaled, times
from .householder import find_reflector
from .rotations import squared_norm
from .scalars import conjugate, like, real_part
from .stacks import Matrix, Stack, on_stacks, run

# The rows of the notes. Each step has an entry in the first three. In the last two, products take turns.
DIAGONAL, BETAS, TAUS, _PRODUCTS = range(4)
NOTES = 5

_NARROWEST_STRIP = 8  # Columns, which fill whole sectors of a cache.
_MOST_LANES = 32  # Threads that share a column.
_IN_FLIGHT = 8  # Rows that a thread loads before it needs the first.
_FAN = 16  # Terms of a workgroup's sum that one thread adds.


def headroom(dtype: DType) -> float:
    """What the largest entry should be near. No sum of squares then overflows, and few underflow."""
    return 2.0 ** (np.finfo(dtype).maxexp // 2 - 24)


@on_stacks
def tridiagonalise(a: Stack, kept: int) -> tuple[Stack, Stack]:
    """The notes, with the subdiagonal in `BETAS`, and the vectors of the last reflectors. It spoils `a`.

    That of step j is in row `j % kept`, from column j + 1 on. At least two must be kept.
    """
    n = a.rows
    notes, vectors = a.new(NOTES, n), a.new(kept, n)
    _run_steps(a, notes, vectors, [(n - j - 1, n - j - 1) for j in range(n)], hermitian=True)
    return notes, vectors


@on_stacks
def bidiagonalise(a: Stack) -> Stack:
    """For matrices that are not wide: the notes, with the two diagonals interleaved in `BETAS`. It spoils `a`.

    Odd steps clear a row, as a column of the transpose.
    """
    m, n = a.rows, a.columns
    notes = a.new(NOTES, m + n)
    shapes = [shape for j in range(n) for shape in ((m - j, n - j - 1), (n - j - 1, m - j - 1))]
    _run_steps(a, notes, a.new(2, m), shapes[:-1], hermitian=False)
    return notes


def _run_steps(a: Stack, notes: Stack, vectors: Stack, shapes: list[tuple[int, int]], *, hermitian: bool) -> None:
    """`shapes` has that of the block which each step reflects."""
    threads = a.device.limits.group_size
    arguments = a.out, notes.out, vectors.out, hermitian, a.rows, a.columns, vectors.rows
    # Emulated arithmetic outlasts a dispatch, and has loops that would soon add up to `Target.loop_limit`.
    emulated = a.device.adapter.target.emulates(REGISTER[a.dtype])
    alone = 0 if emulated else min(thresholds.CONDENSED_BY_ONE_GROUP, threads)
    for step, (rows, columns) in enumerate(shapes):
        if max(rows, columns) < alone:
            passes = sum(map(math.prod, shapes[step:])) // (a.rows * a.columns) + 1
            run(_last_steps, a.number, *arguments, step, len(shapes), passes=passes)
            return
        wanted = min(-(-columns // _NARROWEST_STRIP), thresholds.BUSY_GROUPS // a.number)
        strips = max(wanted, -(-max(rows, columns) // threads), 1)
        run(_one_step, a.number * strips, *arguments, step, strips)


def _one_step(k: Kernel, a: Matrix, notes: Matrix, vectors: Matrix, hermitian: bool, *sizes: Value) -> None:
    m, n, kept, step, strips = sizes
    a, notes, vectors = (x.member(k.group // strips) for x in (a, notes, vectors))
    _Step(k, a, notes, vectors, hermitian, m, n, kept, step).run(k.group % strips, strips)


def _last_steps(k: Kernel, a: Matrix, notes: Matrix, vectors: Matrix, hermitian: bool, *sizes: Value) -> None:
    m, n, kept, first, stop = sizes
    k.share_buffers()
    a, notes, vectors = (x.member(k.group) for x in (a, notes, vectors))
    with k.loop(first, stop) as step:
        _Step(k, a, notes, vectors, hermitian, m, n, kept, step).run(step.like(0), step.like(1))
        k.barrier(buffers=True)


class _Share(NamedTuple):
    """A workgroup has a strip of columns. Each column has some threads, its lanes, which take its rows in turn."""

    column: Value  # Safe to load, even for a thread that is not active.
    lane: Value
    lanes: Value
    apart: Value  # The distance between the threads of one column.
    active: Value


class _Step:
    """Clearing column `j` below row `top`.

    With the last step's vector v, the pending reflection subtracts `w v^T` or, if Hermitian, `w v^H + v w^H`.
    """

    def __init__(self, k: Kernel, a: Matrix, notes: Matrix, vectors: Matrix, hermitian: bool, *sizes: Value) -> None:
        m, n, self._kept, step = sizes
        self._k, self._notes, self._vectors, self._hermitian, self._step = k, notes, vectors, hermitian, step
        self._last = maximum(step, 1) - 1
        self._j, self._top = (step, step + 1) if hermitian else (step >> 1, (step + 1) >> 1)
        self._turned = turned = (step & int(not hermitian)) != 0
        self._a = a._replace(down=select(turned, a.across, a.down), across=select(turned, a.down, a.across))
        self._rows, self._columns = select(turned, n, m), select(turned, m, n)
        self._emulated = k.target.emulates(REGISTER[a.dtype])
        self._boards = [k.shared(REGISTER[a.dtype], length) for length in (k.group_size, k.group_size // _FAN)]
        self._shift = self._find_shift() if hermitian else None

    def run(self, strip: Value, strips: Value) -> None:
        """There must be a strip for each chunk of rows, to store that chunk of the vector. Has barriers."""
        k, a, j, top, rows = self._k, self._a, self._j, self._top, self._rows
        share = self._share(strip, strips)
        (v_own, w_own), (_, w_j) = self._pending(share.column), self._pending(j)
        xs, ws = (Shared(k, a.dtype, k.group_size) for _ in range(2))
        vs, alpha = Shared(k, a.dtype, k.group_size if self._hermitian else 1), Shared(k, a.dtype, 1)
        squares, own_x, head, along = k.variable(real_part(a.zero)), Local(a.zero), Local(a.zero), Local(a.zero)

        with k.loop(top, rows, k.group_size) as chunk:
            # First a thread for each row brings column j up to date. In that column, v is 1.
            row = minimum(chunk + k.thread, rows - 1)
            v, w = self._pending(row)
            if self._hermitian:
                x, vs[k.thread] = minus(conjugate(a.load(j, row)), multiply_add(v, conjugate(w_j), w)), v
            else:
                x = minus(a.load(row, j), w)
            with k.when(chunk + k.thread == top):
                alpha[0] = x
            x = choose((chunk + k.thread > top) & (chunk + k.thread < rows), x, a.zero)
            xs[k.thread], ws[k.thread] = x, w
            squares.store(squares.load() + squared_norm(x))
            own_x.store(choose(chunk == top + strip * k.group_size, x, own_x.load()))
            k.barrier()
            with k.when(share.active), self._sweep(share, chunk) as places:
                for (i, real), old in zip(places, [a.load(i, share.column) for i, _ in places]):
                    new = minus(old, self._change(vs, ws, i - chunk, v_own, w_own))
                    with k.when(real):
                        a.store(i, share.column, new)
                    along.store(choose(real, multiply_add(conjugate(xs[i - chunk]), new, along.load()), along.load()))
                    head.store(choose(real & (i == top), new, head.load()))
            k.barrier()

        xs[k.thread] = along.load()
        tail_squares = self._total(squares.load())
        beta, tau, scale = find_reflector(choose(top < rows, alpha[0], a.zero), tail_squares)
        with k.when(share.active & (share.lane == 0)):
            with k.loop(1, share.lanes) as lane:
                along.store(plus(along.load(), xs[k.thread + lane * share.apart]))
            product = times(conjugate(tau), multiply_add(conjugate(scale), along.load(), head.load()))
            self._notes.store((self._step & 1) + _PRODUCTS, share.column, product)
        row = top + strip * k.group_size + k.thread
        with k.when(row < rows):
            self._vectors.store(
                self._step % self._kept, row, choose(row == top, like(tau, 1), times(own_x.load(), scale))
            )
        with k.when((strip == 0) & (k.thread == 0)):
            self._notes.store(BETAS, self._step, beta)
            self._notes.store(TAUS, self._step, tau)
            if self._hermitian:
                self._notes.store(DIAGONAL, j, like(tau, real_part(a.load(j, j)) - 2 * real_part(w_j)))

    def _share(self, strip: Value, strips: Value) -> _Share:
        k, first = self._k, self._j + 1
        width = maximum((self._columns - first + strips - 1) // strips, 1)
        lanes = minimum(width.like(k.group_size) // width, _MOST_LANES)
        # Neighbouring threads take neighbouring elements, whichever way the matrix is turned.
        lane = select(self._turned, k.thread % lanes, k.thread // width)
        column = first + strip * width + select(self._turned, k.thread // lanes, k.thread % width)
        active = (k.thread < width * lanes) & (column < self._columns)
        return _Share(minimum(column, self._columns - 1), lane, lanes, select(self._turned, 1, width), active)

    @contextmanager
    def _sweep(self, share: _Share, chunk: Value) -> Iterator[list[tuple[Value, Value]]]:
        """This thread's rows of a chunk, several a turn so that their loads overlap, and whether each is real."""
        stop, count = minimum(chunk + self._k.group_size, self._rows), 1 if self._emulated else _IN_FLIGHT
        with self._k.loop(chunk + share.lane, stop, share.lanes * count) as first:
            yield [(minimum(row, stop - 1), row < stop) for row in (first + share.lanes * i for i in range(count))]

    def _change(self, vs: Shared, ws: Shared, place: Value, v: Element, w: Element) -> Element:
        if not self._hermitian:
            return times(ws[place], v)
        # Each product is rounded alone, so that the two triangles stay alike.
        return plus(times(ws[place], conjugate(v)), times(vs[place], conjugate(w)))

    def _left_by_last(self, index: Value) -> tuple[Element, Element]:
        """An element of the last step's vector, and one of its product. Before the first step, they are zero."""
        v = self._vectors.load(self._last % self._kept, index)
        product = self._notes.load((self._last & 1) + _PRODUCTS, index)
        return choose(self._step == 0, self._a.zero, v), choose(self._step == 0, self._a.zero, product)

    def _pending(self, index: Value) -> tuple[Element, Element]:
        """An element of v, and one of w."""
        v, product = self._left_by_last(index)
        return v, product if self._shift is None else plus(conjugate(product), scaled(v, self._shift))

    def _find_shift(self) -> Value:
        """The multiple of v in w, which stands for the part that the reflections of the two sides have in common."""
        k, inner = self._k, Local(self._a.zero)
        tau = choose(self._step == 0, self._a.zero, self._notes.load(TAUS, self._last))
        with k.loop(self._j + k.thread, self._rows, k.group_size) as i:
            inner.store(multiply_add(*self._left_by_last(i), inner.load()))
        return self._total(real_part(times(tau, inner.load()))) * -0.5

    def _total(self, x: Value) -> Value:
        """The sum over the workgroup, which is the same in every thread and every workgroup. Has barriers."""
        k, (terms, sums) = self._k, self._boards

        def added(board: Array, first: Value | int, count: int, step: int) -> Value:
            total = k.variable(x.like(0))
            with k.loop(0, k.hidden_zero() + count if self._emulated else count) as i:
                total.store(total.load() + board[i * step + first])
            return total.load()

        terms[k.thread] = x
        k.barrier()
        with k.when(k.thread < sums.length):
            sums[k.thread] = added(terms, k.thread, _FAN, sums.length)
        k.barrier()
        return added(sums, 0, sums.length, 1)
