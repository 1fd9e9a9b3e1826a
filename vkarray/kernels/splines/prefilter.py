"""From samples to the coefficients of the B-spline that passes through them.

The filter's response is a sum of one or two terms `gain * pole ** abs(distance)`. It falls below the rounding error
within some dozens of samples, so a thread can start that far from its own run of results, and needs no other thread.
"""

from __future__ import annotations

import math
from functools import reduce
from operator import add, mul

import numpy as np

from spirv import F64, I32, U32, Kernel, Value, fma, minimum, select
from spirv.math import isfinite

from ..common.access import Buffer
from ..common.casts import cast
from ..common.launch import In, Launcher
from ..common.tiles import WORD, real, zeros
from ..common.walks import Indexer, Strided
from .edges import Line

DOUBLE = np.dtype(np.float64)
_RUN, _EMULATED_RUN = 16, 3  # Results of one thread. In software float64, each makes the kernel much longer.
_IN_FLIGHT = 4  # Loads.
# By order, the roots inside the unit circle of the z-transform of the sampled B-spline.
_POLES = {
    2: (-0.1715728752538099,),
    3: (-0.2679491924311227,),
    4: (-0.36134122590022016, -0.013725429297339121),
    5: (-0.4305753470999738, -0.04309628820326465),
}


def _gains(poles: tuple[float, ...]) -> list[float]:
    """By partial fractions. Each pole's own filter, and their product, leave a constant as it is."""
    sums = [z + 1 / z for z in poles]
    shares = [math.prod((2 - other) / (own - other) for other in sums if other != own) for own in sums]
    return [share * (1 - z) / (1 + z) for share, z in zip(shares, poles)]


def prefilter(launcher: Launcher, samples: Strided, order: int, mode: int) -> In:
    """Along the middle axis of three, which are dense. A line with a sample that is not finite becomes all NaN."""
    (outer, length, inner), poles, index = samples.view.shape, _POLES[order], Indexer(samples.view)
    reach = _IN_FLIGHT * math.ceil(math.log(2.0**-54, -poles[0]) / _IN_FLIGHT)
    size = _RUN if launcher.device.adapter.target.float64 else _EMULATED_RUN
    runs = -(-length // size)
    out, spoilt = launcher.allocate(samples.view.size, DOUBLE), zeros(launcher, outer * inner, WORD)
    groups = launcher.groups_for(count := outer * runs * inner)
    sizes = size, *index(count, runs, length, inner)
    terms = map(np.float64, (*poles, *_gains(poles)))
    launcher.launch(_filter_runs, groups, samples.read, out, spoilt, *sizes, np.int32(mode), np.uint32(reach), *terms)
    launcher.launch(_spoil_runs, groups, out, In(*spoilt), *sizes)
    return In(*out)


class _Run:
    """The results of this thread. Neighbouring threads take neighbouring lines, if those are interleaved."""

    def __init__(self, k: Kernel, size: int, count: Value, runs: Value, length: Value, inner: Value) -> None:
        number = k.group.to(count.type) * k.group_size + k.thread.to(count.type)
        row, column = number // inner, number % inner
        self.exists, self.line, self.first = number < count, row // runs * inner + column, row % runs * size
        self._start, self._stride = row // runs * length * inner + column, inner

    def offset(self, index: Value) -> Value:
        return self._start + index.to(self._start.type) * self._stride


def _filter_runs(
    k: Kernel, samples: Buffer, out: Buffer, spoilt: Buffer, size: int, count: Value, runs: Value, length: Value,
    inner: Value, mode: Value, reach: Value, *terms: Value,
) -> None:  # fmt: skip
    poles, gains = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    run, line = _Run(k, size, count, runs, length, inner), Line(length.to(I32), mode)
    period = line.period

    def state_from(start: Value, step: int) -> list[Value]:
        """That of each pole's recursion, after `reach` samples."""
        phase, states = k.variable(line.phase(start)), [k.variable(k.value(F64, 0)) for _ in poles]
        with k.loop(0, reach, unroll=_IN_FLIGHT):
            x = sample(phase.load())
            phase.store(moved(phase.load(), step))
            for state, pole in zip(states, poles):
                state.store(fma(state.load(), pole, x))
        return [state.load() for state in states]

    def sample(phase: Value) -> Value:
        return real(cast(samples[run.offset(line.at_phase(phase))], samples.dtype, DOUBLE))

    def moved(phase: Value, step: int) -> Value:
        return select(phase + 1 == period, 0, phase + 1) if step > 0 else select(phase == 0, period, phase) - 1

    with k.when(run.exists):
        first, far = run.first.to(I32), reach.to(I32)
        rising, falling = state_from(first - far, 1), state_from(first + (size - 1) + far, -1)
        own, results, phase = [], [], first
        for _ in range(size):
            own.append(sample(phase))
            phase = moved(phase, 1)
            rising = [fma(state, pole, own[-1]) for state, pole in zip(rising, poles)]
            results.append(reduce(add, map(mul, rising, gains)))
        for i in reversed(range(size)):
            beyond = [*map(mul, falling, poles)]
            for state, gain in zip(beyond, gains):
                results[i] = fma(state, gain, results[i])
            falling = [state + own[i] for state in beyond]
            with k.when(run.first + i < length):
                out[run.offset(run.first + i)] = results[i]
        with k.when(~isfinite(results[0])):  # It depends on all of the run.
            k.at(spoilt.shifted(run.line).address, U32).atomic_or(1)


def _spoil_runs(
    k: Kernel, out: Buffer, spoilt: Buffer, size: int, count: Value, runs: Value, length: Value, inner: Value
) -> None:
    run = _Run(k, size, count, runs, length, inner)
    with k.when(run.exists):
        is_spoilt = real(spoilt[run.line]) != 0
        with k.when(is_spoilt), k.loop(run.first, minimum(run.first + size, length)) as index:
            out[run.offset(index)] = k.value(F64, math.nan)
