"""What the blocked factorisations are made of: products subtracted from a block, and triangular solves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spirv import Kernel, Value, minimum

from ... import thresholds
from ..common.elements import Element, Local, Shared
from ..common.rolled import is_emulated
from ..matmul.products import partial_products
from .scalars import conjugate, divide, minus, multiply_add, plus
from .stacks import PANEL, Matrix, Stack, panel_position, run

_BLOCK = 256
_SHARE = (4, 2)  # The rows and columns that a thread updates.
_TERMS = 8  # That a thread loads before it needs the first.
_MOST_SOLVED = 128  # Rows of a triangle that one kernel solves.


def block_width(height: int, width: int, narrowest: int = PANEL) -> int:
    """How to cut so many columns. Deep products are the quickest, but blocks take twice the dispatches of panels."""
    if width > _BLOCK and height > thresholds.LARGEST_UNBLOCKED:
        return _BLOCK
    return PANEL if width > PANEL else narrowest


def pieces(start: int, stop: int, width: int) -> list[tuple[int, int]]:
    return [(first, min(first + width, stop)) for first in range(start, stop, width)]


def product_parts(a: Stack, b: Stack) -> tuple[Stack, int]:
    """Matrices whose sum is `a @ b`, and how many there are to each. Those of one product lie `a.number` apart."""
    parts = partial_products(a.launcher, a.strided, b.strided)
    joined = parts.view.reshaped((parts.view.shape[0] * a.number, a.rows, b.columns))
    assert joined is not None
    return Stack.of(a.launcher, parts._replace(view=joined)), parts.view.shape[0]


def sum_parts(k: Kernel, parts: Matrix, count: Value, number: Value, member: Value, *index: Value) -> Element:
    """One element of a product from `product_parts`."""
    total = Local(parts.zero)
    with k.loop(0, count) as part:
        total.store(plus(total.load(), parts.member(part * number + member).load(*index)))
    return total.load()


def subtract_product(c: Stack, a: Stack, b: Stack, *, upper: bool = False) -> None:
    """`c -= a @ b`. Neither factor may overlap `c`. If only its `upper` triangle is needed, the rest may be spoilt."""
    if not (c.rows and c.columns):
        return
    if a.columns <= PANEL:
        # So shallow a product costs no more than its result's trip to memory, which this saves.
        run(_subtract_shallow, count_tiles(c, *_SHARE), c.out, a, b, c.rows, c.columns, a.columns, int(upper))
    else:
        run(_subtract_parts, count_tiles(c), c.out, *product_parts(a, b), c.number, c.rows, c.columns)


def count_tiles(c: Stack, tall: int = 1, wide: int = 1) -> int:
    """The workgroups that cover a stack if each thread takes `tall` by `wide` elements."""
    height = c.device.limits.group_size // PANEL
    return c.number * -(-c.rows // (height * tall)) * -(-c.columns // (PANEL * wide))


@contextmanager
def tile_position(
    k: Kernel, rows: Value, columns: Value, tall: int = 1, wide: int = 1
) -> Iterator[tuple[Value, Value, Value]]:
    """This thread's matrix, and its first row and column, if it has any."""
    y, x, height = panel_position(k)
    down, across = (rows + (height * tall - 1)) // (height * tall), (columns + (PANEL * wide - 1)) // (PANEL * wide)
    row, column = k.group // across % down * (height * tall) + y, k.group % across * (PANEL * wide) + x
    with k.when((row < rows) & (column < columns)):
        yield k.group // (down * across), row, column


def _terms(like: Matrix) -> int:
    return 1 if is_emulated(like.zero) else _TERMS * 8 // max(8, like.dtype.itemsize)


def _subtract_shallow(k: Kernel, c: Matrix, a: Matrix, b: Matrix, *sizes: Value) -> None:
    rows, columns, depth, upper = sizes
    with (
        tile_position(k, rows, columns, *_SHARE) as (member, top, left),
        k.when((upper == 0) | (top < left + PANEL * _SHARE[1])),
    ):
        c, a, b = (x.member(member) for x in (c, a, b))
        own_rows = [top + i * (k.group_size // PANEL) for i in range(_SHARE[0])]
        own_columns = [left + j * PANEL for j in range(_SHARE[1])]
        totals = [[Local(c.zero) for _ in own_columns] for _ in own_rows]

        def add_terms(start: Value | int, stop: Value, count: int) -> None:
            with k.loop(start, stop, count) as first:
                for t in (first + n for n in range(count)):
                    of_b = [b.load(t, minimum(j, columns - 1)) for j in own_columns]
                    for i, row in zip(own_rows, totals):
                        of_a = a.load(minimum(i, rows - 1), t)
                        for x, total in zip(of_b, row):
                            total.store(multiply_add(of_a, x, total.load()))

        def load_own() -> list[list[Element]]:
            return [[c.load(minimum(i, rows - 1), minimum(j, columns - 1)) for j in own_columns] for i in own_rows]

        # Where there are registers to spare, these loads travel while the terms are added.
        count = max(1, _terms(c) // 2)
        old = load_own() if count > 1 else None
        add_terms(0, whole := depth // count * count, count)
        if count > 1:
            add_terms(whole, depth, 1)
        for i, row, olds in zip(own_rows, totals, old or load_own()):
            for j, total, x in zip(own_columns, row, olds):
                with k.when((i < rows) & (j < columns)):
                    c.store(i, j, minus(x, total.load()))


def _subtract_parts(k: Kernel, c: Matrix, parts: Matrix, count: Value, number: Value, *shape: Value) -> None:
    with tile_position(k, shape[0], shape[1]) as (member, i, j):
        c = c.member(member)
        c.store(i, j, minus(c.load(i, j), sum_parts(k, parts, count, number, member, i, j)))


def mirror(to: Stack, source: Stack) -> None:
    """Store the conjugate transpose."""
    run(_conjugate, count_tiles(to), to.out, source.transposed, to.rows, to.columns)


def _conjugate(k: Kernel, to: Matrix, source: Matrix, rows: Value, columns: Value) -> None:
    with tile_position(k, rows, columns) as (member, i, j):
        to.member(member).store(i, j, conjugate(source.member(member).load(i, j)))


def solve_lower(lower: Stack, b: Stack, *, unit: bool) -> None:
    """Replace `b` by the solution. Only the lower triangle is read and, if it is `unit`, its diagonal is ignored."""
    n = lower.rows
    if not b.columns:
        return
    limits = b.device.limits
    fitting = (limits.shared_bytes // b.dtype.itemsize - PANEL * PANEL) // (limits.group_size // PANEL)
    most = min(_MOST_SOLVED, fitting // PANEL * PANEL)
    if n <= most:
        run(_solve_lower, count_strips(b), b.out, lower, n, b.columns, int(unit), (most,))
        return
    for start, stop in pieces(0, n, 2 * most if n > thresholds.LARGEST_UNBLOCKED and n > 2 * most else most):
        solved = b.band(start, stop)
        solve_lower(lower.block(start, stop, start, stop), solved, unit=unit)
        subtract_product(b.band(stop, n), lower.block(stop, n, start, stop), solved)


def solve_upper(upper: Stack, b: Stack) -> None:
    """With its rows and columns reversed, an upper triangle is a lower one."""
    solve_lower(upper.upside_down().transposed.upside_down().transposed, b.upside_down(), unit=False)


def count_strips(b: Stack) -> int:
    """The workgroups for `Strip`."""
    return b.number * -(-b.columns // (b.device.limits.group_size // PANEL))


class Strip:
    """A workgroup's columns of a matrix that has `PANEL` rows at most, an element to a thread."""

    def __init__(self, k: Kernel, rows: Value, columns: Value) -> None:
        self._k, self._rows, width = k, rows, k.group_size // PANEL
        strips = (columns + (width - 1)) // width
        row, self._within = k.thread // width, k.thread % width
        column = k.group % strips * width + self._within
        self.member, self.inside = k.group // strips, (row < rows) & (column < columns)
        # Threads past an edge repeat the work of those on it.
        self.row, self.column = minimum(row, rows - 1), minimum(column, columns - 1)

    def substitute(
        self, b: Matrix, x: Element, coefficient: Callable[[Value], Element], finish: Callable[[Element], Element]
    ) -> None:
        """Forward substitution: store in `b` the `finish` of `x`, less each earlier row times its `coefficient`."""
        k, width = self._k, self._k.group_size // PANEL
        known, remainder = Shared(k, b.dtype, k.group_size), Local(x)
        with k.loop(0, self._rows) as t:
            with k.when(k.thread // width == t):
                known[k.thread] = finish(remainder.load())
            k.barrier()
            remainder.store(multiply_add(-coefficient(t), known[t * width + self._within], remainder.load()))
        with k.when(self.inside):
            b.store(self.row, self.column, known[k.thread])


def _solve_lower(
    k: Kernel, b: Matrix, lower: Matrix, rows: Value, columns: Value, unit: Value, most: tuple[int]
) -> None:
    """A workgroup takes some columns, and goes down them by panels. What it has solved stays in shared memory."""
    strip, width, count = Strip(k, rows, columns), k.group_size // PANEL, _terms(b)
    b, lower, y, x = b.member(strip.member), lower.member(strip.member), k.thread // width, k.thread % width
    known, corner = Shared(k, b.dtype, most[0] * width), Shared(k, b.dtype, PANEL * PANEL)
    with k.loop(0, rows, PANEL) as top:
        row = minimum(top + y, rows - 1)
        for t in (x + n for n in range(0, PANEL, width)):
            corner[y * PANEL + t] = lower.load(row, minimum(top + t, row))
        diagonal, remainder = lower.load(row, row), Local(b.load(row, strip.column))
        with k.loop(0, top, count) as first:
            for t in (first + n for n in range(count)):
                remainder.store(multiply_add(-lower.load(row, t), known[t * width + x], remainder.load()))
        with k.loop(0, minimum(rows - top, PANEL)) as t:
            with k.when(y == t):
                solved = Local(remainder.load())
                with k.when(unit == 0):
                    solved.store(divide(solved.load(), diagonal))
                known[row * width + x] = solved.load()
            k.barrier()
            remainder.store(multiply_add(-corner[y * PANEL + t], known[(top + t) * width + x], remainder.load()))
        k.barrier()
        with k.when(strip.inside & (top + y < rows)):
            b.store(row, strip.column, known[row * width + x])
