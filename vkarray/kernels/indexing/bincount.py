"""Counting labels, and summing weights by label. Labels are 1-D integers, already checked to be below `bins`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spirv import F64, U32, U64, Kernel, Value, minimum

from ... import thresholds
from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.casts import cast
from ..common.launch import In, Launcher
from ..common.subgroups import Offsets
from ..common.tiles import real, zeros
from ..common.walks import Indexer, Strided

if TYPE_CHECKING:
    from ...device.logical import Device

_COUNT, _WEIGHT = np.dtype(np.int64), np.dtype(np.float64)
_SHARED_COUNTERS = 4096  # The 16 KiB that every device has.
_WEIGHING_THREADS = 128
_LARGEST_TEAM = 32
_IN_FLIGHT = 8  # Loads that a thread starts before it uses the first.


def counting_groups(launcher: Launcher, count: int, per_turn: int, most_turns: int = 0) -> int:
    """Enough workgroups to fill the device, but no more, since each has its bins to clear and to hand on."""
    turns = -(-count // per_turn)
    fewest = -(-turns // (most_turns or thresholds.COUNTING_TURNS))
    return max(min(-(-turns // 2), 8 if launcher.software else 768), fewest)


def count_labels(launcher: Launcher, labels: Strided, result: View) -> In:
    """How often each label occurs, as int64."""
    (count,), bins, index = labels.view.shape, result.size, Indexer(labels.view, result)
    counts = zeros(launcher, bins, _COUNT)
    groups = counting_groups(launcher, count, launcher.limits.group_size * _IN_FLIGHT)
    launcher.launch(
        _count, groups, bins <= _SHARED_COUNTERS, counts, labels.read, np.uint32(min(bins, _SHARED_COUNTERS)),
        *index(count, groups, labels.view.offset, *labels.view.strides),
    )  # fmt: skip
    return In(*counts)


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


def weigh_labels(launcher: Launcher, labels: Strided, weights: Strided, result: View) -> In:
    """The total weight of each label, as float64.

    There are no float atomics, so each team of threads has a column of bins to itself, in shared memory. A team is
    one thread if that many columns fit. Otherwise its members all read the same items, and divide the bins.
    """
    (count,), bins, cells = labels.view.shape, result.size, _cells(launcher.device)
    teams = min(_WEIGHING_THREADS, 1 << (cells // bins).bit_length() - 1)
    groups = counting_groups(launcher, count, teams * _IN_FLIGHT)
    index = Indexer(labels.view, weights.view, dense((bins, groups)))
    shares, totals = launcher.allocate(bins * groups, _WEIGHT), launcher.allocate(bins, _WEIGHT)
    launcher.launch(
        _weigh, groups, cells, shares, labels.read, weights.read, np.uint32(bins), np.uint32(teams),
        *index(count, groups, labels.view.offset, *labels.view.strides, weights.view.offset, *weights.view.strides),
        group_size=_WEIGHING_THREADS,
    )  # fmt: skip
    launcher.launch(_add_up, bins, totals, In(*shares), np.uint32(groups))
    return In(*totals)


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
