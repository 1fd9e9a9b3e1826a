"""Writing rows to the places that an array of row numbers chooses."""

from __future__ import annotations

import numpy as np

from spirv import BOOL, U32, U64, Kernel, Value, minimum

from ... import thresholds
from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.launch import In, Launcher
from ..common.tiles import WORD, real
from ..common.walks import Indexer, Strided, along_first, first_row, visit
from .cells import deposit
from .forms import Bits
from .terms import row_number

_SECTOR = 32  # Bytes. Writing fewer to memory means reading the rest.
_BACKWARDS = [slice(None, None, -1)]  # So that most claims on a crowded place see that they have lost.


def scatter(launcher: Launcher, target: Strided, numbers: Strided, values: Strided, distinct: bool) -> Strided:
    """`target[numbers] = values`, for values that are not empty and 1-D numbers that are in range.

    Rows that are chosen must not overlap. Where numbers repeat, the last wins; `distinct` promises that they do not.
    """
    count, length = values.view.shape[0], target.view.shape[0]
    # Equal rows need no order, but short ones that miss the cache are slower to push than to pull.
    nbytes = target.view.size * target.dtype.itemsize
    would_miss = thresholds.CACHED_BYTES < nbytes < _SECTOR * length and length <= thresholds.PLACES_PER_ROW * count
    if distinct or count == 1 or not (values.view.strides[0] or would_miss):
        _push(launcher, target, numbers, values, None)
    elif count <= thresholds.COMPARED_ROWS and values.view.size * count <= thresholds.SUMMED_TERMS:
        _push(launcher, target, numbers, values, None, compares=True)
    else:
        for first in range(0, count, thresholds.RANKED_ROWS):
            part = slice(first, first + thresholds.RANKED_ROWS)
            chosen, rows = (x._replace(view=x.view.indexed([part])) for x in (numbers, values))
            if length <= thresholds.PLACES_PER_ROW * chosen.view.size:
                backwards = chosen._replace(view=chosen.view.indexed(_BACKWARDS))
                _pull(launcher, target, rows, deposit(launcher, Bits(WORD, "max"), length, backwards, None))
            else:
                _push(launcher, target, chosen, rows, _find_latest(launcher, chosen, length))
    return target


def _as_bits(target: Strided, values: Strided) -> tuple[In, In]:
    """Dtypes of one size share a kernel."""
    size = values.dtype.itemsize
    bits = np.dtype(f"u{size}") if size <= 8 else values.dtype
    return target.written.seen_as(bits), values.read.seen_as(bits)


def _pull(launcher: Launcher, target: Strided, values: Strided, latest: In) -> None:
    """Each place fetches its row, so that writes coalesce. `latest` counts rows from one, and has zero for none."""
    index, shape = Indexer(target.view, values.view), target.view.shape
    launcher.launch(
        _fetch, launcher.groups_for(target.view.size), *_as_bits(target, values), latest,
        *index(values.view.strides[0]),
        *index.walk(target.view, along_first(dense(shape[:1]), shape), first_row(values.view, shape[0])),
    )  # fmt: skip


def _fetch(k: Kernel, target: Buffer, values: Buffer, latest: Buffer, stride: Value, *walk: Value) -> None:
    with visit(k, walk, 3) as (place, number, within):
        rank = real(latest[number])
        with k.when(rank != 0):
            target[place] = values[within + (rank - 1).to(stride.type) * stride]


def _find_latest(launcher: Launcher, numbers: Strided, length: int) -> In:
    """For few rows among many places, of which only those that are chosen are touched."""
    latest, index = launcher.allocate(length, WORD), Indexer(numbers.view, dense((length,)))
    walk = index.walk(dense(numbers.view.shape).indexed(_BACKWARDS), numbers.view.indexed(_BACKWARDS))
    groups, nbytes = launcher.groups_for(numbers.view.size), 64 * numbers.view.size
    for claiming in (False, True):
        launcher.launch(_rank, groups, claiming, latest, numbers.read, *index(length), *walk, nbytes=nbytes)
    return In(*latest)


def _rank(k: Kernel, claiming: bool, latest: Buffer, numbers: Buffer, length: Value, *walk: Value) -> None:
    """Clear the places that are chosen; then, `claiming`, leave in each the number of the last row that chose it."""
    with visit(k, walk, 2) as (rank, at):
        place = k.at(latest.address + row_number(numbers, at, length).to(U64) * WORD.itemsize, U32)
        if claiming:
            with k.when(place.load() < rank.to(U32)):  # A stale number only costs a needless atomic.
                place.atomic_max(rank.to(U32))
        else:
            place.store(0)


def _push(
    launcher: Launcher, target: Strided, numbers: Strided, values: Strided, latest: In | None, compares: bool = False
) -> None:
    shape, index = values.view.shape, Indexer(target.view, numbers.view, values.view)
    rows, ranks = first_row(target.view, shape[0]), along_first(View(0, shape[:1], (1,)), shape)
    # Threads follow the target's rows, with the chosen axis where its stride puts it.
    order = View(0, shape, target.view.strides)
    launcher.launch(
        _copy, launcher.groups_for(rows.size), *_as_bits(target, values), numbers.read, latest, compares,
        *index(target.view.shape[0], target.view.strides[0], shape[0], *numbers.view.strides),
        *index.walk(order, rows, along_first(numbers.view, shape), values.view, ranks),
        nbytes=4 * values.dtype.itemsize * rows.size,
    )  # fmt: skip


def _copy(
    k: Kernel, target: Buffer, values: Buffer, numbers: Buffer, latest: Buffer | None, compares: bool,
    length: Value, pitch: Value, count: Value, spacing: Value, *walk: Value,
) -> None:  # fmt: skip
    """A row loses to a later one with its number. `latest` tells that or else, if it `compares`, a look at each."""
    with visit(k, walk, 5) as (_, within, at, source, rank):
        number = row_number(numbers, at, length)
        wins = k.variable(real(latest[number]) == rank.to(U32) if latest else k.value(BOOL, True))
        if compares:
            with k.loop(1, count - rank) as ahead:
                rival = row_number(numbers, at + minimum(ahead, count - rank - 1) * spacing, length)
                wins.store(wins.load() & (rival != number))
        with k.when(wins.load()):
            target[within + number * pitch] = values[source]
