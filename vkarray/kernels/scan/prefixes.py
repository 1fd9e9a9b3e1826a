"""Inclusive scans along one axis.

An axis that is too long for one pass is cut into parts: their totals are found, and scanned, and a second pass adds to
each part the total of those before it. No workgroup waits for another, and the order of operations is fixed.

Rounded sums keep to the rule of `GroupScan` throughout, so that a running total of weights never falls: the parts are
grouped in levels, and an element takes one carry from each level.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from spirv import I64, U32, Kernel, Value, maximum, minimum, select

from ... import thresholds
from ...caches import cached
from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import DType, Element, Local, choose, constant
from ..common.launch import In, Later
from ..common.subgroups import GroupScan
from ..common.tiles import allocate, index_dtype
from ..fused.prologues import Source, WithPrologue
from ..ops import OPS, Call

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory

Plan: TypeAlias = "Callable[[Source, Memory], None]"  # Scans the first into the second.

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


def scan(
    device: Device, op: str, source: Source, given: DType, shape: Around, dtype: DType, regroup: bool = True
) -> In:
    """Accumulate with the operation `op`, in `dtype`. With `regroup`, an associative one need not go in sequence."""
    out = allocate(device, shape.size, dtype)
    if shape.size:
        _plan(device, op, given, shape, dtype, regroup and op in ASSOCIATIVE)(source, out.memory)
    return In(*out)


def run_length(device: Device, op: str, given: DType, shape: Around, dtype: DType, regroup: bool = True) -> int:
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


@cached(256)
def _plan(device: Device, op: str, source: DType, shape: Around, dtype: DType, regroup: bool) -> Plan:
    call = Call(OPS[op], (dtype, dtype), dtype)
    if regroup and _by_rows(device, op, shape):
        return _plan_rows(device, call, source, shape)
    return _plan_columns(device, call, source, shape, regroup)


def _in_two_passes(
    device: Device, call: Call, parts: Around, add_up: WithPrologue, finish: Callable[..., WithPrologue]
) -> Plan:
    """`finish` makes the second pass, from the number of parts that a level groups and a buffer for each level."""
    dtype, levels = call.output, [parts]
    rounds = dtype.kind in "fc" and call.op.name in ("add", "multiply")
    fan = thresholds.SCAN_FAN if rounds else parts.length
    while levels[-1].length > fan:
        levels.append(parts._replace(length=-(-levels[-1].length // fan)))
    second_pass, written = finish(fan, *[Later(dtype)] * len(levels)), Later(dtype, written=True)
    walks = [_walk(device, call, dtype, level, fan, written, written) for level in levels if rounds]

    def run(source: Source, out: Memory) -> None:
        totals, carries = allocate(device, parts.size, dtype).memory, []
        add_up(source, totals)
        for level, walk in zip(levels, walks):
            below, totals = totals, allocate(device, level.outer * -(-level.length // fan) * level.inner, dtype).memory
            carries.append(allocate(device, level.size, dtype).memory)
            walk(below, carries[-1], totals)
        second_pass(source, out, *(carries or [scan(device, call.op.name, totals, dtype, parts, dtype).memory]))

    return run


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


def _plan_rows(device: Device, call: Call, source: DType, shape: Around) -> Plan:
    """A workgroup takes a band of whole rows, or one part of a band that is a single row."""
    rows, length, _ = shape
    stripes, run = _tile_shape(call, source)
    tile = stripes * run * device.limits.group_size
    # A band may begin in the middle of a run, and then covers up to this much more.
    slack = run - 1
    chunk = thresholds.TILES_PER_PART * tile
    if rows >= thresholds.BUSY_GROUPS and length <= thresholds.TILES_PER_ROW * tile:
        chunk = max(chunk, length + slack)
    band = max(1, (chunk - slack) // length) * length
    parts = -(-(band + slack) // chunk)
    groups = -(-shape.size // band) * parts
    sizes = *map(np.int64, (shape.size, band)), *map(np.uint32, (length if parts == 1 else _ENDLESS, chunk, parts))
    written = Later(call.output, written=True)

    def launch(out: Later | None, totals: Later | None, fan: int = 1, *levels: Later) -> WithPrologue:
        return WithPrologue(device, _rows, groups, call, Later(source), out, totals, *sizes, np.uint32(fan), *levels)

    if parts == 1:
        return launch(written, None)
    return _in_two_passes(device, call, Around(rows, parts, 1), launch(None, written), partial(launch, written, None))


def _rows(
    k: Kernel, call: Call, source: Buffer, out: Buffer | None, totals: Buffer | None,
    size: Value, band: Value, length: Value, chunk: Value, parts: Value, fan: Value, *levels: Buffer,
) -> None:  # fmt: skip
    """Scan a part tile by tile, starting afresh at each row. Write the results to `out`, or its total."""
    stripes, run = _tile_shape(call, source.dtype)
    tile, part = stripes * run * k.group_size, k.group % parts
    begin = (k.group // parts).to(I64) * band
    # Accesses are aligned. What they bring in from other bands belongs to other rows, and reaches no result.
    skew = begin.to(U32) & run - 1
    start = begin - skew.to(I64) + part.to(I64) * chunk.to(I64)
    first = select(part == 0, skew, 0)
    stop = maximum(minimum(minimum(begin + band, size) - start, chunk.to(I64)), 0).to(U32)
    phase = select(part == 0, length * run - skew, 0)
    source, out = source.shifted(start), out and out.shifted(start)

    def preceding(offset: Value) -> Value:
        """How many elements of its row come before this one in its part."""
        return (offset + phase) % length

    so_far, carry = Local(constant(k, 0, call.output)), _carrying(call, levels, k.group // parts, part, parts, fan)
    group = GroupScan(k, call.output, call.__call__, stripes)
    with k.loop(0, stop, tile) as base:
        offsets = [base + slot * run for slot in group.slots]
        loaded = [source.load_run(select(offset < stop, offset, 0), run) for offset in offsets]
        runs = [[cast(x, source.dtype, call.output) for x in elements] for elements in loaded]
        columns = [_columns_from(preceding(offset), length, run) for offset in offsets]
        continues = (group.slots[0] == 0) & (columns[0][0] > 0)
        runs[0][0] = choose(continues, call(so_far.load(), runs[0][0]), runs[0][0])
        for elements, column in zip(runs, columns):
            for i in range(1, run):
                elements[i] = choose(column[i] > 0, call(elements[i - 1], elements[i]), elements[i])
        # How many earlier slots are in the row of each run's first element, and in that of its last.
        heads = [minimum((column[0] + run - 1) // run, slot) for slot, column in zip(group.slots, columns)]
        tails = [minimum(column[-1] // run, slot) for slot, column in zip(group.slots, columns)]
        ends = group.run([elements[-1] for elements in runs], tails, group.slots[0] - heads[0])
        so_far.store(group.total)
        if out:
            for stripe, (elements, column) in enumerate(zip(runs, columns)):
                results = [
                    choose(column[i] > i, group.continued(stripe, x, heads[stripe]), x)
                    for i, x in enumerate(elements[:-1])
                ]
                _store_within(k, out, offsets[stripe], [*map(carry, [*results, ends[stripe]])], first, stop)
    if totals:
        with k.when(k.thread == 0):
            totals[k.group] = so_far.load()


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


def _plan_columns(device: Device, call: Call, source: DType, shape: Around, regroup: bool) -> Plan:
    """A thread walks down one part of one column, beside the threads of the neighbouring columns."""
    chunk, written = max(2, _LOOP_BUDGET // (call.cost + 1)), Later(call.output, written=True)
    if regroup and shape.length > 2 * thresholds.SHORTEST_WALK and not has_plenty_of_columns(device, shape):
        busy_threads = 2 * thresholds.BUSY_GROUPS * device.limits.group_size
        chunk = min(chunk, max(thresholds.SHORTEST_WALK, shape.size // busy_threads))
        walk = partial(_walk, device, call, source, shape, chunk)
        parts = shape._replace(length=-(-shape.length // chunk))
        return _in_two_passes(device, call, parts, walk(None, written), partial(walk, written, None))

    def in_sequence(elements: Source, out: Memory) -> None:
        for part in range(-(-shape.length // chunk)):
            _walk(device, call, source, shape, chunk, written, None, only=part)(elements, out)

    return _walk(device, call, source, shape, chunk, written, None, only=0) if shape.length <= chunk else in_sequence


def _walk(
    device: Device, call: Call, source: DType, shape: Around, chunk: int, out: Later | None, totals: Later | None,
    fan: int = 1, *levels: Later, only: int | None = None,
) -> WithPrologue:  # fmt: skip
    """A launch for all parts of `chunk` rows, or for `only` one, which goes on from the results before it."""
    parts = -(-shape.length // chunk) if only is None else 1
    sizes = map(index_dtype(shape.size).type, (*shape, chunk, only or 0, parts, fan))
    groups = -(-shape.outer * shape.inner * parts // device.limits.group_size)
    return WithPrologue(device, _columns, groups, call, Later(source), out, totals, *sizes, *levels)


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

        total = Local(load(start))
        if out:
            if not (totals or levels):
                with k.when(start > 0):
                    total.store(call(out[top + (start - 1) * inner], total.load()))
            out[top + start * inner] = carry(total.load())
        batch = 4 if call.cost <= _CHEAP else 1
        with k.loop(start + 1, stop, batch) as row:
            # A batch is loaded before any of it is stored, so that the loads overlap.
            for i, x in enumerate([load(minimum(row + i, stop - 1)) for i in range(batch)]):
                with k.when(row + i < stop):
                    total.store(call(total.load(), x))
                    if out:
                        out[top + (row + i) * inner] = carry(total.load())
        if totals:
            totals[walker] = total.load()
