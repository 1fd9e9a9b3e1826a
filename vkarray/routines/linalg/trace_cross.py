"""Traces and cross products."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ...arrays import arrays as on_device
from ...arrays import cast, implements
from ...errors import warn_at_user
from ..indexing.diagonal_fill_diagonal import diagonal
from ..manipulation.transpose_swapaxes_moveaxis import moveaxis

_CROSS_LENGTHS = {2, 3} if np.lib.NumpyVersion(np.__version__) < "2.5.0" else {3}


@implements(np.trace)
def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


@implements(np.cross)
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = on_device(a, b)
    if not (a.ndim and b.ndim):
        raise ValueError("At least one array has zero dimension")
    dtype = np.promote_types(a.dtype, b.dtype)
    a = moveaxis(cast(a, dtype), normalize_axis_index(axisa, a.ndim, "axisa"), 0)
    b = moveaxis(cast(b, dtype), normalize_axis_index(axisb, b.ndim, "axisb"), 0)
    if not {len(a), len(b)} <= _CROSS_LENGTHS:
        raise ValueError(f"cross needs 3-dimensional vectors, but these have {len(a)} and {len(b)}")
    if 2 in (len(a), len(b)):
        warn_at_user("Arrays of 2-dimensional vectors are deprecated. Use 3-dimensional ones.", DeprecationWarning)

    def component(i: int, j: int) -> Any:
        """A vector of two has no third coordinate, and its terms are left out."""
        forward, backward = (a[p, ...] * b[q, ...] if p < len(a) and q < len(b) else None for p, q in ((i, j), (j, i)))
        return forward if backward is None else -backward if forward is None else forward - backward

    if len(a) == len(b) == 2:
        return component(0, 1)
    product = np.stack([component(1, 2), component(2, 0), component(0, 1)], -1)
    return moveaxis(product, -1, normalize_axis_index(axisc, product.ndim, "axisc"))


@implements(np.linalg.cross)
def cross_of_triples(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    x1, x2 = on_device(x1, x2)
    if x1.shape[axis] != 3 or x2.shape[axis] != 3:
        raise ValueError(f"cross needs 3-dimensional vectors, but these have {x1.shape[axis]} and {x2.shape[axis]}")
    return cross(x1, x2, axis=axis)


@implements(np.linalg.trace)
def traces(x: Any, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Any:
    return trace(x, offset, -2, -1, dtype)
