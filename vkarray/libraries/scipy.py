"""`scipy.stats` silently ignores `nan_policy` for an array of several dimensions that is not NumPy's."""

from __future__ import annotations

import importlib
from typing import Any


def tell_scipy_stats() -> None:
    """Send a VkArray down the path for ndarrays, which calls only NumPy functions that hand it back to us."""
    policy: Any = importlib.import_module("scipy.stats._axis_nan_policy")
    is_numpy = policy.is_numpy
    policy.is_numpy = lambda xp: xp.__name__ == "vkarray" or is_numpy(xp)
