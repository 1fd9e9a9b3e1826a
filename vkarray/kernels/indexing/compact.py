"""Keeping the elements that a mask selects, in their order."""

from __future__ import annotations

import operator
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from spirv import I64, U32, U64, Kernel, Value, bit_count, minimum, select

from ...layout.views import View
from ..common.access import Buffer
from ..common.launch import In, Launcher
from ..common.subgroups import Offsets
from ..common.tiles import WORD, index_dtype, real, striped
from ..common.walks import Strided
from ..ops.reducers import INDEX
from ..scan.prefixes import scan

if TYPE_CHECKING:
    from ...device.logical import Device

_FLAGS = 16  # For each thread: one access to the mask.
_PACKED = 2048  # Positions in shared memory. Those of a whole tile would not fit on every device.


def tile_count(device: Device, size: int) -> int:
    return -(-size // (_FLAGS * device.limits.group_size))


def count_tiles(launcher: Launcher, mask: Strided) -> In:
    """For each tile of a dense mask, how many elements are true up to its end. The dtype is an `index_dtype`."""
    size = mask.view.size
    counts = Strided.empty(launcher, (1, tile_count(launcher.device, size), 1), WORD)
    launcher.launch(_count, counts.view.size, mask.read, np.uint64(size), counts.written)
    return scan(launcher, counts, "add", index_dtype(size))


def keep(launcher: Launcher, mask: Strided, ends: Strided, source: Strided | None, result: View) -> In:
    """The elements of a dense `source` where the mask is true, or else their offsets. `ends` is from `count_tiles`."""
    out, size = launcher.allocate(result.size, source.dtype if source else INDEX), np.uint64(mask.view.size)
    launcher.launch(_keep, ends.view.size, mask.read, size, ends.read, source and source.read, out)
    return In(*out)


def keep_indices(launcher: Launcher, mask: Strided, ends: Strided, result: View) -> In:
    """The indices of the true elements, with a row of the `result` for each axis of the mask."""
    out, size = launcher.allocate(result.size, INDEX), mask.view.size
    launcher.launch(
        _keep_indices, ends.view.size, mask.read, np.uint64(size), ends.read, out, np.uint64(result.shape[1]),
        *map(index_dtype(size).type, mask.view.shape),
    )  # fmt: skip
    return In(*out)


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
        source.shifted(start)[select(is_kept, position, 0)] if source else (start + position.to(U64)).to(I64)
        for is_kept, position in zip(kept, positions)
    ]
    for entry, is_kept, x in zip(entries, kept, elements):
        with k.when(is_kept):
            out[(entry >> _FLAGS) + bit_count(entry & _lowest(bit))] = x


def _keep_indices(
    k: Kernel, mask: Buffer, size: Value, ends: Buffer, out: Buffer, count: Value, *extents: Value
) -> None:
    counts, positions = Offsets(k, WORD), k.shared(U32, _PACKED)
    flags, rank = _scan_flags(k, counts, mask, size)
    total, type = real(counts.total), extents[0].type
    out = out.shifted(real(ends[k.group]).to(U64) - total.to(U64))
    # The positions are packed first, so that no thread idles while others divide.
    with k.loop(0, total, _PACKED) as first:
        for bit in range(_FLAGS):
            place = rank + bit_count(flags & (1 << bit) - 1) - first
            with k.when((flags >> bit & 1 != 0) & (place < _PACKED)):
                positions[place] = counts.slots[0] * _FLAGS + bit
        k.barrier()
        with k.loop(first + k.thread, minimum(first + _PACKED, total), k.group_size) as place:
            rest = _tile_start(k).to(type) + positions[place - first].to(type)
            for axis in range(len(extents) - 1, 0, -1):
                above = rest // extents[axis]
                out.shifted(count * axis)[place], rest = (rest - above * extents[axis]).to(I64), above
            out[place] = rest.to(I64)
        k.barrier()
