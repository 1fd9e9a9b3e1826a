"""A cascade of recursive filters in transposed direct form II, along the last axis.

Each line is cut into chunks, and a thread runs through one chunk. A first pass starts every chunk at rest, and keeps
only the state in which it ends. From those, `carries.py` finds the state in which each truly starts, and a last pass
gives the results. A line that is a single chunk is filtered in one pass, with the roundings of a serial program.

To start at rest in the middle of a signal sets off a transient, which for a tone in the stop band is far larger than
the true state, and has rounding errors to match. Where it can outlast a chunk, the states found are only guesses. A
pass from those has the magnitudes of the serial filter, and its ends correct them.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spirv import U32, Kernel, Value, minimum, select

from ... import thresholds
from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.elements import Local, Shared, choose, constant
from ..common.launch import In, Launcher, Record
from ..common.walks import Indexer, Strided, locate
from .carries import starting_states

_THREADS = 64
_RUN_BYTES, _LONGEST_RUN = 128, 16  # What a workgroup loads of each chunk at a time.


class Cascade(NamedTuple):
    """Each section has the coefficients b[0] to b[order], then a[0] to a[order], of which a[0] is taken to be 1."""

    sections: int
    order: int
    # Whether a delay adds its neighbour last, as SciPy's `sosfilt` does, or first, as its `lfilter` does.
    delays_last: bool

    @property
    def delays(self) -> int:
        return self.sections * self.order


class _Chunks(NamedTuple):
    """The part of each line, from `first` to `stop`, that a launch filters."""

    first: Value
    stop: Value
    length: Value
    per_line: Value
    source_stride: Value
    result_stride: Value
    across: Value  # Neighbours in memory belong to different lines.


def recur(
    launcher: Launcher, x: Strided, coefficients: Strided, initial: Strided | None, powers: Strided | None,
    cascade: Cascade, result: View, doublings: int, corrects: bool, gives_states: bool,
) -> In | tuple[In, In]:  # fmt: skip
    """The filtered lines and, if it `gives_states`, the state after each chunk. `initial` is dense, as that is.

    With the `powers` that `starting_states` takes, a chunk has 2 ** `doublings` samples. Without, it is a whole line.
    """
    n, lines, longest = x.view.shape[-1], dense(x.view.shape[:-1]), thresholds.LONGEST_RECURSION
    length = 1 << doublings if powers else longest
    per_line = -(-n // length) if powers else 1
    out = launcher.allocate(result.size, x.dtype)
    ends = launcher.allocate(lines.size * per_line * cascade.delays, x.dtype)
    index = Indexer(x.view, dense((result.size + length,)), dense((lines.size * per_line + _THREADS, cascade.delays)))
    walk = index.walk(*(View(view.offset, lines.shape, view.strides[:-1]) for view in (x.view, result)), lines)
    strides = x.view.strides[-1], result.strides[-1]

    def run(starts: In | None, stores: bool, first: int = 0) -> None:
        stop = min(n, first + length * per_line)
        chunks = Record(_Chunks, (*index(first, stop, length, per_line, *strides), np.bool(strides[1] > 1)))
        launcher.launch(
            _filter, -(-lines.size * per_line // _THREADS), cascade, coefficients.read, x.read, out, np.bool(stores),
            starts or In(*ends), np.bool(starts is not None), ends, chunks, *walk,
            group_size=_THREADS, nbytes=lines.size * (stop - first) * x.dtype.itemsize * (2 + cascade.delays // 4),
        )  # fmt: skip

    starts = initial.read if initial else None
    if powers:
        run(None, False)
        carried = partial(starting_states, launcher, In(*ends), lines.size, per_line, powers, doublings)
        starts = carried(initial=starts)
        if corrects:
            run(starts, False)
            starts = carried(guesses=starts)
        run(starts, True)
    else:
        for first in range(0, n, longest):
            run(In(*ends) if first else starts, True, first)
    return (In(*out), In(*ends)) if gives_states else In(*out)


def _step(cascade: Cascade, coefficients: Sequence[Any], delays: Sequence[Local], x: Any) -> Any:
    """Pass one sample through all the sections."""
    order = cascade.order
    for section in range(cascade.sections):
        b, a = (coefficients[(2 * section + half) * (order + 1) :] for half in (0, 1))
        own = delays[section * order : (section + 1) * order]
        z: list[Any] = [delay.load() for delay in own]
        y = b[0] * x + z[0]
        for i in range(1, order):
            own[i - 1].store(b[i] * x - a[i] * y + z[i] if cascade.delays_last else z[i] + b[i] * x - a[i] * y)
        own[-1].store(b[order] * x - a[order] * y)
        x = y
    return x


def _filter(
    k: Kernel, cascade: Cascade, table: Buffer, source: Buffer, out: Buffer, stores: Value, starts: Buffer,
    resumes: Value, ends: Buffer, chunks: _Chunks, *walk: Value,
) -> None:  # fmt: skip
    """Samples pass through a tile in shared memory, with a row for each thread, so that accesses coalesce."""
    dtype, lines, index = source.dtype, walk[0], walk[0].type
    item, items = k.group.to(index) * k.group_size + k.thread.to(index), lines * chunks.per_line
    is_used, item = item < items, minimum(item, items - 1)
    line = select(chunks.across, item % lines, item // chunks.per_line)
    chunk = select(chunks.across, item // lines, item % chunks.per_line)
    source_line, result_line, number = locate(line, walk, 3)
    start, state = chunks.first + chunk * chunks.length, (number * chunks.per_line + chunk) * cascade.delays
    count = select(is_used, minimum(chunks.stop - start, chunks.length).to(U32), 0)

    run = min(_LONGEST_RUN, _RUN_BYTES // dtype.itemsize)
    pitch = run + 1  # Odd, so that neighbouring rows use different banks.
    tile, counts = Shared(k, dtype, k.group_size * pitch), k.shared(U32, k.group_size)
    sources, results = k.shared(index, k.group_size), k.shared(index, k.group_size)
    sources[k.thread] = source_line + start * chunks.source_stride
    results[k.thread] = result_line + start * chunks.result_stride
    counts[k.thread] = count

    def cell(turn: Value) -> tuple[Value, Value]:
        """The row and column of the tile that this thread moves in one of its `run` turns."""
        row = turn * (k.group_size // run) + k.thread // run
        return select(chunks.across, k.thread, row), select(chunks.across, turn, k.thread % run)

    coefficients = [table[i] for i in range(2 * cascade.sections * (cascade.order + 1))]
    given, zero = starts.shifted(state), constant(k, 0, dtype)
    delays = [Local(choose(resumes & is_used, given[i], zero)) for i in range(cascade.delays)]
    k.barrier()

    with k.loop(0, minimum(chunks.stop - chunks.first, chunks.length).to(U32), run) as done:
        cells = [cell(done.like(turn)) for turn in range(run)]
        times = [select(done + column < counts[row], done + column, 0).to(index) for row, column in cells]
        samples = [source[sources[row] + time * chunks.source_stride] for (row, _), time in zip(cells, times)]
        for (row, column), x in zip(cells, samples):
            tile[row * pitch + column] = x
        k.barrier()
        with k.loop(done, minimum(done + run, count)) as time:
            place = k.thread * pitch + time - done
            tile[place] = _step(cascade, coefficients, delays, tile[place])
        k.barrier()
        # No barrier need follow: a thread will next fill just those cells that it empties here.
        with k.when(stores), k.loop(0, run, unroll=4) as turn:
            row, column = cell(turn)
            with k.when(done + column < counts[row]):
                out[results[row] + (done + column).to(index) * chunks.result_stride] = tile[row * pitch + column]

    with k.when(is_used):
        for i, delay in enumerate(delays):
            ends[state + i] = delay.load()
