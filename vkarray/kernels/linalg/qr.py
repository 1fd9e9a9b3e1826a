"""Householder's QR factorisation, a panel at a time.

A panel's reflectors act together. With their vectors as the columns of V, they subtract `V @ x` from a matrix C, where
`x` follows from `V^H @ C` by substitution in the panel's *couplings*: `V^H @ V` below the diagonal, and `tau` on it.
"""

from __future__ import annotations

from spirv import Kernel, Value, minimum, select

from ... import thresholds
from ..common.access import Buffer
from ..common.elements import Element, Local, Shared, choose
from ..common.rolled import is_emulated
from .blocks import mirror, pieces, product_parts, subtract_product, sum_parts
from .compact import minus, multiply_add, plus, times
from .householder import find_reflector
from .qr_registers import factor_in_registers, share_for
from .scalars import conjugate, like, real_part
from .stacks import PANEL, Matrix, Stack, on_stacks, panel_position, run, sweep
from .triangular import Solution, Strip, count_strips

_MOST_SLABS = 512


@on_stacks
def factor_large(a: Stack, v: Stack, q: Stack | None) -> tuple[Stack, Stack, Stack]:
    """Leave R on and above the diagonal of `a`, the vectors in `v`, and the first columns of Q in `q`.

    The columns of `a` must be scaled as `find_reflector` asks; `v` starts as zeros, and `q` as the identity. Returns
    all three, with the couplings in the place of a missing `q`.
    """
    reflectors = _Reflectors(a, v)
    if q:
        reflectors.form_q(q)
    return a, v, q or reflectors.couplings


class _Reflectors:
    def __init__(self, a: Stack, v: Stack) -> None:
        m, n, self._v = a.rows, a.columns, v
        self.couplings = a.new(v.columns, PANEL)  # Those of each panel, with the `tau` of step j in column j % PANEL.
        self._adjoint = a.new(m, PANEL).transposed if a.dtype.kind == "c" else None
        self._panels = []
        for start, stop in pieces(0, v.columns, PANEL):
            share = share_for(a, m - start)
            self._panels += pieces(start, stop, share.columns if share else PANEL)
        for start, stop in self._panels:
            _factor(a.block(start, m, start, stop), v.block(start, m, start, stop), self._couplings(start, stop))
            self._reflect(a.block(start, m, stop, n), start, stop, backwards=False)

    def form_q(self, identity: Stack) -> None:
        """Turn the first columns of the identity into those of Q."""
        for start, stop in reversed(self._panels):
            self._reflect(identity.block(start, identity.rows, start, identity.columns), start, stop, backwards=True)

    def _couplings(self, start: int, stop: int) -> Stack:
        return self.couplings.block(start, stop, start % PANEL, start % PANEL + stop - start)

    def _reflect(self, c: Stack, start: int, stop: int, *, backwards: bool) -> None:
        if not c.columns:
            return
        width, v = stop - start, self._v.block(start, self._v.rows, start, stop)
        adjoint = v.transposed
        if self._adjoint:
            mirror((adjoint := self._adjoint.block(0, width, 0, v.rows)).transposed, v.transposed)
        (along, count), x = product_parts(adjoint, c), c.new(width, c.columns)
        stacks = [x.out, along, self._couplings(start, stop)]
        if backwards:
            stacks = [y.upside_down() for y in (*stacks[:2], stacks[2].upside_down().transposed)]
        run(_weigh, count_strips(x), *stacks, count, c.number, width, c.columns, int(backwards))
        subtract_product(c, v, x)


def _weigh(k: Kernel, x: Matrix, along: Matrix, couplings: Matrix, *sizes: Value) -> None:
    """Forwards, the reflectors' conjugate transposes act. Backwards they do themselves, and `couplings` is turned."""
    count, number, rows, columns, backwards = sizes
    strip = Strip(k, rows, columns)
    couplings = couplings.member(strip.member)

    def coupling(t: Value) -> Element:
        stored = couplings.load(strip.row, t)
        return choose(backwards != 0, conjugate(stored), stored)

    tau = conjugate(coupling(strip.row))
    total = sum_parts(k, along, count, number, strip.member, strip.row, strip.column)
    Solution(strip, x.dtype).extend(x.member(strip.member), rows.like(0), total, coupling, lambda y: times(tau, y))


def _factor(a: Stack, v: Stack, couplings: Stack) -> None:
    m, width = a.rows, a.columns
    if share := share_for(a, m):
        run(factor_in_registers, a.number, a.out, v.out, couplings.out, m, width, share)
        return
    if m <= thresholds.TALLEST_PANEL:
        run(_factor_panel, a.number, a.out, v.out, couplings.out, m, width)
        return
    # Workgroups cannot wait for each other, so each column takes two dispatches.
    length = max(thresholds.SHORTEST_SLAB, -(-m // _MOST_SLABS))
    slabs = -(-m // length)
    sums = a.new(slabs + 1, PANEL)
    for j in range(width):
        run(_measure_slab, a.number * slabs, a, v, sums.out, m, width, j, slabs, length)
        run(_reflect_slab, a.number * slabs, a.out, v.out, couplings.out, sums, m, width, j, slabs, length)


class _Step:
    """Clearing column `j` of a panel, in the rows from `top` to `bottom`. Each thread keeps to one column.

    Left of `j`, a thread works on the vectors instead: the sums that reflect the other columns give it couplings.
    """

    def __init__(self, k: Kernel, a: Matrix, v: Matrix, width: Value, j: Value, top: Value, bottom: Value) -> None:
        k.share_buffers()
        self.y, self.x, self.height = panel_position(k)
        self._k, self._a, self._v, self._j, self._width = k, a, v, j, width
        self._rows = select(top == 0, j + 1, top) + self.y, bottom, self.height
        self._first = (top == 0) & (self.y == 0) & (self.x < width)
        self._column = minimum(self.x, width - 1)
        self._own = _either(self._column < j, v, a)

    def head(self) -> Element:
        """Row `j` of this thread's column."""
        return self._own.load(self._j, self._column)

    def measure(self) -> Element:
        """This thread's share of the inner product of column `j` with its own, below row `j`."""
        total = Local(self._a.zero)
        with sweep(self._k, *self._rows, emulated=is_emulated(self._a.zero)) as rows:
            part = self._a.zero
            for i, real in rows:
                term = conjugate(self._a.load(i, self._j)), self._own.load(i, self._column)
                part = choose(real, multiply_add(*term, part), part)
            total.store(plus(total.load(), part))
        return total.load()

    def gather(self, share: Element, head: Element) -> Shared:
        """Row 0 of the result has each column's sum of shares, and row 1 its head. Has barriers."""
        k = self._k
        shares = Shared(k, self._a.dtype, k.group_size)
        shares[k.thread] = share
        with k.loop(1, self.height.bit_length()) as level:
            k.barrier()
            half = level.like(k.group_size) >> level
            with k.when(k.thread < half):
                shares[k.thread] = plus(shares[k.thread], shares[k.thread + half])
        with k.when(self.y == 0):
            shares[k.thread + PANEL] = head
        k.barrier(buffers=True)
        return shares

    def reflect(self, gathered: Shared, couplings: Matrix) -> None:
        k, a, j, x = self._k, self._a, self._j, self.x
        beta, tau, scale = find_reflector(gathered[j + PANEL], real_part(gathered[j]))
        head = gathered[x + PANEL]
        along = multiply_add(conjugate(scale), gathered[x], head)
        change = times(conjugate(tau), along)
        with k.when(self._first):
            couplings.store(j, x, choose(x == j, tau, along))
            with k.when(x >= j):
                a.store(j, x, choose(x == j, beta, minus(head, change)))
            with k.when(x == j):
                self._v.store(j, j, like(tau, 1))
        # Column `j` stays as it is for the others to read. Its threads fill in the vector, which is zero so far.
        to, factor = _either(x == j, self._v, a), choose(x == j, like(tau, 1), -change)
        with k.when((x >= j) & (x < self._width)), sweep(k, *self._rows, emulated=is_emulated(tau)) as rows:
            to.store_rows(rows, x, [multiply_add(times(a.load(i, j), scale), factor, to.load(i, x)) for i, _ in rows])


def _either(condition: Value, first: Matrix, second: Matrix) -> Matrix:
    address = select(condition, first.buffer.address, second.buffer.address)
    numbers = (select(condition, x.to(y.type), y) for x, y in zip(first[1:], second[1:]))
    return Matrix(Buffer(address, first.dtype), *numbers)


def _factor_panel(k: Kernel, a: Matrix, v: Matrix, couplings: Matrix, m: Value, width: Value) -> None:
    a, v, couplings = (x.member(k.group) for x in (a, v, couplings))
    with k.loop(0, width) as j:
        step = _Step(k, a, v, width, j, j.like(0), m)
        step.reflect(step.gather(step.measure(), step.head()), couplings)
        k.barrier(buffers=True)


def _slab_step(k: Kernel, a: Matrix, v: Matrix, m: Value, width: Value, j: Value, slabs: Value, length: Value) -> _Step:
    member, top = k.group // slabs, k.group % slabs * length
    return _Step(k, a.member(member), v.member(member), width, j, top, minimum(top + length, m))


def _measure_slab(k: Kernel, a: Matrix, v: Matrix, sums: Matrix, *sizes: Value) -> None:
    """Each slab has a row of `sums`. The last row keeps the heads, which the first slab is about to change."""
    step, slabs = _slab_step(k, a, v, *sizes), sizes[3]
    sums, gathered = sums.member(k.group // slabs), step.gather(step.measure(), step.head())
    with k.when(step.y == 0):
        sums.store(k.group % slabs, step.x, gathered[step.x])
        with k.when(k.group % slabs == 0):
            sums.store(slabs, step.x, gathered[step.x + PANEL])


def _reflect_slab(k: Kernel, a: Matrix, v: Matrix, couplings: Matrix, sums: Matrix, *sizes: Value) -> None:
    step, slabs = _slab_step(k, a, v, *sizes), sizes[3]
    sums, share = sums.member(k.group // slabs), Local(a.zero)
    with k.loop(step.y, slabs, step.height) as slab:
        share.store(plus(share.load(), sums.load(slab, step.x)))
    step.reflect(step.gather(share.load(), sums.load(slabs, step.x)), couplings.member(k.group // slabs))
