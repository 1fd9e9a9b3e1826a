"""Convolution and correlation, summed directly: an FFT would lose small results beside large ones.

The matrix of windows is only ever a view, whose rows overlap.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import thresholds
from ...arrays import VkArray, arrays, cast, implements, new_array
from ...layout.views import Shape, View
from ..creation.common import positions
from ..linalg.matmul_dot_tensordot import matrix_product, summing_dtype

_BAND = 128  # Results in each row of the matrix product: the side of its largest tile.


def _padded(x: VkArray, before: int, after: int) -> Any:
    if not before + after:
        return x
    return np.concatenate([new_array(x, (before,), x.dtype), x, new_array(x, (after,), x.dtype)])


def _overlapping(x: VkArray, start: int, shape: Shape, steps: Shape) -> VkArray:
    offset, _, (stride,) = x._view
    return x._with_view(View(offset + start * stride, shape, tuple(step * stride for step in steps)))


def _by_windows(signal: VkArray, taps: VkArray, before: int, after: int) -> Any:
    """One fused sum for each result."""
    padded = _padded(signal, before, after)
    count = len(padded) - len(taps) + 1
    products = _overlapping(padded, 0, (count, len(taps)), (1, 1)) * taps
    if before + after and taps.dtype.kind in "fc":  # Padding must not make NaN of a tap that is not finite.
        index = np.int32 if len(padded) < 1 << 31 else np.int64
        source = cast(positions(signal, count), index)[:, None] + cast(positions(signal, len(taps)), index)
        products = np.where((source >= before) & (source < before + len(signal)), products, 0)  # type: ignore[assignment]
    return products.sum(1, taps.dtype)


def _by_bands(signal: VkArray, taps: VkArray, before: int, after: int) -> Any:
    """A matrix product, which uses each load many times. Each column of its band matrix has the taps one row lower."""
    count, width = before + len(signal) + after - len(taps) + 1, len(taps) + _BAND - 1
    rows = -(-count // _BAND)
    windows = _overlapping(_padded(signal, before, after + rows * _BAND - count), 0, (rows, width), (_BAND, 1))
    band = _overlapping(_padded(taps, _BAND - 1, _BAND - 1), _BAND - 1, (width, _BAND), (1, -1))
    return matrix_product(windows, band).reshape(-1)[:count].copy()


def _slide(signal: VkArray, taps: VkArray, mode: Any) -> Any:
    """The sum of products at each shift of the taps along the signal, which is at least as long."""
    dtype, reach = np.promote_types(signal.dtype, taps.dtype), len(taps) - 1
    signal, taps = (cast(x, summing_dtype(dtype)) for x in (signal, taps))
    # NumPy reads the mode, and the length of its result tells which it is.
    padding = {1: (0, 0), 2: (reach - reach // 2, reach // 2), 3: (reach, reach)}
    before, after = padding[len(np.correlate([0, 0], [0, 0], mode))]
    count = before + len(signal) + after - reach
    banded = len(taps) >= thresholds.BANDED_TAPS and count >= _BAND**2 and count * len(taps) >= thresholds.BANDED_TERMS
    # The zeros around the band would spread an infinity or a NaN to results that it has no part in.
    if banded and (dtype.kind in "biu" or np.isfinite(signal).all() & np.isfinite(taps).all()):
        return cast(_by_bands(signal, taps, before, after), dtype)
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
