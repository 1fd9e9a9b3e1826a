"""What scans, compaction and sorting share: a workgroup takes a tile of an array, and adds it up together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from spirv import U64, Kernel, Value

from .access import Buffer
from .elements import DType, Element, Shared, choose, parts
from .launch import Out

if TYPE_CHECKING:
    from ..device.logical import Device

Combine: TypeAlias = Callable[[Element, Element], Element]

WORD = np.dtype(np.uint32)
NARROW_INDICES = 1 << 31  # Half the range, so that stepping past the end of an array cannot wrap.
_BANKS = 32


def index_dtype(size: int) -> DType:
    return WORD if size < NARROW_INDICES else np.dtype(np.uint64)


def allocate(device: Device, size: int, dtype: DType) -> Out:
    return Out(device.pool.buffer(size * dtype.itemsize), dtype)


def window(buffer: Buffer, start: Value) -> Buffer:
    """The elements from `start` on. Within a tile, 32-bit offsets then do for an array of any size."""
    return Buffer(buffer.address + start.to(U64) * buffer.dtype.itemsize, buffer.dtype)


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


class GroupScan:
    """An inclusive scan of `stripes` slots for each thread, in a fixed order and without an identity."""

    def __init__(self, k: Kernel, dtype: DType, combine: Combine, stripes: int) -> None:
        self._k, self._combine, self._stripes = k, combine, stripes
        self._slots = Skewed(k, dtype, stripes * k.group_size)
        self._boards = [Shared(k, dtype, k.group_size) for _ in range(2)]
        self._last = k.value(k.thread.type, stripes * k.group_size - 1)

    @staticmethod
    def footprint(group_size: int, stripes: int) -> int:
        """How many shared elements it takes."""
        return Skewed.footprint(stripes * group_size) + 2 * group_size

    def run(self, elements: Sequence[Element], reach: Callable[[Value], Value] = lambda slot: slot) -> None:
        """Scan the elements at the `striped` slots. A slot's segment starts `reach(slot)` slots before it.

        Every thread must get here, and must pass a barrier between reading the results and running again.
        """
        k, stripes = self._k, self._stripes
        for slot, x in zip(striped(k, stripes), elements):
            self._slots[slot] = x
        k.barrier()
        neighbours = [k.thread * stripes + i for i in range(stripes)]
        own = [self._slots[slot] for slot in neighbours]
        for i in range(1, stripes):
            own[i] = self._extend(own[i - 1], own[i], reach(neighbours[i]) > 0)
        earlier = self._across_threads(own[-1], reach(neighbours[-1]) // stripes)
        for i, slot in enumerate(neighbours):
            self._slots[slot] = self._extend(earlier, own[i], reach(slot) > i)
        k.barrier()

    def before(self, slot: Value) -> Element:
        """The result in the previous slot. For slot 0 that is the last one."""
        return self._slots[slot - 1 & self._last]

    def last(self) -> Element:
        return self._slots[self._last]

    def _extend(self, earlier: Element, x: Element, joined: Value) -> Element:
        return choose(joined, self._combine(earlier, x), x)

    def _across_threads(self, x: Element, reach: Value) -> Element:
        """The previous thread's inclusive result, by Hillis and Steele's method in radix 4."""
        k, (board, spare), covered = self._k, self._boards, 1
        while True:
            # Two boards take turns, so that a round needs one barrier.
            board[k.thread] = x
            k.barrier()
            if covered >= k.group_size:
                return board[k.thread - 1 & k.group_size - 1]
            for distance in range(covered, min(4 * covered, k.group_size), covered):
                x = self._extend(board[k.thread - distance & k.group_size - 1], x, reach >= distance)
            board, spare, covered = spare, board, 4 * covered


def add(x: Element, y: Element) -> Element:
    return real(x) + real(y)
