"""Loading a matrix, and balancing it by the rules of LAPACK's `gebal`, on which the order of eigenvalues depends."""

from __future__ import annotations

from collections.abc import Callable

from spirv import BOOL, F64, I32, U32, Value, maximum, minimum, select
from spirv import math as real
from spirv.math.bits import split

from ...common.access import Buffer
from ...common.elements import Element, choose
from ...common.launch import In
from ..scalars import scaled
from .sizes import LEAST_EXPONENT, NOT_FINITE, add_square, clamp, is_nothing, largest_exponent, two_to
from .workspace import Note, Team, Workspace, stage

_SAFE_EXPONENT = 459  # The largest element is brought within this, so that sums of products stay finite.
_WIDEST_SCALE = 900  # The exponent by which a column of the basis may grow or shrink.
_MOST_PASSES = 64  # Of scaling. To stop early costs only some of its benefit.


def load_balanced(space: Workspace, matrices: In) -> None:
    n = space.n
    space.run(_load, matrices)
    space.run(_isolate, turns=n + 1, turn_length=(n + 6) * space.share(n) + n + 4)
    space.run(_equilibrate, turns=_MOST_PASSES * n, turn_length=6 * n + 3 * space.share(n) + 24)


@stage
def _load(team: Team, matrices: Buffer) -> None:
    """A matrix that is not finite becomes zero, and its exponent is noted as `NOT_FINITE`."""
    k, n, a = team.k, team.n, team.dense(matrices, team.n)
    with team.each(0, n) as j:
        team.set_note(Note.PER_ROW, largest_exponent(lambda i: a[i, j], n.like(0), n), j)
        team.set_note(Note.PER_ROW, 0, n + j)
    team.sync()
    peak = k.variable(n.like(LEAST_EXPONENT))
    with k.loop(0, n) as j:
        peak.store(maximum(peak.load(), team.note(Note.PER_ROW, j)))
    finite, excess = peak.load() < NOT_FINITE, peak.load() - clamp(peak.load(), -_SAFE_EXPONENT, _SAFE_EXPONENT)
    with k.loop(0, n) as i, team.each(0, n) as j:
        team.h[i, j] = choose(finite, scaled(a[i, j], two_to(-excess)), team.zero)
        with k.when(team.rows > n):
            team.h[n + i, j] = choose(i == j, team.one, team.zero)
    with team.once():
        team.set_note(Note.EXPONENT, select(finite, excess, NOT_FINITE))
        for note in Note.LOW, Note.SIDE, Note.UNCHANGED, Note.STALLED:
            team.set_note(note, 0)
        for note in Note.HIGH, Note.CURSOR, Note.UNSOLVED:
            team.set_note(note, n)


@stage
def _isolate(team: Team) -> None:
    """Move rows that are zero off the diagonal to the bottom, and then such columns to the left. A turn moves one."""
    k, n = team.k, team.n
    with (
        team.resumed(Note.LOW, Note.HIGH, Note.SIDE, Note.CURSOR) as (low, high, side, cursor),
        team.turns(lambda: (side.load() < 2) & (high.load() - low.load() > 1)),
    ):
        of_rows, start, stop = side.load() == 0, low.load(), high.load()
        with team.each(start, stop) as i:
            team.set_note(Note.PER_ROW, _is_isolated(team, i, of_rows, start, stop).to(I32), i)
        team.sync()
        # The search goes round from where it last stopped: upwards for rows, and to the right for columns.
        nearest, found = k.variable(n), k.variable(n)
        with k.loop(start, stop) as i:
            distance = select(of_rows, cursor.load() - i, i - cursor.load()) - 1
            distance += select(distance < 0, n, 0)
            with k.when((team.note(Note.PER_ROW, i) != 0) & (distance < nearest.load())):
                nearest.store(distance)
                found.store(i)
        exists = found.load() < n
        with k.when(exists):
            _exchange(team, found.load(), select(of_rows, stop - 1, start))
        low.store(start + (exists & ~of_rows).to(I32))
        high.store(stop - (exists & of_rows).to(I32))
        side.store(side.load() + (~exists).to(I32))
        cursor.store(select(exists, found.load(), n - 1))


def _is_isolated(team: Team, i: Value, of_rows: Value, start: Value, stop: Value) -> Value:
    k = team.k
    other, clear = k.variable(start), k.variable(k.value(BOOL, True))
    with k.loop_while(lambda: clear.load() & (other.load() < stop)):
        j = other.load()
        clear.store((i == j) | is_nothing(team.h[select(of_rows, i, j), select(of_rows, j, i)]))
        other.store(j + 1)
    return clear.load()


def _exchange(team: Team, first: Value, second: Value) -> None:
    h = team.h
    with team.each(0, team.rows) as i:
        h[i, first], h[i, second] = h[i, second], h[i, first]
    team.sync()
    with team.each(0, team.n) as j:
        h[first, j], h[second, j] = h[second, j], h[first, j]


@stage
def _equilibrate(team: Team) -> None:
    """Scale a column by a power of two and its row by the inverse, if that evens their lengths. A turn tries one."""
    k, n, h = team.k, team.n, team.h
    low, high = team.note(Note.LOW), team.note(Note.HIGH)
    with team.resumed(Note.UNCHANGED) as (unchanged,), team.turns(lambda: unchanged.load() < high - low) as turn:
        i = low + (turn.to(U32) % (high - low).to(U32)).to(I32)
        lines: list[Callable[[Value], Element]] = [lambda j: h[j, i], lambda j: h[i, j]]
        column, row = (_length(line, low, high) for line in lines)
        (column_part, column_exponent), (row_part, row_exponent) = split(column), split(row)
        wanted = -((column_exponent - row_exponent + (column_part >= row_part).to(I32)) >> 1)
        # What lies outside the rows and columns that were measured must stay in range too.
        room = [maximum(_SAFE_EXPONENT - largest_exponent(line, n.like(0), n), 0) for line in lines]
        so_far = team.note(Note.PER_ROW, n + i)
        power = clamp(wanted, maximum(-room[1], -_WIDEST_SCALE - so_far), minimum(room[0], _WIDEST_SCALE - so_far))
        up, down = two_to(power), two_to(-power)
        gains = ~is_nothing(column) & ~is_nothing(row) & (column * up + row * down < 0.95 * (column + row))
        unchanged.store(select(gains, 0, unchanged.load() + 1))
        with k.when(gains):
            team.sync()
            with team.each(0, team.rows + n) as place:
                in_column = place < team.rows
                at = select(in_column, place, i), select(in_column, i, place - team.rows)
                with k.when(at[0] != at[1]):
                    h[at] = scaled(h[at], select(in_column, up, down))
            with team.once():
                team.set_note(Note.PER_ROW, so_far + power, n + i)


def _length(element: Callable[[Value], Element], start: Value, stop: Value) -> Value:
    k = start.k
    peak, squares = largest_exponent(element, start, stop), k.variable(k.value(F64, 0))
    with k.loop(start, stop) as j:
        squares.store(add_square(squares.load(), scaled(element(j), two_to(-peak))))
    return real.sqrt(squares.load()) * two_to(peak)
