"""How the results of a filter are shared among workgroups, and where a window's taps lie."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...layout.views import Shape, View, dense

_WIDTHS = 32, 16, 8  # The least length of a tile's rows. Shorter ones coalesce less well, but need less halo.


class Axis(NamedTuple):
    extent: int
    stride: int
    results: int
    width: int  # Of the window.
    before: int  # How far the first result's window starts ahead of the first element.

    @property
    def is_passive(self) -> bool:
        return (self.results, self.width, self.before) == (self.extent, 1, 0)

    def reach(self, count: int) -> int:
        """How many elements the windows of so many neighbouring results cover."""
        return min(count, self.results) + self.width - 1


def merged_axes(source: View, counts: Shape, widths: Shape, befores: Shape) -> list[Axis]:
    """As few as possible, but at least two, so that lines and images share their kernels."""
    axes: list[Axis] = []
    for axis in map(Axis, source.shape, source.strides, counts, widths, befores):
        if axis.is_passive and axis.extent == 1:
            continue
        if axes and axis.is_passive and axes[-1].is_passive and axes[-1].stride == axis.extent * axis.stride:
            extent = axes.pop().extent * axis.extent
            axis = axis._replace(extent=extent, results=extent)
        axes.append(axis)
    return [Axis(1, 0, 1, 1, 0)] * (2 - len(axes)) + axes


def reaches(axes: Sequence[Axis], tile: Sequence[int]) -> Shape:
    return tuple(map(Axis.reach, axes, tile))


def tile_shapes(axes: Sequence[Axis], size: int) -> list[Shape]:
    """Shapes of `size` results, which like their sides is a power of two. The best comes first."""
    return [_grown(axes, size, width) for width in _WIDTHS]


def _grown(axes: Sequence[Axis], size: int, width: int) -> Shape:
    """Double the side that adds least to the halo, or the last of several such."""
    tile = [1] * len(axes)

    def cost(n: int) -> tuple[bool, bool, float]:
        axis, side = axes[n], tile[n]
        growth = axis.reach(2 * side) / axis.reach(side) * -(-axis.results // (2 * side)) / -(-axis.results // side)
        return side >= axis.results, math.prod(tile[n:]) >= width or is_open(n + 1), growth

    def is_open(start: int) -> bool:
        return any(side < axis.results for side, axis in zip(tile[start:], axes[start:]))

    while math.prod(tile) < size:
        tile[min(reversed(range(len(axes))), key=cost)] *= 2
    return tuple(tile)


def tap_offsets(widths: Shape, footprint: bytes | None, block: Shape) -> NDArray[Any]:
    """From a window's first corner in a dense block, in C order. The footprint has a byte for each place."""
    places = np.nonzero(np.ones(widths, bool) if footprint is None else np.frombuffer(footprint, bool).reshape(widths))
    return np.dot(dense(block).strides, places)  # type: ignore[no-any-return]
