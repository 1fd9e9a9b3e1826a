"""Which bases `--float32` has narrowed.

A narrowed base has float32 or complex64 elements on the device, and float64 or complex128 ones everywhere else: in what
the script sees, and in its mirror on the host. Views count in elements, so the same view serves both sides.
"""

from __future__ import annotations

import sys
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from ..arrays import VkArray, supported
from ..graph import Base
from ..kernels.common.elements import DType

SINGLE = {supported(np.float64): supported(np.float32), supported(np.complex128): supported(np.complex64)}
DOUBLE = {single: double for double, single in SINGLE.items()}
_NOTICE = "vkarray: --float32 has rounded large float64 or complex128 arrays to single precision (about 7 digits)"

enabled = False
narrowed: WeakSet[Base] = WeakSet()
_announced = False


def announce() -> None:
    """Say that precision has been given up. A script may have pointed `sys.stderr` at a file of its own."""
    global _announced
    if not _announced and sys.__stderr__:
        _announced = True
        print(_NOTICE, file=sys.__stderr__)


def device_dtype(dtype: DType) -> DType:
    """The dtype in which the device holds what the script sees as this one."""
    if dtype.names:
        return dtype
    return SINGLE.get(dtype, supported(dtype)) if enabled else supported(dtype)


def seen_dtype(x: VkArray) -> DType:
    """The dtype that the array would have under `python`."""
    return DOUBLE[x._dtype] if enabled and x._base in narrowed else x._dtype


def widened(host: Any, base: Base) -> Any:
    """An ndarray or a scalar that was downloaded from this base, as the script sees it."""
    return host.astype(DOUBLE[host.dtype]) if enabled and base in narrowed else host


def rounded(host: NDArray[Any]) -> NDArray[Any]:
    """A copy in single precision. The script did not ask for this cast, so its `np.seterr` must not stop it."""
    announce()
    with np.errstate(all="ignore", over="warn"):
        return host.astype(np.complex64 if host.dtype.kind == "c" else np.float32)
