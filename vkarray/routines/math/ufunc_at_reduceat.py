"""Combining the elements that share an index: `ufunc.at` and `ufunc.reduceat`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ... import thresholds
from ...arrays import VkArray, as_array, cast, deliver, implements
from ...arrays.algorithms import computed, layout_for, strided
from ...arrays.convert import holds_arrays, host_array, warn_if_imaginary_is_lost
from ...arrays.loops import calls_for, resolve
from ...graph import Algorithm
from ...kernels.indexing.accumulate import accumulate, apply_in_order, can_accumulate
from ...kernels.indexing.scatter import scatter
from ...kernels.ops import Call
from ...kernels.scan.segments import fits_one_thread, fold_ranges, merger
from ..creation.common import positions
from ..indexing.advanced_subscripts import destination, update_rows
from ..indexing.bounds import extremes
from ..indexing.keys import Choice, Key
from ..indexing.take import take_unchecked
from ..manipulation.transpose_swapaxes_moveaxis import moveaxis
from ..sorting.searchsorted import searchsorted
from ..sorting.sort_partition_lexsort import argsort
from .sum_prod_max_min import loop_dtype, reduced_axes

_MEMORY_PER_PLACE = 1024  # Bytes that the device must have, for the cells of so many places to be no burden.


def _fold(step: Call, initial: VkArray, values: VkArray | None, starts: Any, stops: Any, longest: int) -> VkArray:
    operands = [strided(as_array(x, initial)) for x in (initial, starts, stops)]
    rows = None if values is None else strided(cast(values, step.inputs[1]))
    layout = layout_for([initial], initial.shape, initial.dtype)
    return computed(Algorithm(fold_ranges), [*operands, rows], layout, step, int(longest))


def _refuse_negative_powers(step: Call, exponents: VkArray) -> None:
    if step.op.name == "power" and step.inputs[1].kind == "i" and (exponents < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")


def _apply_at(step: Call, array: VkArray, choice: Choice, values: VkArray | None) -> None:
    key, (rows, numbers) = choice.key, choice.as_rows()
    count, size = numbers.size, math.prod(choice.shape)
    if choice.distinct:
        starts = positions(array, count)
        folded = _fold(step, take_unchecked(rows, numbers, 0), values, starts, starts + 1, 1)
        return update_rows(scatter, array, key, rows, (numbers, folded), True)
    if key.array._view.may_overlap_itself:
        return _apply_sorted(step, array, key, rows, numbers, values)
    if count <= thresholds.COMPARED_ROWS and count * size <= thresholds.SUMMED_TERMS and fits_one_thread(step, count):
        terms = None if values is None else cast(values, step.inputs[1])
        return update_rows(apply_in_order, array, key, rows, (numbers, terms), step)
    merge = merger(step, array.dtype)
    few = min(thresholds.FEW_PLACES, array.device.pool.capacity // _MEMORY_PER_PLACE)
    is_dense = rows.size <= max(thresholds.PLACES_PER_ROW * size, few)
    if values is None or not (merge and can_accumulate(merge) and is_dense):
        return _apply_sorted(step, array, key, rows, numbers, values)
    if step.op.name == "subtract":
        values = -cast(values, merge.output)
    terms = cast(values, merge.output) if merge.output.kind == "c" else values
    update_rows(accumulate, array, key, rows, (numbers, terms), merge)


def _apply_sorted(
    step: Call, array: VkArray, key: Key, rows: VkArray, numbers: VkArray, values: VkArray | None
) -> None:
    """A stable sort brings together the values for each place, in their order; then each run is folded."""
    count, numbers = numbers.size, cast(numbers, np.int64)
    # Fewer bits take fewer passes.
    numbers = cast(numbers + (numbers < 0) * len(rows), np.min_scalar_type(len(rows) - 1))
    order = argsort(numbers)
    numbers, values = take_unchecked(numbers, order, 0), None if values is None else take_unchecked(values, order, 0)
    merges = values is not None and merger(step, array.dtype) is not None  # Then no run's length need be known.
    if merges and len(rows) <= count and not rows._view.may_overlap_itself:
        places, distinct = positions(array, len(rows)), True
        starts, stops = (searchsorted(numbers, cast(places, numbers.dtype), side) for side in ("left", "right"))
    else:
        # Of the rows with one number, the last is the one that is written, so only that one folds the run.
        places, distinct, stops = cast(numbers, np.int64), False, positions(array, count) + 1
        is_last = (numbers != np.roll(numbers, -1)) | (stops == count)
        starts = np.where(is_last, searchsorted(numbers, numbers), stops)
    longest = count if merges else int((stops - starts).max())
    folded = _fold(step, take_unchecked(rows, places, 0), values, starts, stops, longest)
    update_rows(scatter, array, key, rows, (places, folded), distinct)


@implements(np.ufunc.at)
def at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None, /) -> None:
    a = destination(a, f"{ufunc.__name__}.at")
    values = None if b is None and ufunc.nin == 1 else as_array(b, a)
    dtypes = (a.dtype, a.dtype) if values is None else (a.dtype, values.dtype, a.dtype)
    (step,) = resolve(ufunc, dtypes, None, "unsafe")
    choice = Key(a, indices).resolve()
    rows = None if values is None else choice.by_row(values)
    if math.prod(choice.shape):
        if values is not None:
            _refuse_negative_powers(step, values)
        warn_if_imaginary_is_lost(step.output, a.dtype)
        _apply_at(step, a, choice, rows)


def integer_vector(x: Any, name: str, *, casting: Any) -> Any:
    """A 1-D array of integers, left on the host if it is there."""
    if isinstance(x, list | tuple) and holds_arrays(x):
        x = as_array(x)
    elif not isinstance(x, VkArray):
        x = host_array(x, None if hasattr(x, "__array__") else np.intp)
    if x.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not {x.ndim}")
    if not np.can_cast(x.dtype, np.intp, casting):
        raise TypeError(f"Cannot cast array data from {x.dtype!r} to dtype('int64') according to the rule 'safe'")
    return x


@implements(np.ufunc.reduceat)
def reduceat(
    ufunc: np.ufunc, array: Any, /, indices: Any, axis: Any = 0, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    indices = integer_vector(indices, "reduceat: indices", casting="safe").astype(np.intp, copy=False)
    a, out = (
        as_array(array, indices if isinstance(indices, VkArray) else None),
        out[0] if isinstance(out, tuple) else out,
    )
    if not a.ndim:
        raise TypeError("cannot reduceat on a scalar")
    axes = reduced_axes(a, axis)
    if len(axes) != 1:
        raise ValueError("reduceat does not allow multiple axes")
    loop = loop_dtype(ufunc, a.dtype, None if dtype is None else np.dtype(dtype), None if out is None else out.dtype)
    # As in a reduction, sums and products of float16 are kept in float32.
    working = np.dtype(np.float32) if loop == np.float16 and ufunc in (np.add, np.multiply) else loop
    (step,) = calls_for(ufunc, ufunc.resolve_dtypes((working, working, None)))
    rows = moveaxis(cast(cast(a, loop), working), axes[0], 0)

    if indices.size:
        stops = np.concatenate([indices[1:], [len(rows)]])
        ends, (_, longest) = extremes([indices, stops - indices])
        for index in ends:
            if not 0 <= index < len(rows):
                raise IndexError(f"index {index} out-of-bounds in {ufunc.__name__}.reduceat [0, {len(rows)})")
    result = take_unchecked(rows, as_array(indices, a), 0)
    if result.size and longest > 1:
        if ufunc is np.power:
            # Only elements that some range takes as exponents count.
            negative = cast(rows < 0, np.int64)
            counts = reduceat(np.add, negative, indices) - take_unchecked(negative, as_array(indices, a), 0)
            _refuse_negative_powers(step, -counts)
        result = _fold(step, result, rows, indices + 1, stops, longest - 1)
    return deliver(moveaxis(result, 0, axes[0]).astype(loop, order="C", copy=False), out)
