"""Grids of indices, and the way between an element's indices and its number."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, arrays, as_array, cast, deliver, implements
from ...layout.views import as_order, broadcast_shapes
from ..creation.common import as_shape, placed
from ..creation.meshgrid_fromfunction import index_grids, meshgrid
from ..creation.zeros_ones_empty_full import zeros
from ..sorting.nonzero_argwhere import flatnonzero
from .bounds import extremes


@implements(np.ix_)
def ix_(*args: Any) -> tuple[VkArray, ...]:
    lines = []
    for given, line in zip(args, arrays(*args)):
        if line.ndim != 1:
            raise ValueError("Cross index must be 1 dimensional")
        if not line.size and not isinstance(given, VkArray | np.ndarray):
            line = cast(line, np.intp)
        lines.append(flatnonzero(line) if line.dtype == bool else line)
    return meshgrid(*lines, copy=False, sparse=True, indexing="ij")


@implements(np.indices)
def indices(dimensions: Any, dtype: DTypeLike = int, sparse: bool = False) -> Any:
    grids = index_grids(dimensions, dtype, sparse=sparse)
    if sparse:
        return grids
    return placed(as_array(grids), dtype, None) if grids else zeros(0, dtype)


def _as_indices(objects: Sequence[Any]) -> list[VkArray]:
    members = arrays(*objects)
    if any(x.dtype.kind not in "biu" for x in members):
        raise TypeError("only int indices permitted")
    return [cast(x, np.intp) for x in members]


def _steps(shape: tuple[int, ...], order: str) -> list[int]:
    if math.prod(shape) > np.iinfo(np.intp).max:
        raise ValueError(f"an array of shape {shape} would have more elements than an index can count")
    in_c_order = as_order(order, "CF") == "C"
    return [math.prod(shape[axis + 1 :] if in_c_order else shape[:axis]) for axis in range(len(shape))]


@implements(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    shape = as_shape(dims)
    modes = list(mode) if isinstance(mode, list | tuple) else [mode] * len(shape)
    if len(multi_index) != len(shape) or len(modes) != len(shape):
        raise ValueError(f"multi_index, and mode if it is a sequence, must have length {len(shape)} for shape {shape}")
    if not {"raise", "wrap", "clip"}.issuperset(modes):
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    members = _as_indices(list(multi_index))
    if math.prod(broadcast_shapes(*(x.shape for x in members))):
        if 0 in shape:
            raise ValueError(f"an array of shape {shape} has no elements to index")
        strict = [axis for axis, mode in enumerate(modes) if mode == "raise"]
        for axis, (lowest, highest) in zip(strict, extremes([members[axis] for axis in strict])):
            if lowest < 0 or highest >= shape[axis]:
                raise ValueError("invalid entry in coordinates array")
    terms = [
        (x % n if mode == "wrap" else x.clip(0, n - 1) if mode == "clip" else x) * step
        for x, n, mode, step in zip(members, shape, modes, _steps(shape, order))
    ]
    return deliver(as_array(sum(terms)))


@implements(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Any, ...]:
    (numbers,), shape = _as_indices([indices]), as_shape(shape)
    if not shape and numbers.ndim:
        raise ValueError("multiple indices are not supported for 0d arrays")
    steps, size = _steps(shape, order), math.prod(shape)
    if numbers.size:
        for number in extremes([numbers if isinstance(indices, VkArray | list | tuple) else np.asarray(indices)])[0]:
            if not 0 <= number < size:
                raise ValueError(f"index {number} is out of bounds for array with size {size}")
    return tuple(numbers // step % n for step, n in zip(steps, shape))
