"""Stacks of strided matrices, on the host and in a kernel, and the ways in which threads share one."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spirv import Kernel, Value, minimum

from ...layout.views import View
from ..access import Buffer
from ..elements import DType, Element, constant
from ..launch import In, Out, launch
from ..tiles import index_dtype
from ..walks import Strided

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory

PANEL = 16  # The columns that one kernel factors.
_IN_FLIGHT = 8  # Rows that a thread loads before it needs the first.


class Stack(NamedTuple):
    """`number` matrices in a buffer. Its methods are lean, since a large factorisation makes thousands of blocks."""

    device: Device
    memory: Memory
    dtype: DType
    number: int
    rows: int
    columns: int
    offset: int
    step: int
    down: int
    across: int
    written: bool = False

    @classmethod
    def of(cls, device: Device, memory: Memory, dtype: DType, view: View) -> Stack:
        (number, rows, columns), (step, down, across) = view.shape, view.strides
        return cls(device, memory, dtype, number, rows, columns, view.offset, step, down, across)

    def new(self, rows: int, columns: int, dtype: DType | None = None) -> Stack:
        """As many unfilled matrices, of another shape."""
        dtype = self.dtype if dtype is None else dtype
        return Stack.of(self.device, *Strided.empty(self.device, (self.number, rows, columns), dtype))

    def block(self, top: int, bottom: int, left: int, right: int) -> Stack:
        offset = self.offset + top * self.down + left * self.across
        return Stack(*self[:4], bottom - top, right - left, offset, *self[7:])

    def band(self, top: int, bottom: int) -> Stack:
        return self.block(top, bottom, 0, self.columns)

    def upside_down(self) -> Stack:
        return self._replace(offset=self.offset + (self.rows - 1) * self.down, down=-self.down)

    @property
    def transposed(self) -> Stack:
        return Stack(*self[:4], self.columns, self.rows, self.offset, self.step, self.across, self.down)

    @property
    def out(self) -> Stack:
        """Marks an argument of `run` that the kernel writes."""
        return Stack(*self[:10], True)

    @property
    def strided(self) -> Strided:
        view = View(self.offset, (self.number, self.rows, self.columns), (self.step, self.down, self.across))
        return Strided(self.memory, self.dtype, view)


class Matrix(NamedTuple):
    """What a kernel gets for a `Stack`: its first matrix, from which `member` leads to the others."""

    buffer: Buffer
    offset: Value
    step: Value
    down: Value
    across: Value

    @property
    def dtype(self) -> DType:
        return self.buffer.dtype

    @property
    def zero(self) -> Element:
        return constant(self.offset.k, 0, self.dtype)

    def member(self, number: Value) -> Matrix:
        return self._replace(offset=self.offset + number.to(self.step.type) * self.step)

    def load(self, row: Value | int, column: Value | int) -> Element:
        return self.buffer[self._locate(row, column)]

    def store(self, row: Value | int, column: Value | int, x: Element) -> None:
        self.buffer[self._locate(row, column)] = x

    def store_rows(self, rows: Sequence[tuple[Value, Value]], column: Value, elements: Sequence[Element]) -> None:
        """In the rows that `sweep` gave."""
        for (row, real), x in zip(rows, elements):
            with row.k.when(real):
                self.store(row, column, x)

    def _locate(self, *indices: Value | int) -> Value:
        row, column = (i.to(self.offset.type) if isinstance(i, Value) else i for i in indices)
        return self.offset + self.down * row + self.across * column


def run(body: Callable[..., None], groups: int, *arguments: Any, group_size: int = 0) -> None:
    """`launch`, where a `Stack` (the first argument is one) arrives as a `Matrix` and an int as a U32 value."""
    flat: list[object] = []
    for x in arguments:
        if type(x) is Stack:
            index = index_dtype(x.memory.block.size // x.dtype.itemsize)
            mask = (1 << 8 * index.itemsize) - 1  # Negative strides wrap.
            flat += [(Out if x.written else In)(x.memory, x.dtype), *[index.type(n & mask) for n in x[6:10]]]
        else:
            flat.append(np.uint32(x) if type(x) is int else x)
    launch(arguments[0].device, _on_matrices(body), groups, *flat, group_size=group_size)


@functools.cache
def _on_matrices(body: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(body)
    def regrouped(k: Kernel, *flat: Any) -> None:
        rest = iter(flat)
        body(k, *(Matrix(x, next(rest), next(rest), next(rest), next(rest)) if type(x) is Buffer else x for x in rest))

    return regrouped


def new_flag(like: Stack) -> Stack:
    """A word that is zero until a kernel calls `raise_flag`."""
    flag = like._replace(number=1).new(1, 1, np.dtype(np.uint32))
    like.device.transfers.upload(np.zeros(4, np.uint8), flag.memory.block)
    return flag


def raise_flag(k: Kernel, flag: Matrix, condition: Value) -> None:
    with k.when(condition):
        flag.store(0, 0, k.thread.like(1))


def is_raised(flag: Stack) -> bool:
    """Waits for the device."""
    word = np.empty(4, np.uint8)
    flag.device.transfers.download(flag.memory.block, 0, word)
    return bool(word.any())


def panel_position(k: Kernel) -> tuple[Value, Value, int]:
    """Threads laid over a panel, neighbours along a row: this one's row and column, and how many rows they cover."""
    return k.thread // PANEL, k.thread % PANEL, k.group_size // PANEL


@contextmanager
def sweep(k: Kernel, start: Value, stop: Value, step: int) -> Iterator[list[tuple[Value, Value]]]:
    """`k.loop`, several rows a turn so that their loads overlap. Each is (a row safe to load, whether it is real)."""
    with k.loop(start, stop, step * _IN_FLIGHT) as first:
        yield [(minimum(row, stop - 1), row < stop) for row in (first + i * step for i in range(_IN_FLIGHT))]
