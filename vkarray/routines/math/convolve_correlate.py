"""Convolution and correlation, summed directly: an FFT would lose small results beside large ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import thresholds
from ...arrays import VkArray, arrays, cast, implements, new_array
from ...arrays.algorithms import computed, layout_for, strided
from ...graph import Algorithm
from ...kernels.matmul.sliding import can_slide, share_count, slide
from ...layout.views import View, dense
from ..creation.common import positions
from ..linalg.matmul_dot_tensordot import summing_dtype


def _padded(x: VkArray, before: int, after: int) -> Any:
    if not before + after:
        return x
    return np.concatenate([new_array(x, (before,), x.dtype), x, new_array(x, (after,), x.dtype)])


def _by_windows(signal: VkArray, taps: VkArray, before: int, after: int) -> Any:
    """One fused sum for each result. The matrix of windows is only a view, whose rows overlap."""
    padded = _padded(signal, before, after)
    count = len(padded) - len(taps) + 1
    offset, _, strides = padded._view
    products = padded._with_view(View(offset, (count, len(taps)), strides * 2)) * taps
    if before + after and taps.dtype.kind in "fc":  # Padding must not make NaN of a tap that is not finite.
        index = np.int32 if len(padded) < 1 << 31 else np.int64
        source = cast(positions(signal, count), index)[:, None] + cast(positions(signal, len(taps)), index)
        products = np.where((source >= before) & (source < before + len(signal)), products, 0)
    return products.sum(1, taps.dtype)


def _by_tiles(signal: VkArray, taps: VkArray, before: int, count: int) -> Any:
    """A kernel that uses each load many times."""
    shape = share_count(count, len(taps)), count
    layout = layout_for([signal, taps], shape if shape[0] > 1 else (count,), taps.dtype)
    shares = computed(Algorithm(slide), [strided(signal), strided(taps)], layout, dense((before + 1,)), dense(shape))
    return shares.sum(0, taps.dtype) if shares.ndim > 1 else shares


def _slide(signal: VkArray, taps: VkArray, mode: Any) -> Any:
    """The sum of products at each shift of the taps along the signal, which is at least as long."""
    dtype, reach = np.promote_types(signal.dtype, taps.dtype), len(taps) - 1
    signal, taps = (cast(x, summing_dtype(dtype)) for x in (signal, taps))
    # NumPy reads the mode, and the length of its result tells which it is.
    padding = {1: (0, 0), 2: (reach - reach // 2, reach // 2), 3: (reach, reach)}
    before, after = padding[len(np.correlate([0, 0], [0, 0], mode))]
    count = before + len(signal) + after - reach
    is_long = len(taps) >= thresholds.TILED_TAPS and count * len(taps) >= thresholds.TILED_TERMS
    if is_long and count >= thresholds.TILED_RESULTS and can_slide(taps.device, taps.dtype):
        return cast(_by_tiles(signal, taps, before, count), dtype)
    return cast(_by_windows(signal, taps, before, after), dtype)


def _vectors(a: Any, v: Any) -> list[VkArray]:
    pair = arrays(a, v)
    for name, x in zip("av", pair):
        if x.ndim != 1 or not x.size:
            raise ValueError(f"{name} must be a 1-d array that is not empty, but has shape {x.shape}")
    return pair


@implements(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    a, v = _vectors(a, v)
    return _slide(a, v.conj(), mode) if len(a) >= len(v) else _slide(v.conj(), a, mode)[::-1].copy()


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    longer, shorter = sorted(_vectors(*map(np.atleast_1d, arrays(a, v))), key=len, reverse=True)
    return _slide(longer, shorter[::-1], mode)
