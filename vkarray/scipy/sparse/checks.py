"""What users pass for the parts of a matrix. A check of indices waits for the device once."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays import as_array, cast, supported
from ...kernels.common.elements import DType
from .patterns import INDEX, Array, Compressed, Extents, Pattern, require_addressable


def entry_dtype(dtype: Any) -> DType:
    if np.dtype(dtype).kind not in "biufc" or np.dtype(dtype) == np.float16:
        raise ValueError(f"a sparse matrix cannot hold {np.dtype(dtype)}; choose another dtype")
    return supported(dtype)


def common_dtype(*dtypes: Any) -> DType:
    dtype = np.result_type(*dtypes)
    return supported(np.float32 if dtype == np.float16 else dtype)


def extents(shape: Any) -> Extents:
    given = tuple(map(operator.index, shape))
    if len(given) != 2 or min(given) < 0:
        raise ValueError(f"the shape of a sparse matrix is two numbers that are not negative, and not {given}")
    return given[0], given[1]


def _vector(x: Any, name: str, like: Array = None) -> Array:
    array = as_array(x, like)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not {array.ndim}")
    return array


def _integers(x: Any, name: str, like: Array) -> Array:
    array = _vector(x, name, like)
    if array.device is not like.device:
        raise ValueError(f"{name} is on another device than data")
    return array if array.dtype is INDEX else cast(array, np.int64)  # Narrowing could hide a bad index.


def _ends(indices: Array) -> list[Array]:
    return [indices.min(), indices.max()] if indices.size else []


def _extent(ends: list[int], given: int | None, name: str) -> int:
    """That of an axis with indices between these ends."""
    if given is None and not ends:
        raise ValueError("the shape of a matrix without entries cannot be inferred; pass shape=")
    extent = ends[1] + 1 if given is None else given
    for index in ends:
        if not 0 <= index < extent:
            raise ValueError(f"{name} holds {index}, which is outside an axis of length {max(extent, 0)}")
    return extent


def checked_coordinates(data: Any, row: Any, col: Any, shape: Extents | None) -> tuple[Pattern, Array]:
    data = _vector(data, "data")
    row, col = _integers(row, "row", data), _integers(col, "col", data)
    if not data.size == row.size == col.size:
        raise ValueError(f"data, row and col must be equally long, but have {data.size}, {row.size} and {col.size}")
    ends = np.stack(_ends(row) + _ends(col)).tolist() if data.size else []
    rows, columns = shape or (None, None)
    shape = _extent(ends[:2], rows, "row"), _extent(ends[2:], columns, "col")
    return Pattern(cast(row, INDEX), cast(col, INDEX), shape), data


def checked_rows(data: Any, indptr: Any, indices: Any, shape: Extents | None) -> tuple[Compressed, Array]:
    data = _vector(data, "data")
    indices, indptr = _integers(indices, "indices", data), _integers(indptr, "indptr", data)
    rows, columns = shape or (max(indptr.size - 1, 0), None)
    if indptr.size != rows + 1:
        raise ValueError(f"indptr has {indptr.size} elements, where this shape needs {rows + 1}")
    if indices.size != data.size:
        raise ValueError(f"data and indices must be equally long, but have {data.size} and {indices.size} elements")
    falls = (indptr[1:] < indptr[:-1]).any()
    first, count, fall, *ends = np.stack([indptr[0], indptr[-1], falls, *_ends(indices)]).tolist()
    if first or fall or count > data.size:
        raise ValueError(f"indptr must start at 0, never fall, and end at no more than the {data.size} entries")
    if count < data.size:  # What lies beyond the last row is no part of the matrix.
        return checked_rows(data[:count], indptr, indices[:count], shape)
    shape = rows, _extent(ends, columns, "indices")
    require_addressable(shape, count)
    return Compressed(cast(indptr, INDEX), cast(indices, INDEX), shape), data
