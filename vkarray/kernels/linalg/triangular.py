"""Triangular systems: substitution in small triangles, and products for all that lies between them."""

from __future__ import annotations

from collections.abc import Callable

from spirv import Kernel, Value, minimum

from ..common.elements import DType, Element, Local, Shared
from . import triangular_narrow, triangular_wide
from .blocks import subtract_product, terms_in_flight
from .scalars import divide, multiply_add
from .stacks import PANEL, Matrix, Stack, on_stacks, run

_MOST_SOLVED = 128  # Rows of a triangle that one kernel solves.


@on_stacks
def solve_triangular(b: Stack, triangle: Stack, lower: bool, unit: bool) -> Stack:
    """`substitute` as an algorithm, which overwrites its first operand. A zero on the diagonal is not reported."""
    substitute(triangle, b, lower=lower, unit=unit)
    return b


def substitute(triangle: Stack, b: Stack, *, lower: bool, unit: bool) -> None:
    """Replace `b` by the solution. The other triangle is ignored, and so is a `unit` diagonal."""
    if not b.columns:
        return
    n, limits = triangle.rows, b.device.limits
    fitting = (limits.shared_bytes // b.dtype.itemsize - PANEL * PANEL) // (limits.group_size // PANEL)
    is_narrow = n > PANEL and triangular_narrow.suits(b)
    most = triangular_narrow.most_rows(b.dtype) if is_narrow else min(_MOST_SOLVED, fitting // PANEL * PANEL)
    if n <= most:
        if not lower:  # With its rows and columns reversed, an upper triangle is a lower one.
            triangle, b = triangle.upside_down().transposed.upside_down().transposed, b.upside_down()
        if is_narrow:
            triangular_narrow.solve_lower(triangle, b, unit)
        elif triangular_wide.suits(b):
            triangular_wide.solve_lower(triangle, b, unit)
        else:
            run(_solve_lower, count_strips(b), b.out, triangle, n, b.columns, int(unit), (most,), passes=-(-n // PANEL))
        return
    # Halving leaves most of the work to a few deep products.
    middle = -(-n // (2 * most)) * most
    first, second = ((0, middle), (middle, n)) if lower else ((middle, n), (0, middle))
    substitute(triangle.block(*first, *first), b.band(*first), lower=lower, unit=unit)
    subtract_product(b.band(*second), triangle.block(*second, *first), b.band(*first))
    substitute(triangle.block(*second, *second), b.band(*second), lower=lower, unit=unit)


def count_strips(b: Stack) -> int:
    """The workgroups for `Strip`."""
    return b.number * -(-b.columns // (b.device.limits.group_size // PANEL))


class Strip:
    """A workgroup's columns of a matrix. Its threads cover `PANEL` rows, an element to each."""

    def __init__(self, k: Kernel, rows: Value, columns: Value) -> None:
        self.k, self.rows, self.width = k, rows, k.group_size // PANEL
        strips = (columns + (self.width - 1)) // self.width
        self.y, self.x = k.thread // self.width, k.thread % self.width
        column = k.group % strips * self.width + self.x
        self.member, self.inside = k.group // strips, (self.y < rows) & (column < columns)
        # Threads past an edge repeat the work of those on it.
        self.row, self.column = minimum(self.y, rows - 1), minimum(column, columns - 1)


class Solution:
    """The rows of a strip that substitution has found, in shared memory."""

    def __init__(self, strip: Strip, dtype: DType, most: int = PANEL) -> None:
        self._strip, self._known = strip, Shared(strip.k, dtype, most * strip.width)

    def __getitem__(self, row: Value) -> Element:
        return self._known[row * self._strip.width + self._strip.x]

    def extend(
        self, b: Matrix, top: Value, x: Element, coefficient: Callable[[Value], Element],
        finish: Callable[[Element], Element],
    ) -> None:  # fmt: skip
        """Find a panel of rows from `top`, and store them in `b` too. Has barriers.

        Each is the `finish` of `x`, less each earlier row of the panel times its `coefficient`.
        """
        strip, k, remainder = self._strip, self._strip.k, Local(x)
        with k.loop(0, minimum(strip.rows - top, PANEL)) as t:
            with k.when(strip.y == t):
                self._known[top * strip.width + k.thread] = finish(remainder.load())
            k.barrier()
            remainder.store(multiply_add(-coefficient(t), self[top + t], remainder.load()))
        with k.when(strip.inside & (top + strip.y < strip.rows)):
            b.store(top + strip.y, strip.column, self[top + strip.y])


def _solve_lower(
    k: Kernel, b: Matrix, lower: Matrix, rows: Value, columns: Value, unit: Value, most: tuple[int]
) -> None:
    """A workgroup takes some columns, and goes down them by panels."""
    strip, count = Strip(k, rows, columns), terms_in_flight(b)
    b, lower = b.member(strip.member), lower.member(strip.member)
    known, corner = Solution(strip, b.dtype, *most), Shared(k, b.dtype, PANEL * PANEL)
    with k.loop(0, rows, PANEL) as top:
        row = minimum(top + strip.y, rows - 1)
        for t in (strip.x + n for n in range(0, PANEL, strip.width)):
            corner[strip.y * PANEL + t] = lower.load(row, minimum(top + t, row))
        diagonal, remainder = lower.load(row, row), Local(b.load(row, strip.column))
        with k.loop(0, top, count) as first:
            for t in (first + n for n in range(count)):
                remainder.store(multiply_add(-lower.load(row, t), known[t], remainder.load()))

        def finish(x: Element) -> Element:
            solved = Local(x)
            with k.when(unit == 0):
                solved.store(divide(x, diagonal))
            return solved.load()

        known.extend(b, top, remainder.load(), lambda t: corner[strip.y * PANEL + t], finish)
        k.barrier()
