"""The exact Euclidean distance transform, taken one axis after another. Ties go to the lower index, as in SciPy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import VkArray, cast, new_array
from ...arrays.algorithms import computed, contiguous, layout_for
from ...arrays.repeats.replay import repeated
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.regions.nearest import LONGEST_LINE, PLACE, nearest_along
from ...routines.creation.common import positions
from ...routines.indexing.take import take_unchecked
from ..serving import serves
from .arguments import delivered, for_each_axis, is_array
from .structures import as_image

_FAR = 1 << 31  # As a uint32, the cost where no zero has been found. Any true cost can be added to it.


def _coordinate(image: VkArray, axis: int) -> Any:
    return cast(positions(image, image.shape[axis]), PLACE)[(..., *[None] * (image.ndim - axis - 1))]


def _chosen(array: Any, places: Any, axis: int) -> Any:
    """`take_along_axis`, for places that are known to be in range."""
    offsets = positions(array, array.size).reshape(array.shape)
    offsets = offsets + (places - _coordinate(array, axis)) * math.prod(array.shape[axis + 1 :])
    return take_unchecked(array.reshape(-1), offsets, 0)


def _squared(steps: Any, spacing: float, dtype: Any) -> Any:
    distance = cast(steps, dtype) * dtype(spacing)
    return distance * distance


def _nearest_zero(image: VkArray) -> Any:
    """Along the first axis. It is -1 in a line that has none."""
    own, is_set, length = _coordinate(image, 0), cast(image, bool), len(image)
    before = np.maximum.accumulate(np.where(is_set, -1, own), axis=0)
    after = np.minimum.accumulate(np.where(is_set[::-1], length, own[::-1]), axis=0)[::-1]
    return np.where((after == length) | (before >= 0) & (own - before <= after - own), before, after)


def _transform(image: VkArray, spacings: tuple[float, ...], *names: str) -> Any:
    """The "distances", the "indices" or both. With no zero at all, SciPy measures from the point (-1, 0, 0, ...)."""
    is_whole = all(x == 1 for x in spacings) and sum(n * n for n in image.shape) < _FAR
    dtype, far = (np.uint32, _FAR) if is_whole else (np.float64, math.inf)
    nearest = [_nearest_zero(image)]
    costs: Any = np.where(nearest[0] < 0, dtype(far), _squared(nearest[0] - _coordinate(image, 0), spacings[0], dtype))
    for axis in range(1, image.ndim):
        layout = layout_for([costs], image.shape, PLACE)
        nearest.append(places := computed(Algorithm(nearest_along), [contiguous(costs)], layout, axis, spacings[axis]))
        costs = _chosen(costs, places, axis) + _squared(places - _coordinate(image, axis), spacings[axis], dtype)
    nowhere, results = [-1] + [0] * (image.ndim - 1), []
    if "distances" in names:
        stray = sum(_squared(_coordinate(image, axis) - nowhere[axis], x, dtype) for axis, x in enumerate(spacings))
        results.append(np.sqrt(np.where(costs == far, stray, costs), dtype=np.float64))
    if "indices" in names:
        for axis in range(1, image.ndim):
            nearest[:axis] = [_chosen(x, nearest[axis], axis) for x in nearest[:axis]]
        results.append(np.stack([np.where(nearest[0] < 0, index, x) for index, x in zip(nowhere, nearest)]))
    return results if len(results) > 1 else results[0]


@serves("ndimage")
def distance_transform_edt(
    input: Any, sampling: Any = None, return_distances: bool = True, return_indices: bool = False,
    distances: Any = None, indices: Any = None,
) -> Any:  # fmt: skip
    names = [name for name, is_wanted in (("distances", return_distances), ("indices", return_indices)) if is_wanted]
    if not names:
        raise RuntimeError("return_distances and return_indices are both false")
    image = as_image(input)
    image = image if image.ndim else image.reshape(1)
    spacings = tuple(map(float, for_each_axis(1 if sampling is None else sampling, image.ndim)))
    forms: dict[str, Any] = {"distances": (image.shape, np.float64), "indices": ((image.ndim, *image.shape), PLACE)}
    outputs = {name: x for name, x in zip(forms, (distances, indices)) if is_array(x)}
    for name, output in outputs.items():
        if name not in names:
            raise RuntimeError(f"an array is given for {name}, but return_{name} is false")
        if (output.shape, output.dtype) != forms[name]:
            raise RuntimeError(f"the shape and dtype of {name} must be {forms[name]}, not {output.shape, output.dtype}")
    if not all(1e-100 < x < 1e100 for x in spacings):
        raise NoKernel(f"sampling {spacings} is not positive, or its squares may leave the range of floats")
    if max(image.shape[1:], default=0) > LONGEST_LINE:
        raise NoKernel(f"only the first axis may be longer than {LONGEST_LINE}")
    if not image.size:
        results = [new_array(image, *forms[name]) for name in names]
    elif len(names) == 1:
        results = [repeated(_transform, image, spacings, *names)]
    else:  # A trace for each would do their common work twice.
        results = _transform(image, spacings, *names)
    results = [delivered(x, outputs.get(name), x.dtype) for name, x in zip(names, results)]
    returned = tuple(x for name, x in zip(names, results) if name not in outputs)
    return returned if len(returned) > 1 else next(iter(returned), None)
