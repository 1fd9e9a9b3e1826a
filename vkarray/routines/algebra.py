"""Powers and chains of matrices, traces, cross products, and `numpy.linalg`'s forms of the other products."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ..arrays import VkArray, as_array, cast, implements
from ..arrays import arrays as on_device
from ..errors import warn_at_user
from . import views
from .matrices import identity, require_matrix, require_square

_CROSS_LENGTHS = {2, 3} if np.lib.NumpyVersion(np.__version__) < "2.5.0" else {3}


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: int) -> Any:
    require_square(a := as_array(a))
    try:
        n = operator.index(n)
    except TypeError:
        raise TypeError("exponent must be an integer") from None
    if n == 0:
        power = np.empty_like(a)
        power[...] = identity(a, a.shape, a.dtype)
        return power
    square, product = np.linalg.inv(a) if n < 0 else a, None
    for place, bit in enumerate(reversed(f"{abs(n):b}")):
        square = square @ square if place else square
        if bit == "1":
            product = square if product is None else product @ square
    return product


@implements(np.linalg.multi_dot)
def multi_dot(arrays: Sequence[Any], *, out: Any = None) -> Any:
    if len(arrays) < 2:
        raise ValueError("Expecting at least two arrays.")
    first, *middle, last = on_device(*arrays)
    if not middle:
        return np.dot(first, last, out=out)
    chain = [first[None] if first.ndim == 1 else first, *middle, last[:, None] if last.ndim == 1 else last]
    require_matrix(*chain)
    sides = [x.shape[0] for x in chain] + [chain[-1].shape[1]]
    # The fewest multiplications for each stretch of the chain, and where to cut it for them.
    best = {(i, i + 1): (0, i) for i in range(len(chain))}
    for length in range(2, len(chain) + 1):
        for i, j in zip(range(len(chain)), range(length, len(chain) + 1)):
            cuts = range(i + 1, j)
            best[i, j] = min((best[i, c][0] + best[c, j][0] + sides[i] * sides[c] * sides[j], c) for c in cuts)

    def product(i: int, j: int, out: Any = None) -> Any:
        return chain[i] if j == i + 1 else np.dot(product(i, best[i, j][1]), product(best[i, j][1], j), out=out)

    result = product(0, len(chain), out)
    if first.ndim == last.ndim == 1:
        return result[0, 0]
    return result.ravel() if 1 in (first.ndim, last.ndim) else result


@implements(np.trace)
def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    return views.diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


@implements(np.cross)
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = on_device(a, b)
    if not (a.ndim and b.ndim):
        raise ValueError("At least one array has zero dimension")
    dtype = np.promote_types(a.dtype, b.dtype)
    a = views.moveaxis(cast(a, dtype), normalize_axis_index(axisa, a.ndim, "axisa"), 0)
    b = views.moveaxis(cast(b, dtype), normalize_axis_index(axisb, b.ndim, "axisb"), 0)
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
    return views.moveaxis(product, -1, normalize_axis_index(axisc, product.ndim, "axisc"))


@implements(np.linalg.cross)
def cross_of_triples(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    x1, x2 = on_device(x1, x2)
    if x1.shape[axis] != 3 or x2.shape[axis] != 3:
        raise ValueError(f"cross needs 3-dimensional vectors, but these have {x1.shape[axis]} and {x2.shape[axis]}")
    return cross(x1, x2, axis=axis)


@implements(np.linalg.diagonal)
def diagonals(x: Any, /, *, offset: int = 0) -> VkArray:
    return views.diagonal(x, offset, -2, -1)


@implements(np.linalg.trace)
def traces(x: Any, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Any:
    return trace(x, offset, -2, -1, dtype)


@implements(np.linalg.matrix_transpose)
def matrix_transpose(x: Any, /) -> VkArray:
    return views.matrix_transpose(x)


@implements(np.linalg.outer)
def outer(x1: Any, x2: Any, /) -> Any:
    x1, x2 = on_device(x1, x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"Input arrays must be one-dimensional, but they have {x1.ndim} and {x2.ndim} dimensions")
    return np.outer(x1, x2)


@implements(np.linalg.matmul)
def matmul(x1: Any, x2: Any, /) -> Any:
    x1, x2 = on_device(x1, x2)
    return np.matmul(x1, x2)


@implements(np.linalg.tensordot)
def tensordot(x1: Any, x2: Any, /, *, axes: Any = 2) -> Any:
    x1, x2 = on_device(x1, x2)
    return np.tensordot(x1, x2, axes)


@implements(np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    x1, x2 = on_device(x1, x2)
    return np.vecdot(x1, x2, axis=axis)  # type: ignore[call-overload]
