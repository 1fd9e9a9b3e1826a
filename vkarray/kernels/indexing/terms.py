"""The terms of a scatter, each with the cell that it goes to, and the atomics that merge one in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from spirv import U32, Pointer, Value, minimum, select

from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import DType
from ..common.launch import Record
from ..common.tiles import real
from ..common.walks import Indexer, Strided, along_first, first_row, locate
from .forms import Pass

IN_FLIGHT = 4  # Terms that a thread loads before it uses the first.

Sink: TypeAlias = Callable[[Value, Sequence[Value]], None]  # It takes the number of a finished cell, and its words.


def row_number(numbers: Buffer, at: Value, length: Value) -> Value:
    """A negative number counts from the end. As an unsigned one it is huge, and wraps when the length is added."""
    number = real(numbers[at]).to(length.type)
    return minimum(number, number + length)


class Term(NamedTuple):
    is_wanted: Value
    cell: Value  # Always one that exists.
    x: Value


class Terms:
    """Row `i` of the values goes to row `numbers[i]` of a grid of cells, unless that is just past its end.

    Without values, a term is how many numbers are left, counting the one in hand.
    """

    def __init__(
        self, dtype: DType, numbers: Buffer, values: Buffer | None, length: Value, width: Value, *walk: Value
    ) -> None:
        self._dtype, self._numbers, self._values, self._walk = dtype, numbers, values, walk
        self._length, self._width = length, width
        self.count, self.cells = walk[0], length * width

    @classmethod
    def argument(cls, dtype: DType, grid: View, numbers: Strided, values: Strided | None) -> Record:
        given, length = (values or numbers).view, grid.shape[0]
        index, shape = Indexer(grid, numbers.view, given), given.shape
        walk = index.walk(dense(shape), along_first(numbers.view, shape), given, first_row(grid, shape[0]))
        return Record(cls, (dtype, numbers.read, values and values.read, *index(length, grid.size // length), *walk))

    def __getitem__(self, counter: Value) -> Term:
        _, at, source, column = locate(minimum(counter, self.count - 1), self._walk, 4)
        number, values = row_number(self._numbers, at, self._length), self._values
        x = real(cast(values[source], values.dtype, self._dtype)) if values else (self.count - counter).to(U32)
        exists = number < self._length
        return Term((counter < self.count) & exists, select(exists, number, 0) * self._width + column, x)


def merge_words(each: Pass, place: Callable[[int], Pointer], words: Sequence[Value]) -> None:
    """Words that would change nothing take no atomic. Whoever wraps a word of a sum carries into the next."""
    k = words[0].k
    carry = k.variable(k.value(U32, 0))
    for i, word in enumerate(words):
        if each.merge == "add":
            amount = word + carry.load()
            carry.store((amount < word).to(U32))
            with k.when(amount != 0):
                before = place(i).atomic_add(amount)
                if i + 1 < len(words):
                    carry.store((before + amount < amount).to(U32))
        elif each.merge == "max":
            with k.when(place(i).load() < word):  # A stale word only costs a needless atomic.
                place(i).atomic_max(word)
        else:
            with k.when(word != 0):
                (place(i).atomic_or if each.merge == "or" else place(i).atomic_xor)(word)
