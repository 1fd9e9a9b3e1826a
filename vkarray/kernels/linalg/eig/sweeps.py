"""The shifted QR algorithm. It leaves a complex matrix triangular, and a real one with 2 x 2 blocks on its diagonal."""

from __future__ import annotations

from collections.abc import Sequence

from spirv import Value, minimum, select

from ...common.elements import Element, Local, choose
from ...common.rolled import each, folded
from ..scalars import conjugate, like, plus, real_part, scaled
from .hessenberg import reflector
from .shifts import last_block, start_of_sweep
from .sizes import add_product, add_square, exponent, is_nothing, two_to
from .workspace import Note, Team, Workspace, stage

_SWEEPS_PER_ROW = 30  # About three are usual.


def iterate(space: Workspace) -> None:
    n = space.n
    # Emulated arithmetic has loops of its own.
    line, scalars = (1, 8) if space.launcher.device.adapter.float64 else (10, 60)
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


def _sweep(team: Team, first: Value, last: Value, start: Value, shifted: Sequence[Element]) -> None:
    """Make a bulge in row `start` of the block, and chase it off the bottom."""
    k, h, column = team.k, team.h, [Local(x) for x in shifted]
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
        with k.when(~is_nothing(*bulge[1:])):
            peak = exponent(*bulge)
            alpha, *tail = each(lambda x: scaled(x, two_to(-peak)), bulge)
            squares = folded(lambda total, x: like(x, add_square(real_part(total), x)), [alpha, *tail], team.zero)
            beta, tau, scale = reflector(alpha, real_part(squares))
            v = list(each(lambda x: add_product(team.zero, x, scale), tail))
            with team.each(i, right) as j:
                _reflect(team, [(line, j) for line in lines], v, conjugate(tau))
            team.sync()
            with team.each_row(top, minimum(i + len(column), last) + 1) as row:
                _reflect(team, [(row, line) for line in lines], [conjugate(x) for x in v], tau)
            with team.once(), k.when(i > first):
                # Left of a sweep that starts inside the block, what the reflector spills downwards is dropped.
                kept = add_product(h[i, i - 1], -conjugate(tau), h[i, i - 1])
                h[i, i - 1] = choose(i > start, like(tau, beta * two_to(peak)), kept)
                for line in lines[1:]:
                    h[line, i - 1] = team.zero
            team.sync()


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
