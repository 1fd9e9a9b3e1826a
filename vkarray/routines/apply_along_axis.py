"""Calling a Python function on parts of an array. The parts and the results stay on the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..arrays import as_array, implements, new_array


@implements(np.apply_along_axis)
def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    arr = as_array(arr)
    axis = normalize_axis_index(axis, arr.ndim)
    lines: Any = np.moveaxis(arr, axis, -1)
    others, results = lines.shape[:-1], None
    for index in np.ndindex(others):
        result = func1d(lines[index], *args, **kwargs)
        if results is None:  # The first decides the shape and the dtype.
            result = as_array(result, arr)
            results = new_array(arr, (*others, *result.shape), result.dtype)
        results[(*index, ...)] = result
    if results is None:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    return results.transpose([*range(axis), *range(len(others), results.ndim), *range(axis, len(others))])


@implements(np.apply_over_axes)
def apply_over_axes(func: Callable[[Any, int], Any], a: Any, axes: Any) -> Any:
    a = as_array(a)
    rank = a.ndim
    for axis in np.asarray(axes).ravel().tolist():
        axis += rank if axis < 0 else 0
        a = func(a, axis)
        if a.ndim == rank - 1:
            a = np.expand_dims(a, axis)
        if a.ndim != rank:
            raise ValueError("function is not returning an array of the correct shape")
    return a
