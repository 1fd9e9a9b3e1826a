"""The outputs of PCG64, which is XSL-RR 128/64 (O'Neill, 2014).

A step is an affine map of the state, and so is any number of steps. Each thread jumps to its first output by repeated
squaring, and from there by a workgroup's width at a time, so that stores coalesce.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spirv import U32, U64, Kernel, Value, minimum, multiply_high

from ...layout.views import View
from ..common.access import Buffer
from ..common.elements import DType
from ..common.launch import In, Launcher
from ..common.tiles import WORD, real
from ..common.walks import Strided

MULTIPLIER = 0x2360ED051FC65DA4_4385DF649FCCF645
_RUN = 64  # Outputs for each thread. They cost about as much as its jump.


class _Wide(NamedTuple):
    """An integer modulo 2**128."""

    low: Value
    high: Value

    def times(self, other: _Wide) -> _Wide:
        carried = multiply_high(self.low, other.low)
        return _Wide(self.low * other.low, carried + self.low * other.high + self.high * other.low)

    def plus(self, other: _Wide) -> _Wide:
        low = self.low + other.low
        return _Wide(low, self.high + other.high + (low < self.low).to(U64))


class _Variable:
    def __init__(self, initial: _Wide) -> None:
        self._halves = [half.k.variable(half) for half in initial]

    def load(self) -> _Wide:
        return _Wide(*(half.load() for half in self._halves))

    def store(self, x: _Wide) -> None:
        for pointer, half in zip(self._halves, x):
            pointer.store(half)


def pcg_outputs(launcher: Launcher, state: Strided, result: View, dtype: DType) -> In:
    """The next outputs, whole or in halves. Halves begin with the one that is left over, if any, and number 2n + 1.

    `state` has six uint64s: the state and the increment, low half first; whether a half is left over; and that half.
    """
    out, count = launcher.allocate(result.size, dtype), result.size * dtype.itemsize // 8
    launcher.launch(_outputs, launcher.groups_for(-(-count // _RUN)), state.read, out, np.uint32(count))
    return In(*out)


def _jump(k: Kernel, increment: _Wide, steps: Value) -> tuple[_Wide, _Wide]:
    """The factor and the addend of so many steps."""
    one, zero, multiplier = (_Wide(k.value(U64, n % 2**64), k.value(U64, n >> 64)) for n in (1, 0, MULTIPLIER))
    factor, addend, power, term = map(_Variable, (one, zero, multiplier, increment))
    left = k.variable(steps)
    with k.loop_while(lambda: left.load() != 0):
        a, c = power.load(), term.load()
        with k.when(left.load() & 1 != 0):
            factor.store(factor.load().times(a))
            addend.store(addend.load().times(a).plus(c))
        power.store(a.times(a))
        term.store(a.plus(one).times(c))
        left.store(left.load() >> 1)
    return factor.load(), addend.load()


def _permuted(state: _Wide) -> Value:
    folded, turn = state.low ^ state.high, (state.high >> 58).to(U32)
    return folded >> turn | folded << (-turn & 63)


def _outputs(k: Kernel, given: Buffer, out: Buffer, count: Value) -> None:
    numbers = [real(given[i]) for i in range(6)]
    origin, increment, (has_spare, spare) = _Wide(*numbers[:2]), _Wide(*numbers[2:4]), numbers[4:]
    first, span = k.group * (_RUN * k.group_size) + k.thread, _RUN * k.group_size
    if out.dtype == WORD:
        with k.when((first == 0) & (has_spare != 0)):
            out[0] = spare.to(U32)
        out = out.shifted(has_spare)
    factor, addend = _jump(k, increment, first + 1)
    state = _Variable(origin.times(factor).plus(addend))
    factor, addend = _jump(k, increment, k.value(U32, k.group_size))
    with k.loop(first, minimum(first + span, count), k.group_size) as i:
        bits = _permuted(state.load())
        if out.dtype == WORD:
            out[2 * i], out[2 * i + 1] = bits.to(U32), (bits >> 32).to(U32)
        else:
            out[i] = bits
        state.store(state.load().times(factor).plus(addend))
