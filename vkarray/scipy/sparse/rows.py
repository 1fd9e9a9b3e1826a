"""A matrix in compressed rows, on which all formats do their work. Results may share arrays with operands."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ... import thresholds
from ...arrays import cast, new_array
from ...arrays.algorithms import computed, contiguous, layout_for, strided
from ...arrays.repeats.replay import repeated
from ...graph import Algorithm
from ...kernels.common.elements import DType
from ...kernels.sparse.products import SHARED_TILE, WALKED_TILE, multiply_rows
from ...kernels.sparse.short_rows import read_diagonal
from ...routines.indexing.bounds import bounded
from .checks import common_dtype
from .patterns import INDEX, Array, Compressed, Extents, Pattern, compress, counting, picked, ranks

_MULTIPLY, _READ_DIAGONAL = Algorithm(multiply_rows), Algorithm(read_diagonal)


def working_dtype(dtype: DType) -> DType:
    """That in which kernels add and multiply. Narrower integers wrap to the same in the end."""
    return dtype if dtype.kind in "fc" else np.dtype(np.int64)


def short_diagonal(indptr: Array, indices: Array, data: Array, first_column: int) -> Array:
    working = working_dtype(data.dtype)
    operands = [contiguous(indptr), contiguous(indices), contiguous(data, dtype=working)]
    layout = layout_for([data], (indptr.size - 1,), working)
    return cast(computed(_READ_DIAGONAL, operands, layout, first_column), data.dtype)


def row_product(
    data: Array, indptr: Array, firsts: Array, length: int, indices: Array = None, x: Array = None
) -> Array:
    """Without `x`, the sums of the rows."""
    dtype = data.dtype if x is None else common_dtype(data.dtype, x.dtype)
    working = working_dtype(dtype)
    shape, dense = (indptr.size - 1, *(() if x is None else x.shape[1:])), None
    if x is not None:
        columns = cast(x if x.ndim == 2 else x[:, None], working)
        dense = contiguous(columns) if length == WALKED_TILE else strided(columns)
    operands = [contiguous(data, dtype=working), contiguous(indptr), contiguous(firsts)]
    layout = layout_for([data], shape, working)
    return cast(computed(_MULTIPLY, [*operands, dense and contiguous(indices), dense], layout, length), dtype)


class Rows(NamedTuple):
    pattern: Compressed
    data: Array

    @property
    def shape(self) -> Extents:
        return self.pattern.shape

    @property
    def is_diagonal(self) -> bool:
        """Whether it is known to have one entry in each row, and that on the diagonal."""
        return "is_diagonal" in self.pattern.known

    def times(self, x: Array) -> Array:
        """The product with a dense vector or matrix."""
        pattern, data = self
        if not (pattern.count and x.size):
            return new_array(data, (self.shape[0], *x.shape[1:]), common_dtype(data.dtype, x.dtype))
        if self.is_diagonal and x.ndim == 1:
            return cast(data, common_dtype(data.dtype, x.dtype)) * x  # It fuses.
        length = WALKED_TILE if x.ndim == 2 and x.shape[1] >= thresholds.WALKED_COLUMNS else SHARED_TILE
        return repeated(row_product, data, pattern.major, pattern.tiles(length), length, pattern.minor, x)

    def sums(self) -> Array:
        pattern, data = self
        if not pattern.count:
            return new_array(data, self.shape[:1], data.dtype)
        return repeated(row_product, data, pattern.major, pattern.tiles(SHARED_TILE), SHARED_TILE)

    def astype(self, dtype: DType) -> Rows:
        return Rows(self.pattern, cast(self.data, dtype))

    def transposed(self) -> Rows:
        return Rows(*self.pattern.regroup(self.data, True))

    def diagonal(self, k: int) -> Array:
        pattern, data = self
        start, stop = max(-k, 0), min(self.shape[0], self.shape[1] - k)
        if stop <= start or not pattern.count:
            return new_array(data, (max(stop - start, 0),), data.dtype)
        if pattern.longest_row() <= thresholds.SHORT_SPARSE_ROW:
            return repeated(short_diagonal, pattern.major[start : stop + 1], pattern.minor, data, start + k)
        on_it = np.where(pattern.minor - pattern.rows() == k, data, data.dtype.type(0))
        return Rows(pattern, on_it).sums()[start:stop]

    def where(self, mask: Array) -> Rows:
        """The entries that the mask picks. Waits for their number."""
        pattern, kept = self.pattern, np.flatnonzero(mask)
        if kept.size == pattern.count:
            return self
        fewer = Compressed(ranks(kept, pattern.major), picked(pattern.minor, kept), self.shape)
        return Rows(fewer.ordered_like(pattern), picked(self.data, kept))

    def without_zeros(self) -> Rows:
        return self.where(self.data != 0)

    def sorted(self) -> Rows:
        pattern, data = self
        if pattern.least_step() >= 0:
            return self
        order = np.argsort(pattern.keys())
        return Rows(Compressed(pattern.major, picked(pattern.minor, order), self.shape), picked(data, order))

    def canonical(self) -> Rows:
        return self if self.pattern.least_step() > 0 else coalesced(*self)

    def dense(self) -> Array:
        pattern, data = self.canonical()
        flat = new_array(data, (self.shape[0] * self.shape[1],), data.dtype)
        if pattern.count:
            flat[bounded(pattern.keys(), flat.size)] = data
        return flat.reshape(self.shape)

    def at(self, keys: Array) -> Array:
        """The elements at these offsets in the dense matrix. The rows are canonical."""
        pattern, data = self
        if not pattern.count:
            return new_array(data, keys.shape, data.dtype)
        own = pattern.keys()
        places = np.minimum(ranks(own, keys), pattern.count - 1)
        return np.where(picked(own, places) == keys, picked(data, places), data.dtype.type(0))


def from_keys(keys: Array, data: Array, shape: Extents) -> Rows:
    """Of entries whose offsets in the dense matrix strictly ascend."""
    rows = keys // max(shape[1], 1)
    return Rows(compress(cast(rows, INDEX), keys - rows * shape[1], shape).note_canonical(), data)


def from_dense(matrix: Array) -> Rows:
    keys = np.flatnonzero(matrix)
    return from_keys(keys, picked(matrix.reshape(-1), keys), matrix.shape)


def coalesced(pattern: Pattern, data: Array) -> Rows:
    """Entries in any order as canonical rows: sorted, with duplicates added up."""
    step = pattern.least_step()
    if step > 0:
        return Rows(compress(pattern.rows(), pattern.minor, pattern.shape).note_canonical(), data)
    keys = pattern.keys()
    if step < 0:
        order = np.argsort(keys)
        keys, data = picked(keys, order), picked(data, order)
    ends = np.ones_like(keys, bool, shape=1)
    starts = cast(np.flatnonzero(np.concatenate([ends, keys[1:] != keys[:-1], ends])), INDEX)  # type: ignore[arg-type]
    if starts.size <= pattern.count:  # Each run of equal keys is summed as a row.
        runs = Compressed(starts, counting(keys, pattern.count), (starts.size - 1, 1))
        keys, data = picked(keys, starts[:-1]), Rows(runs, data).sums()
    return from_keys(keys, data, pattern.shape)
