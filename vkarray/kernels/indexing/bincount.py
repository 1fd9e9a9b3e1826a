"""Counting labels, and summing weights by label. Labels are 1-D integers, already checked to be below `bins`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spirv import F64, U32, U64, Kernel, Value, minimum

from ... import thresholds
from ...caches import cached
from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import DType
from ..common.launch import In, Later, Prepared
from ..common.subgroups import Offsets
from ..common.tiles import allocate, real, zeros
from ..common.walks import Indexer, Strided

if TYPE_CHECKING:
    from ...device.logical import Device

_COUNT, _WEIGHT = np.dtype(np.int64), np.dtype(np.float64)
_SHARED_COUNTERS = 4096  # The 16 KiB that every device has.
_WEIGHING_THREADS = 128
_LARGEST_TEAM = 32
_IN_FLIGHT = 8  # Loads that a thread starts before it uses the first.


def counting_groups(device: Device, count: int, per_turn: int, most_turns: int = 0) -> int:
    """Enough workgroups to fill the device, but no more, since each has its bins to clear and to hand on."""
    turns = -(-count // per_turn)
    fewest = -(-turns // (most_turns or thresholds.COUNTING_TURNS))
    return max(min(-(-turns // 2), 8 if device.software else 768), fewest)


def count_labels(device: Device, labels: Strided, bins: int) -> In:
    """How often each label occurs, as int64."""
    counts = zeros(device, bins, _COUNT)
    _counting(device, labels.dtype, labels.view, bins)(counts.memory, labels.memory)
    return In(*counts)


@cached(256)
def _counting(device: Device, dtype: DType, labels: View, bins: int) -> Prepared:
    (count,), index = labels.shape, Indexer(labels, dense((bins,)))
    groups = counting_groups(device, count, device.limits.group_size * _IN_FLIGHT)
    return Prepared(
        device, _count, groups, bins <= _SHARED_COUNTERS, Later(_COUNT, written=True), Later(dtype),
        np.uint32(min(bins, _SHARED_COUNTERS)), *index(count, groups, labels.offset, *labels.strides),
    )  # fmt: skip


def _add_count(counts: Buffer, label: Value, amount: Value) -> None:
    """A 64-bit sum from 32-bit atomics: whoever wraps the low word carries into the high one."""
    k, address = label.k, counts.address + label.to(U64) * 8
    with k.when(k.at(address, U32).atomic_add(amount) + amount < amount):
        k.at(address + 4, U32).atomic_add(1)


def _count(k: Kernel, few: bool, counts: Buffer, labels: Buffer, bins: Value, *numbers: Value) -> None:
    count, groups, offset, stride = numbers
    if few:
        counters = k.shared(U32, _SHARED_COUNTERS)
        with k.loop(k.thread, bins, k.group_size) as label:
            counters[label] = 0
        k.barrier()
    per_turn = k.group_size * _IN_FLIGHT
    with k.loop(k.group.to(count.type) * per_turn + k.thread.to(count.type), count, groups * per_turn) as first:
        items = [first + i * k.group_size for i in range(_IN_FLIGHT)]
        loaded = [real(labels[offset + minimum(item, count - 1) * stride]) for item in items]
        for item, label in zip(items, loaded):
            with k.when(item < count):
                if few:
                    counters.at(label.to(U32)).atomic_add(1)
                else:
                    _add_count(counts, label, k.value(U32, 1))
    if few:
        k.barrier()
        with k.loop(k.thread, bins, k.group_size) as label, k.when(counters[label] != 0):
            _add_count(counts, label, counters[label])


def _cells(device: Device) -> int:
    return min(device.limits.shared_bytes, 32 << 10) // _WEIGHT.itemsize


def most_weighted_bins(device: Device) -> int:
    return _cells(device) * _LARGEST_TEAM // _WEIGHING_THREADS


def weigh_labels(device: Device, labels: Strided, weights: Strided, bins: int) -> In:
    """The total weight of each label, as float64.

    There are no float atomics, so each team of threads has a column of bins to itself, in shared memory. A team is
    one thread if that many columns fit. Otherwise its members all read the same items, and divide the bins.
    """
    groups, weigh, add_up = _weighing(device, labels.dtype, labels.view, weights.dtype, weights.view, bins)
    shares, totals = allocate(device, bins * groups, _WEIGHT), allocate(device, bins, _WEIGHT)
    weigh(shares.memory, labels.memory, weights.memory)
    add_up(totals.memory, shares.memory)
    return In(*totals)


@cached(256)
def _weighing(
    device: Device, label_dtype: DType, labels: View, weight_dtype: DType, weights: View, bins: int
) -> tuple[int, Prepared, Prepared]:
    (count,), cells, written = labels.shape, _cells(device), Later(_WEIGHT, written=True)
    teams = min(_WEIGHING_THREADS, 1 << (cells // bins).bit_length() - 1)
    groups = counting_groups(device, count, teams * _IN_FLIGHT)
    index = Indexer(labels, weights, dense((bins, groups)))
    weigh = Prepared(
        device, _weigh, groups, cells, written, Later(label_dtype), Later(weight_dtype), np.uint32(bins),
        np.uint32(teams), *index(count, groups, labels.offset, *labels.strides, weights.offset, *weights.strides),
        group_size=_WEIGHING_THREADS,
    )  # fmt: skip
    return groups, weigh, Prepared(device, _add_up, bins, written, Later(_WEIGHT), np.uint32(groups))


def _weigh(
    k: Kernel, cells: int, shares: Buffer, labels: Buffer, weights: Buffer, bins: Value, teams: Value, *numbers: Value
) -> None:
    count, groups, label_offset, label_stride, weight_offset, weight_stride = numbers
    sums, size = k.shared(F64, cells), k.value(U32, k.group_size) // teams
    team, member = k.thread // size, k.thread % size
    with k.loop(k.thread, bins * teams, k.group_size) as cell:
        sums[cell] = 0
    k.barrier()

    spacing = teams.to(count.type)
    per_turn = spacing * _IN_FLIGHT
    with k.loop(k.group.to(count.type) * per_turn + team.to(count.type), count, groups * per_turn) as first:
        items = [first + i * spacing for i in range(_IN_FLIGHT)]
        inside = [minimum(item, count - 1) for item in items]
        loaded = [(labels[label_offset + i * label_stride], weights[weight_offset + i * weight_stride]) for i in inside]
        for item, (wide_label, weight) in zip(items, loaded):
            label = real(wide_label).to(U32)
            with k.when((item < count) & (label & size - 1 == member)):
                cell = label * teams + team
                sums[cell] = sums[cell] + real(cast(weight, weights.dtype, _WEIGHT))
    k.barrier()

    with k.loop(k.thread, bins, k.group_size) as label:
        total = k.variable(k.value(F64, 0))
        with k.loop(0, teams) as column:
            # Each thread starts at another column, and so in another bank.
            total.store(total.load() + sums[label * teams + (column + label & teams - 1)])
        shares[label.to(count.type) * groups + k.group.to(count.type)] = total.load()


def _add_up(k: Kernel, totals: Buffer, shares: Buffer, count: Value) -> None:
    own, total = shares.shifted(k.group.to(U64) * count.to(U64)), k.variable(k.value(F64, 0))
    with k.loop(k.thread, count, k.group_size) as share:
        total.store(total.load() + real(own[share]))
    across = Offsets(k, _WEIGHT)
    across.run([total.load()])
    with k.when(k.thread == 0):
        totals[k.group] = across.total
