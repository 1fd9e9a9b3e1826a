"""A window passes over an array, and is folded at each position.

A workgroup copies its tile and the halo round it to shared memory, settling there what lies beyond the edges. A tap is
then a fixed offset, from a table. If the halo is too large for that, the whole array is first extended in a buffer.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from spirv import U32, Kernel, Value, minimum, multiply_high, select

from ...layout.views import Shape, View, dense
from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import REGISTER, DType
from ..common.launch import In, Launcher, Record
from ..common.tiles import WORD, index_dtype, real
from ..common.walks import Indexer, Strided
from ..fft.tables import Table
from .borders import Border, Edges, Extended, Positions
from .folds import Fold, Windows
from .tiling import Axis, merged_axes, reaches, tap_offsets, tile_shapes

_STAGING_TURNS = 512  # More than a thread takes to fill shared memory.


class Stencil(NamedTuple):
    """The window, and what it finds beyond the edges."""

    widths: Shape
    befores: Shape  # How far the first result's window starts ahead of the first element.
    border: Border
    fill: bytes  # An element of the fold's dtype.
    footprint: bytes | None = None  # For each place in the window, whether it is a tap. By default, all are.

    @property
    def taps(self) -> int:
        return math.prod(self.widths) if self.footprint is None else self.footprint.count(1)


def can_sweep(loop_limit: int, fold: Fold, taps: int) -> bool:
    return not loop_limit or fold.turns(taps) + _STAGING_TURNS < loop_limit


class _Side(NamedTuple):
    """One axis of the results, as tiles cut it."""

    results: Value
    bits: Value  # A tile has `1 << bits` results along it,
    reach: Value  # whose windows cover so many elements.
    reciprocal: Value  # Of the reach, in units of 2**-31, rounded up.


def sweep(
    launcher: Launcher, source: Strided, table: Strided | None, fold: Fold, stencil: Stencil, result: View, dtype: DType
) -> In:
    """The results in C order, converted to `dtype` as C does. `table` is dense, and is the fold's to read."""
    axes = merged_axes(source.view, result.shape, stencil.widths, stencil.befores)
    counts, out = [axis.results for axis in axes], launcher.allocate(result.size, dtype)
    whole, held = reaches(axes, counts), np.dtype(f"{fold.held_type.kind}{fold.held_type.nbytes}")
    twice = dense((2 * max(math.prod(whole), source.view.size),))  # A mirrored axis has such a period.
    index = Indexer(source.view, twice)
    edges = [Record(Edges, tuple(index(axis.extent, axis.stride, axis.before))) for axis in axes]
    extension = source.read, *index(source.view.offset), np.uint32(stencil.border)
    extended = Record(Extended, (*extension, np.frombuffer(stencil.fill, fold.dtype)[0], _listed(edges)))

    is_emulated = launcher.device.adapter.target.emulates(REGISTER[fold.result])
    run = 1 if is_emulated else min(fold.run, 2) if launcher.software else fold.run
    tiles = tile_shapes(axes, launcher.limits.group_size * run)
    most = launcher.limits.shared_bytes // held.itemsize
    if fitting := [tile for tile in tiles if math.prod(reaches(axes, tile)) <= most]:
        block = reaches(axes, tile := fitting[0])
        # Taking less shared memory lets more workgroups run at once.
        capacity = most // 2 if math.prod(block) <= most // 2 and not launcher.software else most
        body, elements, offset_dtype = _staged, (extended, capacity), WORD
    else:
        tile, block, padded = tiles[0], whole, launcher.allocate(math.prod(whole), held)
        launcher.launch(
            _extend, launcher.groups_for(math.prod(whole)), extended, fold, padded, *index(math.prod(whole), *whole)
        )
        body, elements, offset_dtype = _unstaged, (In(*padded),), index_dtype(math.prod(whole))  # type: ignore[assignment]

    offsets = Table(offset_dtype, tap_offsets, tuple(axis.width for axis in axes), stencil.footprint, block)
    sides = [_side(index, *numbers) for numbers in zip(axes, tile, block)]
    job = fold, run, _listed(sides), np.uint32(stencil.taps), offsets.supplied(launcher), table and table.read, out
    launcher.launch(
        body, math.prod(-(-count // side) for count, side in zip(counts, tile)), Record(_Job, job), *elements,
        nbytes=result.size * (2 * dtype.itemsize + fold.turns(stencil.taps)),
    )  # fmt: skip
    return In(*out)


def _listed(records: Sequence[Record]) -> Record:
    return Record(lambda *members: members, tuple(records))


def _side(index: Indexer, axis: Axis, side: int, reach: int) -> Record:
    count, length = index(axis.results, reach)
    return Record(_Side, (count, np.uint32(side.bit_length() - 1), length, np.uint32(-(-(1 << 31) // reach))))


def _unravelled(number: Value, extents: Sequence[Value], quotient: Callable[[Value, int], Value]) -> list[Value]:
    """Indices in C order. `quotient(n, axis)` divides by that axis's extent."""
    indices = []
    for axis in range(len(extents) - 1, 0, -1):
        rest = quotient(number, axis)
        indices.append(number - rest * extents[axis])
        number = rest
    return [number, *reversed(indices)]


def _divided(number: Value, extents: Sequence[Value]) -> list[Value]:
    return _unravelled(number, extents, lambda n, axis: n // extents[axis])


def _ravelled(indices: Sequence[Value], extents: Sequence[Value]) -> Value:
    number = indices[0]
    for index, extent in zip(indices[1:], extents[1:]):
        number = number * extent.to(index.type) + index
    return number


class _Job(NamedTuple):
    fold: Fold
    run: int
    sides: Sequence[_Side]
    taps: Value
    offsets: Buffer
    table: Buffer | None
    out: Buffer

    def corner(self, k: Kernel) -> list[Value]:
        """The position of the first result of this workgroup's tile."""
        tiles = [(side.results - 1 >> side.bits) + 1 for side in self.sides]
        return [n << side.bits for n, side in zip(_divided(k.group.to(tiles[0].type), tiles), self.sides)]

    def finish(self, k: Kernel, start_of: Callable[..., Value], element: Callable[[Value], Value]) -> None:
        """Fold and store this thread's results. `start_of(in_tile, position)` is the offset of one's window."""
        corner, counts = self.corner(k), [side.results for side in self.sides]
        lengths = [k.value(U32, 1) << side.bits for side in self.sides]
        starts, places, are_real = [], [], []
        for i in range(self.run):
            in_tile = _unravelled(k.thread + i * k.group_size, lengths, lambda n, axis: n >> self.sides[axis].bits)
            position = [first + n.to(first.type) for first, n in zip(corner, in_tile)]
            are_real.append(reduce(and_, map(Value.__lt__, position, counts)))
            starts.append(select(are_real[-1], start_of(in_tile, position), 0))
            places.append(_ravelled(position, counts))

        def at(tap: Value | int) -> list[Value]:
            offset = real(self.offsets[tap]).to(starts[0].type)
            return [element(start + offset) for start in starts]

        for x, place, is_real in zip(self.fold(Windows(k, self.taps, at, self.table)), places, are_real):
            with k.when(is_real):
                self.out[place] = cast(x, self.fold.result, self.out.dtype)


def _staged(k: Kernel, job: _Job, source: Extended, capacity: int) -> None:
    fold, corner, shape = job.fold, job.corner(k), [side.reach.to(U32) for side in job.sides]
    block, size = k.shared(fold.held_type, capacity), reduce(Value.__mul__, shape)

    def position(place: Value) -> list[Value]:
        # The reciprocals give exact quotients of numbers below 2**15, and shared memory holds no more elements.
        indices = _unravelled(place, shape, lambda n, axis: multiply_high(2 * n, job.sides[axis].reciprocal))
        return [first + n.to(first.type) for first, n in zip(corner, indices)]

    def copy(load: Callable[[Positions, DType], list[Value]], in_flight: int) -> None:
        with k.loop(k.thread, size, in_flight * k.group_size) as first:
            places = [first + i * k.group_size for i in range(in_flight)]
            for place, x in zip(places, load([position(minimum(n, size - 1)) for n in places], fold.dtype)):
                with k.when(place < size):
                    block[place] = fold.held(x)

    # A thread has a few more elements to copy than results, and takes two turns over them.
    is_within = source.is_within(corner) & source.is_within(position(size - 1))
    with k.when(is_within):
        copy(source.load_within, job.run // 2 + 1)
    with k.when(~is_within):
        copy(source.load, job.run // 4 + 1)
    k.barrier()
    job.finish(k, lambda in_tile, _: _ravelled(in_tile, shape), block.__getitem__)


def _extend(k: Kernel, source: Extended, fold: Fold, out: Buffer, size: Value, *shape: Value) -> None:
    place = k.group.to(size.type) * k.group_size + k.thread.to(size.type)
    with k.when(place < size):
        out[place] = fold.held(*source.load([_divided(place, shape)], fold.dtype))


def _unstaged(k: Kernel, job: _Job, padded: Buffer) -> None:
    shape = [side.reach for side in job.sides]
    job.finish(k, lambda _, position: _ravelled(position, shape), lambda offset: real(padded[offset]))
