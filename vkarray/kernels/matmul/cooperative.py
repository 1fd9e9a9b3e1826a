"""The float16 matrix product on a device's matrix units: each subgroup sums a block of results, in float32."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, product
from typing import Any

from spirv import U32, Kernel, Value, compose, select, vector
from spirv.matrices import Matrices
from spirv.spec import MatrixUse

from ..common.access import Buffer
from ..common.elements import Local, decode, encode
from .job import Job, Operand, Variant, summing, vector_at
from .tiles import BANK_VECTORS, VECTOR_BYTES, Tile

_RUN = VECTOR_BYTES // 2
_WORDS = vector(U32, 4)


class _Lines:
    """Where a panel is in shared memory. It keeps the operand's order: a line runs along the near axis."""

    def __init__(self, tile: Tile, operand: Operand, start: int) -> None:
        near, self.count = (tile.depth, operand.width) if operand.reading.inner_is_near else (operand.width, tile.depth)
        self.start, self.vectors = start, near // _RUN
        self.pitch = self.vectors + 1  # Being odd, it puts neighbouring lines in different banks.
        self.end = start + self.count * self.pitch

    def index(self, line: Value, near: Value) -> Value:
        return line * self.pitch + near + self.start


class _Panel:
    """A subgroup multiplies the matrices that begin at `places` along the outer axis."""

    def __init__(
        self, matrices: Matrices, tile: Tile, operand: Operand, lines: _Lines, use: MatrixUse, places: list[Value]
    ) -> None:
        self._matrices, self._operand, self._lines, self._use, self._places = matrices, operand, lines, use, places
        k, vectors = operand.corner.k, lines.vectors
        line, together = k.thread // vectors, max(1, BANK_VECTORS // vectors)
        if together > 1:  # Short lines that are written at once are taken far enough apart to share no bank.
            line = line // BANK_VECTORS * BANK_VECTORS + line % together * vectors + line % BANK_VECTORS // together
        self._carried = [(line + i, k.thread % vectors) for i in range(0, lines.count, tile.threads // vectors)]
        self._held = [k.variable(compose([k.value(U32, 0)] * 4)) for _ in self._carried]

    def _element(self, line: Value, near: Value, component: int, start: Value) -> tuple[Value, Value]:
        """The place and the term of a component of a vector."""
        place, term = (
            (line, near * _RUN + component) if self._operand.reading.inner_is_near else (near * _RUN + component, line)
        )
        return place, start + term.to(start.type)

    def fetch(self, start: Value, stop: Value | None) -> None:
        """Load a step's terms into registers."""
        operand, buffer = self._operand, self._operand.buffer
        for carried, held in zip(self._carried, self._held):
            if operand.reading.aligned:
                offset = operand.offset(*self._element(*carried, 0, start), stop, _RUN)
                held.store(vector_at(buffer, offset, _WORDS).load())
            else:
                offsets = [
                    operand.offset(*self._element(*carried, component, start), stop, 1) for component in range(_RUN)
                ]
                halves = [encode(buffer[offset], buffer.dtype)[0] for offset in offsets]
                held.store(compose([low | high << 16 for low, high in zip(halves[::2], halves[1::2])]))

    def post(self, start: Value, stop: Value | None) -> None:
        """Move what was fetched from `start` to shared memory."""
        inner_is_near, aligned = self._operand.reading
        for carried, held in zip(self._carried, self._held):
            x = held.load()
            if stop is not None and inner_is_near and not aligned:
                bits = [
                    (self._element(*carried, component, start)[1] < stop).to(U32) * 0xFFFF for component in range(_RUN)
                ]
                x = compose([x[i] & (bits[2 * i] | bits[2 * i + 1] << 16) for i in range(4)])
            elif stop is not None:
                x = compose([select(self._element(*carried, 0, start)[1] < stop, x[i], 0) for i in range(4)])
            self._matrices[self._lines.index(*carried)] = x

    def read(self, term: Value) -> list[Value]:
        lines, inner_is_near = self._lines, self._operand.reading.inner_is_near
        corners = [(place, term // _RUN) if inner_is_near else (term, place // _RUN) for place in self._places]
        column_major = inner_is_near == (self._use is MatrixUse.B)
        indices = [lines.index(*corner) for corner in corners]
        return [self._matrices.load(self._use, index, lines.pitch, column_major=column_major) for index in indices]


def _accumulate(
    k: Kernel, job: Job, matrices: Matrices, panels: Sequence[_Panel], totals: list[list[Local]], terms: range
) -> None:
    """Factors are read one round ahead, so the matrix units have work while shared memory is being refilled.

    That hides more than a second copy of the panels would, which takes half as long again on NVIDIA.
    """

    def refill(step: Value) -> None:
        for panel in panels:
            panel.post(step, job.edge)
        for panel in panels:
            panel.fetch(job.within(step + terms.stop), job.edge)
        k.barrier()

    def read(term: int) -> list[list[Value]]:
        return [panel.read(k.value(U32, term)) for panel in panels]

    def add_products(sums: list[list[Any]], of_a: list[Value], of_b: list[Value]) -> None:
        for (i, p), (j, q) in product(enumerate(of_a), enumerate(of_b)):
            sums[i][j] = matrices.multiply_add(p, q, sums[i][j])

    for panel in panels:
        panel.fetch(job.start, job.edge)
    refill(job.start)
    carried = [[k.variable(x) for x in side] for side in read(0)]
    with k.loop(job.start, job.stop, terms.stop) as step, summing(totals) as sums:
        factors = [[x.load() for x in side] for side in carried]
        for term in terms[1:]:
            factors, now = read(term), factors
            add_products(sums, *now)
        k.barrier()
        refill(step + terms.stop)
        for variable, x in zip(chain(*carried), chain(*read(0))):
            variable.store(x)
        add_products(sums, *factors)


def multiply(k: Kernel, variant: Variant, a: Buffer, b: Buffer, result: Buffer, *numbers: Value) -> None:
    job, tile, size = Job(k, variant, a, b, numbers), variant.tile, result.dtype.itemsize
    run, down, unit = VECTOR_BYTES // size, tile.teams[0], tile.unit
    assert unit
    of_a = _Lines(tile, job.a, 0)
    of_b = _Lines(tile, job.b, of_a.end)
    band, vectors = down * unit.rows, tile.columns // run
    matrices = Matrices(k, unit, max(of_b.end, band * (vectors + 1)))

    # Subgroups take turns down the tile, so that the i-th matrices of all make up a band of whole rows.
    y, x = matrices.subgroup % down * unit.rows, matrices.subgroup // down * tile.team_columns
    a_places = [y + top for top in range(0, tile.rows, band)]
    b_places = [x + left for left in range(0, tile.team_columns, unit.columns)]
    totals = [[Local(matrices.zeros()) for _ in b_places] for _ in a_places]
    panels = [
        _Panel(matrices, tile, job.a, of_a, MatrixUse.A, a_places),
        _Panel(matrices, tile, job.b, of_b, MatrixUse.B, b_places),
    ]
    _accumulate(k, job, matrices, panels, totals, range(0, tile.depth, unit.depth))

    # A matrix can only be stored whole, so results pass through shared memory, where the edges can be cut off.
    for i, row in enumerate(totals):
        k.barrier()
        for place, total in zip(b_places, row):
            sums = total.load()
            assert isinstance(sums, Value)
            matrices.store(sums, y * (vectors + 1) + place // run, vectors + 1, 8 * size)
        k.barrier()
        with k.loop(k.thread, band * vectors, tile.threads) as number:
            line, near = number // vectors, number % vectors
            words = matrices[line * (vectors + 1) + near]
            for component in range(1 if variant.aligned_result else run):
                with job.storing(line + i * band, near * run + component) as offset:
                    if variant.aligned_result:
                        vector_at(result, offset, _WORDS).store(words)
                    else:
                        result[offset] = decode(
                            [words[component * size // 4] >> 8 * (component * size % 4)], result.dtype
                        )
