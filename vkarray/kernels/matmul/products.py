"""Batched matrix products: which kernel runs, and on what parameters."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from ... import thresholds
from ...caches import cached
from ...layout.views import View, dense
from ..common.casts import HALF
from ..common.elements import DType
from ..common.launch import Later, Prepared
from ..common.walks import Indexer, Strided
from . import cooperative, scalar
from .job import Reading, Variant
from .tiles import VECTOR_BYTES, choose_tile

if TYPE_CHECKING:
    from ...device.logical import Device

_TERM_BYTES_PER_BYTE = 128  # A weak GPU multiplies this many bytes of terms while it moves one.


class _Plan(NamedTuple):
    launch: Prepared
    dtype: DType
    view: View
    nbytes: int


def partial_products(device: Device, a: Strided, b: Strided) -> Strided:
    """An array (parts, *batch, M, N) whose sum over the first axis is `a @ b`.

    The operands are (*batch, M, K) and (*batch, K, N), of one dtype and not empty. There are several parts when K is
    long or results are few; those of a float16 product are then float32.
    """
    launch, dtype, view, nbytes = _plan(device, a.dtype, a.view, b.view)
    memory = device.pool.buffer(nbytes)
    launch(a.memory, b.memory, memory)
    return Strided(memory, dtype, view)


@cached(1024)
def _plan(device: Device, dtype: DType, a: View, b: View) -> _Plan:
    (*batch, rows, inner), columns = a.shape, b.shape[-1]
    left, right = _batch_into_rows(a, b)
    right = right.permuted([*range(len(right.shape) - 2), -1, -2])
    count, tall = math.prod(left.shape[:-2]), left.shape[-2]
    summed, unit = scalar.accumulator_dtype(dtype), device.adapter.matrix_unit if dtype == HALF else None
    tile, part_length = choose_tile(device, summed.itemsize, unit, count, tall, columns, inner)
    parts = -(-inner // part_length)
    result = dense((parts, *batch, rows, columns))

    run = VECTOR_BYTES // (dtype if tile.unit else summed).itemsize
    if count * tall * columns * inner < thresholds.SMALL_PRODUCT:
        variant = Variant(tile, Reading(True, False), Reading(False, False), True, False)
    else:
        variant = Variant(tile, _reading(left, run), _reading(right, run), inner % tile.depth > 0, columns % run == 0)
    # Each part is one more matrix of the batch, which starts further along the inner axis.
    starts = View(0, (parts, *left.shape[:-2]), (part_length,) + (0,) * (len(left.shape) - 2))
    matrices = dense((*starts.shape, tall * columns))
    corners = [View(v.offset, starts.shape, (0, *v.strides[:-2])) for v in (left, right)]
    index = Indexer(left, right, result)
    numbers = index(tall, columns, inner, part_length, *left.strides[-2:], *right.strides[-2:])
    numbers += index.walk(View(0, starts.shape, matrices.strides[:-1]), starts, *corners)
    stored = summed if dtype == HALF and parts > 1 else dtype
    body = cooperative.multiply if tile.unit else scalar.multiply
    arguments = variant, Later(dtype), Later(dtype), Later(stored, written=True), *numbers
    launch = Prepared(device, body, parts * count * tile.needed(tall, columns), *arguments, group_size=tile.threads)
    launch.arithmetic = count * tall * columns * inner * dtype.itemsize // _TERM_BYTES_PER_BYTE
    return _Plan(launch, stored, result, result.size * stored.itemsize)


def _batch_into_rows(a: View, b: View) -> tuple[View, View]:
    """A stack of matrices times one matrix is one tall product, if its rows are evenly spaced."""
    if len(a.shape) > 2 and not any(stride for n, stride in zip(b.shape[:-2], b.strides) if n > 1):
        tall = a.reshaped((a.size // a.shape[-1], a.shape[-1]))
        if tall:
            return tall, View(b.offset, b.shape[-2:], b.strides[-2:])
    return a, b


def _reading(view: View, run: int) -> Reading:
    """For a view (*batch, outer, inner)."""
    *others, outer, inner = zip(view.shape, view.strides)
    inner_is_near = outer[0] == 1 or abs(inner[1]) <= abs(outer[1])
    (extent, stride), far = (inner, outer) if inner_is_near else (outer, inner)
    jumps = [view.offset, extent, *(s for n, s in (*others, far) if n > 1)]
    return Reading(inner_is_near, stride == 1 and all(jump % run == 0 for jump in jumps))
