"""One pass over memory: Stockham's self-sorting transform of the lines that fit in a workgroup.

Only the forward transform is written. Swapping real and imaginary parts before and after it gives the inverse.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from spirv import Complex, Kernel, Value, minimum

from ..common.access import Buffer
from ..common.rolled import each
from . import tables
from .butterflies import butterfly, load, rotated, split_root, store, times, untangled
from .exchange import Exchange, Task, tasks
from .lines import Lines
from .plan import Stage, Tile, choose_tile

Points: TypeAlias = list[list[Complex]]  # Those of each of a thread's tasks.
_TWIDDLE_STEP = 4  # Twiddle i is read if it is below this or a multiple of it; the others are products of two.


def complex_pass(x: Lines, length: int, done: int, inverse: bool, scale: float) -> Lines:
    """Transform by the factor `length` of the lines' length, after passes whose factors multiply to `done`.

    With `rest` for the remaining factor, it reads (length, rest, run) and writes (rest, length, run), where a run is
    done * inner neighbours. Only the last pass scales.
    """
    rest, run = x.length // (done * length), done * x.inner
    tile = _tile(x, length, reads_across=rest * run > 1, writes_across=run > 1)
    circle = tables.Table(x.precision, tables.split_circle, length * rest) if rest > 1 else None
    ending = circle, np.uint32(tables.fine_bits(length * rest)), None if scale == 1 else x.factor(scale)
    return _pass(_complex_pass, x, x, tile, x.size // length, inverse, *x.indices(rest * run, run), run > 1, *ending)


def real_rows(x: Lines, inverse: bool, scale: float) -> Lines:
    """Between rows of m pairs of real numbers and their m + 1 frequencies. Both are complex lines."""
    half = x.length - inverse
    y = x.resized(half + (not inverse), x.dtype)
    tile = _tile(x, half, reads_across=False, writes_across=False)
    circle, factor = (
        tables.Table(x.precision, tables.circle, 2 * half),
        x.factor(scale if inverse else scale / 2),
    )
    return _pass(_real_inverse if inverse else _real_forward, x, y, tile, x.outer, circle, factor)


def _tile(x: Lines, length: int, **across: bool) -> Tile:
    return choose_tile(x.device.limits, length, x.budget, widened=x.precision != x.complex_dtype, **across)


def _pass(body: Callable[..., None], x: Lines, y: Lines, tile: Tile, count: int, *arguments: object) -> Lines:
    twiddles = tables.Table(x.precision, _twiddle_table, tile.stages)
    common = tile, twiddles, *(x if x.size > y.size else y).indices(count)
    return x.then(y, body, -(-count // tile.lines), *common, *arguments, group_size=tile.lines * tile.threads_per_line)


def _tabulated(stage: Stage) -> list[int]:
    return [i for i in range(1, stage.radix) if i < _TWIDDLE_STEP or i % _TWIDDLE_STEP == 0]


def _twiddle_table(stages: Sequence[Stage]) -> tables.Entries:
    """Stage after stage, a row for each tabulated power: neighbouring butterflies read neighbouring entries."""
    rows = [tables.roots(np.outer(_tabulated(s), range(s.done)), s.done * s.radix) for s in stages]
    return np.concatenate(rows, axis=None)


class _Group:
    """A workgroup's share of `count` lines."""

    def __init__(self, k: Kernel, tile: Tile, twiddles: Buffer, count: Value) -> None:
        self._k, self._tile, self._twiddles, self._count = k, tile, twiddles, count
        self.first, self.last = tile.stages[0], tile.stages[-1]
        self.exchange = Exchange(k, tile, twiddles.dtype)

    def loading(self) -> list[tuple[Value, Value]]:
        """The line and butterfly of each first task. Threads past the last line repeat it, to reach the barriers."""
        own = tasks(self._k, self._tile, self.first)
        return [(minimum(self._line(task), self._count - 1), task.butterfly.to(self._count.type)) for task in own]

    def storing(self) -> Iterator[tuple[int, Value, Value]]:
        """The number, line and butterfly of each last task. The caller's loop runs only where there is one."""
        for number, task in enumerate(tasks(self._k, self._tile, self.last)):
            with self._k.when(self._line(task) < self._count), task.storing():
                yield number, self._line(task), task.butterfly.to(self._count.type)

    def load(self, x: Buffer, offset: Value | int) -> Complex:
        return load(x, offset, self._twiddles.dtype)

    def load_row(self, x: Buffer, first: Value) -> list[Complex]:
        return [self.load(x.shifted(first), i * self.first.span) for i in range(self.first.radix)]

    def transform(self, points: Points, inverse: bool) -> Points:
        """Point i of butterfly b is b + i * span in its line: of the first stage going in, of the last coming out."""
        start = 0
        points = [butterfly([z.swapped() if inverse else z for z in own]) for own in points]
        for before, stage in pairwise(self._tile.stages):
            start += len(_tabulated(before)) * before.done
            points = [
                butterfly(self._twiddled(own, stage, self._twiddles.shifted(task.butterfly % stage.done + start)))
                for task, own in zip(tasks(self._k, self._tile, stage), self.exchange.advance(points, before, stage))
            ]
        return [[z.swapped() if inverse else z for z in own] for own in points]

    def _twiddled(self, points: list[Complex], stage: Stage, column: Buffer) -> list[Complex]:
        step = _TWIDDLE_STEP
        read = {i: load(column, row * stage.done) for row, i in enumerate(_tabulated(stage))}
        twiddles = [read.get(i) or times(read[i % step], read[i - i % step]) for i in range(1, stage.radix)]
        return [points[0], *each(times, points[1:], twiddles)]

    def _line(self, task: Task) -> Value:
        return self._k.group.to(self._count.type) * self._tile.lines + task.line.to(self._count.type)


def _complex_pass(
    k: Kernel,
    x: Buffer,
    y: Buffer,
    tile: Tile,
    twiddles: Buffer,
    count: Value,
    inverse: bool,
    columns: Value,
    run: Value,
    writes_across: bool,
    circle: Buffer | None,
    fine_bits: Value,
    scale: Value | None,
) -> None:
    group = _Group(k, tile, twiddles, count)

    def places(
        buffer: Buffer, line: Value, b: Value, stage: Stage, stride: Value | int
    ) -> list[tuple[Buffer, Value | int]]:
        column = line % stride if isinstance(stride, Value) else 0
        start = buffer.shifted((line - column) * tile.length + column + b * stride)
        return [(start, stride * (i * stage.span)) for i in range(stage.radix)]

    def finished(line: Value, b: Value, z: Complex, step: Value) -> Complex:
        if circle:
            root = split_root(circle, fine_bits, line % columns // run * (b + step))
            return times(z, root.conjugate() if inverse else root)
        return z if scale is None else z.scaled(scale)

    stride = columns if group.first.across else 1
    points = [[group.load(*place) for place in places(x, line, b, group.first, stride)] for line, b in group.loading()]
    points = group.transform(points, inverse)
    for number, line, b in group.storing():
        own = points[number]
        results = each(partial(finished, line, b), own, [b.like(i * group.last.span) for i in range(len(own))])
        for (start, offset), z in zip(places(y, line, b, group.last, run if writes_across else 1), results):
            store(start, offset, z)


def _untangle_all(own: list[Complex], mirrors: list[Complex], root: Complex, inverse: bool) -> list[Complex]:
    """The points of a butterfly are evenly spaced over half a turn, so one root gives those of all."""
    return [untangled(z, mirrors[i], rotated(root, i, 2 * len(own)), inverse) for i, z in enumerate(own)]


def _real_forward(
    k: Kernel, x: Buffer, y: Buffer, tile: Tile, twiddles: Buffer, count: Value, circle: Buffer, scale: Value
) -> None:
    group = _Group(k, tile, twiddles, count)
    points = [group.load_row(x, line * tile.length + b) for line, b in group.loading()]
    points = group.transform(points, inverse=False)
    mirrors = group.exchange.mirror(points, group.last)
    for number, line, b in group.storing():
        own, start = points[number], y.shifted(line * (tile.length + 1) + b)
        for i, z in enumerate(_untangle_all(own, mirrors[number], load(circle, b), inverse=False)):
            store(start, i * group.last.span, z.scaled(scale))
        with k.when(b == 0):
            store(start, tile.length, Complex((own[0].real - own[0].imag) * (scale + scale), scale.like(0)))


def _real_inverse(
    k: Kernel, x: Buffer, y: Buffer, tile: Tile, twiddles: Buffer, count: Value, circle: Buffer, scale: Value
) -> None:
    group = _Group(k, tile, twiddles, count)
    points = [group.load_row(x, line * (tile.length + 1) + b) for line, b in group.loading()]
    highest = group.load(x, group.loading()[0][0] * (tile.length + 1) + tile.length)
    mirrors = group.exchange.mirror(points, group.first)
    # Frequency 0 has the highest for its mirror, and the imaginary parts of both are ignored.
    at_zero = group.loading()[0][1] == 0
    points[0][0] = points[0][0].unless(at_zero, points[0][0].real, 0)
    mirrors[0][0] = mirrors[0][0].unless(at_zero, highest.real, 0)
    points = [
        _untangle_all(own, opposite, load(circle, b), inverse=True)
        for own, opposite, (_, b) in zip(points, mirrors, group.loading())
    ]
    points = group.transform(points, inverse=True)
    for number, line, b in group.storing():
        for i, z in enumerate(points[number]):
            store(y.shifted(line * tile.length + b), i * group.last.span, z.scaled(scale))
