"""Combining the elements that share an index: `ufunc.at` and `ufunc.reduceat`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, as_array, cast, deliver, eager, implements
from ...arrays.convert import holds_arrays, host_array, warn_if_imaginary_is_lost
from ...arrays.eager import adopted, stored
from ...arrays.loops import calls_for, resolve
from ...graph.record import require_support
from ...kernels.ops import Call
from ...kernels.scan.segments import fold_ranges, merger
from ...kernels.sort.merge import sort
from ..creation.common import positions
from ..indexing.advanced_subscripts import destination, write_rows
from ..indexing.bounds import extremes
from ..indexing.keys import Choice, Key
from ..indexing.take import take_unchecked
from ..manipulation.transpose_swapaxes_moveaxis import moveaxis
from ..sorting.nonzero_argwhere import flatnonzero
from .sum_prod_max_min import loop_dtype, reduced_axes


def _fold(step: Call, initial: VkArray, values: VkArray | None, starts: Any, stops: Any, longest: int) -> VkArray:
    starts, stops = (stored(as_array(x, initial), initial) for x in (starts, stops))
    rows = None if values is None else stored(cast(values, step.inputs[1]), initial)
    require_support(initial.device, *step.inputs)
    return adopted(fold_ranges(initial.device, step, stored(initial, initial), rows, starts, stops, longest), initial)


def _refuse_negative_powers(step: Call, exponents: VkArray) -> None:
    if step.op.name == "power" and step.inputs[1].kind == "i" and (exponents < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")


def apply_at(step: Call, array: VkArray, choice: Choice, values: VkArray | None) -> None:
    """A stable sort brings together the values for each place, in their order; then each run is folded."""
    rows, numbers = choice.as_rows()
    count = numbers.size
    if choice.distinct:
        starts = positions(array, count)
        stops, longest = starts + 1, 1
    else:
        keys = eager.source(numbers, np.min_scalar_type(len(rows) - 1))  # Fewer bits take fewer passes.
        order = eager.result(sort(array.device, keys, 1, count, descending=False, indices=True), (count,), numbers)
        numbers = take_unchecked(eager.result(keys, (count,), numbers), order, 0)
        values = None if values is None else take_unchecked(values, order, 0)
        starts = flatnonzero((numbers != np.roll(numbers, 1)) | (positions(array, count) == 0))
        stops = np.concatenate([starts[1:], [count]])  # type: ignore[assignment]
        longest = count - starts.size + 1
        if values is None or not merger(step, array.dtype):
            longest = int((stops - starts).max())
        numbers = cast(take_unchecked(numbers, starts, 0), np.int64)
    folded = _fold(step, take_unchecked(rows, numbers, 0), values, starts, stops, longest)
    write_rows(array, choice.key, rows, numbers, folded, distinct=True)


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
        apply_at(step, a, choice, rows)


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
