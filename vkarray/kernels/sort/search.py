"""Binary search in a sorted array."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from spirv import I64, Kernel, Pointer, Value, minimum, select

from ...caches import cached
from ..common.access import Buffer
from ..common.elements import DType
from ..common.launch import In, Later, Prepared
from ..common.subgroups import Team
from ..common.tiles import allocate, index_dtype, real
from ..ops.reducers import INDEX
from .ordering import Key, key_dtypes, precedes, sort_key

if TYPE_CHECKING:
    from ...device.logical import Device


def search(device: Device, table: In, length: int, needles: In, count: int, *, right: bool, sorter: In | None) -> In:
    """Where each of one or more needles belongs in `table`, which has their dtype. `sorter` must be in range."""
    out, read = allocate(device, count, INDEX), (table, sorter, needles) if sorter else (table, needles)
    bisect = _prepare(device, table.dtype, sorter.dtype if sorter else None, length, count, right)
    bisect(*(x.memory for x in read), out.memory)
    return In(*out)


@cached(256)
def _prepare(device: Device, dtype: DType, sorter: DType | None, length: int, count: int, right: bool) -> Prepared:
    index, groups = index_dtype(max(length, count)).type, -(-count // device.limits.group_size)
    table = Later(dtype), None if sorter is None else Later(sorter), index(length)
    return Prepared(device, _bisect, groups, *table, Later(dtype), index(count), np.bool(right), Later(INDEX, True))


def _bisect(
    k: Kernel, table: Buffer, sorter: Buffer | None, length: Value,
    needles: Buffer, count: Value, right: Value, out: Buffer,
) -> None:  # fmt: skip
    index = k.group.to(count.type) * k.group_size + k.thread.to(count.type)
    needle = sort_key(needles[minimum(index, count - 1)], needles.dtype)

    def entry(place: Value) -> Key:
        return sort_key(table[real(sorter[place]) if sorter else place], table.dtype)

    # The answer is among this many places from `low`. That number is the same in a team, so none diverges.
    low, places = k.variable(length.like(0)), k.variable(length + 1)
    if k.target.subgroup:
        _close_in(Team(k), needle, needles.dtype, right, entry, low, places)
    with k.when(index < count):
        with k.loop_while(lambda: places.load() > 1):
            half = places.load() >> 1
            probe = low.load() + half - 1
            low.store(select(precedes(entry(probe), needle, right), probe + 1, low.load()))
            places.store(places.load() - half)
        out[index] = low.load().to(I64)


def _close_in(
    team: Team, needle: Key, dtype: DType, right: Value, entry: Callable[[Value], Key], low: Pointer, places: Pointer
) -> None:
    """A team whose needles lie between its first and its last, as sorted ones do, narrows their range together.

    In each round its invocations probe evenly spaced entries, for as long as that cuts the range to a quarter or less.
    """
    k, width, true = right.k, team.width, right.like(True)
    first, last = (
        [real(team.shuffle(x, key_dtypes(dtype)[0], invocation)) for x in needle] for invocation in (0, width - 1)
    )
    going = k.variable(team.count_if(precedes(first, needle, true) & precedes(needle, last, true)) == width)
    with k.loop_while(lambda: going.load() & (places.load() > 4 * width)):
        start, span = low.load(), places.load()
        step = (span - 1) // width
        pivot = entry(start + (team.invocation.to(step.type) + 1) * step - 1)
        fewest, most = (team.count_if(precedes(pivot, end, right)).to(step.type) for end in (first, last))
        low.store(start + fewest * step)
        places.store(select(most == width, span, (most + 1) * step) - fewest * step)
        going.store(places.load() <= span >> 2)
