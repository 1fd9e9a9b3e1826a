"""Stacks of strided matrices, on the host and in a kernel, and the ways in which threads share one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from spirv import Kernel, Value, minimum

from ... import thresholds
from ...layout.views import View
from ..common.access import Buffer
from ..common.elements import REGISTER, DType, Element, constant
from ..common.launch import In, Launcher, Out, Record, Supply
from ..common.tiles import WORD, index_dtype
from ..common.walks import Strided

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory

T = TypeVar("T")

PANEL = 16  # The columns that one kernel factors.
_IN_FLIGHT = 8  # Rows that a thread loads before it needs the first.


class Stack(NamedTuple):
    """`number` matrices in a buffer."""

    launcher: Launcher
    slot: int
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
    def of(cls, launcher: Launcher, x: Strided) -> Stack:
        (number, rows, columns), (step, down, across) = x.view.shape, x.view.strides
        return cls(launcher, x.slot, x.dtype, number, rows, columns, x.view.offset, step, down, across)

    @property
    def device(self) -> Device:
        return self.launcher.device

    def new(self, rows: int, columns: int, dtype: DType | None = None) -> Stack:
        """As many unfilled matrices, of another shape."""
        shape = self.number, rows, columns
        return Stack.of(self.launcher, Strided.empty(self.launcher, shape, self.dtype if dtype is None else dtype))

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
        return Strided(self.slot, self.dtype, view)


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

    def starting_at(self, row: Value | int, column: Value | int) -> Matrix:
        return self._replace(offset=self._locate(row, column))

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


def run(body: Callable[..., None], groups: int, *arguments: Any, group_size: int = 0, passes: int = 1) -> None:
    """A launch in which a `Stack` (the first argument is one) reaches the body as a `Matrix`, and an int as a U32.

    It is taken to last as long as so many `passes` over its stacks.
    """
    given = [_matrix(x) if type(x) is Stack else np.uint32(x) if type(x) is int else x for x in arguments]
    nbytes = sum(x.number * x.rows * x.columns * x.dtype.itemsize for x in arguments if type(x) is Stack)
    arguments[0].launcher.launch(body, groups, *given, group_size=group_size, nbytes=passes * nbytes)


def _matrix(x: Stack) -> Record:
    index = index_dtype(x.launcher.sizes[x.slot] // x.dtype.itemsize)
    numbers = np.array([x.offset, x.step, x.down, x.across]).astype(index)  # Negative strides wrap.
    return Record(Matrix, ((Out if x.written else In)(x.slot, x.dtype), *numbers))


def on_stacks(algorithm: Callable[..., T]) -> Callable[..., T]:
    """Let an algorithm on stacks be launched: its operands come as 3-D arrays."""

    @wraps(algorithm)
    def launched(launcher: Launcher, *arguments: Any) -> T:
        return algorithm(*(Stack.of(launcher, x) if type(x) is Strided else x for x in arguments))

    return launched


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
    slot = like.launcher.supplied(Supply(_zeroed, WORD.itemsize), WORD).slot
    return Stack(like.launcher, slot, WORD, 1, 1, 1, 0, 0, 0, 0)


def _zeroed(device: Device, nbytes: int) -> Memory:
    memory = device.pool.buffer(nbytes)
    device.transfers.upload(np.zeros(nbytes, np.uint8), memory.block)
    return memory


def raise_flag(k: Kernel, flag: Matrix, condition: Value) -> None:
    with k.when(condition):
        flag.store(0, 0, k.thread.like(1))


class Share(NamedTuple):
    """A panel that is held in registers: the rows of it that each thread has a part in, and its columns."""

    rows: int
    columns: int


def register_room(a: Stack, quarters: int) -> int:
    """The elements of a panel that a thread can hold in so many quarters of its registers."""
    device = a.device
    if device.adapter.target.emulates(REGISTER[a.dtype]):  # That arithmetic needs the registers for itself.
        return 0
    room = min(quarters * device.limits.registers // a.dtype.itemsize, thresholds.RESIDENT_PANEL)
    return min(room, PANEL) if device.software else room  # There, long code is slow to compile.


def panel_position(k: Kernel) -> tuple[Value, Value, int]:
    """Threads laid over a panel, neighbours along a row: this one's row and column, and how many rows they cover."""
    return k.thread // PANEL, k.thread % PANEL, k.group_size // PANEL


@contextmanager
def sweep(
    k: Kernel, start: Value, stop: Value, step: int, *, emulated: bool = False
) -> Iterator[list[tuple[Value, Value]]]:
    """`k.loop`, several rows a turn so that their loads overlap. Each is (a row safe to load, whether it is real)."""
    count = 2 if emulated else _IN_FLIGHT  # Emulated arithmetic outlasts any load, and is slow to compile.
    with k.loop(start, stop, step * count) as first:
        yield [(minimum(row, stop - 1), row < stop) for row in (first + i * step for i in range(count))]
