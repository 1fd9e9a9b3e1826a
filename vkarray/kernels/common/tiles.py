"""What scans, compaction and sorting share: a workgroup takes a tile of an array."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spirv import U32, U64, Kernel, Value

from ... import thresholds
from .access import Buffer
from .elements import DType, Element, Shared, parts
from .launch import Launcher, Out

if TYPE_CHECKING:
    pass

WORD = np.dtype(np.uint32)
_BANKS = 32


def index_dtype(size: int) -> DType:
    return WORD if size < thresholds.NARROW_INDICES else np.dtype(np.uint64)


def zeros(launcher: Launcher, size: int, dtype: DType) -> Out:
    out, quads = launcher.allocate(size, dtype), -(-size * dtype.itemsize // 16)
    launcher.launch(_clear, launcher.groups_for(quads), out.seen_as(WORD), np.uint64(quads))
    return out


def _clear(k: Kernel, words: Buffer, quads: Value) -> None:
    quad = k.group.to(U64) * k.group_size + k.thread.to(U64)
    with k.when(quad < quads):
        words.store_run(quad * 4, [k.value(U32, 0)] * 4)


def striped(k: Kernel, stripes: int) -> list[Value]:
    """This thread's positions in a tile. Neighbouring threads get neighbouring ones, so their accesses coalesce."""
    return [k.thread + stripe * k.group_size for stripe in range(stripes)]


def real(x: Element) -> Value:
    """An element that is known not to be complex."""
    (value,) = parts(x)
    return value


class Skewed:
    """Shared elements with a gap after every 32, so that threads a power of two apart use different banks."""

    def __init__(self, k: Kernel, dtype: DType, length: int) -> None:
        self._elements = Shared(k, dtype, self.footprint(length))

    @staticmethod
    def footprint(length: int) -> int:
        return length + length // _BANKS

    def __getitem__(self, index: Value) -> Element:
        return self._elements[index + index // _BANKS]

    def __setitem__(self, index: Value, x: Element) -> None:
        self._elements[index + index // _BANKS] = x
