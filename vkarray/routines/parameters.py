"""Arguments that describe an operation, such as ranks, spacings and coefficients, rather than hold its data."""

from __future__ import annotations

from typing import Any

from ..arrays import VkArray, as_array
from ..arrays.convert import array_of, holds_arrays


def parameter(x: Any) -> Any:
    """An array, left on the host if it is there: checking it then needs no wait, and its elements no upload."""
    on_device = isinstance(x, VkArray) or (isinstance(x, list | tuple) and holds_arrays(x))
    return as_array(x) if on_device else array_of(x)
