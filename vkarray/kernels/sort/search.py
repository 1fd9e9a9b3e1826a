"""Binary search in a sorted array."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from spirv import I64, Kernel, Pointer, Value, minimum, select

from ...layout.views import dense
from ..common.access import Buffer
from ..common.elements import DType
from ..common.launch import In, Launcher
from ..common.subgroups import Team
from ..common.tiles import real
from ..common.walks import Indexer, Strided, locate
from ..ops.reducers import INDEX
from .ordering import Key, key_dtypes, precedes, sort_key

if TYPE_CHECKING:
    pass


def search(launcher: Launcher, table: Strided, needles: Strided, sorter: Strided | None, right: bool) -> In:
    """Where each needle belongs in the 1-D `table`, which has their dtype. `sorter` is dense, and in range."""
    (length,), count, index = table.view.shape, needles.view.size, Indexer(table.view, needles.view)
    out = launcher.allocate(count, INDEX)
    launcher.launch(
        _bisect, launcher.groups_for(count), table.read, sorter and sorter.read,
        *index(table.view.offset, *table.view.strides, length), needles.read, np.bool(right), out,
        *index.walk(dense(needles.view.shape), needles.view),
    )  # fmt: skip
    return In(*out)


def _bisect(
    k: Kernel, table: Buffer, sorter: Buffer | None, offset: Value, stride: Value, length: Value,
    needles: Buffer, right: Value, out: Buffer, *walk: Value,
) -> None:  # fmt: skip
    count = walk[0]
    index = k.group.to(count.type) * k.group_size + k.thread.to(count.type)
    needle = sort_key(needles[locate(minimum(index, count - 1), walk, 2)[1]], needles.dtype)

    def entry(place: Value) -> Key:
        return sort_key(table[offset + stride * (real(sorter[place]).to(place.type) if sorter else place)], table.dtype)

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
