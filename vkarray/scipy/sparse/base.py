"""What matrices of all formats share: their state and conversions."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ...arrays import as_array, cast, deliver
from ...arrays.convert import warn_if_imaginary_is_lost
from ...arrays.registry import fall_back
from ...errors import NoKernel
from ...kernels.common.elements import DType
from ..serving import from_scipy, is_scipy_sparse
from .checks import entry_dtype
from .host import HostMethod, method
from .patterns import Array, Extents, Pattern
from .rows import Rows

if TYPE_CHECKING:
    from ...device.logical import Device

CLASSES: dict[tuple[str, bool], type[Any]] = {}  # By format, and by whether it is an array.


def issparse(x: object) -> bool:
    """Whether it is a sparse array or matrix, ours or SciPy's."""
    return isinstance(x, Matrix) or is_scipy_sparse(x)


def as_sparse(x: Any, device: object = None) -> Any:
    """One of SciPy's matrices, or a dense one, as ours."""
    if isinstance(x, Matrix):
        return x
    if not is_scipy_sparse(x):
        return CLASSES["coo", False](x)
    if x.ndim != 2:
        raise NoKernel(f"there is no kernel for a sparse array of {x.ndim} dimensions")
    kind = CLASSES[x.format if (x.format, True) in CLASSES else "csr", not from_scipy("sparse", "").isspmatrix(x)]
    return kind._from_scipy(x, device)


class Matrix:
    """A format keeps `data` and two arrays of indices, which the user may change. `_stored` checks them if so."""

    __array_priority__ = 10.1
    ndim = 2
    format: ClassVar[str]
    _is_array: ClassVar[bool]
    _by_columns: ClassVar[bool] = False  # What it stores is its transpose.
    _pattern: Pattern
    data: Array

    def _stored(self) -> tuple[Any, Array]:
        raise NotImplementedError

    def _hold(self, pattern: Any, data: Array) -> None:
        raise NotImplementedError

    def _rows(self, transposed: bool = False) -> Rows:
        """The compressed rows of the matrix or of its transpose, in any order and perhaps with duplicates."""
        raise NotImplementedError

    def _parts(self) -> tuple[Any, ...]:
        """What its constructor takes."""
        raise NotImplementedError

    @classmethod
    def _holding(cls, pattern: Pattern, data: Array, *, copy: bool = True) -> Self:
        matrix = object.__new__(cls)
        matrix._hold(*((pattern.copy(), data.copy()) if copy else (pattern, data)))
        return matrix

    def _take_over(self, changed: Matrix) -> None:
        """If only values have changed, they go into `data`, which the user or a transpose may share."""
        (old, data), (new, values) = self._stored(), changed._stored()
        if old.shape == new.shape and np.array_equal(old.major, new.major) and np.array_equal(old.minor, new.minor):
            data[...] = values
        else:
            self._hold(new, values)

    def _operand(self, x: Any) -> Array:
        return as_array(x, self._pattern.minor)

    def _kind(self, format: str) -> type[Any]:
        return CLASSES[format, self._is_array]

    def _compressed(self, rows: Rows) -> Any:
        """A result that was worked out from `_rows(self._by_columns)`."""
        return self._kind("csc" if self._by_columns else "csr")._holding(*rows)

    def _with_data(self, data: Array) -> Self:
        entry_dtype(data.dtype)
        return self._holding(self._stored()[0].copy(), data, copy=False)

    @property
    def shape(self) -> Extents:
        return self._pattern.shape[::-1] if self._by_columns else self._pattern.shape

    @property
    def dtype(self) -> DType:
        return self.data.dtype  # type: ignore[no-any-return]

    @property
    def device(self) -> Device:
        return self._pattern.minor.device  # type: ignore[no-any-return]

    @property
    def nnz(self) -> int:
        return int(self._stored()[0].count)

    size = nnz

    @property
    def T(self) -> Any:
        return self.transpose()

    @property
    def real(self) -> Self:
        return self._with_data(self._stored()[1].real.copy())

    @property
    def imag(self) -> Self:
        return self._with_data(self._stored()[1].imag.copy())

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        raise NotImplementedError

    @method
    def copy(self) -> Self:
        return self._holding(*self._stored())

    @method
    def astype(self, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Self:
        dtype = entry_dtype(dtype)
        if dtype == self.dtype:
            return self.copy() if copy else self
        result = self._with_data(self._stored()[1].astype(dtype, casting=casting))
        result.sum_duplicates()
        return result

    def _cast(self, dtype: Any) -> Self:
        """Unlike `astype`, it leaves duplicates."""
        warn_if_imaginary_is_lost(self.dtype, dtype := entry_dtype(dtype))
        return self if dtype == self.dtype else self._with_data(cast(self.data, dtype))

    def sum_duplicates(self) -> None:
        raise NotImplementedError

    @method
    def conjugate(self, copy: bool = True) -> Self:
        if self.dtype.kind == "c":
            return self._with_data(self._stored()[1].conj())
        return self.copy() if copy else self

    conj = conjugate

    def _canonical(self, transposed: bool = False) -> Rows:
        return self._rows(transposed).canonical()

    @method
    def tocsr(self, copy: bool = False) -> Any:
        return self.asformat("csr", copy)

    @method
    def tocsc(self, copy: bool = False) -> Any:
        return self.asformat("csc", copy)

    @method
    def tocoo(self, copy: bool = False) -> Any:
        return self.asformat("coo", copy)

    @method
    def asformat(self, format: str | None, copy: bool = False) -> Any:
        if format is None or format == self.format:
            return self.copy() if copy else self
        if format == "coo":
            pattern, data = self._stored()
            coo = self._kind("coo")._holding(Pattern(pattern.rows(), pattern.minor, pattern.shape), data)
            return coo.T if self._by_columns else coo
        if format in ("csr", "csc"):
            rows = self._canonical(format == "csc") if self.format == "coo" else self._rows(format == "csc")
            return self._kind(format)._holding(*rows)
        if format in ("bsr", "dia", "dok", "lil"):
            raise NoKernel(f"there is no kernel for the format {format}")
        if format in ("array", "dense"):
            return self.toarray()
        raise ValueError(f"there is no sparse format {format!r}")

    @method
    def toarray(self, order: str | None = None, out: Any = None) -> Array:
        if order not in (None, "C", "F", "c", "f") or (order and out is not None):
            raise ValueError("order must be 'C' or 'F', and cannot be given along with out")
        if out is not None and (out.shape, out.dtype) != (self.shape, self.dtype):
            raise ValueError(f"out must have the matrix's shape {self.shape} and dtype {self.dtype}")
        by_columns = order.upper() == "F" if order else self._by_columns
        dense = self._canonical(by_columns).dense()
        return deliver(dense.T if by_columns else dense, out)

    todense = toarray

    def to_scipy(self) -> Any:
        """A copy on the host, of SciPy's class with the same name."""
        name = self._kind(self.format).__name__
        data, *indices = self._parts()
        on_host = [tuple(map(np.array, x)) if isinstance(x, tuple) else np.array(x) for x in indices]
        return getattr(from_scipy("sparse", name), name)((np.array(data), *on_host), shape=self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._parts(), self.shape)

    def __len__(self) -> int:
        raise TypeError("a sparse matrix has no length; use shape[0] or nnz")

    def __bool__(self) -> bool:
        if self.shape != (1, 1):
            raise ValueError("the truth value of a sparse matrix with more than one element is ambiguous")
        return self.nnz != 0

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.dtype}, with {self._pattern.count} entries and shape {self.shape}>"

    if not TYPE_CHECKING:  # To a type checker, it would make any attribute valid.

        def __getattr__(self, name):
            """The other methods and properties of SciPy's class go through the fallback door."""
            try:
                original = None if name[0] == "_" else from_scipy("sparse", name)
                member = getattr(getattr(original, self._kind(self.format).__name__), name)
            except (AttributeError, ImportError):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}") from None
            call = functools.partial(_on_host, name, self)
            return call if callable(member) else call()


def _on_host(name: str, /, *args: Any, **kwargs: Any) -> Any:
    return fall_back(HostMethod(name), args, kwargs, "it has no kernel")
