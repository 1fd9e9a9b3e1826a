"""Views that repeat their elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, implements
from ...layout.views import broadcast_shapes
from ..creation.common import as_shape
from .common import side_by_side


@implements(np.broadcast_to)
def broadcast_to(array: Any, shape: Any, subok: bool = False) -> VkArray:
    source = as_array(array)
    return source._with_view(source._view.broadcast(as_shape(shape)), writeable=False)


@implements(np.broadcast_arrays)
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Any, ...]:
    members = side_by_side(*args)
    common = broadcast_shapes(*(x.shape for x in members))
    return tuple(x if x.shape == common else np.broadcast_to(x, common) for x in members)
