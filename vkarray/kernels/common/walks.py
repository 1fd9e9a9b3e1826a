"""Visiting the elements of several strided views together, in hand-written kernels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spirv import Kernel, Value

from ...layout.views import Shape, View, dense
from .elements import DType
from .launch import In, Inlined, Launcher, Out
from .tiles import index_dtype

if TYPE_CHECKING:
    pass


class Strided(NamedTuple):
    """Elements in a buffer."""

    slot: int
    dtype: DType
    view: View
    inlined: Inlined | None = None

    @classmethod
    def empty(cls, launcher: Launcher, shape: Shape, dtype: DType) -> Strided:
        view = dense(shape)
        return cls(launcher.allocate(view.size, dtype).slot, dtype, view)

    @property
    def read(self) -> In:
        return In(self.slot, self.dtype, self.inlined)

    @property
    def written(self) -> Out:
        return Out(self.slot, self.dtype, self.inlined)


class Indexer:
    """Makes launch parameters of the narrowest unsigned type that serves these views. Negative numbers wrap."""

    def __init__(self, *views: View) -> None:
        dtype = index_dtype(max(max(view.size, view.bounds[1]) for view in views))
        self._type, self._modulus = dtype.type, 1 << 8 * dtype.itemsize

    def __call__(self, *numbers: int) -> list[np.generic]:
        return [self._type(number % self._modulus) for number in numbers]

    def walk(self, *views: View) -> list[np.generic]:
        """What `locate` needs to visit views of one shape, in the order in which the first lies in memory."""
        axes: list[list[int]] = []
        for extent, *strides in sorted(zip(views[0].shape, *(v.strides for v in views)), key=lambda axis: abs(axis[1])):
            if axes and strides == [stride * axes[-1][0] for stride in axes[-1][1:]]:
                axes[-1][0] *= extent
            elif extent != 1:
                axes.append([extent, *strides])
        numbers = [number for axis in axes for number in axis] or [1] + [0] * len(views)
        return self(views[0].size, *(view.offset for view in views), *numbers)


def locate(counter: Value, walk: Sequence[Value], views: int) -> list[Value]:
    """The offset in each view of the element that a walk visits at this count."""
    offsets = list(walk[1 : views + 1])
    for start in range(views + 1, len(walk), views + 1):
        extent, *strides = walk[start : start + views + 1]
        slowest = start + views + 1 == len(walk)
        index, counter = (counter, counter) if slowest else (counter - counter // extent * extent, counter // extent)
        offsets = [offset + index * stride for offset, stride in zip(offsets, strides)]
    return offsets


@contextmanager
def visit(k: Kernel, walk: Sequence[Value], views: int) -> Iterator[list[Value]]:
    """Give each thread one element of a walk, as its offset in each view."""
    size = walk[0]
    counter = k.group.to(size.type) * k.group_size + k.thread.to(size.type)
    with k.when(counter < size):
        yield locate(counter, walk, views)


def along_first(view: View, shape: Shape) -> View:
    """A 1-D view laid along the first axis of `shape`, and repeated along the others."""
    return View(view.offset, shape, (view.strides[0],) + (0,) * (len(shape) - 1))


def first_row(view: View, count: int) -> View:
    """Index 0 of a view's first axis, repeated `count` times."""
    return View(view.offset, (count, *view.shape[1:]), (0, *view.strides[1:]))
