"""An orthonormal basis of a Krylov space. It stays on the device, and the host sees only the projected operator."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .... import graph
from ....arrays import as_array, new_array
from ....arrays.repeats.replay import repeated
from ..patterns import Array
from .operators import Product
from .systems import norm

_ALIGNMENT = 32  # Elements.


def normalised(w: Array, length: Array) -> Array:
    return w * np.where(length > 0, 1 / length, 1)


def _put(rows: Array, j: int, w: Array) -> None:
    """Classical Gram-Schmidt takes all components at once, and done twice it is as accurate as the modified form."""
    earlier, notes, passes = rows[:j, : w.size], rows[j, w.size :], []
    for _ in range(2 if j else 0):
        passes.append(((earlier.conj() if w.dtype.kind == "c" else earlier) * w).sum(axis=1))
        w = w - (passes[-1][:, None] * earlier).sum(axis=0)
    length = norm(w)
    rows[j, : w.size] = normalised(w, length)
    notes[j] = length
    if passes:
        notes[:j] = passes[0] + passes[1]


class Basis:
    """A vector shares a row with its components, since a call that writes to just one array can be replayed."""

    def __init__(self, operator: Product, size: int, like: Array) -> None:
        width = -(-(like.size + size + 1) // _ALIGNMENT) * _ALIGNMENT
        self._operator, self._rows = operator, new_array(like, (size + 1, width), like.dtype)
        self.vectors: Array = self._rows[:, : like.size]
        self._components = self._rows[:, like.size : like.size + size + 1]

    def put(self, j: int, w: Array) -> None:
        """Make vector `j` of what is orthogonal to the earlier ones in `w`, and note the components of `w`."""
        repeated(_put, self._rows, j, w)

    def extend(self, start: int, stop: int) -> NDArray[Any]:
        """Apply the operator to each of these vectors in turn, for the next one. Waits once.

        In the result, row `j` has the components of what vector `j` was made of, and so ends at its length.
        """
        for j in range(start, stop):
            self.put(j + 1, self._operator(self.vectors[j]))
            graph.evaluate([self._rows._base])  # The device works while the next step is recorded.
        return np.array(self._components)

    def combined(self, weights: NDArray[Any]) -> Array:
        """A combination of the first vectors, or one for each row of weights."""
        return as_array(weights, self.vectors, self.vectors.dtype) @ self.vectors[: weights.shape[-1]]
