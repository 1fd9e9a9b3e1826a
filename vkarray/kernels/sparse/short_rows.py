"""Work on compressed rows that are all short, with a thread for each row. The indices have been checked."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from spirv import U32, Kernel, Pointer, Value, minimum, select

from ...layout.views import View
from ..common.access import Buffer
from ..common.elements import REGISTER, Local, constant
from ..common.launch import In, Launcher, Record
from ..common.tiles import real
from ..common.walks import Strided
from ..linalg.scalars import plus, times

_INDEX = np.dtype(np.int32)
_END = (1 << 32) - 1  # Beyond all columns.


class _Rows(NamedTuple):
    indptr: Buffer
    indices: Buffer

    def span(self, row: Value) -> tuple[Value, Value]:
        return real(self.indptr[row]).to(U32), real(self.indptr[row + 1]).to(U32)

    def column(self, entry: Value) -> Value:
        return real(self.indices[entry]).to(U32)

    def column_before(self, stop: Value, entry: Value) -> Value:
        """`_END` once the entry has come to the stop."""
        return select(entry < stop, self.column(select(entry < stop, entry, 0)), _END)


class _Cursor(NamedTuple):
    """A place in a row, and the column there."""

    entry: Pointer
    column: Pointer
    stop: Value


class _Term(NamedTuple):
    left: Value  # Its entry in `a`,
    right: Value  # and in `b`.
    column: Value
    is_last: Value  # In that column.


def merged_ways(registers: int) -> list[int]:
    """How many rows a thread can merge, by kernel. Each takes three registers, and half are left for the rest."""
    return [ways for ways in (8, 32) if 2 * 3 * ways <= registers]


def _rows(indptr: Strided, indices: Strided) -> Record:
    return Record(_Rows, (indptr.read, indices.read))


def _for_each_row(launcher: Launcher, body: Callable[..., None], count: int, *arguments: object) -> None:
    launcher.launch(body, launcher.groups_for(count), np.uint32(count), *arguments)


def read_diagonal(launcher: Launcher, indptr: Strided, indices: Strided, data: Strided, first_column: int) -> In:
    """Row `i` gives the sum of its entries in column `first_column + i`."""
    out = launcher.allocate(count := indptr.view.size - 1, data.dtype)
    _for_each_row(launcher, _diagonal, count, _rows(indptr, indices), data.read, np.uint32(first_column), out)
    return In(*out)


def _diagonal(k: Kernel, count: Value, rows: _Rows, data: Buffer, first_column: Value, out: Buffer) -> None:
    row, total = k.group * k.group_size + k.thread, Local(constant(k, 0, out.dtype))
    start, stop = rows.span(minimum(row, count - 1))
    with k.loop(start, stop) as entry, k.when(rows.column(entry) == first_column + row):
        total.store(plus(total.load(), data[entry]))
    with k.when(row < count):
        out[row] = total.load()


def count_merged(
    launcher: Launcher, a_indptr: Strided, a_indices: Strided, b_indptr: Strided, b_indices: Strided, ways: int
) -> In:
    """The length of each row of `a @ b`. Neither is empty, `b` is canonical, and `a` has up to `ways` entries a row."""
    out = launcher.allocate(count := a_indptr.view.size - 1, _INDEX)
    _for_each_row(launcher, _count_merged, count, ways, _rows(a_indptr, a_indices), _rows(b_indptr, b_indices), out)
    return In(*out)


def merge(
    launcher: Launcher, a_indptr: Strided, a_indices: Strided, b_indptr: Strided, b_indices: Strided,
    a_data: Strided, b_data: Strided, indptr: Strided, ways: int, result: View,
) -> list[In]:  # fmt: skip
    """The indices and data of `a @ b`, whose `indptr` comes from `count_merged`."""
    outs = launcher.allocate(result.size, _INDEX), launcher.allocate(result.size, a_data.dtype)
    factors = _rows(a_indptr, a_indices), _rows(b_indptr, b_indices), a_data.read, b_data.read
    _for_each_row(launcher, _merge, indptr.view.size - 1, ways, *factors, indptr.read, *outs)
    return [In(*out) for out in outs]


@contextmanager
def _each_term(k: Kernel, ways: int, a: _Rows, b: _Rows, row: Value) -> Iterator[_Term]:
    """Loop over the terms of a row of `a @ b`: by column, and within one in the order of `a`, as SciPy adds them.

    There is a cursor in each row of `b` that it scales. They are chosen by `select`, so they can stay in registers.
    """
    (first, last), cursors = a.span(row), list[_Cursor]()
    for way in range(ways):
        is_used = first + way < last
        start, stop = b.span(a.column(select(is_used, first + way, 0)))
        stop = select(is_used, stop, start)
        cursors.append(_Cursor(k.variable(start), k.variable(b.column_before(stop, start)), stop))

    def least_column() -> Value:
        return functools.reduce(minimum, [cursor.column.load() for cursor in cursors])

    least = k.variable(least_column())
    with k.loop_while(lambda: least.load() != _END):
        column = least.load()
        chosen = entry = stop = column.like(0)
        for way, cursor in reversed([*enumerate(cursors)]):
            is_least = cursor.column.load() == column
            chosen = select(is_least, way, chosen)
            entry, stop = select(is_least, cursor.entry.load(), entry), select(is_least, cursor.stop, stop)
        following = b.column_before(stop, entry + 1)
        for way, cursor in enumerate(cursors):
            cursor.entry.store(select(chosen == way, entry + 1, cursor.entry.load()))
            cursor.column.store(select(chosen == way, following, cursor.column.load()))
        least.store(least_column())
        yield _Term(first + chosen, entry, column, least.load() != column)


def _count_merged(k: Kernel, count: Value, ways: int, a: _Rows, b: _Rows, lengths: Buffer) -> None:
    row, length = k.group * k.group_size + k.thread, k.variable(count.like(0))
    with _each_term(k, ways, a, b, minimum(row, count - 1)) as term:
        length.store(length.load() + term.is_last.to(U32))
    with k.when(row < count):
        lengths[row] = length.load().to(REGISTER[_INDEX])


def _merge(
    k: Kernel, count: Value, ways: int, a: _Rows, b: _Rows, a_data: Buffer, b_data: Buffer,
    indptr: Buffer, indices: Buffer, data: Buffer,
) -> None:  # fmt: skip
    thread, zero = k.group * k.group_size + k.thread, constant(k, 0, data.dtype)
    row, total = minimum(thread, count - 1), Local(zero)
    entry = k.variable(real(indptr[row]).to(U32))
    with k.when(thread < count), _each_term(k, ways, a, b, row) as term:
        total.store(plus(total.load(), times(a_data[term.left], b_data[term.right])))
        with k.when(term.is_last):
            indices[entry.load()], data[entry.load()] = term.column.to(REGISTER[_INDEX]), total.load()
            entry.store(entry.load() + 1)
            total.store(zero)
