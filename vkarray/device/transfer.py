"""Copies between host and device, in chunks through a ring of staging buffers.

One thread copies memory at a tenth of the link's speed, so several fill and empty the chunks while others travel.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import profiling
from .api import Handle, ffi, lib, vk
from .memory import HOST_BUFFERS, Block, Extent, Pool
from .stream import Stream

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Bytes: TypeAlias = NDArray[np.uint8]

_CHUNK = 4 << 20
_THREADS = 8
_MAPPED = 32  # Each few bytes that are read from a GPU's own memory make a trip over the link.
_INLINE = 65536  # The most that vkCmdUpdateBuffer takes.


def write_inline(stream: Stream, data: bytes, block: Block) -> None:
    """Carry a little data in the command buffer itself."""
    data += bytes(-len(data) % 4)
    lib.vkCmdUpdateBuffer(stream.record(), block.allocation.buffer, block.offset, len(data), data)
    stream.recorded(len(data))


class _Slot:
    """A staging buffer. It is in use until its submission has run and the host's copy has ended."""

    __slots__ = ("buffer", "copying", "data", "submission")

    def __init__(self, pool: Pool) -> None:
        self.buffer, mapping = pool.host_buffer(_CHUNK)
        self.data: Bytes = np.frombuffer(mapping, np.uint8)
        self.submission = 0
        self.copying: Future[Any] | None = None

    def finish_copy(self) -> None:
        if self.copying:
            self.copying.result()
            self.copying = None


class Transfers:
    def __init__(self, stream: Stream, pool: Pool) -> None:
        self._stream, self._pool = stream, pool
        self._slots: list[_Slot] = []

    def upload(self, data: Bytes, block: Block) -> None:
        """Copy `data`, which the caller may change as soon as this returns."""

        def fill(slot: _Slot, start: int, size: int) -> None:
            self._copy(slot, slot.data[:size], data[start : start + size], data.size)

        def send(slot: _Slot, start: int, size: int) -> None:
            slot.finish_copy()
            commands = self._record(slot)
            lib.vkCmdCopyBuffer(commands, slot.buffer, block.allocation.buffer, 1, [(0, block.offset + start, size)])
            self._stream.submit()

        for profile in profiling.active:
            profile.uploaded += data.size
        with profiling.span("upload", data.size):
            if 0 < data.size <= _INLINE:
                write_inline(self._stream, data.tobytes(), block)
            else:
                self._in_chunks(data.size, fill, send, _THREADS)

    def download(self, block: Block, offset: int, into: Bytes) -> None:
        began, nbytes = time.perf_counter(), into.size
        if block.mapping and nbytes <= _MAPPED:
            self._stream.publish()
            self._stream.wait(self._stream.submitted)
            into.data[:] = block.mapping[offset : offset + nbytes]
        elif 0 < nbytes <= _CHUNK:
            slot = self._free_slot(0)
            self._fetch(slot, block, offset, nbytes)
            self._stream.wait(slot.submission)
            into[:] = slot.data[:nbytes]
        else:
            self._download_chunks(block, offset, into)
        for profile in profiling.active:
            profile.downloaded += nbytes
        if profiling.timeline:
            profiling.timeline.add("download", began, nbytes)

    def download_texels(self, image: Block, extent: Extent, into: Bytes) -> None:
        rows = self._pool.buffer(into.size)
        region = vk.VkBufferImageCopy(
            bufferOffset=rows.block.offset,
            imageSubresource=(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, extent.layers),
            imageExtent=(extent.width, extent.height, 1),
        )
        commands, buffer = self._stream.record(), rows.block.allocation.buffer
        lib.vkCmdCopyImageToBuffer(commands, image.image, vk.VK_IMAGE_LAYOUT_GENERAL, buffer, 1, ffi.addressof(region))
        self.download(rows.block, 0, into)

    def _download_chunks(self, block: Block, offset: int, into: Bytes) -> None:
        def fetch(slot: _Slot, start: int, size: int) -> None:
            self._fetch(slot, block, offset + start, size)

        def empty(slot: _Slot, start: int, size: int) -> None:
            self._stream.wait(slot.submission)
            self._copy(slot, into[start : start + size], slot.data[:size], into.size)

        self._in_chunks(into.size, fetch, empty, HOST_BUFFERS - _THREADS)

    def _fetch(self, slot: _Slot, block: Block, offset: int, size: int) -> None:
        commands = self._record(slot)
        lib.vkCmdCopyBuffer(commands, block.allocation.buffer, slot.buffer, 1, [(block.offset + offset, 0, size)])
        self._stream.publish()

    def _in_chunks(self, nbytes: int, first: Callable[..., None], second: Callable[..., None], lead: int) -> None:
        """Take each chunk through two stages, with the first running up to `lead` chunks ahead."""
        between: deque[tuple[_Slot, int, int]] = deque()
        for i, start in enumerate(range(0, nbytes, _CHUNK)):
            between.append((self._free_slot(i % HOST_BUFFERS), start, min(_CHUNK, nbytes - start)))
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
            slot.copying = self._threads.submit(np.copyto, to, source)

    @cached_property
    def _threads(self) -> Executor:
        from concurrent.futures import ThreadPoolExecutor  # Slow to import, and many programs never get here.

        return ThreadPoolExecutor(_THREADS, "vkarray-transfer")
