"""What the functions that rearrange arrays share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import VkArray, arrays, as_array
from ...arrays.convert import holds_arrays
from ...arrays.host import is_numeric


def stand_in(array: VkArray) -> NDArray[Any]:
    """An ndarray of the same shape that takes no memory, for NumPy to check arguments against."""
    return np.ndarray(array.shape, array.dtype, bytes(16), strides=(0,) * array.ndim)


def side_by_side(*objects: Any) -> list[Any]:
    """`arrays`, for a function that never combines its arguments. Labels or dates beside a VkArray stay in NumPy."""
    like = next((x for x in objects if isinstance(x, VkArray)), None)
    if like is None:
        return arrays(*objects)
    given = [x if holds_arrays([x]) else np.asanyarray(x) for x in objects]
    return [x if isinstance(x, np.ndarray) and not is_numeric(x.dtype) else as_array(x, like) for x in given]


def along(array: VkArray, axis: int, key: Any) -> VkArray:
    """A subscript of one axis."""
    return array[(*[slice(None)] * (axis % array.ndim), key)]
