"""Binary erosion and dilation of packed images, in which one instruction tries a tap on 32 pixels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from spirv import U32, Kernel, Value, minimum, select

from ...layout.views import Shape, dense
from ..common.access import Buffer
from ..common.launch import In, Launcher, Record
from ..common.tiles import WORD, real
from ..common.walks import Strided
from .bitmaps import BITS, Bitmap, as_words, each_item, joined, pack, unpack, word_count

# Whether it dilates, and the index in the structure that lies on the pixel. A dilation reads the structure backwards.
Sweep: TypeAlias = tuple[bool, tuple[int, ...]]

_MOST_ITERATIONS = 60_000  # lavapipe stops a thread at 65,535.


def can_sweep(structure: Shape) -> bool:
    *heights, width = structure
    return dense(tuple(heights)).size * (width + 2 * -(-width // BITS) + 2) < _MOST_ITERATIONS


def sweep(
    launcher: Launcher, image: Strided, structure: Strided, mask: Strided | None, sweeps: Sequence[Sweep],
    repeats: int, border: bool,
) -> In:  # fmt: skip
    """Make each sweep so many times, where the mask is true. The operands are dense booleans with the same axes."""
    shape, count = image.view.shape, word_count(image.view.shape)
    words, changeable = pack(launcher, image), mask and pack(launcher, mask)
    out, spare = (launcher.allocate(count, WORD) for _ in range(2))
    for dilates, centre in sweeps:
        taps = Record(_Taps, (structure.read, *as_words(structure.view.size, *structure.view.shape, *centre)))
        for _ in range(repeats):
            launcher.launch(
                _erode, launcher.groups_for(count), Bitmap.argument(words, shape), taps, changeable, out,
                *as_words(-dilates, -border), nbytes=count * (8 + structure.view.size),
            )  # fmt: skip
            words, out, spare = In(*out), spare, out
    return unpack(launcher, words, shape)


class _Taps:
    def __init__(self, flags: Buffer, size: Value, *numbers: Value) -> None:
        self.flags, self.size = flags, size
        *self._heights, self.width = numbers[: len(numbers) // 2]
        *self._centre, self.middle = numbers[len(numbers) // 2 :]

    def steps_to(self, row: Value) -> list[Value]:
        """From the centre to a row of the structure."""
        steps = []
        for height, centre in reversed([*zip(self._heights, self._centre)]):
            steps.append(row % height - centre)
            row //= height
        return steps[::-1]


def _erode(k: Kernel, image: Bitmap, taps: _Taps, mask: Buffer | None, out: Buffer, flip: Value, border: Value) -> None:
    """A dilation erodes the background, and has every bit of `flip` set."""
    with each_item(k, image.count) as word:
        (row, column), kept = image.start_of(word), k.variable(word.like(-1))
        with k.loop(0, taps.size // taps.width) as line:
            other, exists = image.moved(row, taps.steps_to(line))
            with k.loop(0, taps.width, BITS) as first:
                near = image.stretch(other, column + first - taps.middle, exists, border, 2)
                pixels = joined(near[0] ^ flip, near[1] ^ flip)
                with k.loop(0, minimum(taps.width - first, BITS)) as shift:
                    tap = line * taps.width + first + shift
                    counts = real(taps.flags[select(flip == 0, tap, taps.size - 1 - tap)])
                    kept.store(kept.load() & select(counts, (pixels >> shift).to(U32), -1))
        result = kept.load() ^ flip
        if mask:
            result = result & real(mask[word]) | real(image.words[word]) & ~real(mask[word])
        out[word] = result
