"""Powers and chains of matrices."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import arrays as on_device
from ...arrays import as_array, implements
from .common import identity, require_matrix, require_square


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
