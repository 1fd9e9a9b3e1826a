"""What all filters share: the rules for windows, origins and modes, and one pass of a window over an array."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import VkArray, cast, new_array
from ...arrays.algorithms import computed, contiguous, layout_for, strided
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.common.elements import DType
from ...kernels.filters.borders import Border
from ...kernels.filters.folds import Fold
from ...kernels.filters.sweep import Stencil, can_sweep, sweep
from ...layout.views import Shape, dense
from .arguments import delivered, for_each_axis, mode_among, on_all_axes, output_dtype, require_real

_SWEEP = Algorithm(sweep)
_BYTE = np.dtype(np.uint8)
_BORDERS = {border.name.lower(): border for border in Border}
_BORDERS |= {"grid-constant": Border.CONSTANT, "grid-wrap": Border.WRAP, "grid-mirror": Border.REFLECT}

Pass = Callable[[VkArray, DType], VkArray]  # Gives a new array of that dtype.


def border_of(mode: Any) -> Border:
    return mode_among(_BORDERS, mode)


def stored_as(dtype: DType) -> DType:
    """SciPy's filters take a boolean for a byte, so that 0.5 is stored as False and a sum of True can be 2."""
    return _BYTE if dtype.kind == "b" else dtype


def filter_dtype(output: Any, input: VkArray, *, is_complex: bool = False) -> DType:
    dtype = output_dtype(output, input.dtype, input.shape, is_complex=is_complex)
    if isinstance(output, str) and dtype.kind == "b":
        raise RuntimeError(f"an output that is named by a string must be a number, not {output!r}")
    return dtype


def reach_back(width: int, origin: Any) -> int:
    """How many elements of a window come before the one that it is placed on."""
    if not 0 <= (before := width // 2 + operator.index(origin)) < width:
        raise ValueError(f"a window of {width} allows origins from {-(width // 2)} to {(width - 1) // 2}, not {origin}")
    return before


def placed(shape: Shape, origin: Any, axes: Sequence[int], ndim: int) -> tuple[Shape, list[Any]]:
    """A window's widths and origins for every axis. As in SciPy, its own axes go to `axes` in ascending order."""
    origins = for_each_axis(origin, len(axes))
    if len(shape) != len(axes) or 0 in shape:
        raise RuntimeError(f"a window over {len(axes)} axes must have as many, and no empty one, not the shape {shape}")
    if len(axes) == ndim:
        return shape, origins
    return tuple(on_all_axes(shape, sorted(axes), ndim, 1)), on_all_axes(origins, axes, ndim, 0)


def as_element(number: Any, dtype: DType) -> bytes:
    """Converted as C converts a double, without regard to range."""
    number = float(number)
    if dtype == np.float64 or not number:
        return np.array(number, dtype).tobytes()
    with np.errstate(all="ignore"):
        return np.array(number).astype(np.int64 if dtype.kind == "u" and number < 0 else dtype).astype(dtype).tobytes()


def swept(
    source: VkArray, fold: Fold, stencil: Stencil, dtype: DType, table: VkArray | None = None,
    shape: Shape | None = None,
) -> VkArray:  # fmt: skip
    """The fold of each window, in a new array that by default has the source's shape."""
    result = dense(source.shape if shape is None else shape)
    if not result.size:
        return new_array(source, result.shape, dtype)
    if not can_sweep(source.device.adapter.target.loop_limit, fold, stencil.taps):
        raise NoKernel(f"a window of {stencil.taps} elements takes longer loops than this driver runs")
    operands = [strided(source), None if table is None else contiguous(table)]
    return computed(_SWEEP, operands, layout_for([source], result.shape, dtype), fold, stencil, result, dtype)


def filtered(
    input: VkArray, dtype: DType, fold: Fold, widths: Shape, origins: Iterable[Any], mode: Any, cval: Any,
    table: VkArray | None = None, footprint: NDArray[np.bool] | None = None,
) -> VkArray:  # fmt: skip
    """`swept`, from the arguments of `ndimage`."""
    befores, border = tuple(map(reach_back, widths, origins)), border_of(mode)
    require_real(input.dtype, dtype)
    taps = None if footprint is None or footprint.all() else (footprint != 0).tobytes()
    return swept(input, fold, Stencil(widths, befores, border, as_element(cval, fold.dtype), taps), dtype, table)


def along(
    input: VkArray, dtype: DType, fold: Fold, axis: int, width: Any, origin: Any, mode: Any, cval: Any,
    table: VkArray | None = None,
) -> VkArray:  # fmt: skip
    """`filtered`, for a window along one axis."""
    if (width := operator.index(width)) < 1:
        raise RuntimeError(f"a window needs at least one element, not {width}")
    widths, origins = on_all_axes([width], [axis], input.ndim, 1), on_all_axes([origin], [axis], input.ndim, 0)
    return filtered(input, dtype, fold, tuple(widths), origins, mode, cval, table)


def in_passes(input: VkArray, passes: Sequence[Pass], output: Any, dtype: DType) -> Any:
    """Each pass rounds to the output's dtype. With none, the output is a copy."""
    result = input if passes else cast(input, dtype).copy()
    for one in passes:
        result = one(result, stored_as(dtype))
    return delivered(result, output, dtype)
