"""The matrix product for any dtype: each thread sums a block of results in registers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import product

import numpy as np

from spirv import U32, Kernel, Value, compose, fma, vector

from ..common.access import Buffer
from ..common.casts import HALF, cast
from ..common.elements import REGISTER, DType, Element, Local, choose, constant, join, parts
from .job import Job, Operand, Variant, summing, vector_at
from .tiles import BANK_VECTORS, VECTOR_BYTES, Tile


def accumulator_dtype(dtype: DType) -> DType:
    """Booleans count their true terms, and narrow integers wrap once, at the end."""
    return dtype if dtype.itemsize >= 4 else np.dtype(np.float32 if dtype == HALF else np.int32)


class _Panel:
    """Shared memory holds vectors along the outer axis, of which a thread multiplies those at `places`.

    A thread carries patches of one vector by `span` terms, so an operand whose inner axis is the near one is
    transposed in registers. If the panel is `interleaved`, it is neighbouring vectors that hold neighbours along the
    outer axis, so that accesses to single elements coalesce.
    """

    def __init__(self, k: Kernel, tile: Tile, operand: Operand, places: Sequence[Value], interleaved: bool) -> None:
        self._operand, self._places, inner_is_near = operand, places, operand.reading.inner_is_near
        self._dtype = accumulator_dtype(operand.buffer.dtype)
        self._run = VECTOR_BYTES // self._dtype.itemsize
        self._vectors = operand.width // self._run
        carried = self._vectors * tile.depth // tile.threads
        self._span = math.gcd(carried, self._run) if inner_is_near and operand.reading.aligned else 1
        self._interleaved = interleaved
        spans, numbers = tile.depth // self._span, [k.thread + i * tile.threads for i in range(carried // self._span)]
        # Neighbouring threads load neighbouring elements. Each patch is its first term and its vector.
        if inner_is_near:
            self._patches = [(n % spans * self._span, n // spans) for n in numbers]
        else:
            self._patches = [(n // self._vectors, n % self._vectors) for n in numbers]
        # Padding after each span sends those neighbours to different banks.
        self._padding = max(1, BANK_VECTORS // spans) if inner_is_near else 0
        self._stage_length = tile.depth * self._vectors + spans * self._padding
        # Vectors have the type of the arithmetic: on NVIDIA, casting words to float64 takes 5% of the time.
        register = REGISTER[self._dtype]
        self._shared = k.shared(vector(register, VECTOR_BYTES // register.nbytes), tile.stages * self._stage_length)
        zero = constant(k, 0, operand.buffer.dtype)
        self._held = [[[Local(zero) for _ in range(self._run)] for _ in range(self._span)] for _ in numbers]

    def position(self, factor: int) -> Value:
        """Where one of a thread's factors is along the tile's side."""
        return self._position(self._places[factor // self._run], factor % self._run)

    def fetch(self, start: Value, stop: Value | None) -> None:
        """Load a step's terms into registers."""
        operand = self._operand
        inner_is_near, aligned = operand.reading
        wide = self._run if aligned and not inner_is_near and not self._interleaved else 1
        deep = self._span if aligned and inner_is_near else 1
        for (term, place), held in zip(self._patches, self._held):
            for t, component in product(range(0, self._span, deep), range(0, self._run, wide)):
                offset = operand.offset(
                    self._position(place, component), start + (term + t).to(start.type), stop, wide * deep
                )
                for n, x in enumerate(self._load(offset, wide * deep)):
                    held[t + n % deep][component + n % wide].store(x)

    def post(self, stage: Value, start: Value, stop: Value | None) -> None:
        """Move what was fetched from `start` to shared memory."""
        for (term, place), held in zip(self._patches, self._held):
            for t, components in enumerate(held):
                run = [cast(component.load(), self._operand.buffer.dtype, self._dtype) for component in components]
                if stop is not None:
                    zero = constant(stop.k, 0, self._dtype)
                    run = [choose(start + (term + t).to(stop.type) < stop, x, zero) for x in run]
                index = self._row(stage, term) + place + t * self._vectors
                self._shared[index] = compose([part for x in run for part in parts(x)])

    def read(self, stage: Value, term: Value) -> list[Element]:
        """A thread's factors at one term."""
        vectors = [self._shared[self._row(stage, term) + place] for place in self._places]
        return [x for v in vectors for x in _elements(v, self._run)]

    def _position(self, place: Value, component: int) -> Value:
        return place + component * self._vectors if self._interleaved else place * self._run + component

    def _load(self, offset: Value, count: int) -> list[Element]:
        buffer = self._operand.buffer
        if count < self._run or buffer.dtype != self._dtype:
            return buffer.load_run(offset, count)
        return _elements(vector_at(buffer, offset, self._shared.type).load(), count)

    def _row(self, stage: Value, term: Value) -> Value:
        return stage * self._stage_length + (term * self._vectors + term // self._span * self._padding)


def _elements(v: Value, count: int) -> list[Element]:
    size = v.type.components // count
    return [join([v[i + j] for j in range(size)]) for i in range(0, v.type.components, size)]


def _add_products(tile: Tile, sums: list[list[Element]], of_a: Sequence[Element], of_b: Sequence[Element]) -> None:
    """Add one term to every sum. Complex factors count as two real ones, so that long runs share a factor."""
    xs, ys = ([(i, p, x) for i, z in enumerate(side) for p, x in enumerate(parts(z))] for side in (of_a, of_b))
    pairs = [(x, y) for n, y in enumerate(ys) for x in xs[:: -1 if n % 2 else 1]] if tile.snaking else product(xs, ys)
    for (i, p, x), (j, q, y) in pairs:
        total = list(parts(sums[i][j]))
        total[p ^ q] = fma(-x if p & q else x, y, total[p ^ q]) if x.type.kind == "f" else x * y + total[0]
        sums[i][j] = join(total)


def _refill(k: Kernel, tile: Tile, job: Job, panels: Sequence[_Panel], step: Value) -> Value:
    """Post a step's terms, and return their stage. The next step's loads travel while this one multiplies."""
    stage = (step // tile.depth).to(U32) % tile.stages
    if tile.stages == 1:
        k.barrier()
    for panel in panels:
        panel.post(stage, step, job.edge)
    if not tile.fetches_early:
        k.barrier()
    for panel in panels:
        panel.fetch(job.within(step + tile.depth), job.edge)
    if tile.fetches_early:
        k.barrier()
    return stage


def _accumulate(k: Kernel, tile: Tile, job: Job, panels: Sequence[_Panel], totals: list[list[Local]]) -> None:
    with k.loop(job.start, job.stop, tile.depth) as step:
        stage = _refill(k, tile, job, panels, step)
        turns = nullcontext(k.value(U32, 0)) if tile.unrolled else k.loop(0, tile.depth)
        with turns as first, summing(totals) as sums:
            for term in range(tile.depth if tile.unrolled else 1):
                _add_products(tile, sums, *(panel.read(stage, first + term) for panel in panels))


def multiply(k: Kernel, variant: Variant, a: Buffer, b: Buffer, result: Buffer, *numbers: Value) -> None:
    job, tile, dtype = Job(k, variant, a, b, numbers), variant.tile, accumulator_dtype(a.dtype)
    run, (down, across), t = VECTOR_BYTES // dtype.itemsize, tile.teams, k.thread
    # Four neighbouring threads form a square, so pairs of them read the same vector, which costs one access.
    # Thirty-two form a block of 4 by 8, whose vectors all fit the banks at once.
    y, x = t // (4 * across) * 4 + t // 16 % 2 * 2 + t % 2, t // 32 % (across // 8) * 8 + t // 2 % 8
    a_places = [y + i * down for i in range(tile.team_rows // run)]
    b_places = [x + i * across for i in range(tile.team_columns // run)]
    totals = [[Local(constant(k, 0, dtype)) for _ in range(tile.team_columns)] for _ in range(tile.team_rows)]
    panels = of_a, of_b = (
        _Panel(k, tile, job.a, a_places, False),
        _Panel(k, tile, job.b, b_places, not variant.aligned_result),
    )
    for panel in panels:
        panel.fetch(job.within(job.start), job.edge)
    _accumulate(k, tile, job, panels, totals)

    def store(count: int, mirrored: bool) -> None:
        for (i, row), j in product(enumerate(totals), range(0, tile.team_columns, count)):
            with job.storing(of_a.position(i), of_b.position(j), mirrored=mirrored) as offset:
                result.store_run(offset, [cast(total.load(), dtype, result.dtype) for total in row[j : j + count]])

    store(run if variant.aligned_result else 1, mirrored=False)
    if variant.symmetric:
        with k.when(job.is_off_diagonal):
            store(1, mirrored=True)
