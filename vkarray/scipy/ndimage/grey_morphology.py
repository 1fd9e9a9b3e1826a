"""Grey-scale morphology: erosion, dilation, and what is composed of the two."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...arrays import VkArray, as_array
from ...arrays.host import downloaded
from ..serving import serves
from .arguments import chosen_axes, delivered, for_each_axis, is_array, mirrored_origin
from .rank_filters import extreme
from .sweeping import filter_dtype, stored_as


class _Element(NamedTuple):
    """A structuring element, with how it is applied."""

    size: Any
    footprint: Any
    structure: Any
    mode: Any
    cval: Any
    origin: Any
    axes: Any

    @classmethod
    def checked(cls, size: Any, footprint: Any, structure: Any, *rest: Any) -> _Element:
        if size is None and footprint is None and structure is None:
            raise ValueError("the structuring element needs a size, a footprint or a structure")
        return cls(size, downloaded(footprint), downloaded(structure), *rest)

    def erode(self, input: Any, output: Any = None) -> Any:
        size, footprint, structure, mode, cval, origin, axes = self
        return extreme(True, input, size, footprint, structure, output, mode, cval, origin, axes)

    def dilate(self, input: Any, output: Any = None) -> Any:
        """With the element reversed along every axis."""
        input = as_array(input)
        count = len(chosen_axes(self.axes, input.ndim))
        footprint, structure = (None if x is None else np.flip(x) for x in (self.footprint, self.structure))
        shape = next((np.shape(x) for x in (footprint, structure) if x is not None), self.size)
        origins = [*map(mirrored_origin, for_each_axis(shape, count), for_each_axis(self.origin, count))]
        return extreme(False, input, self.size, footprint, structure, output, self.mode, self.cval, origins, self.axes)

    def open(self, input: VkArray, output: Any) -> Any:
        return self.dilate(self.erode(input, stored_as(input.dtype)), input.dtype if output is None else output)

    def close(self, input: VkArray, output: Any) -> Any:
        return self.erode(self.dilate(input, stored_as(input.dtype)), input.dtype if output is None else output)


def _finished(result: Any, output: Any, input: VkArray) -> Any:
    """The result of arithmetic, which may be narrowed to fit the output but may not change its kind."""
    dtype = filter_dtype(output, input)
    if not np.can_cast(result.dtype, dtype, "same_kind"):
        raise TypeError(f"the result is {result.dtype}, which an output of {dtype} cannot take")
    return delivered(result, output, dtype)


def _difference(larger: Any, smaller: Any) -> Any:
    return larger ^ smaller if larger.dtype == smaller.dtype == bool else larger - smaller


@serves("ndimage")
def grey_erosion(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    return _Element.checked(size, footprint, structure, mode, cval, origin, axes).erode(input, output)


@serves("ndimage")
def grey_dilation(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    return _Element.checked(size, footprint, structure, mode, cval, origin, axes).dilate(input, output)


@serves("ndimage")
def grey_opening(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    return _Element.checked(size, footprint, structure, mode, cval, origin, axes).open(as_array(input), output)


@serves("ndimage")
def grey_closing(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    return _Element.checked(size, footprint, structure, mode, cval, origin, axes).close(as_array(input), output)


@serves("ndimage")
def morphological_gradient(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    input, output = as_array(input), output if is_array(output) else None  # SciPy ignores a dtype here.
    element = _Element.checked(size, footprint, structure, mode, cval, origin, axes)
    return _finished(element.dilate(input) - element.erode(input, filter_dtype(output, input)), output, input)


@serves("ndimage")
def morphological_laplace(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    input, output = as_array(input), output if is_array(output) else None  # SciPy ignores a dtype here.
    element = _Element.checked(size, footprint, structure, mode, cval, origin, axes)
    dtype = filter_dtype(output, input)
    total = _finished(element.dilate(input) + element.erode(input, dtype), dtype, input)
    return _finished(_finished(total - input, dtype, input) - input, output, input)


@serves("ndimage")
def white_tophat(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    input, element = as_array(input), _Element.checked(size, footprint, structure, mode, cval, origin, axes)
    opened = element.open(input, filter_dtype(output, input))
    return _finished(_difference(input, opened), output, input)


@serves("ndimage")
def black_tophat(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    input, element = as_array(input), _Element.checked(size, footprint, structure, mode, cval, origin, axes)
    closed = element.close(input, filter_dtype(output, input))
    return _finished(_difference(closed, input), output, input)
