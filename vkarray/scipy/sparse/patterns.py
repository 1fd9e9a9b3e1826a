"""Where the entries of a matrix are. Kernels read only indices that are in a pattern, and those have been checked."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Self, TypeAlias, TypeVar
from weakref import ref

import numpy as np

from ...arrays import VkArray, cast, new_array
from ...arrays.algorithms import computed, layout_for, strided
from ...arrays.repeats.replay import repeated
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.sort.search import find_owners, search
from ...layout.views import dense
from ...routines.creation.common import positions
from ...routines.indexing.take import take_unchecked

Array: TypeAlias = Any  # A VkArray, which NumPy's stubs do not expect.
Extents: TypeAlias = tuple[int, int]
Method = TypeVar("Method", bound=Callable[..., Any])

INDEX = np.dtype(np.int32)
LARGEST = (1 << 31) - 1


def stamp_of(*arrays: Any) -> list[object]:
    """Equal for as long as the arrays show the same elements, since a write gives an array another node."""
    return [isinstance(x, VkArray) and (ref(x._base.node), x._view, x._dtype) for x in arrays]


def picked(x: Array, places: Array) -> Array:
    """`x[places]`, for places that are in range by their nature."""
    return repeated(take_unchecked, x, places, 0) if places.size else new_array(x, (0, *x.shape[1:]), x.dtype)


def ranks(table: Array, needles: Array) -> Array:
    """`searchsorted`, in the dtype of indices."""
    if not (table.size and needles.size):
        return new_array(needles, needles.shape, INDEX)
    operands = [strided(table), strided(cast(needles, table.dtype)), None]
    return computed(Algorithm(search), operands, layout_for([table], needles.shape, INDEX), False, INDEX)


def owners(ends: Array, count: int) -> Array:
    """For each of so many positions, which of the stretches with these ends it lies in."""
    if not count:
        return new_array(ends, (0,), INDEX)
    return computed(
        Algorithm(find_owners), [strided(ends)], layout_for([ends], (count,), INDEX), dense((count,)), INDEX
    )


def counting(like: Array, count: int) -> Array:
    return cast(positions(like, count), INDEX)


def require_addressable(shape: Extents, count: int) -> None:
    if max(shape) + count >= LARGEST:
        raise NoKernel(f"a matrix of shape {shape} with {count} entries needs indices of 64 bits")


def _remembered(method: Method) -> Method:
    @functools.wraps(method)
    def recall(self: Pattern, *args: Any) -> Any:
        key = method.__name__, *args
        if key not in self.known:
            self.known[key] = method(self, *args)
        return self.known[key]

    return recall  # type: ignore[return-value]


class Pattern:
    """Two arrays of valid indices, and all that has been worked out from them.

    A matrix shows those arrays to its user, and so compares their `stamp` before each use.
    """

    def __init__(self, major: Array, minor: Array, shape: Extents, known: dict[object, Any] | None = None) -> None:
        require_addressable(shape, minor.size)
        self.major, self.minor, self.shape, self.count = major, minor, shape, minor.size
        self.stamp, self.known = stamp_of(major, minor), {} if known is None else known

    def shown_by(self, major: Array, minor: Array) -> Self:
        """The same pattern, in other arrays with the same elements."""
        is_same = major is self.major and minor is self.minor
        return self if is_same else type(self)(major, minor, self.shape, self.known)

    def copy(self) -> Self:
        return self.shown_by(self.major.copy(), self.minor.copy())

    def rows(self) -> Array:
        """The row of each entry."""
        return self.major

    def keys(self) -> Array:
        """The offset of each entry in the dense matrix."""
        dtype = INDEX if self.shape[0] * self.shape[1] <= LARGEST else np.int64  # A narrow key sorts faster.
        rows: Array = cast(self.rows(), dtype)
        return rows * self.shape[1] + self.minor

    @_remembered
    def least_step(self) -> int:
        """Between neighbouring keys: negative if they are out of order, and else zero if there are duplicates."""
        return int(np.diff(self.keys()).min()) if self.count > 1 else 1

    def note_canonical(self) -> Self:
        self.known["least_step",] = 1
        return self

    def ordered_like(self, source: Pattern) -> Self:
        """Note that it is canonical if the pattern that it was made from is known to be."""
        return self.note_canonical() if source.known.get(("least_step",), 0) > 0 else self

    @_remembered
    def grouped(self, by_columns: bool) -> tuple[Compressed, Array]:
        """The compressed rows of the matrix or of its transpose, and where each of their entries comes from."""
        major, minor = (self.minor, self.rows()) if by_columns else (self.rows(), self.minor)
        order = cast(np.argsort(major), INDEX)  # type: ignore[arg-type]
        shape = self.shape[::-1] if by_columns else self.shape
        pattern = compress(picked(major, order), picked(minor, order), shape)
        return pattern.ordered_like(self), order

    def regroup(self, data: Array, by_columns: bool) -> tuple[Compressed, Array]:
        """`grouped`, with the data in its new order. That is kept too, for a matrix that is used again and again."""
        (pattern, order), key, stamp = self.grouped(by_columns), ("data", by_columns), stamp_of(data)
        if key not in self.known or self.known[key][0] != stamp:
            self.known[key] = stamp, picked(data, order)
        return pattern, self.known[key][1]


class Compressed(Pattern):
    """`major` has the start of each row, and then the end of the last."""

    @_remembered
    def rows(self) -> Array:
        return owners(self.major[1:], self.count)

    @_remembered
    def longest_row(self) -> int:
        return int(np.diff(self.major).max()) if self.count else 0

    @_remembered
    def tiles(self, length: int) -> Array:
        """The row in which each tile of a product begins. See `kernels/sparse/products.py`."""
        rows = self.shape[0]
        steps_before_end = self.major[1:] + positions(self.major, rows)
        return ranks(steps_before_end, positions(self.major, -(-(rows + self.count) // length) + 1) * length)


def compress(rows: Array, columns: Array, shape: Extents) -> Compressed:
    """Of entries whose rows ascend."""
    require_addressable(shape, columns.size)
    return Compressed(ranks(rows, counting(rows, shape[0] + 1)), cast(columns, INDEX), shape)
