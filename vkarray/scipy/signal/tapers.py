"""Periodic windows by name. Those that are defaults need no SciPy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import VkArray
from ...routines.creation.common import positions
from ..serving import from_scipy
from .design import designed_once

_LONGEST_TABLE = 1 << 15
# The fraction of each that is a raised cosine. The rest is flat.
_TAPERED = {"boxcar": 0.0, "hann": 1.0, "hann_periodic": 1.0}


def named_window(name: Any, n: int, like: VkArray) -> Any:
    """An ndarray, or a formula on the device if it is long and has one."""
    is_tukey = isinstance(name, tuple) and len(name) == 2 and name[0] in ("tukey", "tukey_periodic")
    fraction = name[1] if is_tukey else _TAPERED.get(name) if isinstance(name, str) else None
    if fraction is not None:
        return _tukey(positions(like, n) if n > _LONGEST_TABLE else np.arange(n), min(fraction, 1))
    return (_kept if n <= _LONGEST_TABLE else _designed)(name, n)


def _tukey(places: Any, fraction: float) -> Any:
    n = len(places)
    if fraction <= 0 or n == 1:
        return np.ones_like(places, float)
    from_middle = abs(places * (2 * math.pi / n) - math.pi)
    return 0.5 + 0.5 * np.cos(np.maximum(from_middle - math.pi * (1 - fraction), 0) / fraction)


def _designed(name: Any, n: int) -> NDArray[Any]:
    return np.asarray(from_scipy("signal", "get_window").get_window(name, n))


_kept = designed_once(_designed)
