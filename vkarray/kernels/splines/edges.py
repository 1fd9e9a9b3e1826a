"""How a line of samples goes on past its ends. The mode is a launch parameter, so one kernel serves them all."""

from __future__ import annotations

from enum import IntEnum

from spirv import F64, I32, U32, Value, isnan, math, maximum, minimum, select


class Mode(IntEnum):
    """Named as in SciPy. The first four are periodic."""

    MIRROR = 0  # c b | a b c | b a
    REFLECT = 1  # b a | a b c | c b
    GRID_WRAP = 2  # b c | a b c | a b
    WRAP = 3  # Coordinates repeat with the first and last samples at one place, but samples are mirrored.
    CONSTANT = 4  # Nothing is interpolated beyond the first and last samples, which are mirrored.
    NEAREST = 5  # a a | a b c | c c
    GRID_CONSTANT = 6  # k k | a b c | k k


class Line:
    """Both are I32s. A length is positive, and twice it does not overflow."""

    def __init__(self, length: Value, mode: Value) -> None:
        self.length, self.mode = length, mode

    @property
    def period(self) -> Value:
        """Of the samples."""
        mirrored = maximum(self._turn, 1) + (self.mode == Mode.REFLECT).to(I32)
        return select(self.mode == Mode.GRID_WRAP, self.length, mirrored)

    @property
    def _turn(self) -> Value:
        """Twice the position about which the line is turned over at its end."""
        return 2 * self.length - 2 + (self.mode == Mode.REFLECT).to(I32)

    def phase(self, index: Value) -> Value:
        """An index modulo the period."""
        rest = (select(index < 0, ~index, index).to(U32) % self.period.to(U32)).to(I32)
        return select(index < 0, self.period - 1 - rest, rest)

    def at_phase(self, phase: Value) -> Value:
        return select(phase < self.length, phase, self._turn - phase)

    def sample(self, index: Value) -> Value:
        """The index within the line that stands for any other."""
        clamped = maximum(minimum(index, self.length - 1), 0)
        return select(self.mode >= Mode.NEAREST, clamped, self.at_phase(self.phase(index)))

    def brought_back(self, x: Value) -> tuple[Value, Value]:
        """What stands for a coordinate beyond the first or last sample, and whether there is a value there.

        It may still be up to one sample outside. Which of two equivalent places it is decides ties at order 0.
        """
        mode, length = self.mode, self.length.to(F64)
        period = select(mode == Mode.WRAP, maximum(self.length - 1, 1), self.period).to(F64)
        rest, turns = x - period * math.trunc(math.divide(x, period)), mode <= Mode.REFLECT
        gap = (mode == Mode.REFLECT).to(F64)
        from_below = select(turns & (rest + rest >= -period), -rest - gap, rest + period)
        from_above = select(turns & (rest >= length), period - rest - gap, rest)
        folded = select(self.length == 1, 0, select(x < 0, from_below, from_above))
        is_periodic = mode <= Mode.WRAP
        return select(is_periodic, folded, x), select(is_periodic, ~isnan(rest), mode != Mode.CONSTANT)
