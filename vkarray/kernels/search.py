"""Binary search in a sorted array."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spirv import I64, Kernel, Value, select

from .access import Buffer
from .launch import In, launch
from .ordering import precedes, sort_key
from .reducers import INDEX
from .tiles import allocate, index_dtype, real

if TYPE_CHECKING:
    from ..device.logical import Device


def search(device: Device, table: In, length: int, needles: In, count: int, *, right: bool, sorter: In | None) -> In:
    """Where each needle belongs in `table`, which has their dtype. Entries of `sorter` must be known to be in range."""
    out, index = allocate(device, count, INDEX), index_dtype(max(length, count)).type
    groups = -(-count // device.limits.group_size)
    launch(device, _bisect, groups, table, sorter, index(length), needles, index(count), np.bool(right), out)
    return In(*out)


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
