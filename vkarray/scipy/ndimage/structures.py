"""Structuring elements, which are small tables on the host, and the binary images that they are applied to."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import VkArray, as_array
from ...caches import cached
from ...errors import NoKernel
from .arguments import for_each_axis

_MOST_PIXELS = (1 << 31) - 3


def generate_binary_structure(rank: int, connectivity: int) -> NDArray[np.bool]:
    """The neighbours that are reached by a step along at most `connectivity` axes, as an ndarray."""
    return neighbourhood(max(rank, 0), max(connectivity, 1)).copy()


@cached(32)
def neighbourhood(rank: int, connectivity: int = 1) -> NDArray[np.bool]:
    """It is shared, and must not be changed."""
    return np.asarray((np.indices((3,) * rank) != 1).sum(axis=0) <= connectivity)


def iterate_structure(structure: Any, iterations: int, origin: Any = None) -> Any:
    """The structure whose one dilation does as much as so many with this one, as an ndarray."""
    structure = np.array(structure)
    if iterations < 2:
        return structure
    grown, taps = structure != 0, np.argwhere(structure)
    for _ in range(iterations - 1):
        smaller, grown = grown, np.zeros([n + m - 1 for n, m in zip(grown.shape, structure.shape)], bool)
        for tap in taps:
            grown[tuple(map(slice, tap, tap + smaller.shape))] |= smaller
    return grown if origin is None else (grown, [iterations * x for x in for_each_axis(origin, structure.ndim)])


def as_image(input: Any) -> VkArray:
    """An array of which only the zeros matter, and which is small enough for indices of 32 bits."""
    image = as_array(input)
    if image.size > _MOST_PIXELS:
        raise NoKernel(f"an image may have {_MOST_PIXELS} elements, not {image.size}")
    return image
