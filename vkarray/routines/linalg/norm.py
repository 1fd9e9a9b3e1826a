"""Norms of vectors and of matrices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...arrays import VkArray, as_array, cast, deliver, implements


def _inexact(x: Any) -> VkArray:
    array = as_array(x)
    return array if array.dtype.kind in "fc" else cast(array, np.float64)


def _euclidean(x: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    squares = x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x
    return np.sqrt(squares.sum(axes, keepdims=keepdims))


def _of_vectors(x: Any, order: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    if order is None or order == 2:
        return _euclidean(x, axes, keepdims)
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    sizes = abs(x)
    if order == math.inf:
        return sizes.max(axes, keepdims=keepdims, initial=0)
    if order == -math.inf:
        return sizes.min(axes, keepdims=keepdims)
    if order in (0, 1):
        return (sizes if order else x != 0).sum(axes, sizes.dtype, keepdims=keepdims)
    return (sizes ** float(order)).sum(axes, keepdims=keepdims) ** (1 / float(order))


def _of_matrices(x: Any, order: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    axes = tuple(normalize_axis_index(axis, x.ndim) for axis in axes)
    if axes[0] == axes[1]:
        raise ValueError("Duplicate axes given.")
    if order in (None, "fro", "f"):
        return _euclidean(x, axes, keepdims)
    matrices = np.moveaxis(x, axes, (-2, -1))
    if order in (2, -2, "nuc"):
        sizes = np.linalg.svd(matrices, compute_uv=False)
    elif order in (1, -1, math.inf, -math.inf):
        sizes = abs(matrices).sum(-2 if abs(order) == 1 else -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    norms = sizes.sum(-1) if order == "nuc" else sizes.max(-1, initial=0) if order > 0 else sizes.min(-1)
    return np.expand_dims(norms, axes) if keepdims else norms


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = _inexact(x)
    if axis is not None and not isinstance(axis, tuple):
        try:
            axis = (int(axis),)
        except (TypeError, ValueError):
            raise TypeError("'axis' must be None, an integer or a tuple of integers") from None
    axes = tuple(range(x.ndim)) if axis is None else axis
    if len(axes) == 1 or (axis is None and ord is None):
        return deliver(_of_vectors(x, ord, axes, keepdims))
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    return deliver(_of_matrices(x, ord, axes, keepdims))


@implements(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    x = _inexact(x)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    return deliver(_of_vectors(x, ord, axes, keepdims))


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)
