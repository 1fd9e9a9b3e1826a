"""Whether two arrays have bytes in common."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import VkArray, implements


def _laid_over(a: Any, b: Any) -> list[NDArray[Any]]:
    """Two ndarrays that overlap just as these arrays do. Their memory is never touched, so it takes no room."""
    if not isinstance(a, VkArray) and not isinstance(b, VkArray):
        return [a, b]
    if not (isinstance(a, VkArray) and isinstance(b, VkArray) and a._base is b._base and a.size and b.size):
        return [np.empty(0), np.empty(0)]
    memory = np.empty(a._base.layout.nbytes, np.uint8)
    return [np.ndarray(x.shape, x.dtype, memory, x._view.offset * x.itemsize, x.strides) for x in (a, b)]


@implements(np.shares_memory)
def shares_memory(a: Any, b: Any, /, max_work: Any = -1) -> bool:
    first, second = _laid_over(a, b)
    return np.shares_memory(first, second, max_work)


@implements(np.may_share_memory)
def may_share_memory(a: Any, b: Any, /, max_work: Any = 0) -> bool:
    first, second = _laid_over(a, b)
    return np.may_share_memory(first, second, max_work)
