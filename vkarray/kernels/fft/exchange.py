"""Handing points from thread to thread through shared memory, in layouts that avoid bank conflicts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spirv import U32, Complex, Kernel, Value, compose, minimum, vector

from ...caches import cached
from ..common.elements import DType, decode, encode, parts
from .plan import Stage, Tile

_BANK_ROW_BYTES = 128  # What all the banks together serve at once.


class Task(NamedTuple):
    """A butterfly of one thread. A thread with none left repeats the last, and must not store it."""

    line: Value
    butterfly: Value
    is_own: Value | None

    def storing(self) -> AbstractContextManager[None]:
        return nullcontext() if self.is_own is None else self.line.k.when(self.is_own)


def tasks(k: Kernel, tile: Tile, stage: Stage) -> list[Task]:
    line, seat = _seat(k.thread, tile, stage)
    return [
        Task(line, seat + first, None)
        if first + tile.threads_per_line <= stage.span
        else Task(line, minimum(seat + first, stage.span - 1), seat + first < stage.span)
        for first in range(0, stage.span, tile.threads_per_line)
    ]


def _seat(thread: Any, tile: Tile, stage: Stage) -> tuple[Any, Any]:
    """A thread's line and its seat in that line. Like all index arithmetic here, it takes device values or ndarrays."""
    return (
        (thread % tile.lines, thread // tile.lines)
        if stage.across
        else (thread // tile.threads_per_line, thread % tile.threads_per_line)
    )


def _first_output(butterfly: Any, stage: Stage) -> Any:
    return butterfly // stage.done * (stage.done * stage.radix) + butterfly % stage.done


class _Layout(NamedTuple):
    """Lines start `pitch` words apart, and `gap` words are skipped after each `period` points."""

    pitch: int
    period: int
    gap: int

    def address(self, line: Any, point: Any) -> Any:
        return line * self.pitch + point + (point // self.period * self.gap if self.gap else 0)

    def stepped(self, line: Value, point: Value, step: int) -> Value:
        """The address of `point + step`; where it can be, as a constant offset that costs no instruction."""
        address: Value = (
            self.address(line, point + step)
            if self.gap and step % self.period
            else self.address(line, point) + self.address(0, step)
        )
        return address


@cached(256)
def _choose_layout(tile: Tile, writer: Stage, reader: Stage, word_bytes: int) -> _Layout:
    """The smallest of the layouts with the fewest conflicts, found by trying them on the first butterflies."""
    banks, block = _BANK_ROW_BYTES // word_bytes, writer.done * writer.radix
    threads = np.arange(-(-tile.lines * tile.threads_per_line // banks) * banks).reshape(-1, banks)[:8]
    line, seat = _seat(threads, tile, writer)
    lines, points = np.concatenate([(line, _first_output(seat, writer)), _seat(threads, tile, reader)], axis=1)
    room = min(tile.shared_bytes // word_bytes // tile.lines, tile.length * 3 // 2)
    # A period is whole blocks, so that no gap parts the outputs of a butterfly.
    paddings = [(block, 0), *((block << i, gap) for i in range(4) for gap in {1, 2, 4, 8, writer.done % banks} if gap)]
    layouts = [
        _Layout(pitch, period, gap)
        for period, gap in paddings
        for least in [tile.length + (tile.length - 1) // period * gap]
        for pitch in range(least, min(least + (banks if tile.lines > 1 else 1), room + 1))
    ]
    pitch, period, gap = np.array(layouts).T[..., None, None]
    hit = (lines * pitch + points + points // period * gap) % banks  # By layout, access and thread.
    accesses = np.arange(0, hit.size, banks).reshape(len(layouts), -1, 1)
    turns = np.bincount((hit + accesses).ravel(), minlength=hit.size).reshape(hit.shape).max(2).sum(1)
    return layouts[int(np.lexsort([gap.ravel(), pitch.ravel(), turns])[0])]


class Exchange:
    """Shared memory for a tile. Points come and go as a list for each task. Every thread must make every call."""

    def __init__(self, k: Kernel, tile: Tile, dtype: DType) -> None:
        self._k, self._tile, self._dtype, self._used = k, tile, dtype, False
        word = vector(U32, tile.piece_bytes // 4)
        self._layouts = {a: _choose_layout(tile, a, b, word.nbytes) for a, b in pairwise(tile.stages)}
        self._pitch = max([tile.length, *(layout.pitch for layout in self._layouts.values())])
        self._words = k.shared(word, tile.lines * self._pitch)

    def advance(self, points: Sequence[Sequence[Complex]], writer: Stage, reader: Stage) -> list[list[Complex]]:
        """From the outputs of one stage, the inputs of the next."""
        layout = self._layouts[writer]
        return self._move(
            points,
            (
                writer,
                lambda task, i: layout.address(task.line, _first_output(task.butterfly, writer)) + i * writer.done,
            ),
            (reader, lambda task, i: layout.stepped(task.line, task.butterfly, i * reader.span)),
        )

    def mirror(self, points: Sequence[Sequence[Complex]], stage: Stage) -> list[list[Complex]]:
        """For each point p = b + i * span, the point -p modulo the length."""
        length = self._tile.length

        def opposite(task: Task, i: int) -> Value:
            start = task.line * self._pitch
            return (
                start - task.butterfly + (length - i * stage.span) if i else start + (length - task.butterfly) % length
            )

        return self._move(
            points,
            (stage, lambda task, i: task.line * self._pitch + task.butterfly + i * stage.span),
            (stage, opposite),
        )

    def _move(
        self, points: Sequence[Sequence[Complex]], *sides: tuple[Stage, Callable[[Task, int], Value]]
    ) -> list[list[Complex]]:
        k, tile = self._k, self._tile
        (writer, written_at), (reader, read_at) = sides
        width, readers = self._words.type.components, tasks(k, tile, reader)
        received = [[list[Value]() for _ in range(reader.radix)] for _ in readers]
        for first in range(0, self._dtype.itemsize // 4, width):
            if self._used:
                k.barrier()  # Others may still be reading what was sent before.
            self._used = True
            for task, own in zip(tasks(k, tile, writer), points):
                with task.storing():
                    for i, z in enumerate(own):
                        self._words[written_at(task, i)] = compose(encode(z, self._dtype)[first : first + width])
            k.barrier()
            for task, inputs in zip(readers, received):
                for i, words in enumerate(inputs):
                    piece = self._words[read_at(task, i)]
                    words += [piece[component] for component in range(width)]
        return [[Complex(*parts(decode(words, self._dtype))) for words in inputs] for inputs in received]
