"""Elimination in a panel of a large matrix, by one workgroup, and the exchanges of rows that follow from it."""

from __future__ import annotations

from collections.abc import Sequence

from spirv import U32, U64, Kernel, Value, minimum, select

from ..common.elements import Element, Local, Shared, choose
from ..common.rolled import is_emulated
from .scalars import is_zero, multiplier, multiply_add, pivot_size, real_part
from .stacks import PANEL, Matrix, Share, Stack, panel_position, raise_flag, register_room, run, sweep

_FAN = 16  # Candidates for a pivot that one thread compares.
_MOVES = 2 * PANEL  # The most rows that a panel's exchanges touch.

Candidate = tuple[Value, Value]  # A key that rises with an element's size, and its row.


def _share_for(a: Stack, height: int) -> Share | None:
    """The widest panel of this height that fits a workgroup's registers. Few shapes are used, to save compiling."""
    room, device = register_room(a, quarters=3), a.device
    shares = [Share(1, PANEL), *(Share(room // width, width) for width in (PANEL, PANEL // 2, PANEL // 4))]
    return next((x for x in shares if x.rows * x.columns <= room and height <= x.rows * device.limits.group_size), None)


def panel_width(a: Stack, left: int) -> int:
    """The most columns from `left` that `factor_panel` takes."""
    share = _share_for(a, a.rows - left)
    return share.columns if share else PANEL


def factor_panel(a: Stack, exchanges: Stack, pivots: Stack, flag: Stack, left: int, right: int, end: int) -> None:
    """Factor the columns from `left` to `right`, exchange rows in all others, and find its rows of U up to `end`."""
    arguments = a.out, exchanges.out, pivots.out, flag.out, a.rows, left, right
    if share := _share_for(a, a.rows - left):
        run(_factor_in_registers, a.number, *arguments, share)
    else:
        run(_factor_in_memory, a.number, *arguments)
    others = a.columns - (right - left)
    run(_follow_panel, _count_groups(a, others), a.out, exchanges, left, right, others, end)


def exchange_rows(b: Stack, exchanges: Stack) -> None:
    """Repeat all of a factorisation's exchanges."""
    run(_exchange, _count_groups(b, b.columns), b.out, exchanges, exchanges.columns, b.columns)


def _count_groups(a: Stack, columns: int) -> int:
    """The workgroups for `_Movers`."""
    return a.number * -(-columns // (a.device.limits.group_size // _MOVES))


class _Movers:
    """A workgroup's `width` columns from `first`. In each, it has a thread for every row that a panel may move."""

    def __init__(self, k: Kernel, columns: Value) -> None:
        k.share_buffers()
        self._k, self.width = k, k.group_size // _MOVES
        groups = (columns + (self.width - 1)) // self.width
        self.member, self.first = k.group // groups, k.group % groups * self.width
        self.y, self.x = k.thread // self.width, k.thread % self.width
        self.inside, self.column = self.first + self.x < columns, minimum(self.first + self.x, columns - 1)

    def exchange(self, a: Matrix, column: Value, exchanges: Matrix, start: Value, stop: Value) -> None:
        """Up to `PANEL` steps. Each thread follows them back to the row that ends up in its own. Has barriers."""
        k, partners = self._k, self._k.shared(U32, PANEL)
        with k.when(k.thread < PANEL):  # Loads of shared buffers may bypass the nearest cache, so each is made once.
            j = start + k.thread
            partners[k.thread] = select(j < stop, real_part(exchanges.load(0, minimum(j, stop - 1))), j)
        k.barrier()
        step = minimum(self.y % PANEL, stop - 1 - start)
        source = to = select(self.y < PANEL, start + step, partners[step])
        for t in reversed(range(PANEL)):
            j, other = start + t, partners[t]
            source = select(source == j, other, select(source == other, j, source))
        x = a.load(source, column)
        k.barrier(buffers=True)
        with k.when(self.inside & (source != to)):  # Threads with the same row store the same element.
            a.store(to, column, x)
        k.barrier(buffers=True)


def _exchange(k: Kernel, b: Matrix, exchanges: Matrix, steps: Value, columns: Value) -> None:
    movers = _Movers(k, columns)
    with k.loop(0, steps, PANEL) as start:
        movers.exchange(b.member(movers.member), movers.column, exchanges.member(movers.member), start, steps)


def _follow_panel(
    k: Kernel, a: Matrix, exchanges: Matrix, left: Value, right: Value, others: Value, end: Value
) -> None:
    """In the columns other than the panel's, which nobody writes, so that all may read its triangle."""
    movers, rows = _Movers(k, others), right - left
    a, y, width = a.member(movers.member), movers.y, movers.width
    column = select(movers.column < left, movers.column, movers.column + rows)
    movers.exchange(a, column, exchanges.member(movers.member), left, right)
    corner, known = Shared(k, a.dtype, PANEL * PANEL), Shared(k, a.dtype, PANEL * width)
    with k.when((right < end) & (movers.first + width > left) & (movers.first + rows < end)):
        for i in (k.thread + n for n in range(0, PANEL * PANEL, k.group_size)):
            corner[i] = a.load(left + minimum(i // PANEL, rows - 1), left + minimum(i % PANEL, rows - 1))
        row = minimum(y, rows - 1)
        remainder = Local(a.load(left + row, column))
        with k.loop(0, rows - 1) as t:
            with k.when(y == t):
                known[k.thread] = remainder.load()
            k.barrier()
            with k.when(y > t):
                remainder.store(multiply_add(-corner[row * PANEL + t], known[t * width + movers.x], remainder.load()))
        k.barrier(buffers=True)
        with k.when(movers.inside & (y < rows) & (column >= right) & (column < end)):
            a.store(left + y, column, remainder.load())


def _key(size: Value) -> Value:
    """Sizes are not negative, so their bits rise with them. Zero is left for rows that do not count."""
    return size.bitcast(U64 if size.type.bits == 64 else U32) + 1


def _best(candidates: Sequence[Candidate]) -> Candidate:
    """The largest, and of equals the first row."""
    if len(candidates) == 1:
        return candidates[0]
    (key, row), (other_key, other_row) = _best(candidates[::2]), _best(candidates[1::2])
    wins = (other_key > key) | ((other_key == key) & (other_row < row))
    return select(wins, other_key, key), select(wins, other_row, row)


def _elect(k: Kernel, own: Candidate) -> Value:
    """The best row of all threads. Has barriers, and needs another before it runs again."""
    count = k.group_size
    while count > 1:
        keys, rows, fan = k.shared(own[0].type, count), k.shared(U32, count), min(_FAN, count)
        with k.when(k.thread < count):
            keys[k.thread], rows[k.thread] = own
        k.barrier()
        count //= fan
        own = _best([(keys[i], rows[i]) for i in (k.thread % count + n * count for n in range(fan))])
    return own[1]


def _factor_in_registers(
    k: Kernel, a: Matrix, exchanges: Matrix, pivots: Matrix, flag: Matrix, n: Value, left: Value, right: Value,
    share: Share,
) -> None:  # fmt: skip
    """A row stays with its thread, and an exchange only changes its place.

    After each step the registers rotate, so that the column to be eliminated is always the first.
    """
    a, exchanges, pivots = (x.member(k.group) for x in (a, exchanges, pivots))
    places = [k.variable(left + k.thread + r * k.group_size) for r in range(share.rows)]
    rows = [
        [Local(a.load(minimum(place.load(), n - 1), minimum(left + c, right - 1))) for c in range(share.columns)]
        for place in places
    ]
    k.share_buffers()  # Only now, so that a row's loads share a line of the nearest cache. The first step uses them.
    heads = Shared(k, a.dtype, share.columns)
    with k.loop(left, right) as j:
        old, values = [place.load() for place in places], [[x.load() for x in row] for row in rows]
        keys = [select((i >= j) & (i < n), _key(pivot_size(row[0])), 0) for i, row in zip(old, values)]
        p = _elect(k, _best([*zip(keys, old)]))
        for i, row in zip(old, values):
            with k.when(i == p):
                for c, x in enumerate(row):
                    heads[c] = x
        k.barrier()
        pivot, *others = (heads[c] for c in range(share.columns))
        _note_pivot(k, exchanges, pivots, flag, j, p, pivot)
        factors = [multiplier(row[0], pivot) for row in values]
        for place, i, registers, row, factor in zip(places, old, rows, values, factors):
            place.store(new := select(i == p, j, select(i == j, p, i)))
            updated = [multiply_add(-factor, head, x) for x, head in zip(row[1:], others)]
            for c, (x, kept) in enumerate(zip(updated, row[1:])):
                registers[c].store(choose((new > j) & (j - left + (c + 1) < share.columns), x, kept))
            registers[-1].store(choose(new > j, factor, row[0]))
    k.barrier(buffers=True)
    for place, registers in zip(places, rows):
        for c, register in enumerate(registers):
            column = left + (right - left + c) % share.columns
            with k.when((place.load() < n) & (column < right)):
                a.store(place.load(), column, register.load())


def _note_pivot(k: Kernel, exchanges: Matrix, pivots: Matrix, flag: Matrix, j: Value, p: Value, pivot: Element) -> None:
    with k.when(k.thread == 0):
        exchanges.store(0, j, p)
        pivots.store(0, j, choose(p == j, pivot, -pivot))
        raise_flag(k, flag, is_zero(pivot))


def _factor_in_memory(
    k: Kernel, a: Matrix, exchanges: Matrix, pivots: Matrix, flag: Matrix, n: Value, left: Value, right: Value
) -> None:
    k.share_buffers()
    a, exchanges, pivots = (x.member(k.group) for x in (a, exchanges, pivots))
    (y, x, height), emulated = panel_position(k), is_emulated(a.zero)
    column, heads = left + x, Shared(k, a.dtype, PANEL)
    with k.loop(left, right) as j:
        key, row = k.variable(_key(pivot_size(a.zero)).like(0)), k.variable(j)
        with sweep(k, j + k.thread, n, k.group_size, emulated=emulated) as rows:
            best = _best([(key.load(), row.load()), *((_key(pivot_size(a.load(i, j))), i) for i, _ in rows)])
            key.store(best[0])
            row.store(best[1])
        p = _elect(k, (key.load(), row.load()))
        with k.when((y == 0) & (column < right)):
            heads[x] = head = a.load(p, column)
            a.store(p, column, a.load(j, column))
            a.store(j, column, head)
        k.barrier(buffers=True)
        pivot = heads[j - left]
        _note_pivot(k, exchanges, pivots, flag, j, p, pivot)
        with k.loop(j + 1 + k.thread, n, k.group_size) as i:
            a.store(i, j, multiplier(a.load(i, j), pivot))
        k.barrier(buffers=True)
        with k.when((column > j) & (column < right)):
            head = -heads[x]
            with sweep(k, j + 1 + y, n, height, emulated=emulated) as rows:
                updated = [multiply_add(a.load(i, j), head, a.load(i, column)) for i, _ in rows]
                a.store_rows(rows, column, updated)
        k.barrier(buffers=True)
