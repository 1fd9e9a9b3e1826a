"""Finite filters along the last axis, on which `lfilter`, `upfirdn` and `savgol_filter` are built."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import thresholds
from ...arrays import VkArray, cast, new_array
from ...arrays.algorithms import computed, contiguous, layout_for, strided
from ...graph import Algorithm
from ...kernels.signal.polyphase import Rates, polyphase
from ...layout.views import copy_order
from ..tables import constant
from .extensions import extended, with_zeros

_POLYPHASE = Algorithm(polyphase)


def filtered(x: VkArray, taps: Any, rates: Rates, count: int, mode: str = "constant", cval: Any = 0) -> Any:
    """`count` results for each line, which is continued as `mode` says. `x` has the dtype of the result."""
    shape, (up, down, first) = (*x.shape[:-1], count), rates
    if not x.size or not count:
        return new_array(x, shape, x.dtype)
    taps = constant(taps, x, x.dtype if taps.dtype.kind == "c" else np.finfo(x.dtype).dtype)
    before = max(0, -((first - len(taps) + 1) // up))
    after = max(0, (first + (count - 1) * down) // up + 1 - x.shape[-1])
    if mode != "constant" or cval != 0:
        x = extended(x, before, after, mode, cval)
        return filtered(x, taps, rates._replace(first=first + before * up), count)
    is_long = thresholds.SLIDING_TAPS <= len(taps) <= count and x.size >= thresholds.TILED_TERMS
    if up == down == 1 and is_long and abs(x.strides[-1]) == x.itemsize and taps.dtype == x.dtype:
        return _end_to_end(with_zeros(x, before, after)[..., first + before - len(taps) + 1 :], taps, count)
    layout = layout_for([x], shape, x.dtype, copy_order(x._view))
    return computed(_POLYPHASE, [strided(x), contiguous(taps)], layout, rates, layout.view)


def _end_to_end(x: Any, taps: VkArray, count: int) -> Any:
    """Lines that have their margins are one long signal to `np.convolve`, whose kernel uses each load many times."""
    sums = cast(np.convolve(x.ravel(), taps), x.dtype)[len(taps) - 1 :]  # type: ignore[arg-type]
    return sums.reshape(x.shape)[..., :count]
