"""Stacks of strided matrices, on the host and in a kernel, and the ways in which threads share one."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spirv import U32, U64, Kernel, Type, Value, minimum

from ...layout.views import View
from ..common.access import Buffer
from ..common.elements import REGISTER, DType, Element, constant
from ..common.tiles import WORD, index_dtype
from ..common.walks import Strided

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Block, Memory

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
        memory = self.device.pool.buffer(self.number * rows * columns * dtype.itemsize)
        return Stack(self.device, memory, dtype, self.number, rows, columns, 0, rows * columns, columns, 1)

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
    """Like `launch`, but far cheaper for the host, which is what limits a large factorisation.

    A `Stack` (the first argument is one) reaches the body as a `Matrix`, and an int as a U32 value. Anything
    else, but for a tuple or None, is part of the kernel's key.
    """
    device = arguments[0].device
    layout, numbers, nbytes = "<I", list[int | bytes]([groups]), 0
    kinds: list[Any] = []
    reads: list[Block] = []
    writes: list[Block] = []
    for x in arguments:
        if type(x) is int:
            layout += "I"
            numbers.append(x)
            kinds.append(None)
        elif type(x) is not Stack:
            kinds.append(x)
        else:
            block, size = x.memory.block, x.dtype.itemsize
            (writes if x.written else reads).append(block)
            index = index_dtype(block.size // size)
            layout += "8s4i" if index is WORD else "8s4q"  # Negative strides wrap in the kernel's arithmetic.
            numbers += block.address, x.offset, x.step, x.down, x.across
            kinds.append((x.dtype, index))
            nbytes += x.number * x.rows * x.columns * size
    parameters, group_size = struct.pack(layout, *numbers), group_size or device.limits.group_size

    def generate() -> bytes:
        k = Kernel(device.adapter.target, group_size, len(parameters) // 4)
        with k.when(k.group < k.parameter(U32, 0)):
            body(k, *_unpack(k, kinds))
        return k.encode()

    if groups:
        key = body.__module__, body.__qualname__, group_size, *kinds
        pipeline = device.pipelines.get(key, 0, generate, body.__name__.strip("_"))
        device.pipelines.dispatch(pipeline, groups, parameters, (), reads, writes, nbytes)


def _unpack(k: Kernel, kinds: list[Any]) -> Iterator[object]:
    word = 1

    def take(type: Type) -> Value:
        nonlocal word
        word += type.bits // 32
        return k.parameter(type, word - type.bits // 32)

    for kind in kinds:
        if isinstance(kind, tuple):
            dtype, index = kind
            yield Matrix(Buffer(take(U64), dtype), *(take(REGISTER[index]) for _ in range(4)))
        else:
            yield take(U32) if kind is None else kind


def run_each(body: Callable[..., None], first: Stack, *arguments: Any) -> None:
    """A thread for each matrix. The body takes their number, for `each_member`, after these arguments."""
    run(body, -(-first.number // first.device.limits.group_size), first, *arguments, first.number)


@contextmanager
def each_member(k: Kernel, count: Value, *stacks: Matrix) -> Iterator[list[Matrix]]:
    number = k.group * k.group_size + k.thread
    with k.when(number < count):
        yield [stack.member(number) for stack in stacks]


def new_flag(like: Stack) -> Stack:
    """A word that is zero until a kernel calls `raise_flag`."""
    flag = Stack(like.device, like.device.pool.buffer(WORD.itemsize), WORD, 1, 1, 1, 0, 0, 0, 0)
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
