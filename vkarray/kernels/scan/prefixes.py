"""Inclusive scans along one axis.

An axis that is too long for one pass is cut into parts: their totals are found, and scanned, and a second pass adds to
each part the total of those before it. No workgroup waits for another, and the order of operations is fixed.

Rounded sums keep to the rule of `GroupScan` throughout, so that a running total of weights never falls: the parts are
grouped in levels, and an element takes one carry from each level.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spirv import I64, U32, Kernel, Value, maximum, minimum, select

from ... import thresholds
from ...layout.views import dense
from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import DType, Element, Local, Shared, choose, constant
from ..common.launch import In, Launcher, Out
from ..common.subgroups import GroupScan
from ..common.tiles import index_dtype
from ..common.walks import Strided
from ..ops import OPS, Call

if TYPE_CHECKING:
    from ...device.logical import Device

ASSOCIATIVE = frozenset({
    "add", "multiply", "maximum", "minimum", "fmax", "fmin", "logaddexp", "logaddexp2",
    "logical_and", "logical_or", "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor",
})  # fmt: skip

_CHEAP = 16  # The highest cost of an operation that is worth unrolling.
_LOOP_BUDGET = 1 << 15  # lavapipe 22.3 stops a subgroup after twice as many iterations.
_STRIPES = 4
_ENDLESS = 1 << 28  # A row length that no part reaches.


class Around(NamedTuple):
    """The shape of a C-contiguous array, seen around one axis."""

    outer: int
    length: int
    inner: int

    @property
    def size(self) -> int:
        return self.outer * self.length * self.inner


def scan(launcher: Launcher, source: Strided, op: str, dtype: DType, regroup: bool = True) -> In:
    """Accumulate a dense array of three axes along the middle one, with the operation `op`, in `dtype`.

    With `regroup`, an associative operation need not go in sequence.
    """
    call, shape = Call(OPS[op], (dtype, dtype), dtype), Around(*source.view.shape)
    out = launcher.allocate(shape.size, dtype)
    if regroup and _by_rows(launcher.device, op, shape):
        _scan_rows(launcher, call, source.read, out, shape)
    else:
        _scan_columns(launcher, call, source.read, out, shape, regroup and op in ASSOCIATIVE)
    return In(*out)


def run_length(device: Device, given: DType, shape: Around, op: str, dtype: DType, regroup: bool = True) -> int:
    """How many neighbours `scan` reads at a time."""
    return _run(given, dtype) if regroup and _by_rows(device, op, shape) else 1


def has_plenty_of_columns(device: Device, shape: Around) -> bool:
    """Whether a thread for each keeps the device busy."""
    return shape.outer * shape.inner >= thresholds.BUSY_GROUPS * device.limits.group_size // 2


def _by_rows(device: Device, op: str, shape: Around) -> bool:
    # A processor gains nothing from coalescing, and pays dearly for barriers.
    return op in ASSOCIATIVE and shape.inner == 1 and shape.size > 2 * thresholds.SHORTEST_WALK and not device.software


def _run(given: DType, dtype: DType) -> int:
    return min(4, 16 // max(given.itemsize, dtype.itemsize))


def _in_two_passes(launcher: Launcher, call: Call, parts: Around, out: Out, walk: Callable[..., None]) -> None:
    """`walk` takes buffers for results and totals, how many parts a level groups, and each level's carries."""
    dtype, level, carries = call.output, parts, list[In]()
    walk(None, totals := launcher.allocate(parts.size, dtype))
    if dtype.kind not in "fc" or call.op.name not in ("add", "multiply"):
        walk(out, None, parts.length, scan(launcher, Strided(totals.slot, dtype, dense(parts)), call.op.name, dtype))
        return
    fan, root = thresholds.SCAN_FAN, math.isqrt(parts.length - 1) + 1
    has_few_lines = parts.outer * parts.inner <= thresholds.BUSY_GROUPS and not launcher.software
    if has_few_lines and fan < parts.length and root <= min(4 * fan, launcher.limits.group_size):
        lower, upper = (launcher.allocate(parts._replace(length=n).size, dtype) for n in (parts.length, root))
        sizes = map(index_dtype(parts.size).type, (parts.length, parts.inner, root))
        launcher.launch(_two_levels, parts.outer * parts.inner, call, In(*totals), lower, upper, *sizes)
        walk(out, None, root, In(*lower), In(*upper))
        return
    while not carries or level.length > 1:
        above = level._replace(length=-(-level.length // fan))
        below, prefixes, totals = (
            In(*totals),
            launcher.allocate(level.size, dtype),
            launcher.allocate(above.size, dtype),
        )
        _walk(launcher, call, below, level, fan, prefixes, totals)
        level, carries = above, [*carries, In(*prefixes)]
    walk(out, None, fan, *carries)


def _two_levels(
    k: Kernel, call: Call, totals: Buffer, lower: Buffer, upper: Buffer, parts: Value, inner: Value, fan: Value
) -> None:
    """A workgroup finds all the carries of one row or column. Each thread takes `fan` parts, and then one carry."""
    group, thread, board = k.group.to(parts.type), k.thread.to(parts.type), Shared(k, call.output, k.group_size)
    matrix, column, blocks = group // inner, group % inner, (parts + fan - 1) // fan
    top, start = matrix * parts * inner + column, thread * fan
    with k.when(thread < blocks):
        stop, total = minimum(start + fan, parts), Local(totals[top + start * inner])

        def keep(part: Value) -> None:
            lower[top + part * inner] = total.load()

        keep(start)
        _walk_on(k, call, total, start + 1, stop, lambda part: totals[top + part * inner], keep)
        board[k.thread] = total.load()
    k.barrier()
    with k.when(thread < blocks):
        total = Local(board[k.value(U32, 0)])
        with k.loop(0, k.thread) as block:
            total.store(call(total.load(), board[block + 1]))
        upper[(matrix * blocks + thread) * inner + column] = total.load()


def _walk_on(
    k: Kernel, call: Call, total: Local, start: Value, stop: Value, load: Callable[[Value], Element],
    keep: Callable[[Value], None],
) -> None:  # fmt: skip
    """Fold these rows into `total` in sequence, and `keep` it after each."""
    batch = 4 if call.cost <= _CHEAP else 1
    with k.loop(start, stop, batch) as row:
        # A batch is loaded before any of it is stored, so that the loads overlap.
        for i, x in enumerate([load(minimum(row + i, stop - 1)) for i in range(batch)]):
            with k.when(row + i < stop):
                total.store(call(total.load(), x))
                keep(row + i)


def _carrying(
    call: Call, levels: Sequence[Buffer], row: Value, part: Value, parts: Value, fan: Value, inner: Value | int = 1,
    column: Value | int = 0,
) -> Callable[[Element], Element]:  # fmt: skip
    """A function from a prefix within a part to the prefix within its whole row or column."""
    carries = []
    for level in levels:
        # A first part has no carry, but lavapipe 26 would make the load even from a branch that is not taken.
        carries.append((level[(row * parts + maximum(part, 1) - 1) * inner + column], part % fan > 0))
        part, parts = part // fan, (parts + fan - 1) // fan

    def carry(x: Element) -> Element:
        for total, exists in carries:
            x = choose(exists, call(total, x), x)
        return x

    return carry


def _tile_shape(call: Call, source: DType) -> tuple[int, int]:
    """A thread takes this many runs of a tile, each of this many neighbours: one access of up to 16 bytes."""
    stripes = _STRIPES if call.cost <= _CHEAP else 1
    return stripes, _run(source, call.output)


def _scan_rows(launcher: Launcher, call: Call, source: In, out: Out, shape: Around) -> None:
    """A workgroup takes a band of whole rows, or one part of a band that is a single row."""
    rows, length, _ = shape
    stripes, run = _tile_shape(call, source.dtype)
    tile = stripes * run * launcher.limits.group_size
    # A band may begin in the middle of a run, and then covers up to this much more.
    slack = run - 1
    chunk = thresholds.TILES_PER_PART * tile
    if rows >= thresholds.BUSY_GROUPS and length <= thresholds.TILES_PER_ROW * tile:
        chunk = max(chunk, length + slack)
    band = max(1, (chunk - slack) // length) * length
    parts = -(-(band + slack) // chunk)
    groups = -(-shape.size // band) * parts
    is_unbroken = parts > 1 and (rows == 1 or length % run == 0)  # Then no part has anything of another row.
    period = None if is_unbroken else np.uint32(length if parts == 1 else _ENDLESS)
    sizes = np.int64(shape.size), np.int64(band), period, np.uint32(chunk), np.uint32(parts)

    def walk(out: Out | None, totals: Out | None, fan: int = 1, *levels: In) -> None:
        launcher.launch(_rows, groups, call, source, out, totals, *sizes, np.uint32(fan), *levels)

    if parts == 1:
        walk(out, None)
    else:
        _in_two_passes(launcher, call, Around(rows, parts, 1), out, walk)


def _rows(
    k: Kernel, call: Call, source: Buffer, out: Buffer | None, totals: Buffer | None,
    size: Value, band: Value, length: Value | None, chunk: Value, parts: Value, fan: Value, *levels: Buffer,
) -> None:  # fmt: skip
    """Scan a part tile by tile, starting afresh at each row if they have a `length`. Write to `out`, or its total."""
    stripes, run = _tile_shape(call, source.dtype)
    tile, part = stripes * run * k.group_size, k.group % parts
    begin = (k.group // parts).to(I64) * band
    # Accesses are aligned. What they bring in from other bands belongs to other rows, and reaches no result.
    skew = begin.to(U32) & run - 1
    start = begin - skew.to(I64) + part.to(I64) * chunk.to(I64)
    first = select(part == 0, skew, 0)
    stop = maximum(minimum(minimum(begin + band, size) - start, chunk.to(I64)), 0).to(U32)
    source, out = source.shifted(start), out and out.shifted(start)

    so_far, carry = Local(constant(k, 0, call.output)), _carrying(call, levels, k.group // parts, part, parts, fan)
    group = GroupScan(k, call.output, call.__call__, stripes)
    with k.loop(0, stop, tile) as base:
        offsets = [base + slot * run for slot in group.slots]
        loaded = [source.load_run(select(offset < stop, offset, 0), run) for offset in offsets]
        runs = [[cast(x, source.dtype, call.output) for x in elements] for elements in loaded]
        if length is None:
            results = _scan_tile(call, group, runs, so_far.load(), base > 0)
        else:
            phase = select(part == 0, length * run - skew, 0)
            columns = [_columns_from((offset + phase) % length, length, run) for offset in offsets]
            results = _scan_broken_tile(call, group, runs, so_far.load(), columns)
        so_far.store(group.total)
        if out:
            for offset, elements in zip(offsets, results):
                _store_within(k, out, offset, [*map(carry, elements)], first, stop)
    if totals:
        with k.when(k.thread == 0):
            totals[k.group] = so_far.load()


def _scan_tile(
    call: Call, group: GroupScan, runs: list[list[Element]], so_far: Element, continues: Value
) -> Iterator[list[Element]]:
    """The results for each run are only computed if they are asked for. The tile's total is anyway."""
    runs[0][0] = choose((group.slots[0] == 0) & continues, call(so_far, runs[0][0]), runs[0][0])
    runs = [[*accumulate(elements, call.__call__)] for elements in runs]
    ends = group.run([elements[-1] for elements in runs])
    return ([*(group.continued(stripe, x) for x in runs[stripe][:-1]), end] for stripe, end in enumerate(ends))


def _scan_broken_tile(
    call: Call, group: GroupScan, runs: list[list[Element]], so_far: Element, columns: list[list[Value]]
) -> Iterator[list[Element]]:
    """`columns` has, for each element, how many of its row come before it in its part."""
    run = len(runs[0])
    runs[0][0] = choose((group.slots[0] == 0) & (columns[0][0] > 0), call(so_far, runs[0][0]), runs[0][0])
    for elements, column in zip(runs, columns):
        for i in range(1, run):
            elements[i] = choose(column[i] > 0, call(elements[i - 1], elements[i]), elements[i])
    # How many earlier slots are in the row of each run's first element, and in that of its last.
    heads = [minimum((column[0] + run - 1) // run, slot) for slot, column in zip(group.slots, columns)]
    tails = [minimum(column[-1] // run, slot) for slot, column in zip(group.slots, columns)]
    ends = group.run([elements[-1] for elements in runs], tails, group.slots[0] - heads[0])

    def result(stripe: int, i: int) -> Element:
        x = runs[stripe][i]
        return choose(columns[stripe][i] > i, group.continued(stripe, x, heads[stripe]), x)

    return ([*(result(stripe, i) for i in range(run - 1)), end] for stripe, end in enumerate(ends))


def _columns_from(first: Value, length: Value, count: int) -> list[Value]:
    columns = [first]
    while len(columns) < count:
        columns.append(select(columns[-1] + 1 == length, 0, columns[-1] + 1))
    return columns


def _store_within(k: Kernel, out: Buffer, offset: Value, run: list[Element], first: Value, stop: Value) -> None:
    whole = (offset >= first) & (offset + len(run) <= stop)
    with k.when(whole):
        out.store_run(offset, run)
    with k.when(~whole & (offset < stop)):
        for i, x in enumerate(run):
            with k.when((offset + i >= first) & (offset + i < stop)):
                out[offset + i] = x


def _scan_columns(launcher: Launcher, call: Call, source: In, out: Out, shape: Around, regroup: bool) -> None:
    """A thread walks down one part of one column, beside the threads of the neighbouring columns."""
    chunk = max(2, _LOOP_BUDGET // (call.cost + 1))
    if regroup and shape.length > 2 * thresholds.SHORTEST_WALK and not has_plenty_of_columns(launcher.device, shape):
        busy_threads = 2 * thresholds.BUSY_GROUPS * launcher.limits.group_size
        chunk = min(chunk, max(thresholds.SHORTEST_WALK, shape.size // busy_threads))
        parts = shape._replace(length=-(-shape.length // chunk))
        _in_two_passes(launcher, call, parts, out, partial(_walk, launcher, call, source, shape, chunk))
    else:
        for part in range(-(-shape.length // chunk)):
            _walk(launcher, call, source, shape, chunk, out, None, only=part)


def _walk(
    launcher: Launcher, call: Call, source: In, shape: Around, chunk: int, out: Out | None, totals: Out | None,
    fan: int = 1, *levels: In, only: int | None = None,
) -> None:  # fmt: skip
    """A launch for all parts of `chunk` rows, or for `only` one, which goes on from the results before it."""
    parts = -(-shape.length // chunk) if only is None else 1
    sizes = map(index_dtype(shape.size).type, (*shape, chunk, only or 0, parts, fan))
    groups = launcher.groups_for(shape.outer * shape.inner * parts)
    launcher.launch(_columns, groups, call, source, out, totals, *sizes, *levels)


def _columns(
    k: Kernel, call: Call, source: Buffer, out: Buffer | None, totals: Buffer | None,
    outer: Value, length: Value, inner: Value, chunk: Value, first_part: Value, parts: Value, fan: Value,
    *levels: Buffer,
) -> None:  # fmt: skip
    """Write each part's results to `out`, its total to `totals`, or both."""
    walker = k.group.to(outer.type) * k.group_size + k.thread.to(outer.type)
    with k.when(walker < outer * parts * inner):
        matrix, part, column = walker // inner // parts, walker // inner % parts, walker % inner
        start, top = (first_part + part) * chunk, matrix * length * inner + column
        stop, carry = minimum(start + chunk, length), _carrying(call, levels, matrix, part, parts, fan, inner, column)

        def load(row: Value) -> Element:
            return cast(source[top + row * inner], source.dtype, call.output)

        def keep(row: Value) -> None:
            if out:
                out[top + row * inner] = carry(total.load())

        total = Local(load(start))
        if out and not (totals or levels):
            with k.when(start > 0):
                total.store(call(out[top + (start - 1) * inner], total.load()))
        keep(start)
        _walk_on(k, call, total, start + 1, stop, load, keep)
        if totals:
            totals[walker] = total.load()
