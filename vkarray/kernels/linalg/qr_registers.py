"""Householder's QR of a panel that one workgroup holds in its registers. See `qr.py` for what it leaves."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from spirv import Kernel, Value, minimum

from ..common.elements import Element, Local, Shared, choose
from .blocks import pieces
from .householder import find_reflector
from .scalars import conjugate, like, minus, multiply_add, plus, real_part, times
from .stacks import PANEL, Matrix, Share, Stack, register_room

_QUARTERS = 2  # Of a thread's registers, that hold the panel. With more, complex ones spill.
_BATCH = 8  # Terms that a thread loads together.


def share_for(a: Stack, height: int) -> Share | None:
    """The widest panel of this height that fits. Few shapes are used, to save compiling."""
    room, limits = register_room(a, _QUARTERS), a.device.limits
    for share in (Share(room // 4, PANEL), Share(room, PANEL), Share(room, PANEL // 2)):
        held = share.rows * limits.group_size // share.columns
        if height <= held <= limits.shared_bytes // a.dtype.itemsize - limits.group_size - PANEL:
            return share
    return None


def factor_in_registers(
    k: Kernel, a: Matrix, v: Matrix, couplings: Matrix, m: Value, width: Value, share: Share
) -> None:
    """Each thread keeps to one column, and sees the one that is being cleared in shared memory.

    A cleared column holds its vector, so the sums that reflect the later columns give the earlier ones couplings.
    """
    a, v, couplings = (matrix.member(k.group) for matrix in (a, v, couplings))
    y, x, height = k.thread // share.columns, k.thread % share.columns, k.group_size // share.columns
    held = [Local(a.zero) for _ in range(share.rows)]
    tail, heads, sums = (Shared(k, a.dtype, n) for n in (share.rows * height, share.columns, k.group_size))

    def each_row(action: Callable[[Value, Local, bool], None], first: Value = y) -> None:
        """The action is told whether the row may be one of R. The branches keep loads from crowding the registers."""
        for start, stop in pieces(0, share.rows, _BATCH):
            with k.when(m > start * height):
                for r in range(start, stop):
                    action(first + r * height, held[r], r * height < share.columns)

    def totals(*columns: Value) -> list[Element]:
        found = [Local(a.zero) for _ in columns]
        with k.loop(0, k.hidden_zero() + height, _BATCH) as first:  # Unrolled, it would crowd the registers.
            for column, total in zip(columns, found):
                terms = [sums[(first + r) * share.columns + column] for r in range(_BATCH)]
                total.store(plus(total.load(), reduce(plus, terms)))
        return [total.load() for total in found]

    def load(i: Value, own: Local, _: bool) -> None:
        own.store(choose(i < m, a.load(minimum(i, m - 1), minimum(x, width - 1)), a.zero))

    def store(i: Value, own: Local, is_high: bool) -> None:
        if is_high:
            with k.when((i < m) & (i <= x)):
                a.store(i, x, own.load())
        with k.when((i < m) & (i >= x)):
            v.store(i, x, choose(i == x, like(a.zero, 1), own.load()) if is_high else own.load())

    each_row(load)
    with k.loop(0, width) as j:
        inner = Local(a.zero)

        def below(i: Value, own: Local, is_high: bool) -> Element:
            return choose(i > j, own.load(), a.zero) if is_high else own.load()

        def post(i: Value, own: Local, is_high: bool) -> None:
            tail[i] = below(i, own, is_high)

        def measure(i: Value, own: Local, is_high: bool) -> None:
            inner.store(multiply_add(conjugate(tail[i]), below(i, own, is_high), inner.load()))
            if is_high:
                with k.when(i == j):
                    heads[x] = own.load()

        with k.when(x == j):
            each_row(post)
        k.barrier()
        each_row(measure)
        sums[k.thread] = inner.load()
        k.barrier()
        squares, with_tail = totals(j, x)
        beta, tau, scale = find_reflector(heads[j], real_part(squares))
        along = multiply_add(conjugate(scale), with_tail, heads[x])
        change = times(conjugate(tau), along)
        head, factor = choose(x == j, beta, minus(heads[x], change)), choose(x == j, scale, -times(scale, change))

        def reflect(i: Value, own: Local, is_high: bool) -> None:
            new = multiply_add(tail[i], factor, choose(x == j, a.zero, own.load()))
            own.store(choose(i > j, new, choose(i == j, head, own.load())) if is_high else new)

        with k.when((y == 0) & (x < width)):
            couplings.store(j, x, choose(x == j, tau, along))
        with k.when(x >= j):
            each_row(reflect)
        k.barrier()
    with k.when(x < width):
        each_row(store, y + k.hidden_zero())  # Or a compiler keeps the rows' numbers from the loads, in registers.
