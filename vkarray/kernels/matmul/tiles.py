"""How a matrix product is cut into the work of one workgroup."""

from __future__ import annotations

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from ... import thresholds
from ..common.elements import REGISTER, DType

if TYPE_CHECKING:
    from spirv.matrices import MatrixUnit

    from ...device.adapters import Limits
    from ...device.logical import Device

VECTOR_BYTES = 16
BANK_VECTORS = 8  # Shared memory serves this many neighbouring vectors at once.
_FILLING = 64 << 10  # Bytes of sums that take as many registers as a workgroup should have.
_WORTH_COMPILING = 1 << 28  # Terms.
_PART_COST = 100  # Storing a part and adding it up takes as long as so many terms.
_LEAST_SHARE = 0.4  # Of a wave's time, that a lone workgroup takes.
_MOST_WAVES = 4  # Beyond these, a last one that is half empty matters little.


class Tile(NamedTuple):
    """A workgroup computes `rows` by `columns` results, `depth` terms at a time.

    A team is one thread or, on matrix units, a subgroup. Its share must be whole vectors along both sides, and each
    panel a whole number of vectors a thread. Threads come in blocks of 4 by 8.
    """

    rows: int
    columns: int
    depth: int
    team_rows: int
    team_columns: int
    # The next four are for single threads only. The last two reorder instructions, which is worth a few percent.
    unrolled: bool = True  # The loop over a step's terms.
    stages: int = 1  # With two copies of the panels, a step needs one barrier instead of two.
    fetches_early: bool = False  # The next step's loads come before the barrier.
    snaking: bool = False  # Sums are visited down one column and up the next, so each shares a factor with the last.
    speed: float = 1  # On a full H100, beside the best tile of single threads.
    unit: MatrixUnit | None = None

    @property
    def teams(self) -> tuple[int, int]:
        """Down and across."""
        return self.rows // self.team_rows, self.columns // self.team_columns

    @property
    def threads(self) -> int:
        return self.teams[0] * self.teams[1] * (self.unit.subgroup_size if self.unit else 1)

    def shared_bytes(self, itemsize: int) -> int:
        """The most that any variant takes, for accumulators of this size."""
        if not self.unit:
            padding = 2 * max(self.depth, BANK_VECTORS) * VECTOR_BYTES
            return self.stages * ((self.rows + self.columns) * self.depth * itemsize + padding)
        band = self.teams[0] * self.unit.rows * (self.columns * itemsize + VECTOR_BYTES)
        return max(band, (self.rows + self.columns) * (2 * self.depth + VECTOR_BYTES))

    def registers(self, itemsize: int) -> int:
        """Those of each thread that hold its sums, and the factors of one term."""
        values = self.team_rows * self.team_columns + self.team_rows + self.team_columns
        return values * itemsize // (4 * (self.unit.subgroup_size if self.unit else 1))

    def needed(self, rows: int, columns: int, symmetric: bool) -> int:
        if symmetric:
            side = -(-rows // self.rows)
            return side * (side + 1) // 2 * (self.rows // self.columns)
        return -(-rows // self.rows) * -(-columns // self.columns)


# By the bytes in an accumulator, largest first. The last of each fits every device and compiles quickly.
TILES = {
    4: (
        Tile(128, 128, 16, 16, 8, stages=2),
        Tile(64, 64, 16, 8, 4, speed=0.88),
        Tile(32, 32, 8, 4, 4, unrolled=False, speed=0.5),
    ),
    8: (
        Tile(128, 64, 8, 8, 8, stages=2, fetches_early=True, snaking=True),
        Tile(64, 64, 8, 8, 4, stages=2, fetches_early=True, speed=0.9),
        Tile(32, 32, 8, 4, 4, speed=0.75),
        Tile(16, 16, 8, 2, 2, unrolled=False, speed=0.3),
    ),
    16: (
        Tile(64, 64, 8, 4, 4, stages=2),
        Tile(32, 32, 8, 4, 4, stages=2, fetches_early=True, snaking=True, speed=0.95),
        Tile(32, 32, 8, 2, 2, stages=2, fetches_early=True, speed=0.8),
        Tile(16, 16, 8, 2, 2, unrolled=False, speed=0.4),
    ),
}
MATRIX_TILES = (
    Tile(256, 128, 32, 64, 64, speed=8),
    Tile(128, 128, 32, 64, 64, speed=7),
    Tile(64, 64, 32, 32, 32, speed=4),
)


def _fitting(limits: Limits, itemsize: int, unit: MatrixUnit | None) -> Iterator[Tile]:
    cooperative = [tile._replace(unit=unit) for tile in MATRIX_TILES] if unit else []
    for tile in (*cooperative, *TILES[itemsize]):
        if tile.shared_bytes(itemsize) > limits.shared_bytes:
            tile = tile._replace(stages=1)
        # A third of the registers is for factors, addresses and the next step's loads.
        roomy = 3 * tile.registers(itemsize) <= 2 * limits.registers
        if roomy and tile.threads <= limits.group_size and tile.shared_bytes(itemsize) <= limits.shared_bytes:
            yield tile


def choose_tile(
    device: Device, dtype: DType, unit: MatrixUnit | None, batch: int, rows: int, columns: int, inner: int,
    symmetric: bool = False,
) -> tuple[Tile, int]:  # fmt: skip
    """The tile that should finish first, and the terms in each part of the inner axis.

    A device runs a wave of workgroups at a time, and the last takes as long whether it is full or not.
    """
    # A CPU's matrix units are emulated, and slower than its plain arithmetic.
    fitting = list(_fitting(device.limits, dtype.itemsize, None if device.software else unit))
    if symmetric:
        fitting = [tile for tile in fitting if tile.rows % tile.columns == 0]
    # A larger tile would take longer to compile than it saves: on a CPU, and where arithmetic outlasts any load.
    is_light = device.software and batch * rows * columns * inner < _WORTH_COMPILING
    if is_light or device.adapter.target.emulates(REGISTER[dtype]):
        fitting = fitting[-1:]
    enough, options = 8 if device.software else thresholds.BUSY_TILES, []
    processors = enough // 2
    for tile in fitting:
        tiles, area = batch * tile.needed(rows, columns, symmetric), tile.rows * tile.columns
        shortest = thresholds.SHORTEST_COOPERATIVE_PART if tile.unit else thresholds.SHORTEST_INNER_PART
        # Workgroups fill a processor with their threads or with their sums, whichever comes first.
        wave = max(1, enough * min(device.limits.group_size * area // tile.threads, _FILLING // dtype.itemsize) // area)
        for waves in range(_MOST_WAVES + 1):
            parts = max(min(waves * wave // tiles, inner // shortest), -(-inner // thresholds.LONGEST_INNER_PART))
            terms = inner / parts + (_PART_COST * tile.speed if parts > 1 else 0)
            share = -(-tiles * parts // processors) * processors / wave  # The busiest processor sets the time.
            turns = math.ceil(share) if share > 1 else max(share, _LEAST_SHARE)
            options.append((turns * wave * area * terms / tile.speed, tile, parts))
    _, tile, parts = min(options, key=itemgetter(0))
    return tile, -(-inner // (parts * tile.depth)) * tile.depth
