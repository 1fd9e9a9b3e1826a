"""Connected components of a packed image, by a union-find that takes no locks.

A node is a *run*: pixels of one word that are joined along their row. It is numbered as its first pixel. A parent
always precedes its child, so each root ends as the first pixel of its component, however the threads were scheduled.
The linking is that of Playne and Hawick, "A New Algorithm for Parallel Connected-Component Labelling on GPUs" (2018).

Each algorithm takes `neighbours`, with a row of steps for each earlier pixel that a pixel touches. Its last result is a
*report* of two words: whether the driver cut a loop short, which spoils the rest, and the number of components.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from spirv import I32, U32, U64, Kernel, Pointer, Value, bit_count, maximum, minimum, select
from spirv.spec import Glsl
from spirv.values import extended

from ..common.access import Buffer
from ..common.launch import In, Launcher, Out, Record
from ..common.tiles import WORD, real, zeros
from ..common.walks import Strided
from ..scan.prefixes import scan
from .bitmaps import BITS, Bitmap, as_words, each_item, lowest_bits, pack, unpack, word_count

LABEL = np.dtype(np.int32)


class _Forest:
    """`along_rows` has every bit set if pixels touch their neighbours in a row. If not, each is a run of its own."""

    def __init__(self, image: Bitmap, along_rows: Value, parents: Buffer, report: Buffer) -> None:
        self.k, self.image, self.along_rows = along_rows.k, image, along_rows
        self.parents, self.report = parents, report

    def starts(self, pixels: Value) -> Value:
        return pixels & ~(pixels << 1 & self.along_rows)

    def node(self, row: Value, column: Value) -> Value:
        """The run that holds a pixel which is set."""
        first = column - column % BITS
        earlier = self.starts(self.image.word(row, first)) & lowest_bits(column % BITS + 1)
        return row * self.image.width + first + extended(Glsl.FindUMsb, earlier)

    def climb(self, node: Value) -> Value:
        """A node's grandparent, which becomes its parent. A stale one is still an ancestor, or is about to be."""
        parent = real(self.parents[node])
        grandparent = real(self.parents[parent])
        with self.k.when(grandparent != parent):
            self.link(node).atomic_min(grandparent)
        return grandparent

    def link(self, node: Value) -> Pointer:
        return self.k.at(self.parents.address + node.to(U64) * WORD.itemsize, U32)

    def unite(self, one: Value, other: Value) -> None:
        k = self.k
        x, y = k.variable(one), k.variable(other)
        with self.loop_while(lambda: x.load() != y.load()):
            early, late = minimum(x.load(), y.load()), maximum(x.load(), y.load())
            x.store(self.climb(early))
            y.store(self.climb(late))
            with k.when((x.load() == early) & (y.load() == late)):
                # If another thread has linked it meanwhile, that parent remains to be united with this one.
                former = self.link(late).atomic_min(early)
                y.store(select(former == late, early, former))

    @contextmanager
    def loop_while(self, condition: Callable[[], Value]) -> Iterator[None]:
        """Nodes only fall, so each loop ends. But no small number bounds the depth of a tree."""
        with self.k.loop_while(condition):
            yield
        if self.k.target.loop_limit:
            with self.k.when(condition()):
                self.report[0] = self.k.value(U32, 1)

    @contextmanager
    def each_bit(self, bits: Value) -> Iterator[Value]:
        left = self.k.variable(bits)
        with self.loop_while(lambda: left.load() != 0):
            bits = left.load()
            left.store(bits & bits - 1)
            yield bit_count(bits - 1 & ~bits)

    @contextmanager
    def each_run(self, word: Value) -> Iterator[tuple[Value, Value]]:
        """The first bit of each, and its node."""
        row, column = self.image.start_of(word)
        with self.each_bit(self.starts(self.image.word(row, column))) as bit:
            yield bit, row * self.image.width + column + bit


def _grown(
    launcher: Launcher, image: Strided, neighbours: Strided | None, along_rows: bool
) -> tuple[Record, Out, Strided, Out]:
    """A forest in which each run points at its root; by word, the roots as bits and as a count; and the report."""
    shape, count = image.view.shape, word_count(image.view.shape)
    bitmap, groups = Bitmap.argument(pack(launcher, image), shape), launcher.groups_for(count)
    parents, report = launcher.allocate(image.view.size, WORD), launcher.allocate(2, WORD)
    forest = Record(_Forest, (bitmap, *as_words(-along_rows), parents, report))
    launcher.launch(_plant, groups, forest)
    if neighbours:
        launcher.launch(
            _unite, groups * neighbours.view.shape[0], forest, neighbours.read, len(shape), np.uint32(groups)
        )
    roots, counts = launcher.allocate(count, WORD), Strided.empty(launcher, (1, count, 1), WORD)
    launcher.launch(_flatten, groups, forest, roots, counts.written)
    return forest, roots, counts, report


def number_components(
    launcher: Launcher, image: Strided, neighbours: Strided | None, along_rows: bool
) -> tuple[In, In]:
    """Labels from 1, in the order of each component's first pixel, for a dense boolean image."""
    forest, roots, counts, report = _grown(launcher, image, neighbours, along_rows)
    ends, labels = scan(launcher, counts, "add", WORD), launcher.allocate(size := image.view.size, LABEL)
    launcher.launch(_number, launcher.groups_for(size), forest, In(*roots), ends, labels, np.uint32(size))
    return In(*labels), In(*report)


def seeded_components(
    launcher: Launcher, image: Strided, seeds: Strided, neighbours: Strided | None, along_rows: bool
) -> tuple[In, In]:
    """The components that hold a seed. They are not counted."""
    forest, _, counts, report = _grown(launcher, image, neighbours, along_rows)
    count = counts.view.size
    marks, out = zeros(launcher, count, WORD), launcher.allocate(count, WORD)
    launcher.launch(_mark_seeded, launcher.groups_for(count), forest, pack(launcher, seeds), marks)
    launcher.launch(_keep_marked, launcher.groups_for(count), forest, In(*marks), out)
    return unpack(launcher, In(*out), image.view.shape), In(*report)


def _plant(k: Kernel, forest: _Forest) -> None:
    with each_item(k, forest.image.count) as word:
        with k.when(word == 0):
            forest.report.store_run(0, [word, word])
        with forest.each_run(word) as (_, node):
            forest.parents[node] = node


def _unite(k: Kernel, forest: _Forest, neighbours: Buffer, rank: int, groups: Value) -> None:
    """A thread takes one word and one neighbour, and unites two runs once for each stretch along which they touch."""
    k.share_buffers()
    image, word = forest.image, k.group % groups * k.group_size + k.thread
    *steps, across = (real(neighbours[k.group // groups * rank + axis]).to(U32) for axis in range(rank))
    with k.when(word < image.count):
        row, column = image.start_of(word)
        other, exists = image.moved(row, steps)
        touching = image.word(row, column) & image.stretch(other, column + across, exists, 0, 1)[0]
        # Within a row, only the first pixel of a word touches another run.
        with forest.each_bit(forest.starts(touching) & select(other == row, word.like(1), -1)) as bit:
            forest.unite(forest.node(row, column + bit), forest.node(other, column + bit + across))


def _flatten(k: Kernel, forest: _Forest, roots: Buffer, counts: Buffer) -> None:
    """All threads shorten their own paths, and so one another's."""
    k.share_buffers()
    with each_item(k, forest.image.count) as word:
        found = k.variable(word.like(0))
        with forest.each_run(word) as (bit, node):
            below, above = k.variable(node), k.variable(real(forest.parents[node]))
            with forest.loop_while(lambda: above.load() != below.load()):
                forest.parents[node] = above.load()
                below.store(above.load())
                above.store(real(forest.parents[below.load()]))
            found.store(found.load() | (above.load() == node).to(U32) << bit)
        roots[word], counts[word] = found.load(), bit_count(found.load())


def _root_of(forest: _Forest, node: Value) -> tuple[Value, Value]:
    """Its word and its bit."""
    root, width = real(forest.parents[node]), forest.image.width
    return forest.image.word_of(root // width, root % width), root % width % BITS


def _number(k: Kernel, forest: _Forest, roots: Buffer, ends: Buffer, labels: Buffer, size: Value) -> None:
    image = forest.image
    with each_item(k, size) as pixel:
        row, column, label = pixel // image.width, pixel % image.width, k.variable(pixel.like(0))
        with k.when(real(image.words[image.word_of(row, column)]) >> column % BITS & 1 != 0):
            word, bit = _root_of(forest, forest.node(row, column))
            label.store(real(ends[word]) + 1 - bit_count(real(roots[word]) >> bit))
        labels[pixel] = label.load().to(I32)
        with k.when(pixel == 0):
            forest.report[1] = ends[image.count - 1]


def _mark_seeded(k: Kernel, forest: _Forest, seeds: Buffer, marks: Buffer) -> None:
    with each_item(k, forest.image.count) as word:
        row, column = forest.image.start_of(word)
        with forest.each_bit(forest.starts(forest.image.word(row, column) & real(seeds[word]))) as bit:
            home, place = _root_of(forest, forest.node(row, column + bit))
            with k.when(real(marks[home]) >> place & 1 == 0):  # A stale word only costs a needless atomic.
                k.at(marks.address + home.to(U64) * WORD.itemsize, U32).atomic_or(place.like(1) << place)


def _keep_marked(k: Kernel, forest: _Forest, marks: Buffer, out: Buffer) -> None:
    with each_item(k, forest.image.count) as word:
        pixels, kept = forest.image.word(*forest.image.start_of(word)), k.variable(word.like(0))
        with forest.each_run(word) as (bit, node):
            home, place = _root_of(forest, node)
            kept.store(kept.load() | (real(marks[home]) >> place & 1) << bit)
        # A bit that is added at the start of a run carries through it, and clears it.
        out[word] = select(forest.along_rows != 0, pixels & ~(pixels + kept.load()), kept.load())
