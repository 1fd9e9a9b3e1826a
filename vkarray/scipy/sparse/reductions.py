"""Sums, means and diagonals of sparse matrices."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays import cast, deliver
from ...kernels.common.elements import DType
from .base import Matrix
from .checks import entry_dtype
from .host import method
from .patterns import Array
from .rows import coalesced


class Reductions(Matrix):
    @method
    def diagonal(self, k: int = 0) -> Array:
        k = operator.index(k)
        return self._rows(self._by_columns).diagonal(-k if self._by_columns else k)

    @method
    def trace(self, offset: int = 0) -> Array:
        return self.diagonal(offset).sum()

    @method
    def count_nonzero(self) -> int:
        return int(np.count_nonzero(coalesced(*self._stored()).data))

    @method
    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None) -> Array:
        return deliver(self._totals(_axis(axis), np.empty(0, self.dtype).sum().dtype, dtype), out)

    @method
    def mean(self, axis: Any = None, dtype: Any = None, out: Any = None) -> Array:
        axis, working = _axis(axis), self.dtype if self.dtype.kind in "fc" else np.dtype(float)
        count = self.shape[0] * self.shape[1] if axis is None else self.shape[axis]
        mean = self._totals(axis, working, None) * (1 / count)
        return deliver(mean if dtype is None else cast(mean, dtype), out)

    def _totals(self, axis: int | None, usual: DType, dtype: Any) -> Array:
        # Duplicates add up in the matrix's own dtype before a cast, and before a total, as in SciPy.
        is_narrow = self.dtype.kind in "biu" and self.dtype.itemsize < 8
        adds_first = dtype is not None or (axis is None and is_narrow)
        dtype = usual if dtype is None else entry_dtype(dtype)
        if axis is None:
            return (coalesced(*self._stored()) if adds_first else self._stored())[1].sum(dtype=dtype)
        sums = (self._canonical if adds_first else self._rows)(axis == 0).astype(dtype).sums()
        return sums if self._is_array else np.expand_dims(sums, axis)


def _axis(axis: Any) -> int | None:
    given = [] if axis is None else [*map(operator.index, axis if isinstance(axis, tuple) else (axis,))]
    if any(not -2 <= each < 2 for each in given) or len({each % 2 for each in given}) < len(given):
        raise ValueError(f"axis {axis} does not name distinct axes of a matrix")
    return given[0] % 2 if len(given) == 1 else None
