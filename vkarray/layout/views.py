"""Strided views, in units of elements, and NumPy's rules for making one from another."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from ..caches import symbolic

Shape: TypeAlias = tuple[int, ...]
BasicIndex: TypeAlias = int | slice | None

MOST_AXES = 64  # As in NumPy.


def out_of_bounds(index: int, axis: int, extent: int) -> IndexError:
    return IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")


def _indices(item: slice, n: int) -> tuple[int, int, int]:
    """`item.indices(n)` by arithmetic, since that method would fix the value of a symbol."""
    step = range(0)[:: item.step].step
    low, high = (0, n) if step > 0 else (-1, n - 1)
    ends = zip((item.start, item.stop), (low, high) if step > 0 else (high, low))
    start, stop = (end if x is None else max(x + n, low) if x < 0 else min(x, high) for x, end in ends)
    return start, stop, step


class View(NamedTuple):
    offset: int
    shape: Shape
    strides: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def footprint(self) -> int:
        """How many elements it shows, not counting the repeats of a broadcast."""
        return math.prod(n for n, stride in zip(self.shape, self.strides) if stride or not n)

    @property
    def bounds(self) -> tuple[int, int]:
        """The lowest and highest offsets."""
        reach = [(n - 1) * stride for n, stride in zip(self.shape, self.strides)]
        return self.offset + sum(r for r in reach if r < 0), self.offset + sum(r for r in reach if r > 0)

    @property
    def c_contiguous(self) -> bool:
        step = 1
        for n, stride in zip(self.shape[::-1], self.strides[::-1]):
            if n != 1 and stride != step:
                return 0 in self.shape
            step *= n
        return True

    @property
    def f_contiguous(self) -> bool:
        return View(0, self.shape[::-1], self.strides[::-1]).c_contiguous

    @property
    def may_overlap_itself(self) -> bool:
        """False if each axis steps past all that the faster ones reach, as in any slice of a dense view."""
        reach = 0
        for stride, n in sorted((abs(stride), n) for n, stride in zip(self.shape, self.strides) if n > 1):
            if stride <= reach:
                return bool(self.size)
            reach += (n - 1) * stride
        return False

    def permuted(self, axes: Iterable[int]) -> View:
        axes = tuple(axes)
        return View(self.offset, tuple(self.shape[a] for a in axes), tuple(self.strides[a] for a in axes))

    def squeezed(self) -> View:
        return self.permuted(axis for axis, n in enumerate(self.shape) if n != 1)

    def indexed(self, key: Sequence[BasicIndex]) -> View:
        """Basic indexing. Axes past the end of `key` are kept whole."""
        offset, shape, strides, axis = self.offset, [], [], 0
        for item in key:
            if item is None:
                shape.append(1)
                strides.append(0)
                continue
            n, stride = self.shape[axis], self.strides[axis]
            if isinstance(item, slice):
                start, stop, step = _indices(item, n) if symbolic.active else item.indices(n)
                length = max(0, stop - start if step == 1 else -((start - stop) // step))
                offset += start * stride if length else 0
                shape.append(length)
                strides.append(stride * step if step != 1 and length > 1 else stride)
            elif -n <= item < n:
                offset += (item + n if item < 0 else item) * stride
            else:
                raise out_of_bounds(item, axis, n)
            axis += 1
        return View(offset, (*shape, *self.shape[axis:]), (*strides, *self.strides[axis:]))

    def broadcast(self, shape: Shape) -> View:
        if shape == self.shape:
            return self
        added = len(shape) - len(self.shape)
        if added < 0 or any(n not in (1, m) for n, m in zip(self.shape, shape[added:])):
            raise ValueError(f"could not broadcast input array from shape {self.shape} into shape {shape}")
        strides = [stride if n != 1 else 0 for n, stride in zip(self.shape, self.strides)]
        return View(self.offset, shape, (0,) * added + tuple(strides))

    def reshaped(self, shape: Shape) -> View | None:
        """The same elements in C order under another shape of equal size, if strides can express that."""
        if self.size <= 1:
            return dense(shape)._replace(offset=self.offset)
        source = self.squeezed()
        unused = list(zip(source.shape, source.strides))
        strides, length, stride = [], 1, source.strides[-1]
        # From the last axis, cut each new axis off a run of evenly spaced elements.
        for n in reversed(shape):
            while length % n:
                outer_length, outer_stride = unused.pop()
                if length == 1:
                    stride = outer_stride
                elif outer_stride != length * stride:
                    return None
                length *= outer_length
            strides.append(stride)
            length, stride = length // n, stride * n
        return View(self.offset, shape, tuple(reversed(strides)))


def dense(shape: Shape, order: Sequence[int] | None = None) -> View:
    """A view without gaps, whose axes lie in memory in `order` from slowest to fastest (by default C order)."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return View(0, shape, tuple(strides))


def broadcast_shapes(*shapes: Shape) -> Shape:
    """As NumPy's, which takes only 32 axes, and no symbols."""
    common = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, n in enumerate(shape, -len(shape)):
            if common[axis] == 1:
                common[axis] = n
            elif n not in (common[axis], 1):
                listed = " ".join(map(str, shapes))
                raise ValueError(f"shape mismatch: operands could not be broadcast together with shapes {listed}")
    return tuple(common)


def as_order(order: str | None, allowed: str = "KCFA") -> str:
    """The first of the `allowed` orders is the default."""
    if order is not None and (len(order) != 1 or order.upper() not in allowed):
        raise ValueError(f"order must be one of {', '.join(map(repr, allowed))} (got {order!r})")
    return order.upper() if order else allowed[0]


def copy_order(view: View, order: str = "K") -> list[int]:
    """The order of axes in memory that NumPy gives a copy."""
    axes = list(range(len(view.shape)))
    if order == "C" or (order != "F" and view.c_contiguous):
        return axes
    if order == "F" or view.f_contiguous:
        return axes[::-1]
    return axes if order == "A" else sorted(axes, key=lambda axis: -abs(view.strides[axis]))


def result_order(views: Sequence[View], rank: int) -> list[int]:
    """The order of axes in memory that NumPy gives a result of these broadcast operands.

    An axis moves inside another when every operand that steps along both agrees; C order settles disputes.
    """
    steps = [[abs(stride) if n > 1 else 0 for n, stride in zip(view.shape, view.strides)] for view in views]
    fastest_first: list[int] = []
    for axis in reversed(range(rank)):
        place = len(fastest_first)
        for position in reversed(range(place)):
            other = fastest_first[position]
            votes = [step[axis] < step[other] for step in steps if step[axis] and step[other]]
            if not all(votes):
                break
            if votes:
                place = position
        fastest_first.insert(place, axis)
    return fastest_first[::-1]


def ascending(guide: View, *others: View) -> list[View]:
    """Views of one shape, with axes flipped, sorted and dropped alike so that `guide` runs forwards through memory."""
    key = [slice(None, None, -1 if stride < 0 else 1) for stride in guide.strides]
    axes = sorted((a for a, n in enumerate(guide.shape) if n > 1), key=lambda a: -abs(guide.strides[a]))
    return [view.indexed(key).permuted(axes) for view in (guide, *others)]


def coalesced(guide: View, *others: View) -> list[View]:
    """Like `ascending`, and with neighbouring axes joined wherever no view jumps between them."""
    views = ascending(guide, *others)
    shape, kept = list[int](), list[int]()
    for axis, n in enumerate(views[0].shape):
        if kept and all(view.strides[kept[-1]] == view.strides[axis] * n for view in views):
            shape[-1], kept[-1] = shape[-1] * n, axis
        else:
            shape.append(n)
            kept.append(axis)
    return [view.permuted(kept)._replace(shape=tuple(shape)) for view in views]
