"""What the kernels for matrix products share: a workgroup's tile, and where its operands lie."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

from spirv import U32, U64, Kernel, Pointer, Type, Value, minimum

from ..common.access import Buffer
from ..common.elements import Local
from ..common.walks import locate
from .tiles import Tile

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
    symmetric: bool = False  # `b` is the transpose of `a`, so one of each two mirrored tiles is enough.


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


class Job:
    """A workgroup's tile of one matrix of the result, and its part of the inner axis."""

    def __init__(self, k: Kernel, variant: Variant, a: Buffer, b: Buffer, numbers: Sequence[Value]) -> None:
        rows, columns, inner, part_length, a_outer, a_inner, b_outer, b_inner, *walk = numbers
        self._k, self._depth, tile = k, variant.tile.depth, variant.tile
        matrix, top, left = (
            _find_unmirrored_tile(k, tile, rows) if variant.symmetric else _find_tile(k, tile, rows, columns)
        )
        self._corner, self.start, a_corner, b_corner = locate(matrix, walk, 4)
        self.stop = minimum(self.start + part_length, inner)
        self.edge = self.stop if variant.ragged else None  # Terms from here on count as zeros.
        self.a = Operand(a, variant.a, a_corner, rows, a_outer, a_inner, top, tile.rows)
        self.b = Operand(b, variant.b, b_corner, columns, b_outer, b_inner, left, tile.columns)

    @property
    def is_off_diagonal(self) -> Value:
        return self.b.first // self.a.width != self.a.first // self.a.width

    @contextmanager
    def storing(self, row: Value, column: Value, *, mirrored: bool = False) -> Iterator[Value]:
        """The offset in the result of an element of the tile. The block runs only if there is one."""
        r, c = (x.first + n.to(x.first.type) for x, n in ((self.a, row), (self.b, column)))
        with self._k.when((r < self.a.outer) & (c < self.b.outer)):
            yield self._corner + c * self.b.outer + r if mirrored else self._corner + r * self.b.outer + c

    def within(self, step: Value) -> Value:
        """Where to fetch a step from, which may lie past the end. If there is an edge, each load minds it instead."""
        return minimum(step, self.stop - self._depth) if self.edge is None else step


def vector_at(buffer: Buffer, offset: Value, type: Type) -> Pointer:
    return offset.k.at(buffer.address + offset.to(U64) * buffer.dtype.itemsize, type)


@contextmanager
def summing(totals: Sequence[Sequence[Local]]) -> Iterator[list[list[Any]]]:
    """The values of the totals, to be replaced. They are stored when the block ends."""
    sums = [[total.load() for total in row] for row in totals]
    yield sums
    for total, x in zip(chain(*totals), chain(*sums)):
        total.store(x)


def _find_tile(k: Kernel, tile: Tile, rows: Value, columns: Value) -> tuple[Value, Value, Value]:
    """This workgroup's matrix of the batch, and the first row and column of its tile."""
    down, across = (((n + (side - 1)) // side).to(U32) for n, side in ((rows, tile.rows), (columns, tile.columns)))
    matrix, number = k.group // (down * across), k.group % (down * across)
    top, within = number // (_BAND * across) * _BAND, number % (_BAND * across)
    height = minimum(down - top, _BAND)
    matrix, row, column = (n.to(rows.type) for n in (matrix, top + within % height, within // height))
    return matrix, row * tile.rows, column * tile.columns


def _find_unmirrored_tile(k: Kernel, tile: Tile, rows: Value) -> tuple[Value, Value, Value]:
    """As `_find_tile`, for a symmetric result, which is cut into squares of one or more tiles.

    Squares are counted along diagonals that wrap round. The first half of them has one of every mirrored pair.
    """
    side, abreast = ((rows + (tile.rows - 1)) // tile.rows).to(U32), tile.rows // tile.columns
    square, squares = k.group // abreast, side * (side + 1) // 2
    diagonal, row = square % squares // side, square % squares % side
    column = (row + diagonal) % side * abreast + k.group % abreast
    return (square // squares).to(rows.type), row.to(rows.type) * tile.rows, column.to(rows.type) * tile.columns
