"""Correlation and convolution, and the uniform filter. All sum in float64."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from ...arrays import VkArray, as_array, cast
from ...arrays.convert import array_of
from ...arrays.host import downloaded
from ...caches import cached
from ...kernels.common.elements import DType
from ...kernels.filters.folds import DOUBLE, Fold, LineSum, Mean, PairedSum, WeightedSum
from ...routines.math.real_imag_angle import from_parts
from ..serving import serves
from ..tables import constant
from .arguments import chosen_axes, delivered, for_each_axis, mirrored_origin
from .sweeping import along, filter_dtype, filtered, in_passes, placed, stored_as

Weights = VkArray | NDArray[Any]
# From real elements, real weights, the dtype of the result and the constant beyond the edges.
RealSum = Callable[[VkArray, Any, DType, Any], VkArray]


def unmoved(x: Any) -> Any:
    """An array on the device or on the host, wherever it is. Weights on the host are uploaded once, as a constant."""
    return x if isinstance(x, VkArray) else array_of(x)


def _operands(input: Any, weights: Any) -> tuple[VkArray, Weights]:
    return as_array(input, weights if isinstance(weights, VkArray) else None), unmoved(weights)


def by_parts(real_sum: RealSum, input: VkArray, weights: Any, dtype: DType, cval: Any) -> VkArray:
    """A weighted sum in which the elements, the weights or both may be complex."""
    is_complex, has_complex_weights = input.dtype.kind == "c", weights is not None and weights.dtype.kind == "c"
    if not (is_complex or has_complex_weights):
        return real_sum(input, weights, dtype, cval)
    part, cval = np.finfo(dtype).dtype, downloaded(cval)
    if not is_complex:
        if np.iscomplexobj(cval):
            raise ValueError(f"cval is {cval}, but the input is real")
        real, imag = (real_sum(input, w, part, cval) for w in (weights.real, weights.imag))
    else:
        first = weights.real if has_complex_weights else weights
        real, imag = real_sum(input.real, first, part, np.real(cval)), real_sum(input.imag, first, part, np.imag(cval))
        if has_complex_weights:
            own = input.real.dtype  # SciPy rounds the terms from the imaginary parts to this.
            real = real - real_sum(input.imag, weights.imag, own, np.imag(cval))
            imag = real_sum(input.real, weights.imag, part, np.real(cval)) + (
                imag if own == part else real_sum(input.imag, first, own, np.imag(cval))
            )
    return from_parts(cast(real, part), cast(imag, part))


def conjugated(weights: Weights) -> Weights:
    return weights.conj() if weights.dtype.kind == "c" else weights


@cached(256)
def _line_sum(data: bytes) -> tuple[Fold, NDArray[np.float64]]:
    """The fold for these weights, and its table."""
    weights = np.frombuffer(data)
    middle = len(weights) // 2
    for sign in (1.0, -1.0) if len(weights) % 2 else ():
        # SciPy pairs weights that differ by an epsilon, whatever their size. Here tiny ones must match more closely.
        with np.errstate(all="ignore"):
            misfit = abs(weights[:middle] - sign * weights[:middle:-1])
        if (misfit <= sys.float_info.epsilon * min(1.0, 1024 * abs(weights).max())).all():
            return PairedSum(DOUBLE), np.append(weights, sign)
    return LineSum(DOUBLE), weights


def correlated_along(
    input: VkArray, dtype: DType, weights: Weights, axis: Any, mode: Any, cval: Any, origin: Any = 0
) -> VkArray:
    axis = normalize_axis_index(axis, input.ndim)

    def real_sum(x: VkArray, w: Weights, to: DType, fill: Any) -> VkArray:
        if w.ndim != 1 or not w.size:
            raise RuntimeError(f"weights must be 1-d and not empty, but have shape {w.shape}")
        # The order of a sum depends on the weights. That is worth a wait only if it is to be truncated.
        if isinstance(w, VkArray) and to.kind == "f":
            return along(x, to, LineSum(DOUBLE), axis, len(w), origin, mode, fill, cast(w, DOUBLE))
        fold, table = _line_sum(np.asarray(w, DOUBLE).tobytes())
        return along(x, to, fold, axis, len(w), origin, mode, fill, constant(table, x))

    return by_parts(real_sum, input, weights, dtype, cval)


def _sum_dtype(output: Any, input: VkArray, weights: Weights) -> DType:
    return filter_dtype(output, input, is_complex="c" in (input.dtype.kind, weights.dtype.kind))


@serves("ndimage")
def correlate1d(
    input: Any, weights: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    origin: Any = 0,
) -> Any:  # fmt: skip
    input, weights = _operands(input, weights)
    dtype = _sum_dtype(output, input, weights)
    result = correlated_along(input, stored_as(dtype), conjugated(weights), axis, mode, cval, origin)
    return delivered(result, output, dtype)


@serves("ndimage")
def convolve1d(
    input: Any, weights: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    origin: Any = 0,
) -> Any:  # fmt: skip
    input, weights = _operands(input, weights)
    weights, dtype = weights[::-1], _sum_dtype(output, input, weights)
    result = correlated_along(input, stored_as(dtype), weights, axis, mode, cval, mirrored_origin(len(weights), origin))
    return delivered(result, output, dtype)


def _weighted(input: Any, weights: Any, output: Any, mode: Any, cval: Any, origin: Any, axes: Any, flip: bool) -> Any:
    input, weights = _operands(input, weights)
    dtype = _sum_dtype(output, input, weights)
    widths, origins = placed(weights.shape, origin, chosen_axes(axes, input.ndim), input.ndim)
    if flip:
        weights, origins = np.flip(weights), [*map(mirrored_origin, widths, origins)]

    def real_sum(x: VkArray, w: Weights, to: DType, fill: Any) -> VkArray:
        return filtered(x, to, WeightedSum(DOUBLE, True), widths, origins, mode, fill, constant(w, x, DOUBLE))

    result = by_parts(real_sum, input, weights if flip else conjugated(weights), stored_as(dtype), cval)
    return delivered(result, output, dtype)


@serves("ndimage")
def correlate(
    input: Any, weights: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *,
    axes: Any = None,
) -> Any:  # fmt: skip
    return _weighted(input, weights, output, mode, cval, origin, axes, flip=False)


@serves("ndimage")
def convolve(
    input: Any, weights: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *,
    axes: Any = None,
) -> Any:  # fmt: skip
    return _weighted(input, weights, output, mode, cval, origin, axes, flip=True)


def _averaged_along(input: VkArray, dtype: DType, axis: int, size: Any, origin: Any, mode: Any, cval: Any) -> VkArray:
    def real_sum(x: VkArray, _: None, to: DType, fill: Any) -> VkArray:
        return along(x, to, Mean(DOUBLE), axis, size, origin, mode, fill)

    return by_parts(real_sum, input, None, dtype, cval)


@serves("ndimage")
def uniform_filter1d(
    input: Any, size: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0
) -> Any:
    input = as_array(input)
    axis = normalize_axis_index(axis, input.ndim)
    dtype = filter_dtype(output, input, is_complex=input.dtype.kind == "c")
    return delivered(_averaged_along(input, stored_as(dtype), axis, size, origin, mode, cval), output, dtype)


@serves("ndimage")
def uniform_filter(
    input: Any, size: Any = 3, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *,
    axes: Any = None,
) -> Any:  # fmt: skip
    input = as_array(input)
    dtype, axes = filter_dtype(output, input, is_complex=input.dtype.kind == "c"), chosen_axes(axes, input.ndim)
    passes = [
        partial(_averaged_along, axis=axis, size=int(width), origin=shift, mode=border, cval=cval)
        for axis, width, shift, border in zip(axes, *(for_each_axis(x, len(axes)) for x in (size, origin, mode)))
        if width > 1
    ]
    return in_passes(input, passes, output, dtype)
