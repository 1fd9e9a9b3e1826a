"""Erosion and dilation of binary images, and what is made of them.

`brute_force` chooses between two of SciPy's methods that give the same result, so it changes nothing here.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast, new_array
from ...arrays.algorithms import computed, contiguous, layout_for
from ...arrays.repeats.replay import repeated
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.regions.erosion import Sweep, can_sweep, sweep
from ..serving import serves
from ..tables import constant
from .arguments import chosen_axes, delivered, for_each_axis, is_array, mirrored_origin, output_dtype, require_real
from .components import flooded, is_symmetric
from .structures import as_image, neighbourhood

_FIRST_BATCH, _LONGEST_BATCH = 16, 128  # Sweeps between two looks at whether the image still changes.
_ERODE, _DILATE = False, True


class _Element:
    """A structure, with an axis for each of an image's. One that is on the device stays there."""

    def __init__(self, image: VkArray, structure: Any, origin: Any, axes: Any) -> None:
        self._axes = axes = chosen_axes(axes, image.ndim)
        if not isinstance(structure, VkArray):
            structure = neighbourhood(len(axes)) if structure is None else np.asarray(structure, bool)
        if structure.ndim != len(axes):
            raise RuntimeError(f"structure has {structure.ndim} dimensions, but is to be applied along {len(axes)}")
        if not structure.size:
            raise RuntimeError(f"structure has no elements: its shape is {structure.shape}")
        self._origins, self._sides = [*map(operator.index, for_each_axis(origin, len(axes)))], structure.shape
        if len(axes) < image.ndim:
            structure = np.expand_dims(structure, [axis for axis in range(image.ndim) if axis not in axes])
        else:  # SciPy then pays no heed to their order.
            self._axes = tuple(sorted(axes))
        self.flags = structure if structure.ndim else structure.reshape(1)
        if not can_sweep(self.flags.shape):
            raise NoKernel(f"a structure of shape {structure.shape} is too large")

    def sweep(self, dilates: bool) -> Sweep:
        centre = [side // 2 for side in self.flags.shape]
        for axis, origin, side in zip(self._axes, self._origins, self._sides):
            centre[axis] += mirrored_origin(side, origin) if dilates else origin
        if not all(0 <= index < side for index, side in zip(centre, self.flags.shape)):
            # SciPy does not refuse all of these, but may then read outside the image.
            raise IndexError(f"origin {self._origins} lies outside a structure of shape {self._sides}")
        return dilates, tuple(centre)

    def as_connectivity(self, centre: tuple[int, ...]) -> Any:
        """The flags on the host, if they join each pixel to itself and, both ways, to some that are next to it."""
        if any((side, index) not in ((1, 0), (3, 1)) for side, index in zip(self.flags.shape, centre)):
            return None
        flags = np.asarray(self.flags).astype(bool)
        return flags if flags[centre] and is_symmetric(flags) else None


def _swept(
    image: VkArray, flags: VkArray, mask: VkArray | None, sweeps: tuple[Sweep, ...], repeats: int, border: bool
) -> VkArray:
    shape = image.shape or (1,)
    operands = [contiguous(image, shape, bool), contiguous(flags, dtype=bool)]
    changeable = None if mask is None else contiguous(mask, shape, bool)
    layout = layout_for([image], image.shape, bool)
    return computed(Algorithm(sweep), [*operands, changeable], layout, sweeps, repeats, border)


def _settled(image: VkArray, element: _Element, mask: Any, each: Sweep, iterations: int, border: bool) -> Any:
    """Sweep until nothing changes, or at most `iterations` times if that is positive."""
    flags, (dilates, centre) = constant(element.flags, image), each
    if iterations < 1 and image.ndim and (connectivity := element.as_connectivity(centre)) is not None:
        # What one sweep changes spreads through the whole of its component of the mask.
        once = repeated(_swept, image, flags, mask, (each,), 1, border)
        region = np.ones_like(once) if mask is None else mask
        return once | flooded(region, once, connectivity) if dilates else once & ~flooded(region, ~once, connectivity)
    done, batch = 0, _FIRST_BATCH
    while not 0 < iterations - done <= batch:
        before = repeated(_swept, image, flags, mask, (each,), batch - 1, border)
        image = repeated(_swept, before, flags, mask, (each,), 1, border)
        if not (image != before).any():
            return image
        done, batch = done + batch, min(2 * batch, _LONGEST_BATCH)
    return repeated(_swept, image, flags, mask, (each,), iterations - done, border)


def _morphed(
    steps: tuple[bool, ...], input: Any, structure: Any, origin: Any, axes: Any, iterations: Any = 1, mask: Any = None,
    border_value: Any = 0,
) -> Any:  # fmt: skip
    iterations, border, image = operator.index(iterations), bool(operator.index(border_value)), as_image(input)
    require_real(image.dtype, for_complex=TypeError)
    element = _Element(image, structure, origin, axes)
    if mask is not None and (mask := as_array(mask, image)).shape != image.shape:
        raise RuntimeError(f"mask has shape {mask.shape}, but input has shape {image.shape}")
    sweeps = tuple(map(element.sweep, steps))
    if not image.size:
        return new_array(image, image.shape, bool)
    if 1 <= iterations <= _LONGEST_BATCH:
        return repeated(_swept, image, constant(element.flags, image), mask, sweeps, iterations, border)
    for each in sweeps:
        image = _settled(image, element, mask, each, iterations, border)
    return image


def _given(result: Any, output: Any) -> Any:
    """As in SciPy, an `output` that is not an array is ignored."""
    if not is_array(output):
        return result
    require_real(output.dtype, for_complex=TypeError)
    return delivered(result, output, output_dtype(output, bool, result.shape))


@serves("ndimage")
def binary_erosion(
    input: Any, structure: Any = None, iterations: int = 1, mask: Any = None, output: Any = None, border_value: int = 0,
    origin: Any = 0, brute_force: bool = False, *, axes: Any = None,
) -> Any:  # fmt: skip
    return _given(_morphed((_ERODE,), input, structure, origin, axes, iterations, mask, border_value), output)


@serves("ndimage")
def binary_dilation(
    input: Any, structure: Any = None, iterations: int = 1, mask: Any = None, output: Any = None, border_value: int = 0,
    origin: Any = 0, brute_force: bool = False, *, axes: Any = None,
) -> Any:  # fmt: skip
    return _given(_morphed((_DILATE,), input, structure, origin, axes, iterations, mask, border_value), output)


@serves("ndimage")
def binary_opening(
    input: Any, structure: Any = None, iterations: int = 1, output: Any = None, origin: Any = 0, mask: Any = None,
    border_value: int = 0, brute_force: bool = False, *, axes: Any = None,
) -> Any:  # fmt: skip
    return _given(_morphed((_ERODE, _DILATE), input, structure, origin, axes, iterations, mask, border_value), output)


@serves("ndimage")
def binary_closing(
    input: Any, structure: Any = None, iterations: int = 1, output: Any = None, origin: Any = 0, mask: Any = None,
    border_value: int = 0, brute_force: bool = False, *, axes: Any = None,
) -> Any:  # fmt: skip
    return _given(_morphed((_DILATE, _ERODE), input, structure, origin, axes, iterations, mask, border_value), output)


@serves("ndimage")
def binary_hit_or_miss(
    input: Any, structure1: Any = None, structure2: Any = None, output: Any = None, origin1: Any = 0,
    origin2: Any = None, *, axes: Any = None,
) -> Any:  # fmt: skip
    image = as_image(input)
    if structure2 is None:
        hit = neighbourhood(len(chosen_axes(axes, image.ndim))) if structure1 is None else structure1
        structure2 = np.logical_not(hit)
    hits = _morphed((_ERODE,), image, structure1, origin1, axes)
    origin2 = origin1 if origin2 is None else origin2
    misses = _morphed((_ERODE,), np.logical_not(image), structure2, origin2, axes, border_value=1)
    result = _given(hits & misses, output)
    return None if result is output else result


@serves("ndimage")
def binary_propagation(
    input: Any, structure: Any = None, mask: Any = None, output: Any = None, border_value: int = 0, origin: Any = 0,
    *, axes: Any = None,
) -> Any:  # fmt: skip
    return _given(_morphed((_DILATE,), input, structure, origin, axes, -1, mask, border_value), output)


@serves("ndimage")
def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    background = ~cast(as_image(input), bool)
    outside = _morphed((_DILATE,), np.zeros_like(background), structure, origin, axes, -1, background, 1)
    result = _given(~outside, output)
    return None if result is output else result
