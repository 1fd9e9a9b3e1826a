"""What the kernels for matrix products share: finding a workgroup's tile, and stepping along the inner axis."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

from spirv import U32, Kernel, Value, minimum

from .access import Buffer
from .elements import Element, Local
from .matmul_tiles import Tile
from .walks import locate

_BAND = 8  # Rows of tiles that run together, so that their panels stay in the cache.


class Reading(NamedTuple):
    """How an operand lies in memory. Its *outer* axis is the one that the result keeps."""

    inner_is_near: bool
    aligned: bool  # Whole vectors can be loaded along the near axis.


class Variant(NamedTuple):
    tile: Tile
    a: Reading
    b: Reading
    ragged: bool  # The inner axis may end within a step.
    aligned_result: bool


class Operand(NamedTuple):
    """One matrix of a batch, and the `width` rows of `a`, or columns of `b`, that a workgroup needs from it."""

    buffer: Buffer
    reading: Reading
    corner: Value
    outer: Value
    outer_stride: Value
    inner_stride: Value
    first: Value
    width: int

    def offset(self, place: Value, term: Value, stop: Value | None, run: int) -> Value:
        """Of `run` neighbours along the near axis. What lies past an edge is read from just inside it."""
        wide, deep = (1, run) if self.reading.inner_is_near else (run, 1)
        i = minimum(self.first + place.to(self.first.type), self.outer - wide)
        j = term if stop is None else minimum(term, stop - deep)
        return self.corner + (i if wide > 1 else i * self.outer_stride) + (j if deep > 1 else j * self.inner_stride)


class Panel(Protocol):
    """`tile.depth` terms of an operand on their way through shared memory. A `stop` of None is out of reach."""

    def fetch(self, start: Value, stop: Value | None) -> None:
        """Load the terms from `start` into registers."""

    def post(self, stage: Value, start: Value, stop: Value | None) -> None:
        """Move what was fetched from `start` to shared memory, with zeros for the terms from `stop` on."""

    def read(self, stage: Value, term: Value) -> Sequence[Element]:
        """The factors at this term of a team's rows, or columns."""


class Job:
    """A workgroup's tile of one matrix of the result, and its part of the inner axis."""

    def __init__(self, k: Kernel, variant: Variant, a: Buffer, b: Buffer, numbers: Sequence[Value]) -> None:
        rows, columns, inner, part_length, a_outer, a_inner, b_outer, b_inner, *walk = numbers
        self._k, self._variant, tile = k, variant, variant.tile
        matrix, top, left = _find_tile(k, tile, rows, columns)
        self._corner, self._start, a_corner, b_corner = locate(matrix, walk, 4)
        self._stop = minimum(self._start + part_length, inner)
        self.a = Operand(a, variant.a, a_corner, rows, a_outer, a_inner, top, tile.rows)
        self.b = Operand(b, variant.b, b_corner, columns, b_outer, b_inner, left, tile.columns)

    @contextmanager
    def storing(self, row: Value, column: Value) -> Iterator[Value]:
        """The offset in the result of an element of the tile. The block runs only if there is one."""
        r, c = (x.first + n.to(x.first.type) for x, n in ((self.a, row), (self.b, column)))
        with self._k.when((r < self.a.outer) & (c < self.b.outer)):
            yield self._corner + r * self.b.outer + c

    def accumulate(
        self, panels: Sequence[Panel], totals: list[list[Local]], multiply_add: Callable[..., Any], terms: int = 1
    ) -> None:
        """Add to each total the products of its row's and its column's factors, which hold `terms` terms each."""
        k, tile, start, stop = self._k, self._variant.tile, self._start, self._stop
        edge = stop if self._variant.ragged else None

        def fetch(step: Value) -> None:
            for panel in panels:
                panel.fetch(minimum(step, stop - tile.depth) if edge is None else step, edge)

        def stage(step: Value) -> Value:
            return (step // tile.depth).to(U32) % tile.stages

        def post(step: Value) -> None:
            for panel in panels:
                panel.post(stage(step), step, edge)

        def read(step: Value, term: Value | int) -> list[Sequence[Element]]:
            return [panel.read(stage(step), k.value(U32, term)) for panel in panels]

        @contextmanager
        def multiplying() -> Iterator[Callable[[Sequence[Sequence[Element]]], None]]:
            sums = [[total.load() for total in row] for row in totals]
            down, across = range(len(sums)), range(len(sums[0]))
            if tile.knob & 2:
                order = [(i, j) for j in across for i in down[:: -1 if tile.knob & j & 1 else 1]]
            else:
                order = [(i, j) for i in down for j in across[:: -1 if tile.knob & i & 1 else 1]]

            def multiply(factors: Sequence[Sequence[Element]]) -> None:
                for i, j in order:
                    sums[i][j] = multiply_add(factors[0][i], factors[1][j], sums[i][j])

            yield multiply
            for i, j in order:
                totals[i][j].store(sums[i][j])

        fetch(start)
        if not tile.ahead:
            with k.loop(start, stop, tile.depth) as step:
                post(step)
                if tile.early:
                    fetch(step + tile.depth)
                k.barrier()
                if not tile.early:
                    fetch(step + tile.depth)  # These loads travel while this step multiplies.
                with _turns(k, tile.depth, tile.unrolled) as first, multiplying() as multiply:
                    for term in range(0, tile.unrolled, terms):
                        multiply(read(step, first + term))
                if tile.stages == 1:
                    k.barrier()
            return

        post(start)
        k.barrier()
        if tile.ahead == 1:
            fetch(start + tile.depth)
        carried = [[Local(x) for x in side] for side in read(start, 0)]
        with k.loop(start, stop, tile.depth) as step, multiplying() as multiply:
            if tile.ahead == 2:
                fetch(step + tile.depth)
            factors: Sequence[Sequence[Element]] = [[x.load() for x in side] for side in carried]
            for term in range(terms, tile.depth, terms):
                factors, now = read(step, term), factors
                multiply(now)
            if tile.stages == 1:
                k.barrier()
            post(step + tile.depth)
            if tile.early:
                fetch(step + 2 * tile.depth)
            k.barrier()
            if tile.ahead == 1 and not tile.early:
                fetch(step + 2 * tile.depth)
            for side, following in zip(carried, read(step + tile.depth, 0)):
                for variable, x in zip(side, following):
                    variable.store(x)
            multiply(factors)


def _find_tile(k: Kernel, tile: Tile, rows: Value, columns: Value) -> tuple[Value, Value, Value]:
    """This workgroup's matrix of the batch, and the first row and column of its tile."""
    down, across = (((n + (side - 1)) // side).to(U32) for n, side in ((rows, tile.rows), (columns, tile.columns)))
    matrix, number = k.group // (down * across), k.group % (down * across)
    top, within = number // (_BAND * across) * _BAND, number % (_BAND * across)
    height = minimum(down - top, _BAND)
    matrix, row, column = (n.to(rows.type) for n in (matrix, top + within % height, within // height))
    return matrix, row * tile.rows, column * tile.columns


@contextmanager
def _turns(k: Kernel, stop: int, step: int) -> Iterator[Value]:
    """`k.loop`, unless it would run once."""
    if stop == step:
        yield k.value(U32, 0)
    else:
        with k.loop(0, stop, step) as counter:
            yield counter
