"""Binary search in a sorted array."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from spirv import BOOL, U32, Kernel, Pointer, Value, bit_count, minimum, select

from ... import thresholds
from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.elements import REGISTER, DType
from ..common.launch import In, Launcher
from ..common.subgroups import Team
from ..common.tiles import real
from ..common.walks import Indexer, Strided, locate
from ..ops.reducers import INDEX
from .ordering import Key, key_dtypes, precedes, sort_key

_TREE_SIZES = 1024, 4096
_IN_FLIGHT = 4  # Needles that a thread takes down the tree together.


def search(
    launcher: Launcher, table: Strided, needles: Strided, sorter: Strided | None, right: bool, dtype: DType = INDEX
) -> In:
    """Where each needle belongs in the 1-D `table`, which has their dtype. `sorter` is dense, and in range."""
    (length,), count, index = table.view.shape, needles.view.size, Indexer(table.view, needles.view)
    out, key_bytes = launcher.allocate(count, dtype), sum(word.itemsize for word in key_dtypes(table.dtype))
    entries = table.read, sorter and sorter.read, *index(table.view.offset, *table.view.strides, length)
    walk = index.walk(dense(needles.view.shape), needles.view)
    size = next((n for n in _TREE_SIZES if length < n and n * key_bytes <= launcher.limits.shared_bytes), 0)
    if size and count >= thresholds.MANY_NEEDLES:
        # A workgroup has at least twice as many needles as it has entries to copy.
        depth, per_turn = length.bit_length(), launcher.limits.group_size * _IN_FLIGHT
        turns = max(2 << depth, min(8 * per_turn, count // thresholds.BUSY_GROUPS), per_turn) // per_turn
        launcher.launch(
            _descend, -(-count // (turns * per_turn)), size, right, *entries, needles.read, out, np.uint32(depth),
            np.uint32(turns), *walk,
        )  # fmt: skip
    else:
        launcher.launch(_bisect, launcher.groups_for(count), *entries, needles.read, np.bool(right), out, *walk)
    return In(*out)


def find_owners(launcher: Launcher, ends: Strided, result: View, dtype: DType) -> In:
    """For each position of the result, which of the stretches with these `ends` it lies in."""
    out, index = launcher.allocate(result.size, dtype), Indexer(ends.view, result)
    entries = ends.read, None, *index(ends.view.offset, *ends.view.strides, ends.view.size)
    launcher.launch(_bisect, launcher.groups_for(result.size), *entries, None, np.True_, out, *index(result.size))
    return In(*out)


def _entry(table: Buffer, sorter: Buffer | None, offset: Value, stride: Value, place: Value) -> Key:
    return sort_key(table[offset + stride * (real(sorter[place]).to(place.type) if sorter else place)], table.dtype)


def _descend(
    k: Kernel, size: int, right: bool, table: Buffer, sorter: Buffer | None, offset: Value, stride: Value,
    length: Value, needles: Buffer, out: Buffer, depth: Value, turns: Value, *walk: Value,
) -> None:  # fmt: skip
    """The table's keys become a tree in shared memory, where node `n` has the children `2n` and `2n + 1`.

    In their own order, the entries that the first steps of a search probe would all lie in one bank.
    """
    tree, leaves = [k.shared(REGISTER[word], size) for word in key_dtypes(table.dtype)], depth.like(1) << depth
    with k.loop(k.thread + 1, leaves, k.group_size) as rank:
        height = bit_count(rank - 1 & ~rank)  # Its trailing zeros.
        # Copies of the last entry fill the tree.
        key = _entry(table, sorter, offset, stride, minimum(rank.to(length.type), length) - 1)
        for words, word in zip(tree, key):
            words[leaves + rank >> height + 1] = word
    k.barrier()

    count, per_turn = walk[0], k.group_size * _IN_FLIGHT
    share = turns.to(count.type) * per_turn
    start = k.group.to(count.type) * share
    with k.loop(start + k.thread.to(count.type), minimum(start + share, count), per_turn) as first:
        indices = [first + i * k.group_size for i in range(_IN_FLIGHT)]
        keys = [sort_key(needles[locate(minimum(i, count - 1), walk, 2)[1]], needles.dtype) for i in indices]
        nodes = [k.variable(depth.like(1)) for _ in keys]
        with k.loop(0, depth):
            for node, needle in zip(nodes, keys):
                passed = precedes([words[node.load()] for words in tree], needle, k.value(BOOL, right))
                node.store(2 * node.load() + passed.to(U32))
        for index, node in zip(indices, nodes):
            with k.when(index < count):
                out[index] = minimum(node.load() - leaves, length.to(U32)).to(REGISTER[out.dtype])


def _bisect(
    k: Kernel, table: Buffer, sorter: Buffer | None, offset: Value, stride: Value, length: Value,
    needles: Buffer | None, right: Value, out: Buffer, *walk: Value,
) -> None:  # fmt: skip
    """Without `needles`, each is its own index."""
    count = walk[0]
    index = k.group.to(count.type) * k.group_size + k.thread.to(count.type)
    at = minimum(index, count - 1)
    needle = sort_key(needles[locate(at, walk, 2)[1]] if needles else at.to(REGISTER[table.dtype]), table.dtype)
    entry = partial(_entry, table, sorter, offset, stride)

    # The answer is among this many places from `low`. That number is the same in a team, so none diverges.
    low, places = k.variable(length.like(0)), k.variable(length + 1)
    if k.target.subgroup:
        _close_in(Team(k), needle, table.dtype, right, entry, low, places)
    with k.when(index < count):
        with k.loop_while(lambda: places.load() > 1):
            half = places.load() >> 1
            probe = low.load() + half - 1
            low.store(select(precedes(entry(probe), needle, right), probe + 1, low.load()))
            places.store(places.load() - half)
        out[index] = low.load().to(REGISTER[out.dtype])


def _close_in(
    team: Team, needle: Key, dtype: DType, right: Value, entry: Callable[[Value], Key], low: Pointer, places: Pointer
) -> None:
    """A team whose needles lie between its first and its last, as sorted ones do, narrows their range together.

    In each round its invocations probe evenly spaced entries, for as long as that cuts the range to a quarter or less.
    """
    k, width, true = right.k, team.width, right.like(True)
    first, last = (
        [real(team.shuffle(x, key_dtypes(dtype)[0], invocation)) for x in needle] for invocation in (0, width - 1)
    )
    going = k.variable(team.count_if(precedes(first, needle, true) & precedes(needle, last, true)) == width)
    with k.loop_while(lambda: going.load() & (places.load() > 4 * width)):
        start, span = low.load(), places.load()
        step = (span - 1) // width
        pivot = entry(start + (team.invocation.to(step.type) + 1) * step - 1)
        fewest, most = (team.count_if(precedes(pivot, end, right)).to(step.type) for end in (first, last))
        low.store(start + fewest * step)
        places.store(select(most == width, span, (most + 1) * step) - fewest * step)
        going.store(places.load() <= span >> 2)
