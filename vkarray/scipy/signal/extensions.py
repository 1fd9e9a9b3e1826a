"""Continuing signals beyond both ends of their last axis. The modes have the names that `upfirdn` gives them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import cast, new_array
from ...routines.creation.common import positions
from ...routines.linalg.common import real_dtype

MODES = ("constant", "wrap", "edge", "smooth", "symmetric", "reflect", "antisymmetric", "antireflect", "line")
# The modes as `filtfilt` and `stft` name them.
PARITIES = {"even": "reflect", "odd": "antireflect", "constant": "edge"}


def with_zeros(x: Any, before: int, after: int) -> Any:
    return extended(x, before, after, "constant")


def mirrored(x: Any, margin: int, parity: str | None) -> Any:
    """At both ends, and in the signal's own dtype as in SciPy. So an odd extension of integers can wrap around."""
    if parity is None:
        return x
    return extended(cast(x, int) if x.dtype == bool else x, margin, margin, PARITIES[parity])


def extended(x: Any, before: int, after: int, mode: str, cval: Any = 0) -> Any:
    if not before + after:
        return x
    n = x.shape[-1]
    if mode == "constant":
        head, tail = (new_array(x, (*x.shape[:-1], count), x.dtype, cval) for count in (before, after))
    elif mode in ("smooth", "line") and n > 1:
        head, tail = _ramps(x, before, after, mode)
    elif mode == "antisymmetric":
        period = np.concatenate([x, -x[..., ::-1]], axis=-1)
        return extended(period, before, max(after - n, 0), "wrap")[..., : before + n + after]
    else:
        options: dict[str, Any] = {"mode": "edge" if mode in ("smooth", "line") else mode}
        if mode == "antireflect":
            options = {"mode": "reflect", "reflect_type": "odd"}
        return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(before, after)], **options)
    return np.concatenate([head, x, tail], axis=-1)


def _ramps(x: Any, before: int, after: int, mode: str) -> tuple[Any, Any]:
    """Straight lines, with the slope at each end or with that from one end to the other."""
    first, last = x[..., :1], x[..., -1:]
    if mode == "smooth":
        slopes = x[..., 1:2] - first, last - x[..., -2:-1]
    else:
        slopes = ((last - first) / (x.shape[-1] - 1),) * 2
    back, on = (cast(positions(x, count), real_dtype(x.dtype)) + 1 for count in (before, after))
    return first - back[::-1] * slopes[0], last + on * slopes[1]
