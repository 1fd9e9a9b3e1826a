"""A finite filter along the last axis, between raising the rate of a signal and lowering it.

Only the results that are kept are computed, and each only from the taps that meet a sample.
"""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from spirv import Complex, Kernel, Value, fma, maximum, minimum

from ... import thresholds
from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.elements import Element, Local, constant, partwise
from ..common.launch import In, Launcher, Record
from ..common.walks import Indexer, Strided, visit


class Rates(NamedTuple):
    """Result i is element `first + i * down` of the full convolution, with `up - 1` zeros after each sample."""

    up: int
    down: int
    first: int


class _Line(NamedTuple):
    length: Value
    stride: Value


def polyphase(launcher: Launcher, x: Strided, taps: Strided, rates: Rates, result: View) -> In:
    """`taps` is dense, and may be real where `x` is complex."""
    (up, down, first), shape, count = rates, result.shape, taps.view.size
    out, terms, longest = launcher.allocate(result.size, x.dtype), -(-count // up), thresholds.LONGEST_INNER_PART
    lines = View(x.view.offset, shape, (*x.view.strides[:-1], 0))
    times = View(first, shape, (0,) * (len(shape) - 1) + (down,))
    index = Indexer(x.view, result, times, dense((count + longest + up,)))
    line = Record(_Line, tuple(index(x.view.shape[-1], x.view.strides[-1])))
    for done in range(0, terms, longest):
        launcher.launch(
            _sum_phase, launcher.groups_for(result.size), up > 1, x.read, line, taps.read, out, np.bool(done > 0),
            *index(count, up, done, done + longest), *index.walk(result, lines, times),
            nbytes=result.size * (min(terms, longest) + 2 * x.dtype.itemsize),
        )  # fmt: skip
    return In(*out)


def _add_product(tap: Any, x: Any, total: Element) -> Element:
    if isinstance(tap, Complex):
        return partwise(operator.add, tap * x, total)
    return partwise(lambda part, so_far: fma(tap, part, so_far), x, total)


def _sum_phase(
    k: Kernel, raises_rate: bool, source: Buffer, line: _Line, taps: Buffer, out: Buffer, continues: Value,
    count: Value, up: Value, first_term: Value, stop_term: Value, *walk: Value,
) -> None:  # fmt: skip
    """Term j of a result is the product of tap `phase + j * up` and the sample j before the `newest`."""
    with visit(k, walk, 3) as (at, start, time):
        newest, phase, terms = time, time.like(0), count
        if raises_rate:
            newest, phase = time // up, time % up
            terms = (count + up - 1 - phase) // up
        past_the_end = maximum(newest + 1, line.length) - line.length
        total = Local(constant(k, 0, out.dtype))
        with k.when(continues):
            total.store(out[at])
        with k.loop(maximum(first_term, past_the_end), minimum(minimum(terms, newest + 1), stop_term), unroll=4) as j:
            tap = taps[phase + j * up if raises_rate else j]
            total.store(_add_product(tap, source[start + (newest - j) * line.stride], total.load()))
        out[at] = total.load()
