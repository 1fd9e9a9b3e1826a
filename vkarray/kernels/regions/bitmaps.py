"""Binary images with 32 pixels in each word. A row runs along the last axis, and starts a new word.

An image has fewer than 2**31 pixels, so a coordinate that is negative wraps to one that is too large.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

import numpy as np

from spirv import BOOL, U32, U64, Kernel, Value, compose, minimum, select

from ...layout.views import Shape, dense
from ..common.access import Buffer
from ..common.launch import In, Launcher, Record
from ..common.tiles import WORD, real
from ..common.walks import Strided

BITS = 32
FLAG = np.dtype(np.bool)
_RUN = 16  # Booleans in one access.


def word_count(shape: Shape) -> int:
    return dense(shape[:-1]).size * -(-shape[-1] // BITS)


def as_words(*numbers: int) -> list[np.uint32]:
    return [np.uint32(number % (1 << BITS)) for number in numbers]


def lowest_bits(count: Value) -> Value:
    """A mask of 1 to 32 bits."""
    return count.like(-1) >> BITS - count


def joined(low: Value, high: Value) -> Value:
    return compose([low, high]).bitcast(U64)


@contextmanager
def each_item(k: Kernel, count: Value) -> Iterator[Value]:
    item = k.group * k.group_size + k.thread
    with k.when(item < count):
        yield item


class Bitmap:
    """A packed image in a kernel. In memory, the bits past the end of a row are undefined."""

    def __init__(self, words: Buffer, count: Value, per_row: Value, *shape: Value) -> None:
        self.words, self.count, self.per_row = words, count, per_row
        *self._heights, self.width = shape

    @classmethod
    def argument(cls, words: In, shape: Shape) -> Record:
        return Record(cls, (words, *as_words(word_count(shape), -(-shape[-1] // BITS), *shape)))

    def start_of(self, word: Value) -> tuple[Value, Value]:
        """The row and column of a word's first pixel."""
        row = word // self.per_row
        return row, (word - row * self.per_row) * BITS

    def word_of(self, row: Value, column: Value) -> Value:
        return row * self.per_row + column // BITS

    def moved(self, row: Value, steps: Sequence[Value]) -> tuple[Value, Value]:
        """The row that is so many steps away along each axis but the last, and whether the image has it."""
        rest, pitch, exists = row, row.like(1), row.k.value(BOOL, True)
        for height, step in reversed([*zip(self._heights, steps)]):
            exists &= rest % height + step < height
            row, rest, pitch = row + step * pitch, rest // height, pitch * height
        return row, exists

    def word(self, row: Value, column: Value, exists: Value | None = None, border: Value | int = 0) -> Value:
        """The pixels from a column that is a multiple of 32. Those outside the image come from `border`."""
        inside = column < self.width if exists is None else exists & (column < self.width)
        known = select(inside, lowest_bits(minimum(select(inside, self.width - column, 1), BITS)), 0)
        return real(self.words[select(inside, self.word_of(row, column), 0)]) & known | ~known & border

    def stretch(self, row: Value, column: Value, exists: Value, border: Value | int, count: int) -> list[Value]:
        """So many words of pixels, from any column on."""
        shift = column % BITS
        words = [self.word(row, column - shift + i * BITS, exists, border) for i in range(count + 1)]
        return [(joined(*words[i : i + 2]) >> shift).to(U32) for i in range(count)]


def pack(launcher: Launcher, image: Strided) -> In:
    """Of dense booleans."""
    shape = image.view.shape
    words = launcher.allocate(count := word_count(shape), WORD)
    bitmap = Bitmap.argument(words, _as_rows(shape))
    launcher.launch(_pack, launcher.groups_for(count), image.read, bitmap, np.uint32(image.view.size))
    return In(*words)


def unpack(launcher: Launcher, words: In, shape: Shape) -> In:
    out = launcher.allocate(size := dense(shape).size, FLAG)
    groups = launcher.groups_for(-(-size // _RUN))
    launcher.launch(_unpack, groups, Bitmap.argument(words, _as_rows(shape)), out, np.uint32(size))
    return In(*out)


def _as_rows(shape: Shape) -> Shape:
    return dense(shape[:-1]).size, shape[-1]


def _pack(k: Kernel, image: Buffer, bitmap: Bitmap, size: Value) -> None:
    """Wherever a row starts, three aligned runs hold the pixels of a word."""
    with each_item(k, bitmap.count) as word:
        row, column = bitmap.start_of(word)
        first, runs = row * bitmap.width + column, []
        for i in range(3):
            flags = image.load_run(minimum(first // _RUN + i, (size - 1) // _RUN) * _RUN, _RUN)
            runs.append(reduce(operator.or_, (real(x).to(U32) << bit for bit, x in enumerate(flags))))
        bitmap.words[word] = (joined(runs[0] | runs[1] << _RUN, runs[2]) >> first % _RUN).to(U32)


def _unpack(k: Kernel, bitmap: Bitmap, out: Buffer, size: Value) -> None:
    """A thread collects a run of pixels, from as many words as hold some of it."""
    with each_item(k, (size + (_RUN - 1)) // _RUN) as run:
        first, bits, filled = run * _RUN, k.variable(run.like(0)), k.variable(run.like(0))
        with k.loop_while(lambda: filled.load() < minimum(size - first, _RUN)):
            pixel = first + filled.load()
            row, column = pixel // bitmap.width, pixel % bitmap.width
            taken = minimum(BITS - column % BITS, bitmap.width - column)
            piece = real(bitmap.words[bitmap.word_of(row, column)]) >> column % BITS & lowest_bits(taken)
            bits.store(bits.load() | piece << filled.load())
            filled.store(filled.load() + taken)
        out.store_run(first, [bits.load() & 1 << bit != 0 for bit in range(_RUN)])
