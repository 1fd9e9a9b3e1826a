"""Weighted averages and ranges."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...arrays import VkArray, arrays, as_array, cast, deliver, implements, new_array
from ..manipulation.transpose_swapaxes_moveaxis import moveaxis
from ..math.sum_prod_max_min import NO_VALUE, max_, min_, sum_
from .mean_var_std import mean


def aligned_weights(weights: VkArray, a: VkArray, axis: Any) -> VkArray:
    """Weights for every element of `a`, or only along `axis`, in a shape that broadcasts against it."""
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError(f"weights of shape {weights.shape} need an axis, as the array has shape {a.shape}")
    axes = normalize_axis_tuple(axis, a.ndim)
    if weights.shape != tuple(a.shape[i] for i in axes):
        raise ValueError(f"weights of shape {weights.shape} do not fit axis {axis} of an array of shape {a.shape}")
    padded = weights[(..., *[None] * (a.ndim - len(axes)))]
    return moveaxis(padded, range(len(axes)), axes)


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: Any = NO_VALUE) -> Any:
    if weights is None:
        a = as_array(a)
        result = mean(a, axis, keepdims=keepdims)
        total = new_array(a, (), result.dtype, a.size / result.size) if returned else None
    else:
        a, weights = arrays(a, weights)
        weights = aligned_weights(weights, a, axis)
        dtype = np.result_type(a.dtype, weights.dtype, *[np.float64] * (a.dtype.kind in "biu"))
        total = sum_(weights, axis, dtype, keepdims=keepdims)
        result = sum_(cast(a, dtype) * cast(weights, dtype), axis, keepdims=keepdims) / total
        if (total == 0).any():
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return (result, deliver(np.broadcast_to(total, result.shape).copy())) if returned else result  # type: ignore[arg-type]


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = NO_VALUE) -> Any:
    a = as_array(a)
    return deliver(max_(a, axis, keepdims=keepdims) - min_(a, axis, keepdims=keepdims), out, "same_kind")
