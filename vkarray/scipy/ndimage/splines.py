"""The coefficients of B-splines, and their values at other places than the samples."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...arrays import VkArray, as_array, cast, new_array
from ...arrays.algorithms import computed, contiguous, layout_for, strided
from ...arrays.host import downloaded
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.common.elements import DType
from ...kernels.splines.edges import Mode
from ...kernels.splines.prefilter import DOUBLE, prefilter
from ...kernels.splines.resample import Mapping, resample
from ...layout.views import Shape
from ...routines.math.real_imag_angle import from_parts
from ..serving import serves
from .arguments import delivered, mode_among, output_dtype, require_real

_MODES = {mode.name.lower().replace("_", "-"): mode for mode in Mode} | {"grid-mirror": Mode.REFLECT}
# The prefilter continues a line periodically. For the two modes that are not, SciPy first pads it by so many samples.
_PADDING = 12
_PERIODIC = {Mode.REFLECT: Mode.REFLECT, Mode.NEAREST: Mode.REFLECT, Mode.GRID_WRAP: Mode.GRID_WRAP}
_LONGEST_AXIS = 1 << 29  # Kernels count two lengths in 32 bits.
_MOST_TAPS = 1 << 17  # Of one element, which one thread adds up.
_PREFILTER, _RESAMPLE = Algorithm(prefilter), Algorithm(resample, takes_numbers=True)


class Places(NamedTuple):
    """Where the elements of a result lie in the input. See `kernels/splines/resample.py`."""

    shape: Shape
    mapping: Mapping
    terms: Sequence[float] = ()
    coordinates: VkArray | None = None
    kept: tuple[int, ...] = ()


def checked_order(order: Any, least: int = 0) -> int:
    if not least <= order <= 5:
        raise RuntimeError(f"the order of the spline must be from {least} to 5, not {order}")
    return operator.index(order)


def spline_dtype(output: Any, samples: VkArray, shape: Shape) -> DType:
    return output_dtype(output, samples.dtype, shape, is_complex=samples.dtype.kind == "c")


def _require_short(shape: Shape) -> None:
    if max(shape) > _LONGEST_AXIS:
        raise NoKernel(f"splines have at most {_LONGEST_AXIS} samples along an axis")


def _filtered(samples: VkArray, axes: Iterable[int], order: int, mode: Mode, dtype: DType) -> VkArray:
    """The coefficients are cast to `dtype` after each axis."""
    if samples.dtype.kind == "c":
        real, imag = (_filtered(x, axes, order, mode, np.finfo(dtype).dtype) for x in (samples.real, samples.imag))
        return from_parts(real, imag)
    result, shape = samples, samples.shape
    for axis in axes:
        require_real(samples.dtype, dtype)
        if samples.size and shape[axis] > 1:
            _require_short(shape)
            lines = contiguous(result, (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])))
            layout = layout_for([result], shape, DOUBLE)
            result = computed(_PREFILTER, [lines], layout, order, int(_PERIODIC.get(mode, Mode.MIRROR)))
        result = abs(cast(result, DOUBLE)) >= 1 if dtype.kind == "b" else cast(result, dtype)
    return samples.astype(dtype, order="C") if result is samples else result


@serves("ndimage")
def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> VkArray:
    """The coefficients, along one axis, of the B-spline through the samples."""
    order, samples = checked_order(order), as_array(input)
    dtype = spline_dtype(output, samples, samples.shape)
    if order < 2:
        result = samples.copy()
    else:
        result = _filtered(samples, [normalize_axis_index(axis, samples.ndim)], order, mode_among(_MODES, mode), dtype)
    return delivered(result, output, dtype)  # type: ignore[no-any-return]


@serves("ndimage")
def spline_filter(input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror") -> VkArray:
    """The coefficients of the B-spline through the samples."""
    order, samples = checked_order(order, 2), as_array(input)
    dtype = spline_dtype(output, samples, samples.shape)
    result = _filtered(samples, range(samples.ndim), order, mode_among(_MODES, mode), dtype)
    return delivered(result, output, dtype)  # type: ignore[no-any-return]


def interpolated(
    samples: VkArray, places: Places, output: Any, order: int, mode: Any, cval: Any, prefilter: Any
) -> Any:
    """What all geometric transforms come to. The arguments after `places` are SciPy's, and `order` has been checked."""
    if not (samples.ndim and places.shape):
        raise RuntimeError("the input and the result must each have at least one dimension")
    mode, cval, dtype = mode_among(_MODES, mode), downloaded(cval), spline_dtype(output, samples, places.shape)
    if samples.dtype.kind == "c":
        parts, part = ((samples.real, np.real(cval)), (samples.imag, np.imag(cval))), np.finfo(dtype).dtype
        result = from_parts(*(_values(x, places, part, order, mode, float(fill), prefilter) for x, fill in parts))
    else:
        result = _values(samples, places, dtype, order, mode, float(cval), prefilter)
    return delivered(result, output, dtype)


def _padded(samples: Any, axes: Sequence[int], mode: Mode, cval: float) -> Any:
    widths = [(_PADDING, _PADDING) if axis in axes else (0, 0) for axis in range(samples.ndim)]
    return np.pad(samples, widths, "edge") if mode is Mode.NEAREST else np.pad(samples, widths, constant_values=cval)


def _values(
    samples: VkArray, places: Places, dtype: DType, order: int, mode: Mode, cval: float, prefilter: Any
) -> VkArray:
    shape, mapping, terms, coordinates, kept = places
    require_real(samples.dtype, dtype)
    _require_short(samples.shape)
    if (order + 1) ** (samples.ndim - len(kept)) > _MOST_TAPS:
        raise NoKernel(f"a spline of order {order} in {samples.ndim} dimensions has too many terms")
    if 0 in shape:
        return new_array(samples, shape, dtype)
    padding = 0
    if not samples.size:
        samples, order = new_array(samples, tuple(max(n, 1) for n in samples.shape), DOUBLE, cval), 0
    elif prefilter and order > 1:
        axes = [axis for axis in range(samples.ndim) if axis not in kept]
        if mode in (Mode.NEAREST, Mode.GRID_CONSTANT):
            samples, padding = _padded(samples, axes, mode, cval), _PADDING
        samples = _filtered(samples, axes, order, mode, DOUBLE)
    layout = layout_for([samples] if coordinates is None else [samples, coordinates], shape, dtype)
    operands = strided(samples), None if coordinates is None else strided(coordinates)
    numbers = struct.pack(f"{2 + len(terms)}d", cval, padding, *terms)
    return computed(_RESAMPLE, operands, layout, layout.view, dtype, mapping, kept, order, int(mode), numbers=numbers)
