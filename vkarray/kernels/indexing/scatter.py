"""Writing rows to the places that an array of row numbers chooses."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spirv import BOOL, U32, U64, Kernel, Value, minimum

from ... import thresholds
from ...layout.views import View
from ..common.access import Buffer
from ..common.launch import Launcher
from ..common.tiles import real
from ..common.walks import Indexer, Strided, along_first, first_row, visit

if TYPE_CHECKING:
    pass

_RANK = np.dtype(np.uint32)


def scatter(launcher: Launcher, target: Strided, numbers: Strided, values: Strided, distinct: bool) -> Strided:
    """`target[numbers] = values`, for values that are not empty and 1-D int64 numbers in `range(len(target))`.

    Rows that are chosen must not overlap. Where numbers repeat, the last wins; `distinct` promises that they do not.
    """
    count = values.view.shape[0]
    if distinct or count == 1 or not values.view.strides[0]:
        _write(launcher, target, numbers, values, None)
    elif count <= thresholds.COMPARED_ROWS and values.view.size * count <= thresholds.SUMMED_TERMS:
        _write(launcher, target, numbers, values, None, compares=True)
    else:
        latest = Strided.empty(launcher, target.view.shape[:1], _RANK)
        for first in range(0, count, thresholds.RANKED_ROWS):
            part = slice(first, first + thresholds.RANKED_ROWS)
            chosen, rows = (x._replace(view=x.view.indexed([part])) for x in (numbers, values))
            _find_latest(launcher, chosen, latest)
            _write(launcher, target, chosen, rows, latest)
    return target


def _find_latest(launcher: Launcher, numbers: Strided, latest: Strided) -> None:
    backwards = [slice(None, None, -1)]  # So that most claims on a crowded place see that they have lost.
    ranks = View(0, numbers.view.shape, (1,)).indexed(backwards)
    walk = Indexer(numbers.view).walk(ranks, numbers.view.indexed(backwards))
    for claiming in (False, True):
        launcher.launch(_rank, launcher.groups_for(ranks.size), claiming, latest.written, numbers.read, *walk)


def _write(
    launcher: Launcher, target: Strided, numbers: Strided, values: Strided, latest: Strided | None,
    compares: bool = False,
) -> None:  # fmt: skip
    shape, size = values.view.shape, values.dtype.itemsize
    bits = np.dtype(f"u{size}") if size <= 8 else values.dtype  # Dtypes of one size share a kernel.
    index = Indexer(target.view, numbers.view, values.view)
    rows, ranks = first_row(target.view, shape[0]), along_first(View(0, shape[:1], (1,)), shape)
    # Threads follow the target's rows, with the chosen axis where its stride puts it.
    order = View(0, shape, target.view.strides)
    launcher.launch(
        _copy, launcher.groups_for(rows.size), target.written.seen_as(bits), numbers.read, values.read.seen_as(bits),
        latest and latest.read, compares, *index(target.view.strides[0], shape[0], *numbers.view.strides),
        *index.walk(order, rows, along_first(numbers.view, shape), values.view, ranks), nbytes=4 * size * rows.size,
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
    k: Kernel, target: Buffer, numbers: Buffer, values: Buffer, latest: Buffer | None, compares: bool,
    pitch: Value, count: Value, spacing: Value, *walk: Value,
) -> None:  # fmt: skip
    """A row loses to a later one with its number. `latest` tells that or else, if it `compares`, a look at each."""
    with visit(k, walk, 5) as (_, within, at, source, rank):
        number = real(numbers[at]).to(pitch.type)
        wins = k.variable(real(latest[number]) == rank.to(U32) if latest else k.value(BOOL, True))
        if compares:
            with k.loop(1, count - rank) as ahead:
                rival = real(numbers[at + minimum(ahead, count - rank - 1) * spacing])
                wins.store(wins.load() & (rival.to(pitch.type) != number))
        with k.when(wins.load()):
            target[within + number * pitch] = values[source]
