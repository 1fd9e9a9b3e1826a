"""The classes: CSR, CSC and COO, as arrays and as matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from ...arrays import VkArray, as_array, device_of
from ...arrays.convert import from_host
from ...arrays.registry import guard
from ...errors import NoKernel
from ...kernels.common.elements import DTYPES
from ..serving import Original
from .arithmetic import Arithmetic
from .base import CLASSES, as_sparse, issparse
from .checks import checked_coordinates, checked_rows, entry_dtype, extents
from .host import method
from .patterns import LARGEST, Array, Compressed, Extents, Pattern, picked, stamp_of
from .reductions import Reductions
from .rows import Rows, coalesced, from_dense
from .subscripts import Subscripts


class sparray:
    """The base of sparse arrays, for which `*` and `**` work element by element."""

    _is_array: ClassVar[bool] = True


class spmatrix:
    """The base of sparse matrices, for which `*` is the matrix product."""

    _is_array: ClassVar[bool] = False


def _uploaded(x: Any, device: object) -> Array:
    if x.dtype.newbyteorder("=") not in DTYPES:
        raise NoKernel(f"there is no kernel for {x.dtype}")
    return from_host(x, device_of(device=device), "buffer")


def _require_plain_transpose(axes: Any) -> None:
    if axes is not None and tuple(axes) != (1, 0):
        raise ValueError(f"a sparse matrix can only swap its two axes, and not put them in the order {axes}")


class _Constructed(Arithmetic, Reductions, Subscripts):
    def __new__(
        cls, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False, *, maxprint: Any = None
    ) -> Any:
        """What has no kernel, such as an array of one dimension, becomes an instance of SciPy's class."""
        original = Original("sparse", CLASSES[cls.format, cls._is_array].__name__)
        return guard(cls._construct, original)(arg1, shape, dtype, copy)

    @classmethod
    def _construct(cls, given: Any, shape: Any, dtype: Any, copy: bool) -> Self:
        if dtype is not None and np.dtype(dtype).char in "gG":
            raise NoKernel("there is no kernel for extended precision")
        if isinstance(given, tuple) and given and all(isinstance(n, int | np.integer) for n in given):
            shape, given = given, (np.empty(0), ([], []))
        if shape is not None and cls._is_array and len(shape) != 2:
            raise NoKernel(f"there is no kernel for a sparse array of {len(shape)} dimensions")
        shape = None if shape is None else extents(shape)
        if issparse(given):
            source = as_sparse(given)
        elif isinstance(given, tuple):
            source = cls._from_parts(given, shape, dtype)
        else:
            dense = as_array(given, dtype=dtype)
            if dense.ndim != 2 and (cls._is_array or dense.ndim > 2):
                raise NoKernel(f"there is no kernel for a sparse array of {dense.ndim} dimensions")
            source = CLASSES["csr", True]._holding(*from_dense(np.atleast_2d(dense)), copy=False)
        if shape not in (None, source.shape):
            raise ValueError(f"shape {shape} was asked for, but the matrix has shape {source.shape}")
        source = source.asformat(cls.format)._cast(source.dtype if dtype is None else dtype)
        return cls._holding(*source._stored(), copy=copy)

    @classmethod
    def _from_parts(cls, parts: tuple[Any, ...], shape: Extents | None, dtype: Any) -> Any:
        if len(parts) not in ((2,) if cls.format == "coo" else (2, 3)):
            error = TypeError if cls.format == "coo" else ValueError
            raise error(f"{cls.__name__} cannot be made from a tuple of {len(parts)} items")
        indices = parts[1:] if len(parts) == 3 else [*parts[1]]
        if len(indices) != 2:
            raise NoKernel(f"there is no kernel for a sparse array of {len(indices)} dimensions")
        data = as_array(parts[0], next((x for x in indices if isinstance(x, VkArray)), None), dtype)
        if len(parts) == 2:
            return coo_array._holding(*checked_coordinates(data, indices[0], indices[1], shape), copy=False)
        stored = shape[::-1] if shape and cls._by_columns else shape
        return cls._holding(*checked_rows(data, indices[1], indices[0], stored), copy=False)

    def _checked(self, major: Any, minor: Any, check: Callable[..., tuple[Pattern, Array]]) -> tuple[Any, Array]:
        """Its pattern and data, given the indices that it shows. If the user has changed those, they are checked."""
        pattern, data = self._pattern, self.data
        fits = isinstance(data, VkArray) and data.shape == (pattern.count,) and data.dtype != np.float16
        if not fits or stamp_of(major, minor) != pattern.stamp:
            self._hold(*check(self._operand(data), major, minor, pattern.shape))
        elif (shown := pattern.shown_by(major, minor)) is not pattern:
            self._hold(shown, data)
        return self._pattern, self.data

    @property
    def has_canonical_format(self) -> bool:
        return bool(self._stored()[0].least_step() > 0)

    @has_canonical_format.setter
    def has_canonical_format(self, claim: bool) -> None:
        """The indices themselves decide."""


class _Compressed(_Constructed):
    indices: Array
    indptr: Array

    @classmethod
    def _from_scipy(cls, matrix: Any, device: object) -> Self:
        matrix = matrix.asformat(cls.format)
        parts = _uploaded(matrix.data, device), matrix.indices, matrix.indptr
        return cls._from_parts(parts, matrix.shape, None)  # type: ignore[no-any-return]

    def _hold(self, pattern: Compressed, data: Array) -> None:
        entry_dtype(data.dtype)
        self._pattern, self.data, self.indices, self.indptr = pattern, data, pattern.minor, pattern.major

    def _stored(self) -> Rows:
        return Rows(*self._checked(self.indptr, self.indices, checked_rows))

    def _rows(self, transposed: bool = False) -> Rows:
        return self._stored() if transposed == self._by_columns else self._stored().transposed()

    def _parts(self) -> tuple[Any, ...]:
        pattern, data = self._stored()
        return data, pattern.minor, pattern.major

    def _become(self, rows: Rows) -> None:
        if rows.pattern is not self._pattern:
            self._hold(rows.pattern.copy(), rows.data.copy())

    @method
    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        _require_plain_transpose(axes)
        return self._kind("csr" if self._by_columns else "csc")._holding(*self._stored(), copy=copy)

    @method
    def sum_duplicates(self) -> None:
        self._become(self._stored().canonical())

    @method
    def eliminate_zeros(self) -> None:
        self._become(self._stored().without_zeros())

    @method
    def sort_indices(self) -> None:
        self._become(self._stored().sorted())

    @method
    def sorted_indices(self) -> Self:
        return self._holding(*self._stored().sorted())

    @property
    def has_sorted_indices(self) -> bool:
        return self._stored().pattern.least_step() >= 0

    @has_sorted_indices.setter
    def has_sorted_indices(self, claim: bool) -> None:
        """The indices themselves decide."""

    @method
    def check_format(self, full_check: bool = True) -> None:
        self._stored()


class _Coordinates(_Constructed):
    format = "coo"
    row: Array
    col: Array

    @classmethod
    def _from_scipy(cls, matrix: Any, device: object) -> Self:
        parts = checked_coordinates(_uploaded(matrix.data, device), matrix.row, matrix.col, matrix.shape)
        return cls._holding(*parts, copy=False)

    @property
    def coords(self) -> tuple[Array, Array]:
        return self.row, self.col

    @coords.setter
    def coords(self, coords: tuple[Array, Array]) -> None:
        self.row, self.col = coords

    def _hold(self, pattern: Pattern, data: Array) -> None:
        entry_dtype(data.dtype)
        self._pattern, self.data, self.row, self.col = pattern, data, pattern.major, pattern.minor

    def _stored(self) -> tuple[Pattern, Array]:
        return self._checked(self.row, self.col, checked_coordinates)

    def _rows(self, transposed: bool = False) -> Rows:
        pattern, data = self._stored()
        return Rows(*pattern.regroup(data, transposed))

    def _canonical(self, transposed: bool = False) -> Rows:
        return coalesced(*(self.T if transposed else self)._stored())

    def _parts(self) -> tuple[Any, ...]:
        return self._stored()[1], self.coords

    @method
    def transpose(self, axes: Any = None, copy: bool = False) -> Self:
        _require_plain_transpose(axes)
        pattern, data = self._stored()
        swapped = Pattern(pattern.minor, pattern.major, pattern.shape[::-1], pattern.known.setdefault("swapped", {}))
        return self._holding(swapped, data, copy=copy)

    @method
    def sum_duplicates(self) -> None:
        if not self.has_canonical_format:
            pattern, data = self._canonical()
            self._hold(Pattern(pattern.rows(), pattern.minor, self.shape).note_canonical(), data)

    @method
    def eliminate_zeros(self) -> None:
        kept = np.flatnonzero(self._stored()[1])
        self._hold(Pattern(picked(self.row, kept), picked(self.col, kept), self.shape), picked(self.data, kept))


class csr_array(sparray, _Compressed):
    """A sparse array in compressed rows."""

    format = "csr"


class csr_matrix(spmatrix, _Compressed):
    """A sparse matrix in compressed rows."""

    format = "csr"


class csc_array(sparray, _Compressed):
    """A sparse array in compressed columns."""

    format, _by_columns = "csc", True


class csc_matrix(spmatrix, _Compressed):
    """A sparse matrix in compressed columns."""

    format, _by_columns = "csc", True


class coo_array(sparray, _Coordinates):
    """A sparse array of coordinates and values."""


class coo_matrix(spmatrix, _Coordinates):
    """A sparse matrix of coordinates and values."""


for _class in csr_array, csr_matrix, csc_array, csc_matrix, coo_array, coo_matrix:
    CLASSES[_class.format, _class._is_array], _class.__module__ = _class, __package__


def adopted(result: Any, device: object) -> Any:
    """A matrix that SciPy has returned, as ours if there is a class for it."""
    has_class = (result.format, True) in CLASSES and result.ndim == 2 and result.dtype in DTYPES
    if not has_class or max(result.shape) + result.nnz >= LARGEST:
        return result
    return as_sparse(result, device)
