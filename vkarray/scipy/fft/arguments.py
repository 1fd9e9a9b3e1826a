"""The arguments that the transforms have in common, with SciPy's rules for them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast, supported
from ...arrays.host import downloaded
from ...kernels.common.elements import DType

Extents = tuple[tuple[int, ...], tuple[int, ...]]  # The length along each axis that is transformed, and those axes.


def transform_dtype(dtype: DType) -> DType:
    """That in which such elements are transformed."""
    return supported(np.promote_types(dtype, np.float32) if dtype.kind in "fc" else np.float64)


def for_transform(x: VkArray) -> VkArray:
    return cast(x, transform_dtype(x.dtype))


def inexact(x: Any, workers: Any, plan: Any = None) -> VkArray:
    """The input in the precision of the result. The device has no use for `workers`."""
    if plan is not None:
        raise NotImplementedError("a transform takes no plan; vkarray makes and keeps its own")
    if workers is not None and operator.index(workers) == 0:
        raise ValueError("workers cannot be 0")
    return for_transform(as_array(x))


def one_axis(x: VkArray, n: Any, axis: Any, *, halved: bool = False) -> Extents:
    """If the input is `halved`, it is the lower half of a spectrum."""
    if not -x.ndim <= (axis := operator.index(axis)) < x.ndim:
        raise IndexError(f"axis {axis} is out of range for {x.ndim} dimensions")
    length = operator.index(n) if n is not None else 2 * (x.shape[axis] - 1) if halved else x.shape[axis]
    return _checked([length], [axis % x.ndim])


def several_axes(x: VkArray, s: Any, axes: Any, *, halved: bool = False) -> Extents:
    lengths = None if s is None else _integers(s, "s")
    chosen = [*range(-(x.ndim if lengths is None else len(lengths)), 0)] if axes is None else _integers(axes, "axes")
    if any(not -x.ndim <= axis < x.ndim for axis in chosen):
        raise ValueError(f"axes {chosen} are out of range for {x.ndim} dimensions")
    chosen = [axis % x.ndim for axis in chosen]
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"axes {chosen} name one axis twice")
    if lengths is None:
        lengths = [x.shape[axis] for axis in chosen]
        if halved and lengths:
            lengths[-1] = 2 * (lengths[-1] - 1) or 1
    elif chosen and len(lengths) != len(chosen):
        raise ValueError(f"s has {len(lengths)} lengths, but there are {len(chosen)} axes")
    else:
        lengths = [x.shape[axis] if n == -1 else n for n, axis in zip(lengths, chosen)]
    return _checked(lengths, chosen)


def _checked(lengths: list[int], axes: list[int]) -> Extents:
    if any(n < 1 for n in lengths):
        raise ValueError(f"a transform needs at least one point along each axis, not {lengths}")
    return tuple(lengths), tuple(axes)


def _integers(given: Any, name: str) -> list[int]:
    given = downloaded(given)
    try:
        return [*map(operator.index, given if np.iterable(given) else [given])]
    except TypeError:
        raise ValueError(f"{name} must be an integer or several, not {given!r}") from None
