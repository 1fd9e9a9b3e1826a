"""One pass over memory: Stockham's self-sorting transform of the lines that fit in a workgroup.

Only the forward transform is written. Swapping real and imaginary parts before and after it gives the inverse,
so both directions share a kernel.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from spirv import Complex, Kernel, Value, minimum, select

from ..common.access import Buffer
from ..common.elements import DType
from ..common.launch import Record
from ..common.rolled import each
from . import tables
from .butterflies import butterfly, from_half, load, rotated, split_root, store, times, untangled
from .exchange import Exchange, Task, tasks
from .lines import Lines
from .plan import Stage, Tile, choose_tile

Points: TypeAlias = list[list[Complex]]  # Those of each of a thread's tasks.
_TWIDDLE_STEP = 4  # Twiddle i is read if it is below this or a multiple of it; the others are products of two.


class End(NamedTuple):
    """Where a transform begins or ends, its lines may have another length and dtype in memory than it works on.

    Points that are missing count as zeros, or, up to a `whole` length, as the upper half of a real line's spectrum.
    """

    length: int
    dtype: DType
    factors: tables.Table | None = None  # One for each point, up to `length` or `whole`.
    whole: int = 0


def complex_pass(
    x: Lines, length: int, done: int, inverse: bool, scale: float, source: End | None, result: End | None
) -> Lines:
    """Transform by the factor `length` of the lines' length, after passes whose factors multiply to `done`.

    With `rest` for the remaining factor, it reads (length, rest, run) and writes (rest, length, run), where a run is
    done * inner neighbours. Only the last pass scales.
    """
    rest, run = x.length // (done * length), done * x.inner
    tile = _tile(x, length, reads_across=rest * run > 1, writes_across=run > 1)
    circle = tables.Table(x.precision, tables.split_circle, length * rest) if rest > 1 else None
    ending = circle, np.uint32(tables.fine_bits(length * rest)), x.factor(scale)

    def edge(end: End | None) -> Record | None:
        if end is None or end == End(x.length, x.dtype):
            return None
        sizes = x.indices(end.length, end.whole or end.length, x.inner, rest * run)
        return Record(_Edge, (*sizes, end.factors, bool(end.whole)))

    read, written = (x.resized(end.length, end.dtype) if end else x for end in (source, result))
    arguments = np.bool_(inverse), *x.indices(rest * run, run), run > 1, *ending, edge(source), edge(result)
    return _pass(_complex_pass, read, written, x, tile, x.size // length, *arguments)


def real_rows(x: Lines, inverse: bool, scale: float) -> Lines:
    """Between rows of m pairs of real numbers and their m + 1 frequencies. Both are complex lines."""
    half = x.length - inverse
    y = x.resized(half + (not inverse), x.dtype)
    circle, factor = (
        tables.Table(x.precision, tables.circle, 2 * half),
        x.factor(scale if inverse else scale / 2),
    )
    return row_pass(_real_inverse if inverse else _real_forward, x, y, x if inverse else y, half, circle, factor)


def row_pass(body: Callable[..., None], x: Lines, y: Lines, largest: Lines, length: int, *arguments: object) -> Lines:
    """A kernel that makes a `Group` for a transform of `length` points in each row."""
    return _pass(body, x, y, largest, _tile(x, length, reads_across=False, writes_across=False), x.outer, *arguments)


def _tile(x: Lines, length: int, **across: bool) -> Tile:
    return choose_tile(x.device.limits, length, x.budget, widened=x.precision != x.complex_dtype, **across)


def _pass(
    body: Callable[..., None], x: Lines, y: Lines, largest: Lines, tile: Tile, count: int, *arguments: object
) -> Lines:
    twiddles = tables.Table(x.precision, _twiddle_table, tile.stages)
    common = tile, twiddles, *largest.indices(count)
    return x.then(y, body, -(-count // tile.lines), *common, *arguments, group_size=tile.lines * tile.threads_per_line)


def _tabulated(stage: Stage) -> list[int]:
    return [i for i in range(1, stage.radix) if i < _TWIDDLE_STEP or i % _TWIDDLE_STEP == 0]


def _twiddle_table(stages: Sequence[Stage]) -> tables.Entries:
    """Stage after stage, a row for each tabulated power: neighbouring butterflies read neighbouring entries."""
    rows = [tables.roots(np.outer(_tabulated(s), range(s.done)), s.done * s.radix) for s in stages]
    return np.concatenate(rows, axis=None)


class Group:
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

    def transform(self, points: Points) -> Points:
        """Point i of butterfly b is b + i * span in its line: of the first stage going in, of the last coming out."""
        start = 0
        points = [*map(butterfly, points)]
        for before, stage in pairwise(self._tile.stages):
            start += len(_tabulated(before)) * before.done
            points = [
                butterfly(self._twiddled(own, stage, self._twiddles.shifted(task.butterfly % stage.done + start)))
                for task, own in zip(tasks(self._k, self._tile, stage), self.exchange.advance(points, before, stage))
            ]
        return points

    def _twiddled(self, points: list[Complex], stage: Stage, column: Buffer) -> list[Complex]:
        step = _TWIDDLE_STEP
        read = {i: load(column, row * stage.done) for row, i in enumerate(_tabulated(stage))}
        twiddles = [read.get(i) or times(read[i % step], read[i - i % step]) for i in range(1, stage.radix)]
        return [points[0], *each(times, points[1:], twiddles)]

    def _line(self, task: Task) -> Value:
        return self._k.group.to(self._count.type) * self._tile.lines + task.line.to(self._count.type)


class _Edge(NamedTuple):
    """An `End` on the device. A tile's line is a column of a (length, columns) block."""

    length: Value
    whole: Value
    inner: Value
    columns: Value
    factors: Buffer | None
    is_halved: bool

    def places(self, line: Value, b: Value, stage: Stage) -> tuple[Value, list[Value]]:
        """Where the line starts in memory, and which of its points a butterfly has."""
        column = line % self.columns
        start = line // self.columns * (self.length * self.inner) + column % self.inner
        first, step = column // self.inner, self.columns // self.inner
        return start, [first + (b + i * stage.span) * step for i in range(stage.radix)]

    def weighted(self, zs: list[Complex], points: list[Value]) -> list[Complex]:
        if self.factors is None:
            return zs
        return [*each(times, zs, [load(self.factors, minimum(point, self.whole - 1)) for point in points])]

    def load(self, group: Group, x: Buffer, line: Value, b: Value) -> list[Complex]:
        start, points = self.places(line, b, group.first)

        def read(point: Value) -> Complex:
            point = minimum(point, self.whole - 1)
            if self.is_halved:
                return from_half(lambda p: group.load(x, start + p * self.inner), point, self.whole)
            return group.load(x, start + point * self.inner)

        zs = self.weighted([*map(read, points)], points)
        return [z.unless(point >= self.whole, 0, 0) for z, point in zip(zs, points)]

    def store(self, y: Buffer, line: Value, b: Value, stage: Stage, zs: list[Complex]) -> None:
        start, points = self.places(line, b, stage)
        for point, z in zip(points, self.weighted(zs, points)):
            with line.k.when(point < self.length):
                store(y, start + point * self.inner, z)


def _complex_pass(
    k: Kernel,
    x: Buffer,
    y: Buffer,
    tile: Tile,
    twiddles: Buffer,
    count: Value,
    inverse: Value,
    columns: Value,
    run: Value,
    writes_across: bool,
    circle: Buffer | None,
    fine_bits: Value,
    scale: Value,
    source: _Edge | None,
    result: _Edge | None,
) -> None:
    group = Group(k, tile, twiddles, count)

    def places(
        buffer: Buffer, line: Value, b: Value, stage: Stage, stride: Value | int
    ) -> list[tuple[Buffer, Value | int]]:
        column = line % stride if isinstance(stride, Value) else 0
        start = buffer.shifted((line - column) * tile.length + column + b * stride)
        return [(start, stride * (i * stage.span)) for i in range(stage.radix)]

    def loaded(line: Value, b: Value) -> list[Complex]:
        if source:
            return source.load(group, x, line, b)
        return [group.load(*place) for place in places(x, line, b, group.first, columns if group.first.across else 1)]

    def directed(z: Complex) -> Complex:
        return Complex(select(inverse, z.imag, z.real), select(inverse, z.real, z.imag))

    def finished(line: Value, b: Value, z: Complex, step: Value) -> Complex:
        if circle:
            return times(z, split_root(circle, fine_bits, line % columns // run * (b + step)))
        return z.scaled(scale)

    points = group.transform([[*map(directed, loaded(line, b))] for line, b in group.loading()])
    for number, line, b in group.storing():
        steps = [b.like(i * group.last.span) for i in range(group.last.radix)]
        results = map(directed, each(partial(finished, line, b), points[number], steps))
        if result:
            result.store(y, line, b, group.last, [*results])
        else:
            for (start, offset), z in zip(places(y, line, b, group.last, run if writes_across else 1), results):
                store(start, offset, z)


def untangle_all(own: list[Complex], mirrors: list[Complex], root: Complex, inverse: bool) -> list[Complex]:
    """The points of a butterfly are evenly spaced over half a turn, so one root gives those of all."""
    return [untangled(z, mirrors[i], rotated(root, i, 2 * len(own)), inverse) for i, z in enumerate(own)]


def _real_forward(
    k: Kernel, x: Buffer, y: Buffer, tile: Tile, twiddles: Buffer, count: Value, circle: Buffer, scale: Value
) -> None:
    group = Group(k, tile, twiddles, count)
    points = [group.load_row(x, line * tile.length + b) for line, b in group.loading()]
    points = group.transform(points)
    mirrors = group.exchange.mirror(points, group.last)
    for number, line, b in group.storing():
        own, start = points[number], y.shifted(line * (tile.length + 1) + b)
        for i, z in enumerate(untangle_all(own, mirrors[number], load(circle, b), inverse=False)):
            store(start, i * group.last.span, z.scaled(scale))
        with k.when(b == 0):
            store(start, tile.length, Complex((own[0].real - own[0].imag) * (scale + scale), scale.like(0)))


def _real_inverse(
    k: Kernel, x: Buffer, y: Buffer, tile: Tile, twiddles: Buffer, count: Value, circle: Buffer, scale: Value
) -> None:
    group = Group(k, tile, twiddles, count)
    points = [group.load_row(x, line * (tile.length + 1) + b) for line, b in group.loading()]
    highest = group.load(x, group.loading()[0][0] * (tile.length + 1) + tile.length)
    mirrors = group.exchange.mirror(points, group.first)
    # Frequency 0 has the highest for its mirror, and the imaginary parts of both are ignored.
    at_zero = group.loading()[0][1] == 0
    points[0][0] = points[0][0].unless(at_zero, points[0][0].real, 0)
    mirrors[0][0] = mirrors[0][0].unless(at_zero, highest.real, 0)
    points = [
        untangle_all(own, opposite, load(circle, b), inverse=True)
        for own, opposite, (_, b) in zip(points, mirrors, group.loading())
    ]
    points = group.transform([[z.swapped() for z in own] for own in points])
    for number, line, b in group.storing():
        for i, z in enumerate(points[number]):
            store(y.shifted(line * tile.length + b), i * group.last.span, z.swapped().scaled(scale))
