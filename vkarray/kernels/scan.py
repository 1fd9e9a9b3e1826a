"""Inclusive scans along one axis.

An axis that is too long for one pass is cut into parts: their totals are found, and scanned, and a second pass starts
each part from the total of those before it. No workgroup waits for another, and the order of operations is fixed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from spirv import I64, U32, Kernel, Value, maximum, minimum, select

from .. import thresholds
from ..caches import cached
from .access import Buffer
from .casts import cast
from .elements import DType, Element, Local, choose, constant
from .feeds import Feedable, Source
from .lanes import GroupScan
from .launch import In, Later
from .ops import OPS, Call
from .tiles import allocate, index_dtype

if TYPE_CHECKING:
    from ..device.logical import Device
    from ..device.memory import Memory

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


def scan(device: Device, op: str, source: Source, given: DType, shape: Around, dtype: DType) -> In:
    """Accumulate with the operation `op`, in `dtype`. Only an associative one may be regrouped."""
    out = allocate(device, shape.size, dtype)
    if shape.size:
        _plan(device, op, given, shape, dtype)(source, out.memory)
    return In(*out)


def run_length(device: Device, op: str, given: DType, shape: Around, dtype: DType) -> int:
    """How many neighbours `scan` reads at a time."""
    return _run(given, dtype) if _by_rows(device, op, shape) else 1


def _by_rows(device: Device, op: str, shape: Around) -> bool:
    # A processor gains nothing from coalescing, and pays dearly for barriers.
    return op in ASSOCIATIVE and shape.inner == 1 and shape.size > 2 * thresholds.SHORTEST_WALK and not device.software


def _run(given: DType, dtype: DType) -> int:
    return min(4, 16 // max(given.itemsize, dtype.itemsize))


@cached(256)
def _plan(device: Device, op: str, source: DType, shape: Around, dtype: DType) -> Plan:
    call = Call(OPS[op], (dtype, dtype), dtype)
    return (_plan_rows if _by_rows(device, op, shape) else _plan_columns)(device, call, source, shape)


def _in_two_passes(device: Device, call: Call, parts: Around, add_up: Feedable, finish: Feedable) -> Plan:
    def run(source: Source, out: Memory) -> None:
        totals = allocate(device, parts.size, call.output)
        add_up(source, totals.memory)
        finish(source, out, scan(device, call.op.name, *totals, parts, call.output).memory)

    return run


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
    finish = Feedable(device, _rows, groups, call, Later(source), written, Later(call.output), *sizes)
    if parts == 1:
        return lambda source, out: finish(source, out, out)  # A first part reads no carry.
    add_up = Feedable(device, _rows, groups, call, Later(source), None, written, *sizes)
    return _in_two_passes(device, call, Around(rows, parts, 1), add_up, finish)


def _rows(
    k: Kernel, call: Call, source: Buffer, out: Buffer | None, carries: Buffer,
    size: Value, band: Value, length: Value, chunk: Value, parts: Value,
) -> None:  # fmt: skip
    """Scan a part tile by tile, starting afresh at each row. Without `out`, only write its total to `carries`."""
    stripes, run = _tile_shape(call, source.dtype)
    tile, part = stripes * run * k.group_size, k.group % parts
    begin = (k.group // parts).to(I64) * band
    # Accesses are aligned. What they bring in from other bands belongs to other rows, and reaches no result.
    skew = begin.to(U32) & run - 1
    start = begin - skew.to(I64) + part.to(I64) * chunk.to(I64)
    first = select(part == 0, skew, 0)
    stop = maximum(minimum(minimum(begin + band, size) - start, chunk.to(I64)), 0).to(U32)
    phase = select(part == 0, length * run - skew, 1 if out else 0)
    source, out = source.shifted(start), out and out.shifted(start)

    def preceding(offset: Value) -> Value:
        """How many elements of its row come before this one. Earlier parts count as one, except for a total."""
        return (offset + phase) % length

    carry = Local(constant(k, 0, call.output))
    if out:
        with k.when(part > 0):
            carry.store(carries[maximum(k.group, 1) - 1])  # lavapipe 26 makes this load even for a first part.
    totals = GroupScan(k, call.output, call.__call__, stripes)
    with k.loop(0, stop, tile) as base:
        offsets = [base + slot * run for slot in totals.slots]
        loaded = [source.load_run(select(offset < stop, offset, 0), run) for offset in offsets]
        runs = [[cast(x, source.dtype, call.output) for x in elements] for elements in loaded]
        columns = [_columns_from(preceding(offset), length, run) for offset in offsets]
        continues = (totals.slots[0] == 0) & (columns[0][0] > 0)
        runs[0][0] = choose(continues, call(carry.load(), runs[0][0]), runs[0][0])
        for elements, column in zip(runs, columns):
            for i in range(1, run):
                elements[i] = choose(column[i] > 0, call(elements[i - 1], elements[i]), elements[i])
        reaches = [minimum(column[-1] // run, slot) for slot, column in zip(totals.slots, columns)]
        ends = totals.run([elements[-1] for elements in runs], reaches)
        carry.store(totals.total)
        if out:
            for slot, offset, elements, column, earlier, end in zip(
                totals.slots, offsets, runs, columns, totals.shifted(ends), ends
            ):
                results = [
                    choose((column[i] > i) & (slot > 0), call(earlier, x), x) for i, x in enumerate(elements[:-1])
                ]
                _store_within(k, out, offset, [*results, end], first, stop)
    if not out:
        with k.when(k.thread == 0):
            carries[k.group] = carry.load()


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


def _plan_columns(device: Device, call: Call, source: DType, shape: Around) -> Plan:
    """A thread walks down one part of one column, beside the threads of the neighbouring columns."""
    outer, length, inner = shape
    columns, group_size = outer * inner, device.limits.group_size
    regroups = (
        call.op.name in ASSOCIATIVE
        and columns < thresholds.BUSY_GROUPS * group_size // 2
        and length > 2 * thresholds.SHORTEST_WALK
    )
    chunk = max(2, _LOOP_BUDGET // (call.cost + 1))
    if regroups:
        chunk = min(chunk, max(thresholds.SHORTEST_WALK, shape.size // (2 * thresholds.BUSY_GROUPS * group_size)))
    parts, written = -(-length // chunk), Later(call.output, written=True)

    def walk(out: Later | None, carries: Later | None, first_part: int, parts: int) -> Feedable:
        sizes = map(index_dtype(shape.size).type, (outer, length, inner, chunk, first_part, parts))
        return Feedable(device, _columns, -(-columns * parts // group_size), call, Later(source), out, carries, *sizes)

    def in_order(source: Source, out: Memory) -> None:
        for part in range(parts):
            walk(written, None, part, 1)(source, out)

    if not regroups:
        return walk(written, None, 0, 1) if parts == 1 else in_order
    passes = walk(None, written, 0, parts), walk(written, Later(call.output), 0, parts)
    return _in_two_passes(device, call, Around(outer, parts, inner), *passes)


def _columns(
    k: Kernel, call: Call, source: Buffer, out: Buffer | None, carries: Buffer | None,
    outer: Value, length: Value, inner: Value, chunk: Value, first_part: Value, parts: Value,
) -> None:  # fmt: skip
    """Without `out`, only write each part's total to `carries`. Without `carries`, go on from what `out` holds."""
    walker = k.group.to(outer.type) * k.group_size + k.thread.to(outer.type)
    with k.when(walker < outer * parts * inner):
        start = (first_part + walker // inner % parts) * chunk
        stop, top = minimum(start + chunk, length), walker // inner // parts * length * inner + walker % inner

        def load(row: Value) -> Element:
            return cast(source[top + row * inner], source.dtype, call.output)

        total = Local(load(start))
        if out:
            with k.when(start > 0):
                total.store(call(carries[walker - inner] if carries else out[top + (start - 1) * inner], total.load()))
            out[top + start * inner] = total.load()
        batch = 4 if call.cost <= _CHEAP else 1
        with k.loop(start + 1, stop, batch) as row:
            # A batch is loaded before any of it is stored, so that the loads overlap.
            for i, x in enumerate([load(minimum(row + i, stop - 1)) for i in range(batch)]):
                with k.when(row + i < stop):
                    total.store(call(total.load(), x))
                    if out:
                        out[top + (row + i) * inner] = total.load()
        if carries and not out:
            carries[walker] = total.load()
