"""The float16 matrix product on a device's matrix units: each subgroup sums a block of results, in float32."""

from __future__ import annotations

from spirv import U32, U64, Kernel, Pointer, Value, compose, select, vector
from spirv.matrices import Matrices
from spirv.spec import MatrixUse

from .access import Buffer
from .elements import Local, decode, encode
from .matmul_steps import Job, Operand, Variant
from .matmul_tiles import BANK_VECTORS, VECTOR_BYTES, Tile

RUN = VECTOR_BYTES // 2


def _vector_at(buffer: Buffer, offset: Value) -> Pointer:
    return offset.k.at(buffer.address + offset.to(U64) * buffer.dtype.itemsize, vector(U32, 4))


class _Lines:
    """Where a panel is in shared memory. It keeps the operand's order: a line runs along the near axis."""

    def __init__(self, tile: Tile, operand: Operand, start: int) -> None:
        near, self.count = (tile.depth, operand.width) if operand.reading.inner_is_near else (operand.width, tile.depth)
        self.start, self.vectors = start, near // RUN
        self.pitch = self.vectors + 1  # Being odd, it puts neighbouring lines in different banks.
        self.end = start + tile.stages * self.count * self.pitch

    def index(self, stage: Value, line: Value, near: Value) -> Value:
        return stage * (self.count * self.pitch) + line * self.pitch + near + self.start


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

    def _element(self, line: Value, near: Value, lane: int, start: Value) -> tuple[Value, Value]:
        """The place and the term of a lane of a vector."""
        place, term = (line, near * RUN + lane) if self._operand.reading.inner_is_near else (near * RUN + lane, line)
        return place, start + term.to(start.type)

    def fetch(self, start: Value, stop: Value | None) -> None:
        operand, buffer = self._operand, self._operand.buffer
        for carried, held in zip(self._carried, self._held):
            if operand.reading.aligned:
                held.store(_vector_at(buffer, operand.offset(*self._element(*carried, 0, start), stop, RUN)).load())
            else:
                offsets = [operand.offset(*self._element(*carried, lane, start), stop, 1) for lane in range(RUN)]
                halves = [encode(buffer[offset], buffer.dtype)[0] for offset in offsets]
                held.store(compose([low | high << 16 for low, high in zip(halves[::2], halves[1::2])]))

    def post(self, stage: Value, start: Value, stop: Value | None) -> None:
        inner_is_near, aligned = self._operand.reading
        for carried, held in zip(self._carried, self._held):
            x = held.load()
            if stop is not None and inner_is_near and not aligned:
                bits = [(self._element(*carried, lane, start)[1] < stop).to(U32) * 0xFFFF for lane in range(RUN)]
                x = compose([x[i] & (bits[2 * i] | bits[2 * i + 1] << 16) for i in range(4)])
            elif stop is not None:
                x = compose([select(self._element(*carried, 0, start)[1] < stop, x[i], 0) for i in range(4)])
            self._matrices[self._lines.index(stage, *carried)] = x

    def read(self, stage: Value, term: Value) -> list[Value]:
        lines, inner_is_near = self._lines, self._operand.reading.inner_is_near
        corners = [(place, term // RUN) if inner_is_near else (term, place // RUN) for place in self._places]
        column_major = inner_is_near == (self._use is MatrixUse.B)
        indices = [lines.index(stage, *corner) for corner in corners]
        return [self._matrices.load(self._use, index, lines.pitch, column_major=column_major) for index in indices]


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
    job.accumulate(panels, totals, matrices.multiply_add, unit.depth)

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
            for lane in range(1 if variant.aligned_result else run):
                with job.storing(line + i * band, near * run + lane) as offset:
                    if variant.aligned_result:
                        _vector_at(result, offset).store(words)
                    else:
                        result[offset] = decode([words[lane * size // 4] >> 8 * (lane * size % 4)], result.dtype)
