"""The groups of elements that `labels` and `index` choose, and totals over them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, cast, new_array
from ...arrays.algorithms import strided, update
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.indexing.accumulate import accumulate
from ...kernels.ops import OPS, Call
from ...routines.creation.common import positions
from ...routines.indexing.take import take_unchecked
from ...routines.sorting.searchsorted import count_not_above
from ...routines.statistics.bincount_digitize import tally


def operands(input: Any, labels: Any, index: Any) -> tuple[Any, Any, Any]:
    """The values; and labels with an array of indices, or else a mask or None for the one group, and no index."""
    values = as_array(input, labels if isinstance(labels, VkArray) else None)
    if labels is None:
        return values, None, None
    labels = as_array(labels, values)
    if labels.shape != values.shape:
        values, labels = np.broadcast_arrays(values, labels)  # type: ignore[assignment]
    if index is None:
        return values, labels > 0, None
    if index._scalar if isinstance(index, VkArray) else np.isscalar(index):
        return values, labels == index, None
    if not labels.size:
        raise ValueError("labels has no elements to look the index up in")
    return values, labels, as_array(index, values)


def _start(dtype: np.dtype[Any], op: str) -> Any:
    """What any element replaces, in a search for the extreme."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min if op == "maximum" else np.iinfo(dtype).max
    return op != "maximum" if dtype.kind == "b" else {"maximum": -np.inf, "minimum": np.inf, "fmin": np.nan}[op]


class OneGroup:
    """The elements where a mask is true, or all of them. Totals have the dtypes that NumPy gives them."""

    def __init__(self, values: VkArray, mask: VkArray | None) -> None:
        self.values, self._mask = values, mask

    def count(self) -> Any:
        return np.float64(self.values.size) if self._mask is None else self._mask.sum().astype(np.float64)

    def sum(self, terms: Any) -> Any:
        return self._among(terms, 0).sum()

    def deviations(self) -> Any:
        return self.values - (self.values.mean() if self._mask is None else self.values.mean(where=self._mask))

    def extreme(self, op: str) -> Any:
        if self._mask is None:
            return getattr(np, op).reduce(self.values, axis=None)
        if self.values.dtype.kind == "c":
            raise NoKernel("there is no kernel for the extremes of complex numbers by label")
        if not self._mask.any():
            raise ValueError(f"no element has the label, so there is no {op}")
        return getattr(np, op).reduce(self._among(self.values, _start(self.values.dtype, op)), axis=None)

    def offset_of(self, extreme: Any, op: str) -> Any:
        """That of the first such element."""
        if extreme.dtype.kind in "fc" and np.isnan(extreme):
            raise IndexError(f"the {op} is NaN, which no element equals")
        return self._among(self.values == extreme, False).argmax()

    def per_index(self, totals: Any, missing: float = 0) -> Any:
        return totals

    def _among(self, terms: Any, otherwise: Any) -> Any:
        return terms if self._mask is None else np.where(self._mask, terms, terms.dtype.type(otherwise))


class Groups:
    """A group for each label in an array of indices. Totals are by *slot*: a label's place among the sorted indices.

    So neither the range of the labels nor that of the indices need be known, and nothing waits for the device.
    """

    def __init__(self, values: VkArray, labels: VkArray, index: VkArray) -> None:
        if "c" in (labels.dtype.kind, index.dtype.kind):
            raise NoKernel("there is no kernel for complex labels")
        if index.dtype.kind == "f" and labels.dtype.kind in "iu":
            index = cast(index, np.int64)
        keys = cast(index, labels.dtype)
        self.values, self._is_label = values, keys == index
        # An empty index gets a slot all the same, since kernels take no empty arrays.
        self._table: Any = np.sort(keys.reshape(-1)) if index.size else new_array(labels, (1,), labels.dtype)
        self._size = len(self._table)
        self._slots, self._wanted = self._slots_of(labels).reshape(-1), self._slots_of(keys)

    def count(self) -> Any:
        return tally(self._slots, self._size)

    def sum(self, terms: Any) -> Any:
        return tally(self._slots, self._size, terms.reshape(-1))

    def deviations(self) -> Any:
        return self.values - self._at(self.sum(self.values) / self.count(), self._slots).reshape(self.values.shape)

    def extreme(self, op: str) -> Any:
        """SciPy sorts the values, which puts NaN last. An empty group has zero."""
        dtype = self.values.dtype
        if dtype.kind == "c":
            raise NoKernel("there is no kernel for the extremes of complex numbers by label")
        terms = cast(self.values, np.float32 if dtype == np.float16 else dtype).reshape(-1)
        found = self._merged("fmin" if (op, dtype.kind) == ("minimum", "f") else op, self._slots, terms)
        return np.where(self.count() > 0, cast(found, dtype), dtype.type(0))

    def offset_of(self, extreme: Any, op: str) -> Any:
        """That of the first minimum or the last maximum, as after a stable sort. An empty group has zero."""
        values, wanted = self.values.reshape(-1), self._at(extreme, self._slots)
        slots = np.where((values == wanted) | (values != values) & (wanted != wanted), self._slots, self._size)
        offsets = cast(positions(values, values.size), np.int32 if values.size < (1 << 31) - 1 else np.int64)
        found = self._merged(op, slots, offsets)
        return np.where(found == _start(found.dtype, op), np.int64(0), found)

    def per_index(self, totals: Any, missing: float = 0) -> Any:
        """Totals in the order and shape of the index. One that no label could equal is `missing`."""
        exists = self._is_label & (self._wanted < self._size)
        return np.where(exists, self._at(totals, self._wanted), totals.dtype.type(missing))

    def _slots_of(self, labels: VkArray) -> Any:
        """A label that is not wanted gets the slot just past the end, which kernels skip."""
        slots: Any = np.maximum(count_not_above(self._table, labels), 1) - 1
        return np.where(take_unchecked(self._table, slots, 0) == labels, slots, self._size)

    def _at(self, totals: Any, slots: Any) -> Any:
        return take_unchecked(totals, np.minimum(slots, self._size - 1), 0)

    def _merged(self, op: str, slots: Any, terms: VkArray) -> Any:
        dtype = terms.dtype
        found: Any = np.full_like(self._table, _start(dtype, op), dtype)
        merge = Call(OPS[op], (dtype, dtype), dtype)
        update(Algorithm(accumulate, overwrites=(0,)), found, [strided(slots), strided(terms)], merge)
        return found


def grouped(values: VkArray, labels: Any, index: VkArray | None) -> OneGroup | Groups:
    """Of what `operands` gives."""
    return OneGroup(values, labels) if index is None else Groups(values, labels, index)
