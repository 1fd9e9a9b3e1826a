"""Keeping the elements that a mask selects, in their order."""

from __future__ import annotations

import operator
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from spirv import I64, U32, U64, Kernel, Value, bit_count, minimum, select

from ...caches import cached
from ..common.access import Buffer
from ..common.elements import DType
from ..common.launch import In, Later, Prepared
from ..common.subgroups import Offsets
from ..common.tiles import WORD, allocate, index_dtype, real, striped
from ..ops.reducers import INDEX
from ..scan.prefixes import Around, scan

if TYPE_CHECKING:
    from ...device.logical import Device

_FLAGS = 16  # For each thread: one access to the mask.
_MASK = Later(np.dtype(bool))


class Selection:
    """The true elements among the first `size` of a bool buffer. Making one waits for their `count`."""

    def __init__(self, device: Device, mask: In, size: int) -> None:
        self._device, self._mask, self._size = device, mask, size
        tiles, total = _tiles(device, size), np.zeros(1, index_dtype(size))
        if size:
            counts = allocate(device, tiles, WORD)
            _counting(device, size)(mask.memory, counts.memory)
            self._ends = scan(device, "add", *counts, Around(1, tiles, 1), total.dtype)
            device.transfers.download(self._ends.memory.block, (tiles - 1) * total.itemsize, total.view(np.uint8))
        self.count = int(total[0])

    def positions(self) -> In:
        """Their offsets, as int64."""
        return self._write(None, INDEX)

    def elements(self, source: In) -> In:
        """The elements of `source` at the same offsets."""
        return self._write(source, source.dtype)

    def _write(self, source: In | None, dtype: DType) -> In:
        out = allocate(self._device, self.count, dtype)
        if self.count:
            read = (self._mask, self._ends, source) if source else (self._mask, self._ends)
            _keeping(self._device, self._size, dtype, bool(source))(*(x.memory for x in read), out.memory)
        return In(*out)


def _tiles(device: Device, size: int) -> int:
    return -(-size // (_FLAGS * device.limits.group_size))


@cached(256)
def _counting(device: Device, size: int) -> Prepared:
    return Prepared(device, _count, _tiles(device, size), _MASK, np.uint64(size), Later(WORD, written=True))


@cached(256)
def _keeping(device: Device, size: int, dtype: DType, elements: bool) -> Prepared:
    buffers = Later(index_dtype(size)), Later(dtype) if elements else None, Later(dtype, written=True)
    return Prepared(device, _keep, _tiles(device, size), _MASK, np.uint64(size), *buffers)


def _tile_start(k: Kernel) -> Value:
    return k.group.to(U64) * (_FLAGS * k.group_size)


def _scan_flags(k: Kernel, counts: Offsets, mask: Buffer, size: Value) -> tuple[Value, Value]:
    """The flags of this thread's slot as bits, and how many are set before them in the tile."""
    start, flags = _tile_start(k) + (counts.slots[0] * _FLAGS).to(U64), k.variable(k.value(U32, 0))
    with k.when(start < size):
        bits = reduce(operator.or_, (real(x).to(U32) << i for i, x in enumerate(mask.load_run(start, _FLAGS))))
        flags.store(bits & _lowest(minimum(size - start, _FLAGS).to(U32)))
    return flags.load(), counts.starts([bit_count(flags.load())])[0]


def _lowest(count: Value) -> Value:
    return (count.like(1) << count) - 1


def _count(k: Kernel, mask: Buffer, size: Value, out: Buffer) -> None:
    counts = Offsets(k, WORD)
    _scan_flags(k, counts, mask, size)
    with k.when(k.thread == 0):
        out[k.group] = counts.total


def _keep(k: Kernel, mask: Buffer, size: Value, ends: Buffer, source: Buffer | None, out: Buffer) -> None:
    counts = Offsets(k, WORD)
    flags, rank = _scan_flags(k, counts, mask, size)
    # Threads swap their flags and ranks, and then take elements in stripes, so that loads and stores coalesce.
    board = k.shared(U32, k.group_size)
    board[counts.slots[0]] = rank << _FLAGS | flags
    k.barrier()
    start, bit, positions = _tile_start(k), k.thread % _FLAGS, striped(k, _FLAGS)
    out = out.shifted(real(ends[k.group]).to(U64) - real(counts.total).to(U64))
    entries = [board[position // _FLAGS] for position in positions]
    kept = [entry >> bit & 1 != 0 for entry in entries]
    elements = [
        source.shifted(start)[select(keep, position, 0)] if source else (start + position.to(U64)).to(I64)
        for keep, position in zip(kept, positions)
    ]
    for entry, keep, x in zip(entries, kept, elements):
        with k.when(keep):
            out[(entry >> _FLAGS) + bit_count(entry & _lowest(bit))] = x
