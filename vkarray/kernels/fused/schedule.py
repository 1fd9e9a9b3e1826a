"""Choosing a tiling for a program."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ... import thresholds
from ...layout.linear import Linear
from ..ops.table import Footprint
from .program import Kind, Order, Program, Term
from .tiling import Access, Digit, Tiling

if TYPE_CHECKING:
    from ...device.logical import Device

# Nested tiles, in steps along x and y: what a subgroup of 32 threads covers, then a workgroup.
_TILES = ((4, 8), (1, 8))
_NARROW_TILES = ((2, 16), (1, 8))  # For elements so small that eight of them fill no memory transaction.
_ACCESS_BYTES = 16
_LONGEST_BATCH = 8
_MOST_UNROLLED_COST = 1500  # Beyond this, a thread that takes more elements only needs more registers.
_REPEATS = 4
_EXPENSIVE = 64  # A cost at which arithmetic takes longer than the store.
_LONGEST_LIMITED_RUN = 64  # Where loops are limited, this leaves room for those of the operations that fuse into a sum.
ORDERED_VECTOR_WIDTH = 4  # The largest in a fixed-order reduction. It cannot be lowered to shorten the kernel.


class _Code:
    """The work of one step of a thread."""

    def __init__(self, terms: list[Term], copies: int, device: Device) -> None:
        self.cost = sum(term.cost for term in terms)
        footprint = sum((term.footprint(device.adapter.target) for term in terms), Footprint()) * copies
        self.instructions, self.turns = footprint.instructions + footprint.called, footprint.turns

    def repeats(self, times: int, most_cost: int = _MOST_UNROLLED_COST) -> bool:
        """Whether a kernel may hold this many copies of it."""
        return times * self.cost <= most_cost and times * self.instructions <= thresholds.KERNEL_LENGTH


def tile(program: Program, terms: list[Term], device: Device, order: Order | None = None) -> Tiling:
    """The reduced axes are folded in `order`, if there is one."""
    loads = [Access(term.data, term.indices) for term in terms if term.kind is Kind.LOAD]
    stores = [Access(store.slot, store.indices) for store in program.stores]
    folds = [term for term in terms if term.kind in (Kind.FOLD, Kind.MERGE)]
    in_loop = [Access(term.data, term.indices) for term in program.terms(folds) if term.kind is Kind.LOAD]
    in_loop += [Access(store.slot, store.indices) for store in program.stores if store.inner]
    heaviest = max(in_loop or loads or stores, key=lambda access: access.nbytes)
    # The access whose order in memory the threads follow.
    guide = heaviest if program.reduced else max(stores, key=lambda access: access.slot.texture)
    resident = int(order.run) if order and program.resident else 0
    ordered, code = any(fold.data.ordered for fold in folds), _Code(terms, resident or 1, device)

    indices = [index for term in terms for index in term.indices] + [i for store in stores for i in store.indices]
    extents: dict[Term, int] = {}
    kept = _merge(sorted((a for a in program.kept if a is not program.split), key=guide.pitch), indices, extents)
    reduced = [program.reduced[i] for i in order.axes] if order else sorted(program.reduced, key=guide.pitch)
    if order.may_merge(reduced[0].extent) if order else not ordered:
        reduced = _merge(reduced, indices, extents)
    else:
        extents.update((axis, axis.extent) for axis in reduced)
    if program.split:
        extents[program.split] = program.split.extent

    tiling = Tiling(extents, [], [], None, 1, False, resident=resident)
    nearest, free = guide.nearest(kept + reduced), kept if order else kept + reduced
    if order and order.vector_axis is not None:
        tiling.vector_axis, tiling.vector_width, tiling.spread = (
            program.reduced[order.vector_axis],
            order.vector_width,
            order.spread,
        )
    elif channel := program.channel or _channel(heaviest, free):
        tiling.vector_axis, tiling.vector_width = channel, int(min(4, extents[channel]))
    elif nearest and nearest in free:
        _choose_vector(tiling, nearest, guide, loads + stores, code, ORDERED_VECTOR_WIDTH if ordered else _ACCESS_BYTES)
    may_repeat = math.prod(extents.values()) >= thresholds.WORTH_REPEATING and code.repeats(
        _REPEATS * tiling.vector_width
    )
    if may_repeat and loads and not program.reduced:
        _repeat_across(tiling, heaviest)
    tiling.kept = _digits(tiling, kept, guide, heaviest)
    if may_repeat and code.cost >= _EXPENSIVE and not (loads or program.reduced or any(d.side for d in tiling.kept)):
        tiling.repeats = _REPEATS  # The steps of a formula without inputs, such as a random variate, share constants.
    if program.split:
        tiling.kept.append(Digit(program.split, program.split.extent, 1))
    if not program.reduced:
        return tiling

    if not order:
        tiling.reduced = _digits(tiling, reduced, guide, heaviest)
    elif len(reduced) < len(program.reduced):
        tiling.reduced = [Digit(axis, tiling.steps(axis), 1) for axis in reduced]
    else:
        tiling.reduced = [Digit(program.reduced[i], *rest) for i, *rest in order.digits]
    tiling.row_threads_adjacent = nearest in reduced
    # A light loop waits for memory, unless each thread has several loads on their way. Then fewer threads do.
    light = code.repeats(tiling.vector_width * _LONGEST_BATCH, 2 * _MOST_UNROLLED_COST)
    batched = light and tiling.rows * tiling.length >= thresholds.WORTH_BATCHING
    batched = batched and not (resident or any(digit.side for digit in tiling.reduced))
    if order:
        tiling.threads_per_row = order.threads_per_row
    else:
        enough = thresholds.BUSY_SOFTWARE_THREADS if device.software else thresholds.BUSY_THREADS >> batched
        longest_run = _longest_run(folds, code.turns * tiling.vector_width, device)
        # Merging across threads costs a round for each state that a thread keeps, so many states call for longer runs.
        shortest_run = 4 if sum(fold.kind is Kind.FOLD for fold in folds) <= 4 else 16
        # Half as many steps leave registers for more threads, which is worth a third of the time on an H200.
        steps = thresholds.LONGEST_RESIDENT_RUN
        steps = -(-steps // 2) if 2 * tiling.length <= steps * device.limits.group_size else steps
        if ordered and tiling.row_threads_adjacent and not (device.software or program.split):
            # Every kernel keeps to this order, so it must suit those that keep the row in registers too.
            longest_run = min(longest_run, steps) if tiling.length <= steps * device.limits.group_size else longest_run
        _choose_threads_per_row(tiling, program, min(shortest_run, longest_run), longest_run, enough, device)
    run = tiling.length // (tiling.threads_per_row * (program.split.extent if program.split else 1))
    crowded = tiling.vector_width > 4 and tiling.vector_axis in kept  # Each component's state has registers of its own.
    tiling.batch = 1 if not batched or run < 8 else _LONGEST_BATCH if run >= 32 and not crowded else 4
    return tiling


def _longest_run(folds: list[Term], turns: int, device: Device) -> int:
    """The most steps for one thread, if the loops within a step make this many turns."""
    drifts = any(fold.data.drifts for fold in folds)
    longest = thresholds.LONGEST_ROUNDED_RUN if drifts else thresholds.LONGEST_EXACT_RUN
    if limit := device.adapter.target.loop_limit:
        longest = min(longest, limit // (turns + 1))
        if any(fold.data.ordered for fold in folds):
            longest = min(longest, _LONGEST_LIMITED_RUN)
    return max(2, longest)


def in_order(program: Program, terms: list[Term], run: int) -> Tiling:
    """For a map with one store, whose counter is to follow memory in steps of `run` elements, or else of one."""
    (store,), extents = program.stores, dict[Term, int]()
    indices = [*store.indices, *(index for term in terms for index in term.indices)]
    axes = _merge(sorted(program.kept, key=Access(store.slot, store.indices).pitch), indices, extents)
    width = 1 if extents[axes[0]] % run else run
    tiling = Tiling(extents, [], [], axes[0] if width > 1 else None, width, False)
    tiling.kept = [Digit(axis, tiling.steps(axis), 1) for axis in axes]
    return tiling


def _merge(fastest_first: list[Term], indices: list[Linear], extents: dict[Term, int]) -> list[Term]:
    """Join neighbouring axes along which everything runs on without a jump."""
    merged: list[Term] = []
    for axis in fastest_first:
        inner = merged[-1] if merged else None
        if inner and all(i.coefficient(axis) == i.coefficient(inner) * extents[inner] for i in indices):
            extents[inner] *= axis.extent
        else:
            merged.append(axis)
            extents[axis] = axis.extent
    return merged


def _channel(access: Access, axes: list[Term]) -> Term | None:
    return next((a for a in axes if access.slot.texture and access.indices[-1].coefficient(a) == 1), None)


def _choose_vector(tiling: Tiling, axis: Term, guide: Access, accesses: list[Access], code: _Code, most: int) -> None:
    if math.prod(tiling.extents.values()) < thresholds.VECTORISED:
        return
    widest = max(access.slot.dtype.itemsize for access in accesses if access.pitch(axis))
    width, extent = min(most, _ACCESS_BYTES // widest), tiling.extents[axis]
    if any(access.slot.texture and access.pitch(axis) for access in accesses):
        width = min(width, 4)
    while width > 1 and (not code.repeats(width) or (extent % width and extent < 4 * width)):
        width //= 2
    if width > 1:
        tiling.vector_axis, tiling.vector_width = axis, width
        tiling.spread = not Access(guide.slot, tuple(map(tiling.without_merged, guide.indices))).is_run(axis, width)


def _repeat_across(tiling: Tiling, load: Access) -> None:
    """Narrow elements that are being transposed are loaded a word at a time."""
    axis, count = load.nearest(list(tiling.extents)), 4 // load.slot.dtype.itemsize
    if (
        axis
        and count > 1
        and (vector_axis := tiling.vector_axis)
        and vector_axis is not axis
        and load.pitch(vector_axis)
    ):
        merged = Access(load.slot, tuple(map(tiling.without_merged, load.indices)))
        if merged.is_run(axis, count) and tiling.extents[axis] % count == 0:
            tiling.repeats, tiling.repeat_axis = count, axis


def _digits(tiling: Tiling, axes: list[Term], guide: Access, heaviest: Access) -> list[Digit]:
    """One digit an axis, but two-dimensional tiles where memory is near along two axes at once."""
    whole = [Digit(axis, tiling.steps(axis), 1) for axis in axes]
    if len(axes) < 2 or math.prod(tiling.extents.values()) < thresholds.VECTORISED:
        return whole
    x, others = axes[0], axes[1:]
    texture = guide if guide.slot.texture else heaviest
    if texture.slot.texture:
        y = next((axis for axis in others if texture.indices[1].coefficient(axis)), None)
    else:
        y = heaviest.nearest(axes) if heaviest.pitch(x) else None
    if y is None or y is x:
        return whole
    tiles, covered = list[Digit](), dict.fromkeys(axes, 1)
    for sides in _NARROW_TILES if tiling.vector_width > 4 and not tiling.repeat_axis else _TILES:
        for axis, side in zip((x, y), sides):
            side = _side(tiling.steps(axis), covered[axis] * side) // covered[axis]
            if side > 1:
                tiles.append(Digit(axis, side, covered[axis], True))
                covered[axis] *= side
    return tiles + [Digit(d.axis, -(-d.extent // covered[d.axis]), covered[d.axis]) for d in whole]


def _side(steps: int, side: int) -> int:
    """The longest side that leaves at most an eighth of the threads idle."""
    while -steps % side * 8 > steps:
        side //= 2
    return side


def _choose_threads_per_row(
    tiling: Tiling, program: Program, shortest_run: int, longest_run: int, enough: int, device: Device
) -> None:
    """`enough` threads keep the device busy. A run is the steps that one thread takes."""
    rows, group_size = tiling.rows, device.limits.group_size
    length = -(-tiling.length // (program.split.extent if program.split else 1))
    adjacent = 8 if device.software else 32  # Threads whose loads are served together.
    most = group_size if tiling.row_threads_adjacent else group_size // min(adjacent, 1 << (rows - 1).bit_length())
    threads = 1
    least = adjacent if tiling.row_threads_adjacent else 1
    while threads < most and length > shortest_run * threads and (
        rows * threads < enough or length > longest_run * threads or threads < least
    ):  # fmt: skip
        threads *= 2
    run = -(-length // threads)
    if program.split:
        while threads < group_size and length > longest_run * threads:
            threads *= 2
    else:
        # A second pass costs a dispatch, which a short run does not repay.
        to_fill = min(enough // (rows * threads), run // 8) if run > 32 else 1
        tiling.splits = max(1, to_fill, -(-run // longest_run))
    tiling.threads_per_row = threads
