"""The 2 x 2 blocks of a real Schur form.

As in LAPACK's `lanv2`, one with real eigenvalues is rotated to a triangle. Any other gets equal elements on its
diagonal, and ones of opposite sign off it. Whether a double root comes out real turns on the last bit, so the
arithmetic is in the same order too.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from spirv import Value, maximum, minimum, select
from spirv.math import copysign, divide, signbit, sqrt

from ..scalars import real_part
from .sizes import EPSILON, is_nothing
from .workspace import Team, Workspace, stage


class _Block(NamedTuple):
    """[[a, b], [c, d]], where `c` is not zero."""

    a: Value
    b: Value
    c: Value
    d: Value

    @property
    def half_gap(self) -> Value:
        return (self.a - self.d) * 0.5

    @property
    def is_opposed(self) -> Value:
        return signbit(self.b) ^ signbit(self.c)

    @property
    def scale(self) -> Value:
        return maximum(abs(self.half_gap), maximum(abs(self.b), abs(self.c)))

    def product_over(self, divisor: Value) -> Value:
        """b c / divisor."""
        smaller = minimum(abs(self.b), abs(self.c))
        return divide(maximum(abs(self.b), abs(self.c)), divisor) * select(self.is_opposed, -smaller, smaller)

    @property
    def discriminant(self) -> Value:
        """Over `scale`."""
        return divide(self.half_gap, self.scale) * self.half_gap + self.product_over(self.scale)


_CLEARLY_REAL = 4 * EPSILON  # The least discriminant that is not taken for rounding.


def standardise(space: Workspace) -> None:
    if space.n > 1:
        for work in _equalise, _triangulate:
            space.run(work, turns=space.n - 1, turn_length=2 * space.share(2 * space.n) + 24)


@contextmanager
def _blocks(team: Team) -> Iterator[tuple[Value, _Block]]:
    with team.turns() as i:
        block = _Block(*(real_part(team.h[i + row, i + column]) for row in (0, 1) for column in (0, 1)))
        team.sync()
        with team.k.when(~is_nothing(block.c)):
            yield i, block


@stage
def _equalise(team: Team) -> None:
    """Make the diagonal of a block equal, unless its eigenvalues are clearly real."""
    h = team.h
    with _blocks(team) as (i, block):
        a, b, c, d = block
        is_standard = is_nothing(b) | ((a == d) & block.is_opposed)
        with team.k.when(~is_standard & ~(block.discriminant >= _CLEARLY_REAL)):
            both = b + c
            length = _hypot(both, a - d)
            cosine = sqrt((divide(abs(both), length) + 1) * 0.5)
            sine = divide(block.half_gap, length * cosine)
            _rotate(team, i, cosine, select(signbit(both), sine, -sine))
            with team.once():
                h[i, i] = h[i + 1, i + 1] = (real_part(h[i, i]) + real_part(h[i + 1, i + 1])) * 0.5


@stage
def _triangulate(team: Team) -> None:
    """Rotate the eigenvector (offset, c) of a block with real eigenvalues onto the first axis."""
    h = team.h
    with _blocks(team) as (i, block):
        a, b, c, d = block
        with team.k.when(is_nothing(b) | (a != d) | ~block.is_opposed):
            discriminant = block.discriminant
            is_clear = (discriminant >= _CLEARLY_REAL) & ~is_nothing(b)
            root = sqrt(block.scale) * sqrt(abs(discriminant))
            offset = select(is_nothing(b), 0, block.half_gap + copysign(root, select(is_clear, block.half_gap, c)))
            length = _hypot(c, offset)
            length = select(is_clear, length, copysign(length, c))
            _rotate(team, i, divide(offset, length), divide(c, length))
            with team.once():
                h[i, i], h[i, i + 1], h[i + 1, i] = d + offset, b - c, team.zero
                h[i + 1, i + 1] = select(is_nothing(offset), a, d - block.product_over(offset))


def _hypot(x: Value, y: Value) -> Value:
    """For operands that are not both zero."""
    larger = maximum(abs(x), abs(y))
    ratio = divide(minimum(abs(x), abs(y)), larger)
    return larger * sqrt(ratio * ratio + 1)


def _rotate(team: Team, i: Value, cosine: Value, sine: Value) -> None:
    """The columns `i` and `i + 1`, and then those rows."""

    def turn(first: tuple[Value, Value], second: tuple[Value, Value]) -> None:
        x, y = real_part(team.h[first]), real_part(team.h[second])
        team.h[first], team.h[second] = x * cosine + y * sine, y * cosine - x * sine

    with team.each_row(0, i + 2) as row:
        turn((row, i), (row, i + 1))
    team.sync()
    with team.each(i, team.n) as column:
        turn((i, column), (i + 1, column))
    team.sync()
