"""What a subscript with arrays in it selects, by NumPy's rules."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ... import graph
from ...arrays import VkArray, as_array, cast
from ...arrays.convert import holds_arrays, host_array
from ...layout.keys import plain_view, require_rank
from ...layout.views import BasicIndex, Shape, View, broadcast_shapes
from ..sorting.nonzero_argwhere import flatnonzero
from .bounds import bounded, require_in_bounds

_WHOLE = slice(None)


class Chooser(NamedTuple):
    """An array of integers or a mask, on the host or the device, and the axes that it chooses along."""

    array: Any
    axis: int  # The first of them, in the indexed array.
    axes: View


class Pick(NamedTuple):
    """Integers on the device, in `range(-extent, extent)`."""

    indices: VkArray
    extent: int
    stride: int


def _item(item: Any, like: VkArray) -> Any:
    """None, `...`, a slice, an int, or an array of integers or booleans."""
    if item is None or item is ... or isinstance(item, slice):
        return item
    if not isinstance(item, bool | np.bool | np.ndarray | VkArray) and hasattr(item, "__index__"):
        return operator.index(item)
    if isinstance(item, list | tuple) and holds_arrays(item):
        item = as_array(item, like)
    elif not isinstance(item, VkArray):
        host = host_array(item)
        item = host if host.size or isinstance(item, np.ndarray) else host.astype(np.intp)
    if item.dtype.kind not in "biu":
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean arrays "
            f"are valid indices, not {item.dtype} values"
        )
    return int(item) if isinstance(item, np.ndarray) and not item.ndim and item.dtype != bool else item


def _width(item: Any) -> int:
    """How many axes an item uses up."""
    if isinstance(item, np.ndarray | VkArray) and item.dtype == bool:
        return item.ndim
    return int(item is not None and item is not ...)


def _on_device(item: Any, like: VkArray) -> Any:
    """Integers from the host, whose range is known there. Anything else stays as it is."""
    host = np.asarray(item) if type(item) is list and {*map(type, item)} == {int} else item
    if type(host) is not np.ndarray or host.dtype.kind != "i" or not (host.ndim and host.size):
        return item
    return bounded(as_array(host, like), int(host.max()) + 1, int(host.min()))


def sliced_first(array: VkArray, key: tuple[Any, ...]) -> tuple[VkArray, tuple[Any, ...]]:
    """A view, and a subscript that chooses the same from it with only zeros and whole slices beside its arrays.

    Numbers that move from call to call are then in the view, where a template can follow them.
    """
    basic, rest, given = list[Any](), list[Any](), [_on_device(item, array) for item in key]
    for item in given:
        if type(item) is int:
            basic.append(slice(item, item + 1 or None))
            rest.append(0)
        elif type(item) is slice:
            basic.append(item)
            rest.append(_WHOLE)
        elif type(item) is VkArray and item._key and item._dtype.kind in "iu":
            basic.append(_WHOLE)
            rest.append(item)
        else:
            return array, tuple(given)
    try:
        view = None if basic.count(_WHOLE) == len(key) else plain_view(array._view, tuple(basic))
    except (IndexError, TypeError, ValueError):  # The whole subscript decides which error comes first.
        view = None
    return (array._with_view(view), tuple(rest)) if view and 0 not in view.shape else (array, tuple(given))


class Key:
    """A subscript, understood as far as is possible without looking into its arrays.

    The result has the axes of `rest`, with the arrays' common shape inserted at `place`.
    """

    def __init__(self, array: VkArray, key: Any) -> None:
        base, view = array._read()
        self.array = array if base is array._base else VkArray(base)._with_view(view)
        items = [_item(item, array) for item in (key if isinstance(key, tuple) else (key,))]
        spare = array.ndim - sum(map(_width, items))
        if sum(item is ... for item in items) > 1:
            raise IndexError("an index can only have a single ellipsis ('...')")
        if spare < 0:
            raise IndexError(
                f"too many indices for array: array is {array.ndim}-dimensional, but {array.ndim - spare} were indexed"
            )

        self.choosers: list[Chooser] = []
        basic: list[BasicIndex] = []
        advanced: dict[int, int] = {}  # For each integer or array in the key, the axes of `rest` before it.
        axis = kept = 0
        for number, item in enumerate(items):
            width = spare if item is ... else _width(item)
            if item is None or item is ... or isinstance(item, slice):
                added = [slice(None)] * spare if item is ... else [item]
                basic, kept = basic + added, kept + len(added)
            elif isinstance(item, int):
                basic, advanced[number] = [*basic, item], kept
            else:
                self.choosers.append(_chooser(item, axis, view.permuted(range(axis, axis + width))))
                basic, advanced[number] = basic + [0] * width, kept
            axis += width
        # An empty axis has no index 0, though an empty array may choose along it.
        chosen = {c.axis + i for c in self.choosers for i in range(len(c.axes.shape))}
        self.rest = view._replace(shape=tuple(1 if a in chosen else n for a, n in enumerate(view.shape))).indexed(basic)
        together = advanced and max(advanced) - min(advanced) < len(advanced)
        self.place = advanced[min(advanced)] if together else 0

    @property
    def mask(self) -> Chooser | None:
        """The key's only array, if that is a mask."""
        return self.choosers[0] if len(self.choosers) == 1 and self.choosers[0].array.dtype == bool else None

    def spread(self, shape: Shape, strides: Shape) -> View:
        """`rest`, with these axes at `place`."""
        offset, extents, steps = self.rest
        at = self.place
        return View(offset, (*extents[:at], *shape, *extents[at:]), (*steps[:at], *strides, *steps[at:]))

    def resolve(self, *, checked: bool = False) -> Choice:
        """Count the masks and check the integers, unless they are `checked` already. Each can wait for the device."""
        integers = [c for c in self.choosers if c.array.dtype != bool]
        picks = [pick for c in self.choosers if c.array.dtype == bool for pick in self._true_places(c)]
        shapes = [x.shape for x in (*(c.array for c in integers), *(pick.indices for pick in picks))]
        try:
            shape = broadcast_shapes(*shapes)
        except ValueError:
            raise IndexError(
                f"shape mismatch: indexing arrays could not be broadcast together with shapes {shapes}"
            ) from None
        require_rank(len(self.rest.shape) + len(shape))
        # Arrays that end up choosing nothing go unchecked, but a 0-D one stands for a plain integer.
        unchecked = [] if checked else [c for c in integers if math.prod(shape) or not c.array.ndim]
        require_in_bounds((c.array, c.axis, c.axes.size) for c in unchecked)
        picks += [Pick(as_array(c.array, self.array), *c.axes.shape, *c.axes.strides) for c in integers]
        return Choice(self, picks, shape, distinct=not integers or math.prod(shape) == 1)

    def _true_places(self, chooser: Chooser) -> list[Pick]:
        flat, axes = flatnonzero(as_array(chooser.array, self.array)), chooser.axes
        if not flat.size:
            return [Pick(flat, 1, 0)]
        if merged := axes.reshaped((axes.size,)):
            return [Pick(flat, axes.size, *merged.strides)]
        return [
            Pick(flat // math.prod(axes.shape[axis + 1 :]) % extent, extent, stride)
            for axis, (extent, stride) in enumerate(zip(axes.shape, axes.strides))
        ]


def _chooser(array: Any, axis: int, axes: View) -> Chooser:
    if array.dtype == bool:
        for i, (extent, given) in enumerate(zip(axes.shape, array.shape)):
            if given not in (extent, 0):
                raise IndexError(
                    f"boolean index did not match indexed array along axis {axis + i}; "
                    f"size of axis is {extent} but size of corresponding boolean axis is {given}"
                )
    return Chooser(array, axis, axes)


@dataclass
class Choice:
    """A key whose arrays have become integers that are in range, and broadcast to `common`."""

    key: Key
    picks: list[Pick]
    common: Shape
    distinct: bool

    @property
    def shape(self) -> Shape:
        return self.key.spread(self.common, self.common).shape

    def read(self) -> VkArray:
        key = self.key
        after = (..., *[None] * (len(key.rest.shape) - key.place))
        lookups = [graph.Lookup(indices[after]._read(), extent, stride) for indices, extent, stride in self.picks]
        return VkArray(graph.gather((key.array._base, key.spread(self.common, (0,) * len(self.common))), lookups))

    def as_rows(self) -> tuple[VkArray, VkArray]:
        """A view of the array and a 1-D array of integers, such that `view[numbers]` is all that is chosen."""
        picks = [pick for pick in self.picks if pick.extent > 1 and pick.stride]
        offset, extents, strides = self.key.rest
        if len(picks) == 1:  # Its indices serve as they are, negative ones too.
            ((indices, extent, stride),) = picks
            return self._rows(View(offset, (extent, *extents), (stride, *strides)), indices)
        step = math.gcd(*(pick.stride for pick in picks)) or 1
        lowest, highest = View(0, tuple(p.extent for p in picks), tuple(p.stride for p in picks)).bounds
        terms = [cast(p.indices, np.int64) for p in picks]
        terms = [(i + (i < 0) * p.extent) * (p.stride // step) for i, p in zip(terms, picks)]
        numbers: Any = reduce(operator.add, terms, as_array(-lowest // step, self.key.array))
        return self._rows(View(offset + lowest, ((highest - lowest) // step + 1, *extents), (step, *strides)), numbers)

    def _rows(self, rows: View, numbers: VkArray) -> tuple[VkArray, VkArray]:
        return self.key.array._with_view(rows), np.broadcast_to(numbers, self.common).reshape(-1)  # type: ignore[return-value]

    def by_row(self, values: VkArray) -> VkArray:
        """Values that broadcast to the chosen shape, with a first axis that goes with the numbers of `as_rows`."""
        view, place, rank = values._view.broadcast(self.shape), self.key.place, len(self.common)
        first = [*range(place, place + rank), *range(place), *range(place + rank, len(view.shape))]
        return values._with_view(view.permuted(first)).reshape(math.prod(self.common), *self.key.rest.shape)
