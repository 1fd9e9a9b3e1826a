"""Connected components: `label`, and the flooding that propagation rests on."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import VkArray, cast, new_array
from ...arrays.algorithms import computed_together, contiguous, layout_for
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.regions.components import LABEL, number_components, seeded_components
from ..serving import serves
from ..tables import constant
from .arguments import delivered, is_array, output_dtype
from .structures import as_image, neighbourhood


def is_symmetric(structure: NDArray[np.bool]) -> bool:
    flags = structure.tobytes()
    return flags == flags[::-1]


def _search(algorithm: Callable[..., Any], images: list[VkArray], structure: NDArray[np.bool], dtype: Any) -> list[Any]:
    """The result of one of the algorithms on components, and its report. The structure's sides are 1 or 3."""
    like, middle = images[0], structure.size // 2
    steps = np.argwhere(structure)[: np.count_nonzero(structure.ravel()[:middle])] - np.array(structure.shape) // 2
    neighbours = contiguous(constant(steps, like, np.int32)) if len(steps) else None
    along_rows = structure.shape[-1] == 3 and bool(structure.flat[middle - 1])
    layouts = [layout_for(images, like.shape, dtype), layout_for([like], (2,), np.uint32)]
    operands = [*(contiguous(x, dtype=bool) for x in images), neighbours]
    return computed_together(Algorithm(algorithm), operands, layouts, along_rows)


def _count(report: VkArray) -> int:
    was_cut_short, count = report.tolist()
    if was_cut_short:
        raise NoKernel("a component is too tangled for this driver's limit on loops")
    return int(count)


def flooded(region: VkArray, seeds: VkArray, structure: NDArray[np.bool]) -> VkArray:
    """The components of the region that hold a seed, under a symmetric structure."""
    result, report = _search(seeded_components, [region, seeds], structure, bool)
    if region.device.adapter.target.loop_limit:
        _count(report)
    return result  # type: ignore[no-any-return]


def _fastest_axis(output: Any) -> int:
    """SciPy numbers components as it meets them, and takes lines along the axis of the output's shortest stride."""
    strides = output.strides if is_array(output) else ()
    return min((axis for axis, n in enumerate(strides) if n > 0), key=strides.__getitem__, default=-1)


def _greatest_label(dtype: np.dtype[Any]) -> int:
    if dtype.kind in "iu":
        return int(np.iinfo(dtype).max)
    return 1 if dtype.kind == "b" else 2 << np.finfo(dtype).nmant


@serves("ndimage")
def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """Number the connected components. Their count is a Python integer, so this waits for the device."""
    image: Any = as_image(input)
    if image.dtype.kind == "c" or image.dtype == np.float16:
        raise TypeError(f"an image of {image.dtype} cannot be labelled; cast it to bool")
    structure = neighbourhood(image.ndim) if structure is None else np.asarray(structure).astype(bool)
    if structure.ndim != image.ndim:
        raise RuntimeError(f"structure has {structure.ndim} dimensions, but input has {image.ndim}")
    if structure.shape != (3,) * image.ndim:
        raise ValueError(f"structure must have 3 elements along each axis, but has shape {structure.shape}")
    if is_array(output) and output.shape != image.shape:
        raise ValueError(f"output has shape {output.shape}, but input has shape {image.shape}")
    dtype = output_dtype(output, LABEL, image.shape)
    if not image.size:
        labels, count = new_array(image, image.shape, dtype), 0
    elif not image.ndim:
        labels, count = cast(image[...], bool).copy(), int(bool(image))
    elif not is_symmetric(structure):
        raise AssertionError("structure must be symmetric about its centre")
    else:
        axis = _fastest_axis(output)
        if is_turned := axis % image.ndim != image.ndim - 1:
            image, structure = np.moveaxis(image, axis, -1), np.moveaxis(structure, axis, -1)
        labels, report = _search(number_components, [image], structure, LABEL)
        labels, count = np.moveaxis(labels, -1, axis) if is_turned else labels, _count(report)
    if count > _greatest_label(dtype):
        raise RuntimeError(f"{dtype} cannot hold the labels of {count} components")
    labels = delivered(labels, output, dtype)
    return count if is_array(output) else (labels, count)
