"""`ufunc.accumulate`, and the functions that are short for it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ... import thresholds
from ...arrays import VkArray, as_array, cast, deliver, implements, new_array
from ...arrays.algorithms import computed, contiguous, layout_for
from ...arrays.convert import warn_if_imaginary_is_lost
from ...arrays.loops import calls_for
from ...arrays.ufuncs import elementwise, select
from ...graph import Algorithm
from ...kernels.common.elements import DType
from ...kernels.ops import Call
from ...kernels.ops.moves import COMPLEX
from ...kernels.scan.prefixes import Around, has_plenty_of_columns, run_length, scan
from ...layout.views import copy_order, dense
from ..creation.common import positions
from .sum_prod_max_min import reduced_axes


def _running(ufunc: np.ufunc, a: VkArray, axis: int, dtype: DTypeLike | None, out: Any) -> VkArray:
    signature = (None if dtype is None else np.dtype(dtype), None, None)
    kinds = (getattr(out, "dtype", None), a.dtype, None)
    loop = ufunc.resolve_dtypes(kinds, signature=signature, casting="unsafe", reduction=True)
    if len(set(loop)) > 1:
        raise TypeError(f"{ufunc.__name__}.accumulate needs a loop of one dtype, but {a.dtype} resolves to {loop}")
    (call,) = calls_for(ufunc, loop)
    warn_if_imaginary_is_lost(a.dtype, call.output)
    if not a.size:
        return new_array(a, a.shape, call.output)
    if ufunc is np.power:
        _refuse_negative_powers(a, axis, call.output)
    if ufunc is not np.multiply or call.output.kind not in "fc":
        return _scan(call, a, axis)
    shape = Around(a.size // a.shape[axis], a.shape[axis], 1)
    if shape.length <= thresholds.SEQUENTIAL_PRODUCT or has_plenty_of_columns(a.device, shape):
        return _scan(call, a, axis, regroup=False)
    return _long_running_product(call, cast(a, call.output), axis)  # type: ignore[no-any-return]


def _scan(call: Call, a: VkArray, axis: int, *, regroup: bool = True) -> VkArray:
    order = wanted = copy_order(a._view)
    if not regroup and axis == order[-1] and a.size >= max(thresholds.WORTH_A_DISPATCH, 32 * a.shape[axis]):
        order = [axis, *order[:-1]]  # A thread walks along each line, and neighbouring threads need neighbouring ones.
    extents, at = [a.shape[i] for i in order], order.index(axis)
    shape = Around(math.prod(extents[:at]), extents[at], math.prod(extents[at + 1 :]))
    job = call.op.name, call.output, regroup
    algorithm = Algorithm(scan, prologue=run_length(a.device, a.dtype, shape, *job))
    layout, lines = layout_for([a], a.shape, call.output, wanted), contiguous(a.transpose(order), tuple(shape))
    return computed(algorithm, [lines], layout, *job, filled=dense(a.shape, order))


def _long_running_product(multiply: Call, factors: Any, axis: int) -> Any:
    """Regrouped, yet as if in sequence: a stretch of factors may overflow by itself where no running product does.

    So the exponents are carried apart. Logarithms, summed exactly in fixed point, tell the power of two of each running
    product. The factors are scaled by the steps between those powers, which rounds nothing and keeps every partial
    product near one.
    """
    dtype, length = factors.dtype, factors.shape[axis]
    powers = cast(cumsum(_fixed_point_logs(factors), axis) >> 32, np.int32)
    near_one = _scan(multiply, _times_power_of_two(factors, -np.diff(powers, axis=axis, prepend=np.int32(0))), axis)
    products = _times_power_of_two(near_one, powers)

    # NumPy's product never recovers from zero or infinity: later factors only change its sign, or make it NaN.
    vanished = np.frexp(abs(products))[0] == 0  # Some GPUs take any subnormal for equal to zero.
    place = positions(factors, length)[(..., *[None] * (factors.ndim - 1 - axis))]
    first_zero, first_infinity = (
        np.where(reached, place, length).min(axis, keepdims=True) for reached in (vanished, np.isinf(products))
    )
    stuck_at = select(first_zero < first_infinity, 0, math.inf if dtype.kind == "f" else math.nan, dtype)
    result: Any = np.empty_like(factors)  # For the order of its axes in memory.
    result[...] = select(place > np.minimum(first_zero, first_infinity), stuck_at * near_one, products, dtype)
    return result


def _fixed_point_logs(x: Any) -> Any:
    """Of the magnitudes, to base two, with 32 bits after the point."""
    fraction, exponent = np.frexp(cast(abs(x), np.result_type(np.finfo(x.dtype).dtype, np.float32)))
    log_fraction = np.log2(np.where(np.isfinite(fraction) & (fraction > 0), fraction, 1))
    return (exponent.astype(np.int64) << 32) + (log_fraction * 2.0**32).astype(np.int64)


def _times_power_of_two(x: Any, exponent: Any) -> Any:
    if x.dtype.kind == "f":
        return np.ldexp(x, exponent)
    parts = np.ldexp(x.real, exponent), np.ldexp(x.imag, exponent)
    return elementwise(Call(COMPLEX, (parts[0].dtype,) * 2, x.dtype), parts)


def _refuse_negative_powers(a: VkArray, axis: int, dtype: DType) -> None:
    if dtype.kind == "i" and (cast(a, dtype).swapaxes(0, axis)[1:] < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")


@implements(np.ufunc.accumulate)
def accumulate(ufunc: np.ufunc, array: Any, /, axis: Any = 0, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    a, out = as_array(array), out[0] if isinstance(out, tuple) else None if out is ... else out
    axes = reduced_axes(a, axis)
    if not a.ndim:
        raise TypeError("cannot accumulate on a scalar")
    if len(axes) != 1:
        raise ValueError("accumulate does not allow multiple axes")
    return deliver(_running(ufunc, a, axes[0], dtype, out), out)


def along(a: VkArray, axis: int | None) -> tuple[VkArray, int]:
    """NumPy's usual reading of one axis: None flattens the array, and a 0-D array counts as 1-D."""
    if axis is None or not a.ndim:
        a, axis = a.reshape(-1), axis or 0
    return a, normalize_axis_index(axis, a.ndim)


@implements(np.cumsum)
def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    return accumulate(np.add, *along(as_array(a), axis), dtype, out)


@implements(np.cumprod)
def cumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    return accumulate(np.multiply, *along(as_array(a), axis), dtype, out)


def without_nan(a: Any, replacement: float) -> Any:
    a = as_array(a)
    return select(np.isnan(a), replacement, a, a.dtype) if a.dtype.kind in "fc" else a


@implements(np.nancumsum)
def nancumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    return cumsum(without_nan(a, 0), axis, dtype, out)


@implements(np.nancumprod)
def nancumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    return cumprod(without_nan(a, 1), axis, dtype, out)


def _cumulative(ufunc: np.ufunc, x: VkArray, axis: int | None, dtype: DTypeLike | None, out: Any, initial: bool) -> Any:
    if axis is None and x.ndim > 1:
        raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
    x, axis = along(x, axis)
    result: Any = _running(ufunc, x, axis, dtype, out)
    if initial:
        first = new_array(x, (*x.shape[:axis], 1, *x.shape[axis + 1 :]), result.dtype, ufunc.identity)
        result = np.concatenate([first, result], axis)
    return deliver(result, out)


@implements(np.cumulative_sum)
def cumulative_sum(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> Any:
    return _cumulative(np.add, as_array(x), axis, dtype, out, include_initial)


@implements(np.cumulative_prod)
def cumulative_prod(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> Any:
    return _cumulative(np.multiply, as_array(x), axis, dtype, out, include_initial)
