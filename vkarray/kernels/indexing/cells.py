"""Merging terms into the cells that an array of row numbers chooses, with atomics.

Atomics on one address take turns, so each workgroup first gathers what it can in private cells, in shared memory.
If the cells are few, it has a copy of all of them, or of one *window* of them. Otherwise it has copies of those that a
sample of its terms chose, which the crowded ones are likely to be among. Many terms that are spread over many
cells go by way of buckets instead.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from spirv import U32, U64, Kernel, Pointer, Value, minimum, select

from ... import thresholds
from ...layout.views import dense
from ..common.access import Buffer
from ..common.launch import In, Launcher, Record
from ..common.tiles import WORD, index_dtype, real, zeros
from ..common.walks import Strided
from .buckets import merge_by_buckets, suits_buckets
from .forms import Form, Pass
from .terms import IN_FLIGHT, Sink, Term, Terms, merge_words

_SMALL_WINDOW = 1024
_SAMPLED_CELLS = 512
_TERMS_PER_CELL = 4  # At least, in a workgroup: handing a private cell on takes atomics in memory.
_IDLE_TURNS = 16  # Cells for each thread of a launch that seldom has work, so that it has few workgroups.
_MOST_SHARED_BYTES = 48 << 10


def deposit(
    launcher: Launcher, form: Form, length: int, numbers: Strided, values: Strided | None, sink: Record | None = None
) -> In:
    """The cells of `length` rows, with these `Terms` merged in. The numbers are 1-D, from `-length` to `length`.

    If there is a `Sink`, it gets each cell, and what is returned is undefined.
    """
    given = (values or numbers).view
    grid = dense((length, *given.shape[1:]))
    terms = Terms.argument(form.dtype, grid, numbers, values)
    shares = [_shares(launcher, each, grid.size, given.size) for each in form.passes]
    if not shares[-1][1] and suits_buckets(launcher, form, grid.size, given.size):
        cells, crowded = merge_by_buckets(launcher, form, terms, grid.size, given.size, sink)
    else:
        cells, crowded = zeros(launcher, grid.size * form.words, WORD), None
    for each, (private, windows, parts) in zip(form.passes, shares):
        launcher.launch(
            _deposit, parts * max(windows, 1), form, each, private, not windows, cells, terms, crowded,
            np.uint32(windows), np.uint32(parts), nbytes=32 * given.size * max(windows, 1),
        )  # fmt: skip
    if sink:
        turns = _IDLE_TURNS if crowded else 1
        sizes = map(index_dtype(grid.size).type, (grid.size, turns))
        launcher.launch(_hand_on, launcher.groups_for(-(-grid.size // turns)), form, In(*cells), sink, crowded, *sizes)
    return In(*cells)


def _hand_on(
    k: Kernel, form: Form, cells: Buffer, sink: Sink, is_needed: Buffer | None, count: Value, turns: Value
) -> None:
    start = k.group.to(count.type) * turns * k.group_size
    stop = minimum(start + turns * k.group_size, count)
    stop = select(real(is_needed[0]) != 0, stop, 0) if is_needed else stop
    with k.loop(start + k.thread.to(count.type), stop, k.group_size) as cell:
        sink(cell, [*map(real, cells.load_run(cell.to(U64) * form.words, form.words))])


def _shares(launcher: Launcher, each: Pass, cells: int, terms: int) -> tuple[int, int, int]:
    """The private cells of a workgroup, the windows (none if it samples), and the parts that the terms are cut into."""
    largest = min(launcher.limits.shared_bytes, _MOST_SHARED_BYTES) // (WORD.itemsize * each.words)
    private = next((n for n in (_SMALL_WINDOW, min(4 * _SMALL_WINDOW, largest)) if cells <= n), largest)
    windows, per_turn = -(-cells // private), launcher.limits.group_size * IN_FLIGHT
    if windows > thresholds.MOST_WINDOWS or cells > max(terms, _SMALL_WINDOW):
        private, windows, busy = _SAMPLED_CELLS, 0, 8 * thresholds.BUSY_GROUPS
    else:  # No more workgroups than fill the device, since each has its cells to clear and to hand on.
        busy = thresholds.BUSY_GROUPS * (2 if 2 * private <= largest else 1) // windows
    parts = min(terms // max(2 * per_turn, _TERMS_PER_CELL * min(private, cells)), 8 if launcher.software else busy)
    return private, windows, max(parts, -(-terms // (per_turn * thresholds.COUNTING_TURNS)))


def _deposit(
    k: Kernel, form: Form, each: Pass, private: int, samples: bool, cells: Buffer, terms: Terms,
    is_needed: Buffer | None, windows: Value, parts: Value,
) -> None:  # fmt: skip
    with k.when(real(is_needed[0]) != 0) if is_needed else nullcontext():
        _make_pass(k, form, each, private, samples, cells, terms, *(n.to(terms.count.type) for n in (windows, parts)))


def _make_pass(
    k: Kernel, form: Form, each: Pass, private: int, samples: bool, cells: Buffer, terms: Terms, windows: Value,
    parts: Value,
) -> None:  # fmt: skip
    count, group, copies = terms.count, k.group.to(terms.count.type), k.shared(U32, private * each.words)
    # Neighbouring workgroups take the same terms for different windows, so that all but one find them in the cache.
    part, window = (group, group.like(0)) if samples else (group // windows, group % windows * private)
    used = k.value(U32, private) if samples else minimum(terms.cells - window, private).to(U32)
    per_turn = k.group_size * IN_FLIGHT
    start = part * per_turn + k.thread.to(count.type)

    def in_memory(cell: Value, first: int = each.first) -> Callable[[int], Pointer]:
        return lambda word: k.at(cells.address + cell.to(U64) * (4 * form.words) + 4 * (first + word), U32)

    def in_copy(slot: Value) -> Callable[[int], Pointer]:
        return lambda word: copies.at(slot + word * private)

    tags = k.shared(U32, private) if samples else None  # Which of the cells that share a slot has its copy there.
    with k.loop(k.thread, used, k.group_size) as slot:
        for word in range(each.words):
            in_copy(slot)(word).store(0)
        if tags:
            tags[slot] = 0
    k.barrier()
    if tags:
        sampled = terms[start].cell
        tags.at((sampled % private).to(U32)).atomic_exchange((sampled // private).to(U32))
        k.barrier()

    with k.loop(start, count, parts * per_turn) as first:
        batch = [terms[first + i * k.group_size] for i in range(IN_FLIGHT)]
        if not tags:  # Terms of other windows look at one cell, which costs nothing.
            is_here = [is_wanted & (cell - window < private) for is_wanted, cell, _ in batch]
            batch = [Term(here, select(here, cell, window), x) for here, (_, cell, x) in zip(is_here, batch)]
        firsts = [in_memory(cell, 0)(0).load() if each.first else None for _, cell, _ in batch]
        for (is_wanted, cell, x), settled in zip(batch, firsts):
            with k.when(is_wanted):
                words, slot = form.split(x, settled), (cell % private if tags else cell - window).to(U32)
                if tags:
                    is_private = tags[slot] == (cell // private).to(U32)
                    with k.when(is_private):
                        merge_words(each, in_copy(slot), words)
                    with k.when(~is_private):
                        merge_words(each, in_memory(cell), words)
                else:
                    merge_words(each, in_copy(slot), words)
    k.barrier()

    with k.loop(k.thread, used, k.group_size) as slot:
        words = [in_copy(slot)(word).load() for word in range(each.words)]
        origin = tags[slot].to(count.type) * private if tags else window
        # A slot for which there is no cell has only zeros.
        merge_words(each, in_memory(minimum(origin + slot.to(count.type), terms.cells - 1)), words)
