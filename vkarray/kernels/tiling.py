"""How a program's loops are shared among threads."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from .. import thresholds
from ..layout.linear import Linear
from .program import Kind, Program, Slot, Term, variables

if TYPE_CHECKING:
    from ..device.logical import Device

# Nested tiles, in steps along x and y: what a subgroup of 32 threads covers, then a workgroup.
_TILES = ((4, 8), (1, 8))
_NARROW_TILES = ((2, 16), (1, 8))  # For elements so small that eight of them fill no memory transaction.
_ACCESS_BYTES = 16
_LONGEST_BATCH = 8
_CODE_BUDGET = 1500  # Lanes multiply a kernel's length, and with it the time to compile.
_REPEATS = 4
_DEAR = 64  # A cost at which arithmetic takes longer than the store.
_LOOP_BUDGET = 60_000  # lavapipe silently stops a subgroup after 65,535 loop iterations.


class Access(NamedTuple):
    slot: Slot
    indices: tuple[Linear, ...]

    @property
    def nbytes(self) -> int:
        return self.slot.dtype.itemsize * min(self.slot.size, math.prod(v.extent for v in set(variables(self.indices))))

    def pitch(self, axis: Term) -> int:
        """How far apart in memory two steps along an axis are; for a texture, only the order matters."""
        scales = (1, 1 << 20, 1 << 40, 1 << 38) if self.slot.texture else (1,)
        return sum(abs(index.coefficient(axis)) * scale for index, scale in zip(self.indices, scales))

    def nearest(self, axes: list[Term]) -> Term | None:
        return min((axis for axis in axes if self.pitch(axis)), key=self.pitch, default=None)

    def is_run(self, axis: Term, count: int) -> bool:
        """Whether each `count` steps along an axis cover one aligned stretch of a buffer."""
        offset = self.indices[0]
        others = [offset.constant, *(c for v, c in offset.terms if v is not axis)]
        aligned = count & count - 1 == 0 and all(n % count == 0 for n in others)
        return not self.slot.texture and offset.coefficient(axis) == 1 and aligned


class Digit(NamedTuple):
    """A counter is split into digits, fastest first; each adds `weight` steps to its axis."""

    axis: Term
    extent: int
    weight: int
    side: bool = False  # Of a tile: a small power of two, which is worth making part of the kernel.


@dataclass
class Tiling:
    extents: dict[Term, int]  # Axes that are missing here were merged into their inner neighbours.
    kept: list[Digit]
    reduced: list[Digit]
    lane_axis: Term | None  # One step along it is `lanes` indices:
    lanes: int
    spread: bool  # far apart, so that neighbouring threads touch neighbouring elements, or else adjacent.
    repeats: int = 1  # Steps that one thread of a map takes:
    repeat_axis: Term | None = None  # neighbouring ones along this axis, or else any.
    runners: int = 1  # Threads that share a row of the reduced axes.
    runners_adjacent: bool = False
    batch: int = 1  # Steps of the loop whose loads are all started before any is used.
    splits: int = 1  # Above one, the program has to be split into two passes.

    @property
    def rows(self) -> int:
        return math.prod(digit.extent for digit in self.kept)

    @property
    def length(self) -> int:
        return math.prod(digit.extent for digit in self.reduced)

    @property
    def threads(self) -> int:
        return self.rows * self.runners if self.repeat_axis else -(-self.rows * self.runners // self.repeats)

    def steps(self, axis: Term) -> int:
        length = self.lanes if axis is self.lane_axis else self.repeats if axis is self.repeat_axis else 1
        return -(-self.extents[axis] // length)

    def without_merged(self, index: Linear) -> Linear:
        merged = [v for v in variables([index]) if v.kind is Kind.AXIS and v not in self.extents]
        return Linear(index.constant, tuple(term for term in index.terms if term[0] not in merged))


def tile(program: Program, terms: list[Term], device: Device) -> Tiling:
    loads = [Access(term.data, term.indices) for term in terms if term.kind is Kind.LOAD]
    stores = [Access(store.slot, store.indices) for store in program.stores]
    folds = [term for term in terms if term.kind in (Kind.FOLD, Kind.MERGE)]
    folded = program.terms(folds)
    in_loop = [Access(term.data, term.indices) for term in folded if term.kind is Kind.LOAD]
    in_loop += [Access(store.slot, store.indices) for store in program.stores if store.inner]
    heaviest = max(in_loop or loads or stores, key=lambda access: access.nbytes)
    # The access whose order in memory the threads follow.
    guide = heaviest if program.reduced else max(stores, key=lambda access: access.slot.texture)

    indices = [index for term in terms for index in term.indices] + [i for store in stores for i in store.indices]
    extents: dict[Term, int] = {}
    kept = _merge(sorted((a for a in program.kept if a is not program.split), key=guide.pitch), indices, extents)
    reduced = _merge(sorted(program.reduced, key=guide.pitch), indices, extents)
    if program.split:
        extents[program.split] = program.split.extent

    tiling = Tiling(extents, [], [], None, 1, False)
    cost = sum(term.cost for term in terms)
    channel = program.channel or _channel(heaviest, kept + reduced)
    _choose_lanes(tiling, [axis for axis in extents if axis is not program.split], channel, guide, loads + stores, cost)
    may_repeat = (
        math.prod(extents.values()) >= thresholds.WORTH_REPEATING and _REPEATS * tiling.lanes * cost <= _CODE_BUDGET
    )
    if may_repeat and loads and not program.reduced:
        _repeat_across(tiling, heaviest)
    tiling.kept = _digits(tiling, kept, guide, heaviest)
    if may_repeat and cost >= _DEAR and not (loads or program.reduced or any(digit.side for digit in tiling.kept)):
        tiling.repeats = _REPEATS  # The steps of a formula without inputs, such as a random variate, share constants.
    tiling.reduced = _digits(tiling, reduced, guide, heaviest)
    if program.split:
        tiling.kept.append(Digit(program.split, program.split.extent, 1))
    if program.reduced:
        tiling.runners_adjacent = guide.nearest(kept + reduced) in reduced
        # A light loop waits for memory, unless each thread has several loads on their way. Then fewer threads do.
        light = cost * tiling.lanes * _LONGEST_BATCH <= 2 * _CODE_BUDGET and not any(d.side for d in tiling.reduced)
        batched = light and tiling.rows * tiling.length >= thresholds.WORTH_BATCHING
        enough = thresholds.BUSY_SOFTWARE_THREADS if device.software else thresholds.BUSY_THREADS >> batched
        longest_run = (
            thresholds.LONGEST_ROUNDED_RUN if any(fold.data.drifts for fold in folds) else thresholds.LONGEST_EXACT_RUN
        )
        longest_run = max(1, min(longest_run, _LOOP_BUDGET * (1 if device.software else 4) // (cost * tiling.lanes)))
        # Pooling costs a round for each state that a thread keeps, so many states call for longer runs.
        shortest_run = 4 if sum(fold.kind is Kind.FOLD for fold in folds) <= 4 else 16
        _choose_runners(tiling, program, min(shortest_run, longest_run), longest_run, enough, device)
        run = tiling.length // (tiling.runners * (program.split.extent if program.split else 1))
        crowded = tiling.lanes > 4 and tiling.lane_axis in kept  # Each lane's state has registers of its own.
        tiling.batch = 1 if not batched or run < 8 else _LONGEST_BATCH if run >= 32 and not crowded else 4
    return tiling


def in_order(program: Program, terms: list[Term], run: int) -> Tiling:
    """For a map with one store, whose counter is to follow memory in steps of `run` elements, or else of one."""
    (store,), extents = program.stores, dict[Term, int]()
    indices = [*store.indices, *(index for term in terms for index in term.indices)]
    axes = _merge(sorted(program.kept, key=Access(store.slot, store.indices).pitch), indices, extents)
    lanes = 1 if extents[axes[0]] % run else run
    tiling = Tiling(extents, [], [], axes[0] if lanes > 1 else None, lanes, False)
    tiling.kept = [Digit(axis, tiling.steps(axis), 1) for axis in axes]
    return tiling


def require_exact_cover(program: Program, tiling: Tiling) -> None:
    """Refuse a tiling under which threads would skip a position of the program's loops, or come to one twice."""

    def require(holds: object, fault: str) -> None:
        if not holds:
            raise AssertionError(f"vkarray planned a kernel that {fault}; please report this: {tiling}")

    for axes, digits in (program.kept, tiling.kept), (program.reduced, tiling.reduced):
        looped = [axis for axis in axes if axis in tiling.extents]
        positions = math.prod(map(tiling.extents.__getitem__, looped))
        require(positions == math.prod(axis.extent for axis in axes), "loses positions in merging its axes")
        require({digit.axis for digit in digits} == set(looped), "does not count along each of its axes")
        for axis in looped:
            own, reached = [digit for digit in digits if digit.axis is axis], 1
            for digit in own:
                require(digit.weight == reached, "counts along an axis with gaps or overlaps")
                reached *= digit.extent
            # Only an axis with several digits is tested for steps past its end.
            steps = tiling.steps(axis)
            require(reached == steps or (reached > steps and len(own) > 1), "takes the wrong number of steps")
    require(tiling.lane_axis in tiling.extents or tiling.lanes == 1, "has lanes along no axis")
    require(not program.split or tiling.steps(program.split) == program.split.extent, "skips parts of a reduction")
    require(not program.channel or tiling.lane_axis is program.channel, "shares a texel among threads")
    require(tiling.repeats == 1 or not program.reduced, "repeats the steps of a reduction")
    if axis_repeated := tiling.repeat_axis:
        whole = axis_repeated is not tiling.lane_axis and tiling.extents[axis_repeated] % tiling.repeats == 0
        require(whole, "repeats past the end of an axis")
    require(tiling.runners & tiling.runners - 1 == 0, "cannot pool its threads' totals by halving")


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


def _choose_lanes(
    tiling: Tiling, axes: list[Term], channel: Term | None, guide: Access, accesses: list[Access], cost: int
) -> None:
    if channel:
        tiling.lane_axis, tiling.lanes = channel, min(4, tiling.extents[channel])
        return
    axis = guide.nearest(axes)
    if axis is None or math.prod(tiling.extents.values()) < thresholds.VECTORISED:
        return
    widest = max(access.slot.dtype.itemsize for access in accesses if access.pitch(axis))
    lanes, extent = _ACCESS_BYTES // widest, tiling.extents[axis]
    if any(access.slot.texture and access.pitch(axis) for access in accesses):
        lanes = min(lanes, 4)
    while lanes > 1 and (lanes * cost > _CODE_BUDGET or (extent % lanes and extent < 4 * lanes)):
        lanes //= 2
    if lanes > 1:
        tiling.lane_axis, tiling.lanes = axis, lanes
        tiling.spread = not Access(guide.slot, tuple(map(tiling.without_merged, guide.indices))).is_run(axis, lanes)


def _repeat_across(tiling: Tiling, load: Access) -> None:
    """Narrow elements that are being transposed are loaded a word at a time."""
    axis, count = load.nearest(list(tiling.extents)), 4 // load.slot.dtype.itemsize
    if axis and count > 1 and (lane_axis := tiling.lane_axis) and lane_axis is not axis and load.pitch(lane_axis):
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
    for sides in _NARROW_TILES if tiling.lanes > 4 and not tiling.repeat_axis else _TILES:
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


def _choose_runners(
    tiling: Tiling, program: Program, shortest_run: int, longest_run: int, enough: int, device: Device
) -> None:
    """`enough` threads keep the device busy. A run is the steps that one thread takes."""
    rows, group_size = tiling.rows, device.limits.group_size
    length = -(-tiling.length // (program.split.extent if program.split else 1))
    adjacent = 8 if device.software else 32  # Threads whose loads are served together.
    most = group_size if tiling.runners_adjacent else group_size // min(adjacent, 1 << (rows - 1).bit_length())
    runners = 1
    while runners < most and length > shortest_run * runners and (
        rows * runners < enough or length > longest_run * runners or (tiling.runners_adjacent and runners < adjacent)
    ):  # fmt: skip
        runners *= 2
    run = -(-length // runners)
    if program.split:
        while runners < group_size and length > longest_run * runners:
            runners *= 2
    else:
        # A second pass costs a dispatch, which a short run does not repay.
        to_fill = min(enough // (rows * runners), run // 8) if run > 32 else 1
        tiling.splits = max(1, to_fill, -(-run // longest_run))
    tiling.runners = runners
