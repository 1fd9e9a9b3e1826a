"""Rows, columns and elements of sparse matrices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...arrays import VkArray, cast
from ...errors import NoKernel
from ...routines.indexing.take import checked_indices
from . import algebra
from .base import Matrix
from .host import left_to_scipy, method
from .patterns import INDEX


class Subscripts(Matrix):
    __setitem__ = left_to_scipy("__setitem__")

    @method
    def __getitem__(self, key: Any) -> Any:
        keys = (*key, slice(None))[: max(len(key), 2)] if isinstance(key, tuple) else (key, slice(None))
        kinds = slice, int | np.integer, VkArray | np.ndarray | list
        slices, integers, arrays = (sum(isinstance(x, kind) for x in keys) for kind in kinds)
        if self.format == "coo" or not len(keys) == slices + integers + arrays == 2 or (arrays and not slices):
            raise NoKernel("there is no kernel for this subscript")
        major, minor = (self._chosen(x, axis) for axis, x in enumerate(keys))
        if integers == 1 and self._is_array:
            raise NoKernel("there is no kernel for a sparse array of one dimension")
        major, minor = (minor, major) if self._by_columns else (major, minor)
        rows = self._rows(self._by_columns)
        rows = algebra.sliced_rows(rows, major) if isinstance(major, range) else algebra.taken_rows(rows, major)
        if isinstance(minor, range):
            rows = algebra.sliced_columns(rows, minor)
        else:
            rows = algebra.taken_rows(rows.transposed(), minor).transposed()
        return rows.data.sum(dtype=self.dtype) if integers == 2 else self._compressed(rows)

    def _chosen(self, key: Any, axis: int) -> Any:
        """A range or an array of indices that are not negative."""
        extent = self.shape[axis]
        if isinstance(key, slice):
            return range(extent)[key] or range(0)
        if isinstance(key, int | np.integer):
            if not -extent <= key < extent:
                raise IndexError(f"index {key} is out of range for axis {axis}, of length {extent}")
            return range(key % extent, key % extent + 1)
        indices = self._operand(key)
        if indices.dtype.kind == "b" and indices.shape == (extent,):
            return np.flatnonzero(indices)
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise NoKernel("there is no kernel for this subscript")
        return cast(checked_indices(indices, indices, extent, axis), INDEX) % max(extent, 1)

    def __iter__(self) -> Iterator[Any]:
        rows = self.tocsr()
        return (rows[i] for i in range(self.shape[0]))
