"""The scratch memory of a stack of matrices, and the threads that work on one of them.

Each stage is written once, for a team that is a single thread or a whole workgroup. All its threads work out the same
scalars and take the same branches, and only rows and columns are shared out. So results do not depend on the team.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum

import numpy as np

from spirv import I32, U32, U64, Kernel, Pointer, Value, select

from .... import thresholds
from ...common.access import Buffer
from ...common.elements import DType, Element, constant
from ...common.launch import Launcher, Out, Record

LARGEST = 128  # Rows. One larger matrix is far quicker in LAPACK, and its vectors would outrun `Target.loop_limit`.
_LARGEST_FOR_A_THREAD = 16
_INTERLEAVED = 32  # Matrices that have a thread each, and whose elements alternate so that accesses coalesce.
_NOTE = np.dtype(np.int32)


class Note(IntEnum):
    """The integers that are kept for each matrix."""

    EXPONENT = 0  # Of the power of two by which the whole matrix was divided.
    LOW = 1  # The rows from LOW up to HIGH are those that no permutation has isolated.
    HIGH = 2
    SIDE = 3  # Whether balancing is looking for rows (0), for columns (1), or for neither.
    CURSOR = 4  # Where it last found one.
    UNCHANGED = 5  # The rows that it has left unscaled since it last scaled one.
    UNSOLVED = 6  # The leading rows whose eigenvalues are yet to be found.
    STALLED = 7  # The QR sweeps since one was found.
    PER_ROW = 8  # Where two entries for each row begin.


class Workspace:
    """On the host: the memory, and the launches of the stages."""

    def __init__(self, launcher: Launcher, count: int, n: int, dtype: DType, vectors: bool) -> None:
        self.launcher, self.count, self.n, self.rows = launcher, count, n, 2 * n if vectors else n
        self.alone = n <= _LARGEST_FOR_A_THREAD and (launcher.software or count >= thresholds.THREAD_PER_EIGENPROBLEM)
        self._group_size = 64 if self.alone else 32 if n <= 32 else LARGEST
        self._matrices = self.allocate(self.rows * n, dtype)
        self._notes = self.allocate(Note.PER_ROW + 2 * n, _NOTE)

    def allocate(self, size: int, dtype: DType) -> Out:
        """So many elements for each matrix."""
        together = _INTERLEAVED if self.alone else 1
        return self.launcher.allocate(-(-self.count // together) * together * size, dtype)

    def share(self, lines: int) -> int:
        """The loop iterations in which a team goes through so many rows or columns, and the one that ends the loop."""
        return 1 + (lines if self.alone else -(-lines // self._group_size))

    def run(self, stage: Callable[..., None], *arguments: object, turns: int = 0, turn_length: int = 1) -> None:
        """Launch `stage(team, *arguments)`.

        A stage that takes up to so many `turns`, each of at most so many loop iterations, is cut into launches that
        suit watchdogs and lavapipe. One that has finished by then does nothing in the later ones.
        """
        limit = self.launcher.device.adapter.target.loop_limit or thresholds.EIGENPROBLEM_ITERATIONS
        step = max(1, min(limit, thresholds.EIGENPROBLEM_ITERATIONS) // turn_length)
        groups = -(-self.count // self._group_size) if self.alone else self.count
        # A stage goes through its matrix about once for each row.
        nbytes = self.launcher.sizes[self._matrices.slot] * self.n
        for first in range(0, max(turns, 1), step):
            sizes = np.array([self.n, self.rows, first, min(first + step, turns)], np.int32)
            problem = Record(_gathered, (self.alone, np.uint64(self.count), self._matrices, self._notes, *sizes))
            self.launcher.launch(stage, groups, problem, *arguments, group_size=self._group_size, nbytes=nbytes)


def _gathered(*members: object) -> tuple[object, ...]:
    return members


def stage(work: Callable[..., None]) -> Callable[..., None]:
    """Make the body of a kernel from `work(team, *arguments)`."""

    def body(k: Kernel, problem: tuple[bool, Value, Buffer, Buffer, Value, Value, Value, Value], *rest: object) -> None:
        alone, count, *members = problem
        if not alone:
            k.share_buffers()
        number = k.group.to(U64) * k.group_size + k.thread.to(U64) if alone else k.group.to(U64)
        with k.when(number < count):
            work(Team(k, alone, number, *members), *rest)  # type: ignore[arg-type]

    body.__module__, body.__qualname__, body.__name__ = work.__module__, work.__qualname__, work.__name__
    return body


class Table:
    """One matrix's part of a buffer, by rows and columns."""

    def __init__(self, buffer: Buffer, number: Value, size: Value, width: Value, together: int = 1) -> None:
        lane = number & (together - 1)
        self._buffer = buffer.shifted((number - lane) * size.to(U32).to(U64) + lane)
        self._width, self._together = width, together

    def __getitem__(self, index: tuple[Value | int, Value | int]) -> Element:
        return self._buffer[self._locate(*index)]

    def __setitem__(self, index: tuple[Value | int, Value | int], x: Element) -> None:
        self._buffer[self._locate(*index)] = x

    def _locate(self, row: Value | int, column: Value | int) -> Value:
        return (self._width * row + column).to(U32) * self._together


class Team:
    """In a kernel: the threads of one matrix. Indices are I32s.

    `h` is the matrix. If vectors are wanted, its rows go on from `n` to `rows` with a basis, at first the identity.
    Whatever is done to the columns is done to those too, so they gather every similarity, balancing included.
    """

    def __init__(
        self, k: Kernel, alone: bool, number: Value, matrices: Buffer, notes: Buffer, n: Value, rows: Value,
        first_turn: Value, last_turn: Value,
    ) -> None:  # fmt: skip
        self.k, self.number, self.n, self.rows, self._alone = k, number, n, rows, alone
        self._first_turn, self._last_turn = first_turn, last_turn
        self.h, self.is_complex = self.table(matrices, rows), matrices.dtype.kind == "c"
        self.zero, self.one = (constant(k, x, matrices.dtype) for x in (0, 1))
        self._notes = Table(notes, number, 2 * n + int(Note.PER_ROW), n, _INTERLEAVED if alone else 1)
        self._place = n.like(0) if alone else k.thread.to(I32)

    def table(self, buffer: Buffer, rows: Value) -> Table:
        """In memory from `Workspace.allocate`."""
        return Table(buffer, self.number, rows * self.n, self.n, _INTERLEAVED if self._alone else 1)

    def dense(self, buffer: Buffer, rows: Value | int) -> Table:
        """In an operand or a result."""
        return Table(buffer, self.number, self.n * rows, self.n)

    def note(self, note: Note, entry: Value | int = 0) -> Value:
        found = self._notes[0, entry + int(note)]
        assert isinstance(found, Value)
        return found

    def set_note(self, note: Note, x: Value | int, entry: Value | int = 0) -> None:
        self._notes[0, entry + int(note)] = self.n.like(x)

    def each(self, start: Value | int, stop: Value) -> AbstractContextManager[Value]:
        """A loop whose iterations are shared among the threads."""
        return self.k.loop(self._place + start, stop, 1 if self._alone else self.k.group_size)

    @contextmanager
    def each_row(self, start: Value | int, stop: Value) -> Iterator[Value]:
        """`each`, for these rows of the matrix and all of the basis."""
        with self.each(start, stop + (self.rows - self.n)) as i:
            yield select(i < stop, i, i - stop + self.n)

    def once(self) -> AbstractContextManager[None]:
        return self.k.when(self._place == 0)

    def sync(self) -> None:
        """Must come between a thread's write and any access to that element by another, in either order."""
        if not self._alone:
            self.k.barrier(buffers=True)

    @contextmanager
    def resumed(self, *notes: Note) -> Iterator[list[Pointer]]:
        """Variables that last from one launch to the next."""
        variables = [self.k.variable(self.note(note)) for note in notes]
        yield variables
        self.sync()
        with self.once():
            for note, variable in zip(notes, variables):
                self.set_note(note, variable.load())

    @contextmanager
    def turns(self, busy: Callable[[], Value] | None = None) -> Iterator[Value]:
        """A loop over this launch's turns, while there is work. Each sees all that the earlier ones wrote."""
        turn = self.k.variable(self._first_turn)

        def goes_on() -> Value:
            is_due = turn.load() < self._last_turn
            return is_due & busy() if busy else is_due

        with self.k.loop_while(goes_on):
            yield turn.load()
            turn.store(turn.load() + 1)
            self.sync()
