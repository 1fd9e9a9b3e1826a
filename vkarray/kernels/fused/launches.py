"""From a program to launches that are ready to be repeated."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from ... import profiling
from ...layout import linear
from ...layout.views import Shape, dense
from ...templates import packing
from ..common.elements import DType
from ..common.launch import Picker, picker
from .kernel_keys import Encoder, packed
from .program import Kind, Order, Program, Slot, Store, Term, new_axis
from .schedule import tile
from .skeletons import generate
from .tiling import Tiling

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.pipelines import Pipeline


_ADDRESS = attrgetter("address")


class _Bound(NamedTuple):
    """A kernel, and how to pick its memory and scalars. It is all of a launch but the numbers."""

    dispatch: Callable[..., None]
    pipeline: Pipeline
    buffers: Picker
    images: Picker
    reads: Picker
    writes: Picker
    scalars: Picker


class Launch(NamedTuple):
    bound: _Bound
    groups: int
    nbytes: int
    extents: Shape
    numbers: bytes

    def __call__(self, blocks: Sequence[Any], scalars: Sequence[bytes]) -> None:
        """`blocks` and `scalars` are the tables that the program's slots and scalars are numbered in."""
        (dispatch, pipeline, buffers, images, reads, writes, pick_scalars), groups, nbytes, extents, numbers = self
        if profiling.timeline:
            pipeline = pipeline._replace(name=f"{pipeline.name} {' x '.join(map(str, extents))}".strip())
        parameters = b"".join([*map(_ADDRESS, buffers(blocks)), *pick_scalars(scalars), numbers])
        dispatch(pipeline, groups, parameters, images(blocks), reads(blocks), writes(blocks), nbytes)


def _launch(program: Program, terms: list[Term], tiling: Tiling, device: Device) -> Launch:
    group_size = device.limits.group_size
    encoder = Encoder(program, terms, tiling, group_size)
    key, written = encoder.key, [store.slot for store in program.stores]
    pipeline = device.pipelines.get(key, len(key.images), lambda: generate(key, device.adapter.target, group_size))
    pipeline = pipeline._replace(name="reduce" if program.reduced else "map")
    buffers, images, reads, writes = (
        picker([slot.number for slot in slots]) for slots in (encoder.buffers, encoder.images, encoder.reads, written)
    )
    bound = _Bound(device.pipelines.dispatch, pipeline, buffers, images, reads, writes, picker(encoder.scalars))
    visits = math.prod(extent for axis, extent in tiling.extents.items() if axis is not program.split)
    # Arithmetic counts too: a GPU does about four operations in the time it moves a byte.
    arithmetic = visits * sum(term.cost for term in terms) // 4
    nbytes = arithmetic + visits * sum(slot.dtype.itemsize for slot in (*encoder.reads, *written))
    numbers = packing(packed, encoder.numbers, key.wide)
    return Launch(bound, -(-tiling.threads // group_size), nbytes, (*tiling.extents.values(),), numbers)


def prepare(program: Program, device: Device, scratch: Callable[[DType, int], Slot]) -> list[Launch]:
    """One launch, or more if rows are too few or too long for a workgroup each. This uses the program up."""
    return [_launch(*each, device) for each in _passes(program, device, scratch)]


def orders_of(program: Program, device: Device) -> tuple[Order, ...]:
    """The best order for each pass of a reduction, to hold other programs to. This uses the program up."""
    passes = _passes(program, device, lambda dtype, size: Slot(-1, dtype, False, size))
    return tuple(tiling.order(each) for each, _, tiling in passes)


def _passes(
    program: Program, device: Device, scratch: Callable[[DType, int], Slot]
) -> Iterator[tuple[Program, list[Term], Tiling]]:
    """Each pass must be used before the next is asked for, since they share terms."""
    for order in program.orders or repeat(None):
        terms = program.terms()
        if not order or order.splits == 1:
            tiling = tile(program, terms, device, order)
            if tiling.splits == 1:
                yield program, terms, tiling
                return
        folds = [term for term in terms if term.kind in (Kind.FOLD, Kind.MERGE)]
        split = new_axis(order.splits if order else tiling.splits)
        axes = [split, *program.kept]
        partials = dense(tuple(axis.extent for axis in axes))
        at = (linear.index_to_offset([linear.of(axis) for axis in axes], partials),)
        slots = {fold: [scratch(dtype, partials.size) for dtype in fold.data.state_dtypes] for fold in folds}

        stores = [store for store in program.stores if store.inner]
        channel = program.channel if any(store.slot.texture for store in stores) else None
        for fold in folds:
            stores += [Store(s, at, Term(Kind.STATE, s.dtype, [fold], data=i)) for i, s in enumerate(slots[fold])]
        first = Program(axes, program.reduced, stores, channel, split)
        terms = first.terms()
        yield first, terms, tile(first, terms, device, order)

        for fold in folds:
            fold.kind, fold.indices = Kind.MERGE, ()
            fold.args = tuple(Term(Kind.LOAD, slot.dtype, (), at, slot) for slot in slots[fold])
        channel = program.channel if program.channel in program.kept else None
        program = Program(program.kept, [split], [store for store in program.stores if not store.inner], channel)
