"""Diagonal matrices and Kronecker products. Where SciPy's default format is DIA, ours is CSR; for BSR it is COO."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ... import graph
from ...arrays import VkArray, arrays, cast, device_of, new_array
from ...layout.views import dense
from ..serving import serves
from ..tables import constant
from .arithmetic import is_scalar
from .base import CLASSES, Matrix, as_sparse, issparse
from .checks import entry_dtype, extents
from .patterns import INDEX, Array, Compressed, Extents, Pattern, compress, counting, picked, require_addressable
from .rows import Rows

_UNSET: Any = np._NoValue


def _banded(diagonals: dict[int, Array], shape: Extents, dtype: Any) -> Rows:
    """Each diagonal, by its offset, has its full length or one element."""
    like, offsets = next(iter(diagonals.values())), sorted(diagonals)
    if offsets == [0] and shape[0] == shape[1]:
        indptr, indices = counting(like, shape[0] + 1), counting(like, shape[0])
        pattern = Compressed(indptr, indices, shape, {"is_diagonal": True}).note_canonical()
        return Rows(pattern, cast(np.broadcast_to(like, shape[:1]), dtype)).without_zeros()  # type: ignore[arg-type]
    table = new_array(like, (len(offsets), shape[0]), dtype)
    for i, k in enumerate(offsets):
        table[i, max(-k, 0) : min(shape[0], shape[1] - k)] = diagonals[k]
    kept: Array = np.flatnonzero(table.T)
    rows, bands = kept // len(offsets), kept % len(offsets)
    pattern = compress(cast(rows, INDEX), rows + picked(constant(offsets, like, INDEX), bands), shape)
    return Rows(pattern.note_canonical(), picked(table.reshape(-1), bands * shape[0] + rows))


def _diags(diagonals: Any, offsets: Any, shape: Any, format: str | None, dtype: Any, is_array: bool) -> Any:
    if is_scalar(offsets):
        diagonals, offsets = [diagonals], [offsets]
    offsets = [*map(operator.index, offsets.tolist() if isinstance(offsets, VkArray) else offsets)]
    given: list[Array] = [np.atleast_1d(x) for x in arrays(*diagonals)]
    if len(given) != len(offsets) or len(set(offsets)) < len(offsets) or any(x.ndim > 1 for x in given):
        raise ValueError("each diagonal must be a number or a vector, and have an offset of its own")
    if dtype is _UNSET or dtype is None:
        common = np.result_type(*(x.dtype for x in given))
        dtype = np.float64 if dtype is _UNSET and common.kind not in "fc" else common
    rows, columns = shape = extents((len(given[0]) + abs(offsets[0]),) * 2 if shape is None else shape)
    by_offset = {}
    for k, diagonal in zip(offsets, given):
        length = min(rows + k, columns - k, rows, columns)
        if length < 0 or 1 != len(diagonal) < length:
            raise ValueError(f"a diagonal of {len(diagonal)} elements at offset {k} does not fit the shape {shape}")
        by_offset[k] = diagonal[:length]
    return _formatted(_banded(by_offset, shape, entry_dtype(dtype)), format, is_array)


def _formatted(rows: Rows, format: str | None, is_array: bool) -> Any:
    return CLASSES["csr", is_array]._holding(*rows).asformat(format)


def _eye(m: int, n: int | None, k: int, dtype: Any, format: str | None, is_array: bool) -> Any:
    shape, k = extents((m, m if n is None else n)), operator.index(k)
    one = VkArray(graph.fill(graph.new_layout(device_of(), entry_dtype(dtype), dense((1,)), "buffer"), 1))
    return _diags(one, k, shape, format, dtype, is_array)


@serves("sparse")
def diags_array(
    diagonals: Any, /, *, offsets: Any = 0, shape: Any = None, format: str | None = None, dtype: Any = _UNSET
) -> Any:
    """A sparse array with these diagonals."""
    return _diags(diagonals, offsets, shape, format, dtype, True)


@serves("sparse")
def diags(diagonals: Any, offsets: Any = 0, shape: Any = None, format: str | None = None, dtype: Any = _UNSET) -> Any:
    """A sparse matrix with these diagonals."""
    return _diags(diagonals, offsets, shape, format, dtype, False)


@serves("sparse")
def eye_array(m: int, n: int | None = None, *, k: int = 0, dtype: Any = float, format: str | None = None) -> Any:
    """A sparse array with ones on a diagonal."""
    return _eye(m, n, k, dtype, format, True)


@serves("sparse")
def eye(m: int, n: int | None = None, k: int = 0, dtype: Any = float, format: str | None = None) -> Any:
    """A sparse matrix with ones on a diagonal."""
    return _eye(m, n, k, dtype, format, False)


@serves("sparse")
def identity(n: int, dtype: Any = "d", format: str | None = None) -> Any:
    """The sparse identity matrix."""
    return _eye(n, n, 0, dtype, format, False)


@serves("sparse")
def kron(A: Any, B: Any, format: str | None = None) -> Any:
    """The Kronecker product. It is an array if either factor is a sparse array."""
    device = next((x.device for x in (A, B) if isinstance(x, Matrix | VkArray)), None)
    factors = [as_sparse(x, device).tocoo() for x in (A, B)]
    (outer, left), (inner, right) = (x._stored() for x in factors)
    shape = outer.shape[0] * inner.shape[0], outer.shape[1] * inner.shape[1]
    require_addressable(shape, outer.count * inner.count)
    rows = outer.major[:, None] * inner.shape[0] + inner.major
    columns = outer.minor[:, None] * inner.shape[1] + inner.minor
    pattern, data = Pattern(rows.reshape(-1), columns.reshape(-1), shape), (left[:, None] * right).reshape(-1)
    return CLASSES["coo", any(x._is_array for x in factors)]._holding(pattern, data, copy=False).asformat(format)


def isspmatrix(x: Any) -> bool:
    """Whether it is a sparse matrix, ours or SciPy's, and not a sparse array."""
    return issparse(x) and any(kind.__name__ == "spmatrix" for kind in type(x).__mro__)


def isspmatrix_csr(x: Any) -> bool:
    return isspmatrix(x) and x.format == "csr"


def isspmatrix_csc(x: Any) -> bool:
    return isspmatrix(x) and x.format == "csc"


def isspmatrix_coo(x: Any) -> bool:
    return isspmatrix(x) and x.format == "coo"
