"""Batched matrix products: which kernel runs, and on what parameters."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from ... import thresholds
from ...layout.views import View, dense
from ..common.casts import HALF
from ..common.elements import DType
from ..common.launch import Launcher
from ..common.walks import Indexer, Strided
from . import cooperative, scalar
from .job import Reading, Variant
from .tiles import VECTOR_BYTES, Tile, choose_tile

if TYPE_CHECKING:
    from ...device.logical import Device

_TERM_BYTES_PER_BYTE = 128  # A weak GPU multiplies this many bytes of terms while it moves one.


class Split(NamedTuple):
    """A product has several parts when its inner axis is long or its results are few."""

    tile: Tile
    part_length: int
    parts: int
    dtype: DType  # Of each part. Those of a float16 product are float32, if there are several.
    run: int  # How many neighbouring results are stored at a time.


def is_worth_mirroring(dtype: DType, a: View) -> bool:
    """Whether `a @ a.mT` should compute half its tiles. Mirrored stores are scattered, and matrix units have none."""
    return dtype != HALF and min(a.shape[-2:]) >= thresholds.MIRRORED_SIDE


def split_product(device: Device, dtype: DType, a: View, b: View, symmetric: bool = False) -> Split:
    *batch, rows, inner = (a if symmetric else _batch_into_rows(a, b)[0]).shape
    summed, unit = scalar.accumulator_dtype(dtype), device.adapter.matrix_unit if dtype == HALF else None
    tile, part_length = choose_tile(device, summed, unit, math.prod(batch), rows, b.shape[-1], inner, symmetric)
    parts, run = -(-inner // part_length), _vector(tile, dtype)
    aligned = b.shape[-1] % run == 0 and not _is_small(a, b)
    return Split(tile, part_length, parts, summed if dtype == HALF and parts > 1 else dtype, run if aligned else 1)


def symmetric_products(launcher: Launcher, a: Strided) -> Strided:
    """`partial_products` of `a` and its transpose."""
    return partial_products(launcher, a, a._replace(view=transposed(a.view)), symmetric=True)


def partial_products(launcher: Launcher, a: Strided, b: Strided, *, symmetric: bool = False) -> Strided:
    """An array (parts, *batch, M, N) whose sum over the first axis is `a @ b`.

    The operands are (*batch, M, K) and (*batch, K, N), of one dtype and not empty.
    """
    tile, part_length, parts, dtype, stored = split_product(launcher.device, a.dtype, a.view, b.view, symmetric)
    (*batch, rows, inner), columns = a.view.shape, b.view.shape[-1]
    left, right = (a.view, b.view) if symmetric else _batch_into_rows(a.view, b.view)
    right = transposed(right)
    count, tall, run = math.prod(left.shape[:-2]), left.shape[-2], _vector(tile, a.dtype)
    result = Strided.empty(launcher, (parts, *batch, rows, columns), dtype)._replace(inlined=launcher.epilogue)
    if _is_small(a.view, b.view):
        variant = Variant(tile, Reading(True, False), Reading(False, False), True, False, symmetric)
    else:
        readings = _reading(left, run), _reading(right, run)
        variant = Variant(tile, *readings, inner % tile.depth > 0, stored == run, symmetric)
    # Each part is one more matrix of the batch, which starts further along the inner axis.
    starts = View(0, (parts, *left.shape[:-2]), (part_length,) + (0,) * (len(left.shape) - 2))
    matrices = dense((*starts.shape, tall * columns))
    corners = [View(v.offset, starts.shape, (0, *v.strides[:-2])) for v in (left, right)]
    index = Indexer(left, right, result.view)
    numbers = index(tall, columns, inner, part_length, *left.strides[-2:], *right.strides[-2:])
    numbers += index.walk(View(0, starts.shape, matrices.strides[:-1]), starts, *corners)
    moved = left.footprint + right.footprint + result.view.size + a.view.size * columns // _TERM_BYTES_PER_BYTE
    launcher.launch(
        cooperative.multiply if tile.unit else scalar.multiply, parts * count * tile.needed(tall, columns, symmetric),
        variant, a.read, b.read, result.written, *numbers, group_size=tile.threads, nbytes=moved * a.dtype.itemsize,
    )  # fmt: skip
    return result


def transposed(view: View) -> View:
    return view.permuted([*range(len(view.shape) - 2), -1, -2])


def _vector(tile: Tile, dtype: DType) -> int:
    return VECTOR_BYTES // (dtype if tile.unit else scalar.accumulator_dtype(dtype)).itemsize


def _is_small(a: View, b: View) -> bool:
    return a.size * b.shape[-1] < thresholds.SMALL_PRODUCT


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
