"""What the blocked factorisations are made of: products subtracted from a block."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from spirv import Kernel, Value, minimum, select

from ... import thresholds
from ..common.elements import Element, Local, Shared, choose
from ..common.rolled import is_emulated
from ..matmul.products import partial_products
from .scalars import conjugate, minus, multiply_add, plus
from .stacks import PANEL, Matrix, Stack, panel_position, run, sweep

_BLOCK = 256
_SHARE = (4, 2)  # The rows and columns that a thread updates.
_TERMS = 8  # That a thread loads before it needs the first.
_NARROW = 4  # Columns of a product, up to which each makes its own pass over the left factor.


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


def subtract_product(c: Stack, a: Stack, b: Stack) -> None:
    """`c -= a @ b`. Neither factor may overlap `c`."""
    if not (c.rows and c.columns):
        return
    if a.columns <= PANEL:
        # So shallow a product costs no more than its result's trip to memory, which this saves.
        run(_subtract_shallow, count_shallow(c), c.out, a, b, c.rows, c.columns, a.columns)
    elif c.columns <= _NARROW:
        bands = -(-c.rows // (c.device.limits.group_size // PANEL))
        sizes = c.rows, c.columns, a.columns, bands, int(abs(a.down) < abs(a.across))
        run(_subtract_narrow, c.number * bands * c.columns, c.out, a, b, *sizes, passes=c.columns)
    else:
        run(_subtract_parts, count_tiles(c), c.out, *product_parts(a, b), c.number, c.rows, c.columns)


def count_tiles(c: Stack, tall: int = 1, wide: int = 1) -> int:
    """The workgroups that cover a stack if each thread takes `tall` by `wide` elements."""
    height = c.device.limits.group_size // PANEL
    return c.number * -(-c.rows // (height * tall)) * -(-c.columns // (PANEL * wide))


def count_shallow(c: Stack) -> int:
    """The workgroups for `subtract_tile`."""
    return count_tiles(c, *_SHARE)


@contextmanager
def tile_position(
    k: Kernel, rows: Value, columns: Value, tall: int = 1, wide: int = 1, skipped: Value | int = 0
) -> Iterator[tuple[Value, Value, Value]]:
    """This thread's matrix, and its first row and column, if it has any. The first workgroups may be `skipped`."""
    (y, x, height), group = panel_position(k), k.group - skipped
    down, across = (rows + (height * tall - 1)) // (height * tall), (columns + (PANEL * wide - 1)) // (PANEL * wide)
    row, column = group // across % down * (height * tall) + y, group % across * (PANEL * wide) + x
    with k.when((row < rows) & (column < columns)):
        yield group // (down * across), row, column


def terms_in_flight(like: Matrix) -> int:
    return 1 if is_emulated(like.zero) else _TERMS * 8 // max(8, like.dtype.itemsize)


def _subtract_shallow(k: Kernel, c: Matrix, a: Matrix, b: Matrix, rows: Value, columns: Value, depth: Value) -> None:
    subtract_tile(k, c, a, b, rows, columns, depth)


def subtract_tile(
    k: Kernel, c: Matrix, a: Matrix, b: Matrix, rows: Value, columns: Value, depth: Value, *,
    upper: bool = False, skipped: Value | int = 0,
) -> None:  # fmt: skip
    """A workgroup's part of a shallow `c -= a @ b`. If only the `upper` triangle is needed, the rest may be spoilt."""
    with (
        tile_position(k, rows, columns, *_SHARE, skipped) as (member, top, left),
        k.when(top < left + PANEL * _SHARE[1]) if upper else nullcontext(),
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
        count = max(1, terms_in_flight(c) // 2)
        old = load_own() if count > 1 else None
        add_terms(0, whole := depth // count * count, count)
        if count > 1:
            add_terms(whole, depth, 1)
        for i, row, olds in zip(own_rows, totals, old or load_own()):
            for j, total, x in zip(own_columns, row, olds):
                with k.when((i < rows) & (j < columns)):
                    c.store(i, j, minus(x, total.load()))


def _subtract_narrow(k: Kernel, c: Matrix, a: Matrix, b: Matrix, *sizes: Value) -> None:
    """`PANEL` threads share each element. Neighbours load neighbouring terms, even if `a` is `turned`."""
    rows, columns, depth, bands, turned = sizes
    (y, x, height), column, band = panel_position(k), k.group % columns, k.group // columns
    c, a, b = (matrix.member(band // bands) for matrix in (c, a, b))
    y, x = select(turned != 0, k.thread % height, y), select(turned != 0, k.thread // height, x)
    row, total, shares = band % bands * height + y, Local(c.zero), Shared(k, c.dtype, k.group_size)
    with sweep(k, x, depth, PANEL, emulated=is_emulated(c.zero)) as terms:
        for t, real in terms:
            added = multiply_add(a.load(minimum(row, rows - 1), t), b.load(t, column), total.load())
            total.store(choose(real, added, total.load()))
    shares[x * height + y] = total.load()
    k.barrier()
    with k.when((x == 0) & (row < rows)):
        with k.loop(1, k.hidden_zero() + PANEL if is_emulated(c.zero) else PANEL) as other:
            total.store(plus(total.load(), shares[other * height + y]))
        c.store(row, column, minus(c.load(row, column), total.load()))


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
