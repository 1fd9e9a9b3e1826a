"""From a program to launches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING

from ...layout import linear
from ...layout.views import dense
from ..common.elements import DType
from ..common.launch import Launch
from .kernel_keys import Encoder
from .program import Kind, Order, Program, Slot, Store, Term, new_axis
from .schedule import tile
from .skeletons import generate
from .tiling import Tiling

if TYPE_CHECKING:
    from ...device.logical import Device


def _launch(program: Program, terms: list[Term], tiling: Tiling, device: Device) -> Launch:
    group_size = device.limits.group_size
    encoder = Encoder(program, terms, tiling, group_size)
    key, written = encoder.key, [store.slot for store in program.stores]
    code, name = partial(generate, key, device.adapter.target, group_size), "reduce" if program.reduced else "map"
    visits = math.prod(extent for axis, extent in tiling.extents.items() if axis is not program.split)
    # Arithmetic counts too: a GPU does about four operations in the time it moves a byte.
    each = sum(term.cost for term in terms) // 4 + sum(slot.dtype.itemsize for slot in (*encoder.reads, *written))
    reads, writes, images = ([slot.number for slot in slots] for slots in (encoder.reads, written, encoder.images))
    return Launch(
        device.pipelines.get(key, len(images), code, name), -(-tiling.threads // group_size), visits * each,
        encoder.parameters(), reads, writes, images, (*tiling.extents.values(),),
    )  # fmt: skip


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
