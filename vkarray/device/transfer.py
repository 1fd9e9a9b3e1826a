"""Copies between host and device, in chunks through a ring of staging buffers.

One thread copies memory at a tenth of the link's speed, so several fill and empty the chunks while others travel.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import profiling
from .api import Handle, check, lib, vk
from .memory import HOST_BUFFERS, Block, Pool
from .stream import Stream
from .threads import Helpers, Job

Bytes: TypeAlias = NDArray[np.uint8]

_CHUNK = 4 << 20
_THREADS = 8
_GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
_MAPPED = 32  # Each few bytes that are read from a GPU's own memory make a trip over the link.
_INLINE = 65536  # The most that vkCmdUpdateBuffer takes.


def write_inline(stream: Stream, data: bytes, block: Block) -> None:
    """Carry a little data in the command buffer itself."""
    data += bytes(-len(data) % 4)
    lib.vkCmdUpdateBuffer(stream.record(), block.allocation.buffer, block.offset, len(data), data)
    stream.recorded(len(data))


def _chunks(block: Block, nbytes: int) -> Iterable[tuple[int, int]]:
    if block.extent:
        return block.extent.bands(_CHUNK)
    return ((start, min(_CHUNK, nbytes - start)) for start in range(0, nbytes, _CHUNK))


class _Slot:
    """A staging buffer. It is in use until its submission has run and the host's copy has ended."""

    __slots__ = ("buffer", "copying", "data", "range", "submission")

    def __init__(self, pool: Pool) -> None:
        self.buffer, mapping, self.range = pool.host_buffer(_CHUNK)
        self.data: Bytes = np.frombuffer(mapping, np.uint8)
        self.submission = 0
        self.copying: Job | None = None

    def finish_copy(self) -> None:
        if self.copying:
            self.copying.result()
            self.copying = None


class Transfers:
    """Of an image, all the texels are copied, row after row."""

    def __init__(self, device: Handle, stream: Stream, pool: Pool) -> None:
        self._device, self._stream, self._pool = device, stream, pool
        self._slots: list[_Slot] = []
        self._helpers = Helpers(_THREADS)

    def upload(self, data: Bytes, block: Block) -> None:
        """Copy `data`, which the caller may change as soon as this returns."""

        def fill(slot: _Slot, start: int, size: int) -> None:
            self._copy(slot, slot.data[:size], data[start : start + size], data.size)

        def send(slot: _Slot, start: int, size: int) -> None:
            slot.finish_copy()
            if slot.range:
                check(lib.vkFlushMappedMemoryRanges(self._device, 1, slot.range))
            commands, to = self._record(slot), block.allocation.buffer
            if block.extent:
                region = block.extent.region(start, size)
                lib.vkCmdCopyBufferToImage(commands, slot.buffer, block.image, _GENERAL, 1, region)
            else:
                lib.vkCmdCopyBuffer(commands, slot.buffer, to, 1, [(0, block.offset + start, size)])
            self._stream.submit()

        for profile in profiling.active:
            profile.uploaded += data.size
        with profiling.span("upload", data.size):
            if 0 < data.size <= _INLINE and not block.extent:
                write_inline(self._stream, data.tobytes(), block)
            else:
                self._in_chunks(_chunks(block, data.size), fill, send, _THREADS)

    def download(self, block: Block, offset: int, into: Bytes) -> None:
        began, nbytes = time.perf_counter(), into.size
        if block.mapping and nbytes <= _MAPPED:
            self._stream.publish()
            self._stream.wait(self._stream.submitted)
            into.data[:] = block.mapping[offset : offset + nbytes]
        elif 0 < nbytes <= _CHUNK:
            slot = self._free_slot(0)
            self._fetch(slot, block, offset, nbytes)
            self._await(slot)
            into[:] = slot.data[:nbytes]
        else:
            self._download_chunks(block, offset, into)
        for profile in profiling.active:
            profile.downloaded += nbytes
        if profiling.timeline:
            profiling.timeline.add("download", began, nbytes)

    def _download_chunks(self, block: Block, offset: int, into: Bytes) -> None:
        def fetch(slot: _Slot, start: int, size: int) -> None:
            self._fetch(slot, block, offset + start, size)

        def empty(slot: _Slot, start: int, size: int) -> None:
            self._await(slot)
            self._copy(slot, into[start : start + size], slot.data[:size], into.size)

        self._in_chunks(_chunks(block, into.size), fetch, empty, HOST_BUFFERS - _THREADS)

    def _fetch(self, slot: _Slot, block: Block, offset: int, size: int) -> None:
        commands = self._record(slot)
        if block.extent:
            region = block.extent.region(offset, size)
            lib.vkCmdCopyImageToBuffer(commands, block.image, _GENERAL, slot.buffer, 1, region)
        else:
            lib.vkCmdCopyBuffer(commands, block.allocation.buffer, slot.buffer, 1, [(block.offset + offset, 0, size)])
        self._stream.publish()

    def _await(self, slot: _Slot) -> None:
        self._stream.wait(slot.submission)
        if slot.range:
            check(lib.vkInvalidateMappedMemoryRanges(self._device, 1, slot.range))

    def _in_chunks(
        self, chunks: Iterable[tuple[int, int]], first: Callable[..., None], second: Callable[..., None], lead: int
    ) -> None:
        """Take each chunk through two stages, with the first running up to `lead` chunks ahead."""
        between: deque[tuple[_Slot, int, int]] = deque()
        for i, (start, size) in enumerate(chunks):
            between.append((self._free_slot(i % HOST_BUFFERS), start, size))
            first(*between[-1])
            if len(between) == lead:
                second(*between.popleft())
        for chunk in between:
            second(*chunk)
        for slot in self._slots:
            slot.finish_copy()

    def _free_slot(self, number: int) -> _Slot:
        if number == len(self._slots):
            self._stream.require_usable()
            self._slots.append(_Slot(self._pool))
        slot = self._slots[number]
        self._stream.wait(slot.submission)
        slot.finish_copy()
        return slot

    def _record(self, slot: _Slot) -> Handle:
        commands = self._stream.record()
        slot.submission = self._stream.submitted + 1
        return commands

    def _copy(self, slot: _Slot, to: Bytes, source: Bytes, total: int) -> None:
        if total <= _CHUNK:
            to[:] = source
        else:
            slot.copying = self._helpers.start(partial(np.copyto, to, source))
