"""Merging terms into the cells that an array of row numbers chooses, with atomics.

Atomics on one address take turns, so each workgroup first gathers what it can in private cells, in shared memory.
If the cells are few, it has a copy of all of them, or of one *window* of them. Otherwise it has copies of those that a
sample of its terms chose, which the crowded ones are likely to be among.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spirv import U32, U64, Kernel, Pointer, Value, minimum, select

from ... import thresholds
from ...layout.views import dense
from ..common.access import Buffer
from ..common.casts import cast
from ..common.launch import In, Launcher
from ..common.tiles import WORD, real, zeros
from ..common.walks import Indexer, Strided, along_first, first_row, locate
from .forms import Form, Pass

_SMALL_WINDOW = 1024
_SAMPLED_CELLS = 512
_MOST_SHARED_BYTES = 48 << 10
_IN_FLIGHT = 4  # Terms that a thread loads before it uses the first.


def row_number(numbers: Buffer, at: Value, length: Value) -> Value:
    """A negative number counts from the end. As an unsigned one it is huge, and wraps when the length is added."""
    number = real(numbers[at]).to(length.type)
    return minimum(number, number + length)


def deposit(launcher: Launcher, form: Form, length: int, numbers: Strided, terms: Strided | None) -> In:
    """The cells of `length` rows, after row `i` of the terms has been merged into row `numbers[i]`.

    The numbers are 1-D, and none is below `-length`. One that is `length` drops its row. Without `terms`, the form is
    given how many numbers are left, counting the one in hand.
    """
    shape = (terms or numbers).view.shape
    order, grid = dense(shape), dense((length, *shape[1:]))
    cells = zeros(launcher, grid.size * form.words, WORD)
    index = Indexer(grid, numbers.view, (terms or numbers).view)
    walk = index.walk(order, along_first(numbers.view, shape), (terms or numbers).view, first_row(grid, shape[0]))
    for each in form.passes:
        private, windows, parts = _shares(launcher, each, grid.size, order.size)
        launcher.launch(
            _deposit, parts * max(windows, 1), form, each, private, not windows, cells, numbers.read,
            terms and terms.read, *index(length, grid.size // length, windows, parts), *walk,
            nbytes=64 * order.size * max(windows, 1),
        )  # fmt: skip
    return In(*cells)


def _shares(launcher: Launcher, each: Pass, cells: int, terms: int) -> tuple[int, int, int]:
    """The private cells of a workgroup, the windows (none if it samples), and the parts that the terms are cut into."""
    largest = min(launcher.limits.shared_bytes, _MOST_SHARED_BYTES) // (WORD.itemsize * each.words)
    private = next((n for n in (_SMALL_WINDOW, min(4 * _SMALL_WINDOW, largest)) if cells <= n), largest)
    windows, per_turn = -(-cells // private), launcher.limits.group_size * _IN_FLIGHT
    if windows > thresholds.MOST_WINDOWS or cells > max(terms, _SMALL_WINDOW):
        private, windows, busy = _SAMPLED_CELLS, 0, 8 * thresholds.BUSY_GROUPS
    else:  # No more workgroups than fill the device, since each has its cells to clear and to hand on.
        busy = thresholds.BUSY_GROUPS * (2 if 2 * private <= largest else 1) // windows
    parts = min(terms // (2 * max(per_turn, min(private, cells))), 8 if launcher.software else busy)
    return private, windows, max(parts, -(-terms // (per_turn * thresholds.COUNTING_TURNS)))


class _Term(NamedTuple):
    is_wanted: Value
    cell: Value  # Always one that exists.
    x: Value


def _deposit(
    k: Kernel, form: Form, each: Pass, private: int, samples: bool, cells: Buffer, numbers: Buffer,
    terms: Buffer | None, length: Value, width: Value, windows: Value, parts: Value, *walk: Value,
) -> None:  # fmt: skip
    count, group, copies = walk[0], k.group.to(length.type), k.shared(U32, private * each.words)
    # Neighbouring workgroups take the same terms for different windows, so that all but one find them in the cache.
    part, window = (group, group.like(0)) if samples else (group // windows, group % windows * private)
    used = k.value(U32, private) if samples else minimum(length * width - window, private).to(U32)
    per_turn = k.group_size * _IN_FLIGHT
    start = part * per_turn + k.thread.to(count.type)

    def term(counter: Value) -> _Term:
        _, at, source, column = locate(minimum(counter, count - 1), walk, 4)
        number = row_number(numbers, at, length)
        x = real(cast(terms[source], terms.dtype, form.dtype)) if terms else (count - counter).to(U32)
        return _Term((counter < count) & (number < length), select(number < length, number, 0) * width + column, x)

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
        sampled = term(start).cell
        tags.at((sampled % private).to(U32)).atomic_exchange((sampled // private).to(U32))
        k.barrier()

    with k.loop(start, count, parts * per_turn) as first:
        batch = [term(first + i * k.group_size) for i in range(_IN_FLIGHT)]
        if not tags:  # Terms of other windows look at one cell, which costs nothing.
            is_here = [is_wanted & (cell - window < private) for is_wanted, cell, _ in batch]
            batch = [_Term(here, select(here, cell, window), x) for here, (_, cell, x) in zip(is_here, batch)]
        firsts = [in_memory(cell, 0)(0).load() if each.first else None for _, cell, _ in batch]
        for (is_wanted, cell, x), settled in zip(batch, firsts):
            with k.when(is_wanted):
                words, slot = form.split(x, settled), (cell % private if tags else cell - window).to(U32)
                if tags:
                    is_private = tags[slot] == (cell // private).to(U32)
                    with k.when(is_private):
                        _merge(each, in_copy(slot), words)
                    with k.when(~is_private):
                        _merge(each, in_memory(cell), words)
                else:
                    _merge(each, in_copy(slot), words)
    k.barrier()

    with k.loop(k.thread, used, k.group_size) as slot:
        words = [in_copy(slot)(word).load() for word in range(each.words)]
        origin = tags[slot].to(count.type) * private if tags else window
        # A slot for which there is no cell has only zeros.
        _merge(each, in_memory(minimum(origin + slot.to(count.type), length * width - 1)), words)


def _merge(each: Pass, place: Callable[[int], Pointer], words: Sequence[Value]) -> None:
    """Words that would change nothing take no atomic. Whoever wraps a word of a sum carries into the next."""
    k = words[0].k
    carry = k.variable(k.value(U32, 0))
    for i, word in enumerate(words):
        if each.merge == "add":
            amount = word + carry.load()
            carry.store((amount < word).to(U32))
            with k.when(amount != 0):
                before = place(i).atomic_add(amount)
                if i + 1 < len(words):
                    carry.store((before + amount < amount).to(U32))
        elif each.merge == "max":
            with k.when(place(i).load() < word):  # A stale word only costs a needless atomic.
                place(i).atomic_max(word)
        else:
            with k.when(word != 0):
                (place(i).atomic_or if each.merge == "or" else place(i).atomic_xor)(word)
