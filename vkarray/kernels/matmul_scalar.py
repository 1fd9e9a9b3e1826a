"""The matrix product for any dtype: each thread sums a block of results in registers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from spirv import U32, Complex, Kernel, Value, compose, fma, vector

from .access import Buffer
from .casts import HALF, cast
from .elements import REGISTER, DType, Element, Local, choose, constant, decode, encode, word_count
from .matmul_steps import Job, Operand, Variant
from .matmul_tiles import BANK_VECTORS, VECTOR_BYTES, Tile


def accumulator_dtype(dtype: DType) -> DType:
    """Booleans count their true terms, and narrow integers wrap once, at the end."""
    return dtype if dtype.itemsize >= 4 else np.dtype(np.float32 if dtype == HALF else np.int32)


class _Panel:
    """Shared memory holds vectors along the outer axis, of which a thread multiplies those at `places`.

    A thread carries patches of one vector by `span` terms, so an operand whose inner axis is the near one is
    transposed in registers.
    """

    def __init__(self, k: Kernel, tile: Tile, operand: Operand, places: Sequence[Value]) -> None:
        self._operand, self._places, inner_is_near = operand, places, operand.reading.inner_is_near
        self._dtype = accumulator_dtype(operand.buffer.dtype)
        self._run = VECTOR_BYTES // self._dtype.itemsize
        self._vectors = operand.width // self._run
        carried = self._vectors * tile.depth // tile.threads
        self._span = min(carried, self._run) if inner_is_near else 1
        spans, numbers = tile.depth // self._span, [k.thread + i * tile.threads for i in range(carried // self._span)]
        # Neighbouring threads load neighbouring elements. Each patch is its first term and its vector.
        if inner_is_near:
            self._patches = [(n % spans * self._span, n // spans) for n in numbers]
        else:
            self._patches = [(n // self._vectors, n % self._vectors) for n in numbers]
        # Padding after each span sends those neighbours to different banks.
        self._padding = max(1, BANK_VECTORS // spans) if inner_is_near else 0
        self._stage_length = tile.depth * self._vectors + spans * self._padding
        self._typed = tile.knob & 4 and vector(REGISTER[self._dtype], self._run)
        self._shared = k.shared(self._typed or vector(U32, 4), tile.stages * self._stage_length)
        zero = constant(k, 0, operand.buffer.dtype)
        self._held = [[[Local(zero) for _ in range(self._run)] for _ in range(self._span)] for _ in numbers]

    def fetch(self, start: Value, stop: Value | None) -> None:
        operand = self._operand
        inner_is_near, aligned = operand.reading
        wide = self._run if aligned and not inner_is_near else 1
        deep = self._span if aligned and inner_is_near else 1
        for (term, place), held in zip(self._patches, self._held):
            for t, lane in product(range(0, self._span, deep), range(0, self._run, wide)):
                offset = operand.offset(place * self._run + lane, start + (term + t).to(start.type), stop, wide * deep)
                for n, x in enumerate(operand.buffer.load_run(offset, wide * deep)):
                    held[t + n % deep][lane + n % wide].store(x)

    def post(self, stage: Value, start: Value, stop: Value | None) -> None:
        for (term, place), held in zip(self._patches, self._held):
            for t, lanes in enumerate(held):
                run = [cast(lane.load(), self._operand.buffer.dtype, self._dtype) for lane in lanes]
                if stop is not None:
                    zero = constant(stop.k, 0, self._dtype)
                    run = [choose(start + (term + t).to(stop.type) < stop, x, zero) for x in run]
                words = [word for x in run for word in encode(x, self._dtype)]
                self._shared[self._row(stage, term) + place + t * self._vectors] = compose(
                    run if self._typed else words
                )

    def read(self, stage: Value, term: Value) -> list[Element]:
        vectors, size = [self._shared[self._row(stage, term) + p] for p in self._places], word_count(self._dtype)
        if self._typed:
            return [v[i] for v in vectors for i in range(self._run)]
        return [decode([v[i + j] for j in range(size)], self._dtype) for v in vectors for i in range(0, 4, size)]

    def _row(self, stage: Value, term: Value) -> Value:
        return stage * self._stage_length + (term * self._vectors + term // self._span * self._padding)


def _multiply_add(x: Element, y: Element, total: Element) -> Element:
    if isinstance(x, Value) and isinstance(y, Value) and isinstance(total, Value):
        return fma(x, y, total) if x.type.kind == "f" else x * y + total
    assert isinstance(x, Complex) and isinstance(y, Complex) and isinstance(total, Complex)
    real, imag = fma(x.real, y.real, total.real), fma(x.real, y.imag, total.imag)
    return Complex(fma(-x.imag, y.imag, real), fma(x.imag, y.real, imag))


def multiply(k: Kernel, variant: Variant, a: Buffer, b: Buffer, result: Buffer, *numbers: Value) -> None:
    job, tile, dtype = Job(k, variant, a, b, numbers), variant.tile, accumulator_dtype(a.dtype)
    run, (down, across) = VECTOR_BYTES // dtype.itemsize, tile.teams
    # Four neighbouring threads form a square, so pairs of them read the same vector, which costs one access.
    y, x = k.thread // (2 * across) * 2 + k.thread % 2, k.thread // 2 % across
    a_places = [y + i * down for i in range(tile.team_rows // run)]
    b_places = [x + i * across for i in range(tile.team_columns // run)]
    totals = [[Local(constant(k, 0, dtype)) for _ in range(tile.team_columns)] for _ in range(tile.team_rows)]
    job.accumulate([_Panel(k, tile, job.a, a_places), _Panel(k, tile, job.b, b_places)], totals, _multiply_add)

    stored = run if variant.aligned_result else 1
    for (i, row), j in product(enumerate(totals), range(0, tile.team_columns, stored)):
        with job.storing(a_places[i // run] * run + i % run, b_places[j // run] * run + j % run) as offset:
            result.store_run(offset, [cast(total.load(), dtype, result.dtype) for total in row[j : j + stored]])
