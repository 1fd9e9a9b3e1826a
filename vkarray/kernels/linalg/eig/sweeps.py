"""The shifted QR algorithm. It leaves a complex matrix triangular, and a real one with 2 x 2 blocks on its diagonal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from spirv import F64, Value, minimum, select

from ...common.elements import Element, Local, choose, parts
from ...common.rolled import each, folded, is_emulated
from ..scalars import conjugate, like, plus
from .hessenberg import reflector
from .shifts import last_block, start_of_sweep
from .sizes import LEAST_EXPONENT, add_product, add_square, exponent, shifted
from .workspace import Note, Team, Workspace, stage

_SWEEPS_PER_ROW = 30  # About three are usual.


def iterate(space: Workspace) -> None:
    n = space.n
    # Emulated arithmetic has loops of its own.
    line, scalars = (1, 8) if space.launcher.device.adapter.float64 else (10, 40)
    step = line * (space.share(n) + space.share(2 * n)) + scalars
    space.run(_iterate, turns=_SWEEPS_PER_ROW * max(n, 10), turn_length=(n + 1) * step)


@stage
def _iterate(team: Team) -> None:
    """A turn sweeps the last block that is unsolved, or sets it aside if it is small enough."""
    k = team.k
    with team.resumed(Note.UNSOLVED, Note.STALLED) as (unsolved, stalled), team.turns(lambda: unsolved.load() > 0):
        last = unsolved.load() - 1
        first = last_block(team, last, stalled.load())
        is_solved = last - first < (1 if team.is_complex else 2)
        unsolved.store(select(is_solved, first, last + 1))
        stalled.store(select(is_solved, 0, stalled.load() + 1))
        team.sync()
        with team.once(), k.when(first > 0):
            team.h[first, first - 1] = team.zero
        with k.when(~is_solved):
            _sweep(team, first, last, *start_of_sweep(team, first, last, stalled.load()))


def _sweep(team: Team, first: Value, last: Value, start: Value, initial: Sequence[Element]) -> None:
    """Make a bulge in row `start` of the block, and chase it off the bottom."""
    k, h, column = team.k, team.h, [Local(x) for x in initial]
    # Without vectors, nothing outside the block matters.
    top, right = select(team.rows > team.n, 0, first), select(team.rows > team.n, team.n, last + 1)
    team.sync()
    with k.loop(start, last) as i:
        # The last step of a real sweep is a row short. Its missing row is a second name for the one before.
        lines = [minimum(i + offset, last) for offset in range(len(column))]
        with k.when(i > start):
            for offset, x in enumerate(column):
                x.store(choose(i + offset <= last, h[lines[offset], i - 1], team.zero))
        bulge = [x.load() for x in column]
        with k.when(exponent(*bulge[1:]) > LEAST_EXPONENT):
            peak = exponent(*bulge)
            alpha, *tail = (shifted(x, -peak) for x in bulge)
            numbers = [part for x in (alpha, *tail) for part in parts(x)]
            squares = folded(add_square, numbers, k.value(F64, 0))
            beta, tau, scale = reflector(alpha, squares)
            v = list(each(lambda x: add_product(team.zero, x, scale), tail))
            # A sweep that starts inside the block also reflects the column to its left, and drops what spills down.
            left = select((i == start) & (i > first), i - 1, i)
            bottom = minimum(i + len(column), last) + 1
            with _sides(team) as of_rows:
                stop = select(of_rows, right, bottom + team.rows - team.n)
                with team.each(select(of_rows, left, top), stop) as j:
                    j = select(of_rows | (j < bottom), j, j - bottom + team.n)
                    places = [(select(of_rows, line, j), select(of_rows, j, line)) for line in lines]
                    factors = [choose(of_rows, x, conjugate(x)) for x in v]
                    _reflect(team, places, factors, choose(of_rows, conjugate(tau), tau))
                team.sync()
                with team.once(), k.when(of_rows & (i > first)):
                    for line in lines[1:]:
                        h[line, i - 1] = team.zero
                    with k.when(i > start):
                        h[i, i - 1] = like(tau, shifted(beta, peak))


@contextmanager
def _sides(team: Team) -> Iterator[Value]:
    """A loop that gives True and then False. A driver may unroll it, unless that would repeat emulated arithmetic."""
    count = team.k.hidden_zero() + 2 if is_emulated(team.zero) else 2
    with team.k.loop(0, count) as side:
        yield side == 0


def _reflect(team: Team, places: Sequence[tuple[Value, Value]], tail: Sequence[Element], tau: Element) -> None:
    """x -= tau v v^H x, where `v` is (1, *tail). Of two elements in one place, the earlier is stored last."""
    head, *others = (team.h[place] for place in places)
    along = head
    for v, x in zip(tail, others):
        along = add_product(along, conjugate(v), x)
    change = add_product(team.zero, -tau, along)
    for place, v, x in reversed(list(zip(places[1:], tail, others))):
        team.h[place] = add_product(x, v, change)
    team.h[places[0]] = plus(head, change)
