"""Writing rows to the places that an array of row numbers chooses."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spirv import U32, U64, Kernel, Value

from ... import thresholds
from ...layout.views import View
from ..common.access import Buffer
from ..common.launch import In, Out, launch
from ..common.tiles import real
from ..common.walks import Indexer, Strided, along_first, first_row, groups_to_visit, visit

if TYPE_CHECKING:
    from ...device.logical import Device

_RANK = np.dtype(np.uint32)


def scatter(device: Device, target: Strided, numbers: Strided, values: Strided, *, distinct: bool = False) -> None:
    """`target[numbers] = values`, for values that are not empty and 1-D int64 numbers in `range(len(target))`.

    Rows that are chosen must not overlap. Where numbers repeat, the last wins; `distinct` promises that they do not.
    """
    count = values.view.shape[0]
    if distinct or count == 1 or not values.view.strides[0]:
        _write(device, target, numbers, values, None)
        return
    latest = Strided.empty(device, target.view.shape[:1], _RANK)
    for first in range(0, count, thresholds.RANKED_ROWS):
        part = slice(first, first + thresholds.RANKED_ROWS)
        chosen, rows = (x._replace(view=x.view.indexed([part])) for x in (numbers, values))
        # From the last row to the first, so that most claims on a crowded place see that they have lost.
        backwards = slice(None, None, -1)
        ranks = View(0, chosen.view.shape, (1,)).indexed([backwards])
        walk = Indexer(chosen.view).walk(ranks, chosen.view.indexed([backwards]))
        for claiming in (False, True):
            launch(device, _rank, groups_to_visit(device, ranks), claiming, latest.written, chosen.read, *walk)
        _write(device, target, chosen, rows, latest)


def _write(device: Device, target: Strided, numbers: Strided, values: Strided, latest: Strided | None) -> None:
    shape, size = values.view.shape, values.dtype.itemsize
    bits = np.dtype(f"u{size}") if size <= 8 else values.dtype  # Dtypes of one size share a kernel.
    index = Indexer(target.view, numbers.view, values.view)
    rows, ranks = first_row(target.view, shape[0]), along_first(View(0, shape[:1], (1,)), shape)
    # Threads follow the target's rows, with the chosen axis where its stride puts it.
    order = View(0, shape, target.view.strides)
    launch(
        device, _copy, groups_to_visit(device, rows),
        Out(target.memory, bits), numbers.read, In(values.memory, bits), latest.read if latest else None,
        *index(target.view.strides[0]), *index.walk(order, rows, along_first(numbers.view, shape), values.view, ranks),
    )  # fmt: skip


def _rank(k: Kernel, claiming: bool, latest: Buffer, numbers: Buffer, *walk: Value) -> None:
    """Clear the places that are chosen; then, `claiming`, leave in each the number of the last row that chose it."""
    with visit(k, walk, 2) as (rank, at):
        place = k.at(latest.address + real(numbers[at]).to(U64) * _RANK.itemsize, U32)
        if claiming:
            with k.when(place.load() < rank.to(U32)):  # A stale number only costs a needless atomic.
                place.atomic_max(rank.to(U32))
        else:
            place.store(0)


def _copy(
    k: Kernel, target: Buffer, numbers: Buffer, values: Buffer, latest: Buffer | None, pitch: Value, *walk: Value
) -> None:
    with visit(k, walk, 5) as (_, within, at, source, rank):
        number = real(numbers[at]).to(pitch.type)
        if latest is None:
            target[within + number * pitch] = values[source]
        else:
            with k.when(real(latest[number]) == rank.to(U32)):
                target[within + number * pitch] = values[source]
