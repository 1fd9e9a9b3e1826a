"""Convolution in two dimensions, and median filters. They have the kernels of `ndimage`'s filters."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast, new_array, supported
from ...arrays.host import downloaded, is_numeric
from ...errors import NoKernel, warn_at_user
from ...kernels.common.elements import DType
from ...kernels.filters.borders import Border
from ...kernels.filters.folds import WeightedSum
from ...kernels.filters.sweep import Stencil
from ..ndimage.correlation import by_parts, conjugated, unmoved
from ..ndimage.rank_filters import median_filter
from ..ndimage.sweeping import swept
from ..serving import serves
from ..tables import constant

_GROWTH = {"full": 1, "same": 0, "valid": -1}  # Of the result, in lengths of the weights less one.
_BORDERS = {
    "fill": Border.CONSTANT, "pad": Border.CONSTANT, "wrap": Border.WRAP, "circular": Border.WRAP,
    "symm": Border.REFLECT, "symmetric": Border.REFLECT,
}  # fmt: skip


def _fill(value: Any, dtype: DType) -> Any:
    value = downloaded(value)
    if np.size(value) != 1:
        raise ValueError(f"fillvalue must be one number, not {np.size(value)}")
    try:
        return np.asarray(value, dtype).reshape(())[()]
    except (TypeError, OverflowError):
        raise ValueError(f"fillvalue is {value!r}, which the result's dtype {dtype} cannot hold") from None


def _slid(in1: Any, in2: Any, mode: Any, boundary: Any, fillvalue: Any, is_convolution: bool) -> VkArray:
    image, weights = unmoved(in1), unmoved(in2)
    if not image.ndim == weights.ndim == 2:
        raise ValueError(f"both inputs must be 2-d, but have shapes {image.shape} and {weights.shape}")
    if mode not in _GROWTH:
        raise ValueError(f"mode must be 'full', 'same' or 'valid', not {mode!r}")
    if boundary not in _BORDERS:
        raise ValueError(f"boundary must be 'fill', 'wrap' or 'symm', not {boundary!r}")
    if not is_numeric(dtype := np.promote_types(image.dtype, weights.dtype)):
        raise NoKernel(f"there is no kernel for {dtype}")
    if (dtype := supported(dtype)) in (np.bool, np.float16):
        raise ValueError(f"a convolution in two dimensions does not take {dtype}")
    excess = [n - width for n, width in zip(image.shape, weights.shape)]
    if is_swapped := mode == "valid" and min(excess) < 0:
        if max(excess) > 0:
            raise ValueError(
                f"in 'valid' mode one input must cover the other, unlike {image.shape} and {weights.shape}"
            )
        image, weights = weights, image
    image, border = as_array(image, weights if isinstance(weights, VkArray) else None), _BORDERS[boundary]
    fill = _fill(fillvalue, dtype) if border == Border.CONSTANT else dtype.type(0)

    shape = tuple(n + _GROWTH[mode] * (width - 1) for n, width in zip(image.shape, weights.shape))
    if not weights.size or (not image.size and border != Border.CONSTANT):
        return new_array(image, shape, dtype)
    if not image.size:
        image = new_array(image, (1, 1), dtype, fill)
    befores = tuple({"full": n - 1, "same": (n - 1 + is_convolution) // 2, "valid": 0}[mode] for n in weights.shape)
    weights = weights[::-1, ::-1] if is_convolution else conjugated(weights)

    def real_sum(x: VkArray, w: Any, to: DType, beyond: Any) -> VkArray:
        stencil = Stencil(w.shape, befores, border, np.array(beyond, to).tobytes())
        return swept(x, WeightedSum(to, False), stencil, to, constant(w, x, to), shape)

    # A complex fill needs a complex image, and the parts of one are summed in its own precision.
    result = by_parts(real_sum, cast(image, dtype) if dtype.kind == "c" else image, weights, dtype, fill)
    return result[::-1, ::-1] if is_swapped and not is_convolution else result


@serves("signal")
def convolve2d(in1: Any, in2: Any, mode: Any = "full", boundary: Any = "fill", fillvalue: Any = 0) -> Any:
    return _slid(in1, in2, mode, boundary, fillvalue, is_convolution=True)


@serves("signal")
def correlate2d(in1: Any, in2: Any, mode: Any = "full", boundary: Any = "fill", fillvalue: Any = 0) -> Any:
    return _slid(in1, in2, mode, boundary, fillvalue, is_convolution=False)


def _odd_sizes(kernel_size: Any, ndim: int) -> list[Any]:
    given = np.asarray(3 if kernel_size is None else kernel_size)
    sizes: list[Any] = given.tolist() if given.ndim else [given.item()] * ndim
    if any(size % 2 != 1 for size in sizes):
        raise ValueError(f"kernel_size must be odd along every axis, not {sizes}")
    return sizes


@serves("signal")
def medfilt(volume: Any, kernel_size: Any = None) -> Any:
    volume = unmoved(volume)
    if volume.dtype.kind not in "iu" and volume.dtype.type not in (np.float32, np.float64):
        raise ValueError(f"medfilt takes integers, float32 and float64, not {volume.dtype}")
    volume = np.atleast_1d(as_array(volume))
    sizes = _odd_sizes(kernel_size, volume.ndim)
    if any(size > extent for size, extent in zip(sizes, volume.shape)):
        warn_at_user(f"kernel_size {sizes} exceeds the shape {volume.shape}, so every window has zeros", UserWarning)
    return median_filter(volume, sizes, mode="constant")


@serves("signal")
def medfilt2d(input: Any, kernel_size: Any = 3) -> Any:
    input = unmoved(input)
    if input.dtype.type not in (np.uint8, np.float32, np.float64):
        return medfilt(input, kernel_size)
    sizes = _odd_sizes(kernel_size, 2)
    if input.ndim != 2 or len(sizes) != 2:
        raise ValueError(f"medfilt2d takes a 2-d array and two sizes, not the shape {input.shape} and {sizes}")
    return median_filter(input, sizes, mode="constant")
