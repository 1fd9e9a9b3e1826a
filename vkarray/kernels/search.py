"""Binary search in a sorted array."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from spirv import I64, Kernel, Value, select

from .access import Buffer
from .elements import DType
from .launch import In, Later, Prepared
from .ordering import precedes, sort_key
from .reducers import INDEX
from .tiles import allocate, index_dtype, real

if TYPE_CHECKING:
    from ..device.logical import Device


def search(device: Device, table: In, length: int, needles: In, count: int, *, right: bool, sorter: In | None) -> In:
    """Where each of one or more needles belongs in `table`, which has their dtype. `sorter` must be in range."""
    out, read = allocate(device, count, INDEX), (table, sorter, needles) if sorter else (table, needles)
    bisect = _prepare(device, table.dtype, sorter.dtype if sorter else None, length, count, right)
    bisect(*(x.memory for x in read), out.memory)
    return In(*out)


@lru_cache(256)
def _prepare(device: Device, dtype: DType, sorter: DType | None, length: int, count: int, right: bool) -> Prepared:
    index, groups = index_dtype(max(length, count)).type, -(-count // device.limits.group_size)
    table = Later(dtype), None if sorter is None else Later(sorter), index(length)
    return Prepared(device, _bisect, groups, *table, Later(dtype), index(count), np.bool(right), Later(INDEX, True))


def _bisect(
    k: Kernel, table: Buffer, sorter: Buffer | None, length: Value,
    needles: Buffer, count: Value, right: Value, out: Buffer,
) -> None:  # fmt: skip
    index = k.group.to(count.type) * k.group_size + k.thread.to(count.type)
    with k.when(index < count):
        needle = sort_key(needles[index], needles.dtype)
        # The answer is among this many places from `low`. That number is the same in all threads, so none diverges.
        low, places = k.variable(length.like(0)), k.variable(length + 1)
        with k.loop_while(lambda: places.load() > 1):
            half = places.load() >> 1
            probe = low.load() + half - 1
            beyond = precedes(sort_key(table[real(sorter[probe]) if sorter else probe], table.dtype), needle, right)
            low.store(select(beyond, probe + 1, low.load()))
            places.store(places.load() - half)
        out[index] = low.load().to(I64)
