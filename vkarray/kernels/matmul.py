"""Batched matrix products, tiled through shared memory and registers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spirv import U32, Complex, Kernel, Value, compose, fma, minimum, vector

from ..layout.views import View
from .access import Buffer
from .casts import HALF, cast
from .elements import DType, Element, Local, choose, constant, decode, encode, word_count
from .launch import launch
from .matmul_tiles import BANK_VECTORS, VECTOR_BYTES, Tile, choose_tile
from .walks import Indexer, Strided, locate

if TYPE_CHECKING:
    from ..device.logical import Device

_SMALL = 1 << 18  # Products of fewer terms share one kernel, whatever their strides.
_BAND = 8  # Rows of tiles that run together, so that their panels stay in the cache.


class _Reading(NamedTuple):
    """How an operand lies in memory. Its *outer* axis is the one that the result keeps."""

    inner_is_near: bool
    aligned: bool  # Whole vectors can be loaded along the near axis.


class _Variant(NamedTuple):
    tile: Tile
    a: _Reading
    b: _Reading
    ragged: bool  # The inner axis may end within a step.
    aligned_result: bool


def accumulator_dtype(dtype: DType) -> DType:
    """Booleans count their true terms, and narrow integers wrap once, at the end."""
    return dtype if dtype.itemsize >= 4 else np.dtype(np.float32 if dtype == HALF else np.int32)


def partial_products(device: Device, a: Strided, b: Strided) -> Strided:
    """An array (parts, *batch, M, N) whose sum over the first axis is `a @ b`.

    The operands are (*batch, M, K) and (*batch, K, N), of one dtype and not empty. There are several parts when K is
    long or results are few; those of a float16 product are then float32.
    """
    *batch, rows, inner = a.view.shape
    columns, itemsize = b.view.shape[-1], accumulator_dtype(a.dtype).itemsize
    left, right = _batch_into_rows(a.view, b.view)
    right = right.permuted([*range(len(right.shape) - 2), -1, -2])
    count, tall = math.prod(left.shape[:-2]), left.shape[-2]
    tile, part_length = choose_tile(device, itemsize, count, tall, columns, inner)
    parts = -(-inner // part_length)
    dtype = accumulator_dtype(HALF) if a.dtype == HALF and parts > 1 else a.dtype
    result = Strided.empty(device, (parts, *batch, rows, columns), dtype)

    run = VECTOR_BYTES // itemsize
    if count * tall * columns * inner < _SMALL:
        variant = _Variant(tile, _Reading(True, False), _Reading(False, False), True, False)
    else:
        variant = _Variant(tile, _reading(left, run), _reading(right, run), inner % tile.depth > 0, columns % run == 0)
    # Each part is one more matrix of the batch, which starts further along the inner axis.
    starts = View(0, (parts, *left.shape[:-2]), (part_length,) + (0,) * (len(left.shape) - 2))
    matrices = result.view.reshaped((*starts.shape, tall * columns))
    assert matrices is not None
    corners = [View(v.offset, starts.shape, (0, *v.strides[:-2])) for v in (left, right)]
    index = Indexer(left, right, result.view)
    launch(
        device, _multiply, parts * count * tile.needed(tall, columns), variant, a.read, b.read, result.written,
        *index(tall, columns, inner, part_length, *left.strides[-2:], *right.strides[-2:]),
        *index.walk(View(0, starts.shape, matrices.strides[:-1]), starts, *corners),
        group_size=tile.threads,
    )  # fmt: skip
    return result


def _batch_into_rows(a: View, b: View) -> tuple[View, View]:
    """A stack of matrices times one matrix is one tall product, if its rows are evenly spaced."""
    if len(a.shape) > 2 and not any(stride for n, stride in zip(b.shape[:-2], b.strides) if n > 1):
        tall = a.reshaped((a.size // a.shape[-1], a.shape[-1]))
        if tall:
            return tall, View(b.offset, b.shape[-2:], b.strides[-2:])
    return a, b


def _reading(view: View, run: int) -> _Reading:
    """For a view (*batch, outer, inner)."""
    *others, outer, inner = zip(view.shape, view.strides)
    inner_is_near = outer[0] == 1 or abs(inner[1]) <= abs(outer[1])
    (extent, stride), far = (inner, outer) if inner_is_near else (outer, inner)
    jumps = [view.offset, extent, *(s for n, s in (*others, far) if n > 1)]
    return _Reading(inner_is_near, stride == 1 and all(jump % run == 0 for jump in jumps))


class _Operand(NamedTuple):
    buffer: Buffer
    corner: Value  # The offset of this matrix.
    outer: Value
    outer_stride: Value
    inner_stride: Value


class _Panel:
    """`tile.depth` terms of `width` rows of `a`, or columns of `b`, on their way through shared memory.

    Shared memory holds vectors along the outer axis. A thread carries patches of one vector by `span` terms, so an
    operand whose inner axis is the near one is transposed in registers.
    """

    def __init__(self, k: Kernel, tile: Tile, width: int, first: Value, operand: _Operand, reading: _Reading) -> None:
        self._operand, self._reading, self._first = operand, reading, first
        self._dtype = accumulator_dtype(operand.buffer.dtype)
        self._run = VECTOR_BYTES // self._dtype.itemsize
        self._vectors = width // self._run
        carried = self._vectors * tile.depth // tile.threads
        self._span = min(carried, self._run) if reading.inner_is_near else 1
        spans, numbers = tile.depth // self._span, [k.thread + i * tile.threads for i in range(carried // self._span)]
        # Neighbouring threads load neighbouring elements. Each patch is its first term and its vector.
        if reading.inner_is_near:
            self._patches = [(n % spans * self._span, n // spans) for n in numbers]
        else:
            self._patches = [(n // self._vectors, n % self._vectors) for n in numbers]
        # Padding after each span sends those neighbours to different banks.
        self._padding = max(1, BANK_VECTORS // spans) if reading.inner_is_near else 0
        self._stage_length = tile.depth * self._vectors + spans * self._padding
        self._shared = k.shared(vector(U32, 4), tile.stages * self._stage_length)
        zero = constant(k, 0, operand.buffer.dtype)
        self._held = [[[Local(zero) for _ in range(self._run)] for _ in range(self._span)] for _ in numbers]

    def fetch(self, start: Value, stop: Value | None) -> None:
        """Load the terms from `start` into registers. What lies past an edge is read from just inside it."""
        buffer, corner, outer, outer_stride, inner_stride = self._operand
        inner_is_near, aligned = self._reading
        wide = self._run if aligned and not inner_is_near else 1
        deep = self._span if aligned and inner_is_near else 1
        for (term, place), held in zip(self._patches, self._held):
            for t, lane in product(range(0, self._span, deep), range(0, self._run, wide)):
                i = minimum(self._first + (place * self._run + lane).to(outer.type), outer - wide)
                j = start + (term + t).to(outer.type)
                j = j if stop is None else minimum(j, stop - deep)
                offset = corner + (i if wide > 1 else i * outer_stride) + (j if deep > 1 else j * inner_stride)
                for n, x in enumerate(buffer.load_run(offset, wide * deep)):
                    held[t + n % deep][lane + n % wide].store(x)

    def post(self, stage: Value, start: Value, stop: Value | None) -> None:
        """Move what was fetched from `start` to shared memory, with zeros for the terms from `stop` on."""
        for (term, place), held in zip(self._patches, self._held):
            for t, lanes in enumerate(held):
                run = [cast(lane.load(), self._operand.buffer.dtype, self._dtype) for lane in lanes]
                if stop is not None:
                    zero = constant(stop.k, 0, self._dtype)
                    run = [choose(start + (term + t).to(stop.type) < stop, x, zero) for x in run]
                words = [word for x in run for word in encode(x, self._dtype)]
                self._shared[self._row(stage, term) + place + t * self._vectors] = compose(words)

    def read(self, stage: Value, term: Value, places: Sequence[Value]) -> list[Element]:
        vectors, size = [self._shared[self._row(stage, term) + place] for place in places], word_count(self._dtype)
        return [decode([v[i + j] for j in range(size)], self._dtype) for v in vectors for i in range(0, 4, size)]

    def _row(self, stage: Value, term: Value) -> Value:
        return stage * self._stage_length + (term * self._vectors + term // self._span * self._padding)


def _multiply_add(x: Element, y: Element, total: Element) -> Element:
    if isinstance(x, Value) and isinstance(y, Value) and isinstance(total, Value):
        return fma(x, y, total) if x.type.kind == "f" else x * y + total
    assert isinstance(x, Complex) and isinstance(y, Complex) and isinstance(total, Complex)
    real, imag = fma(x.real, y.real, total.real), fma(x.real, y.imag, total.imag)
    return Complex(fma(-x.imag, y.imag, real), fma(x.imag, y.real, imag))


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


def _multiply(k: Kernel, variant: _Variant, a: Buffer, b: Buffer, result: Buffer, *numbers: Value) -> None:
    rows, columns, inner, part_length, a_outer, a_inner, b_outer, b_inner, *walk = numbers
    tile, dtype = variant.tile, accumulator_dtype(a.dtype)
    matrix, top, left = _find_tile(k, tile, rows, columns)
    corner, start, a_corner, b_corner = locate(matrix, walk, 4)
    stop = minimum(start + part_length, inner)
    edge = stop if variant.ragged else None
    of_a = _Panel(k, tile, tile.rows, top, _Operand(a, a_corner, rows, a_outer, a_inner), variant.a)
    of_b = _Panel(k, tile, tile.columns, left, _Operand(b, b_corner, columns, b_outer, b_inner), variant.b)

    # Four neighbouring threads form a square, so pairs of them read the same vector, which costs one access.
    run, down, across = (
        VECTOR_BYTES // dtype.itemsize,
        tile.rows // tile.thread_rows,
        tile.columns // tile.thread_columns,
    )
    y, x = k.thread // (2 * across) * 2 + k.thread % 2, k.thread // 2 % across
    a_places = [y + i * down for i in range(tile.thread_rows // run)]
    b_places = [x + i * across for i in range(tile.thread_columns // run)]
    totals = [[Local(constant(k, 0, dtype)) for _ in range(tile.thread_columns)] for _ in range(tile.thread_rows)]

    for panel in (of_a, of_b):
        panel.fetch(start, edge)
    with k.loop(start, stop, tile.depth) as step:
        stage = (step // tile.depth).to(U32) % tile.stages
        for panel in (of_a, of_b):
            panel.post(stage, step, edge)
        k.barrier()
        # The next step's loads travel while this one multiplies. The last step loads its own terms again.
        for panel in (of_a, of_b):
            panel.fetch(step + tile.depth if variant.ragged else minimum(step + tile.depth, stop - tile.depth), edge)
        with _turns(k, tile.depth, tile.unrolled) as first:
            sums = [[total.load() for total in row] for row in totals]
            for term in (first + t for t in range(tile.unrolled)):
                a_terms, b_terms = of_a.read(stage, term, a_places), of_b.read(stage, term, b_places)
                sums = [[_multiply_add(p, q, s) for q, s in zip(b_terms, row)] for p, row in zip(a_terms, sums)]
            for row, new in zip(totals, sums):
                for total, s in zip(row, new):
                    total.store(s)
        if tile.stages == 1:
            k.barrier()

    stored = run if variant.aligned_result else 1
    for i, row in enumerate(totals):
        r = top + (a_places[i // run] * run + i % run).to(rows.type)
        for j in range(0, tile.thread_columns, stored):
            c = left + (b_places[j // run] * run + j % run).to(rows.type)
            with k.when((r < rows) & (c < columns)):
                elements = [cast(total.load(), dtype, result.dtype) for total in row[j : j + stored]]
                result.store_run(corner + r * columns + c, elements)
