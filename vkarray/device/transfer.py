"""Copies between host and device, in chunks through a ring of staging buffers."""

from __future__ import annotations

from collections import deque
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import profiling
from .api import ffi, lib, vk
from .memory import Block, Extent, Pool
from .stream import Resource, Stream

Bytes: TypeAlias = NDArray[np.uint8]

_CHUNK = 4 << 20
_SLOTS = 4
_INLINE = 65536  # The most that vkCmdUpdateBuffer takes.


def write_inline(stream: Stream, data: bytes, block: Block) -> None:
    """Carry a little data in the command buffer itself."""
    data += bytes(-len(data) % 4)
    lib.vkCmdUpdateBuffer(stream.record((), (block,)), block.allocation.buffer, block.offset, len(data), data)
    stream.recorded(len(data))


class _Slot(Resource):
    __slots__ = ("buffer", "data", "submission")

    def __init__(self, pool: Pool) -> None:
        super().__init__()
        self.buffer, mapping = pool.host_buffer(_CHUNK)
        self.data: Bytes = np.frombuffer(mapping, np.uint8)
        self.submission = 0


class Transfers:
    def __init__(self, stream: Stream, pool: Pool) -> None:
        self._stream, self._pool = stream, pool

    def upload(self, data: Bytes, block: Block) -> None:
        """Copy `data`, which the caller may change as soon as this returns."""
        for profile in profiling.active:
            profile.uploaded += data.size
        if data.size <= _INLINE:
            write_inline(self._stream, data.tobytes(), block)
            return
        for start in range(0, data.size, _CHUNK):
            chunk, slot = data[start : start + _CHUNK], self._next_slot()
            slot.data[: chunk.size] = chunk
            region = ffi.new("VkBufferCopy*", (0, block.offset + start, chunk.size))
            lib.vkCmdCopyBuffer(self._stream.record((slot,), (block,)), slot.buffer, block.allocation.buffer, 1, region)
            slot.submission = self._stream.submit()

    def download(self, block: Block, offset: int, into: Bytes) -> None:
        for profile in profiling.active:
            profile.downloaded += into.size
        in_flight: deque[tuple[_Slot, Bytes]] = deque()

        def land() -> None:
            slot, chunk = in_flight.popleft()
            self._stream.wait(slot.submission)
            chunk[:] = slot.data[: chunk.size]

        for start in range(0, into.size, _CHUNK):
            if len(in_flight) == _SLOTS:
                land()
            chunk, slot = into[start : start + _CHUNK], self._next_slot()
            region = ffi.new("VkBufferCopy*", (block.offset + offset + start, 0, chunk.size))
            lib.vkCmdCopyBuffer(self._stream.record((block,), (slot,)), block.allocation.buffer, slot.buffer, 1, region)
            slot.submission = self._stream.publish()
            in_flight.append((slot, chunk))
        while in_flight:
            land()

    def download_texels(self, image: Block, extent: Extent, into: Bytes) -> None:
        rows = self._pool.buffer(into.size)
        region = vk.VkBufferImageCopy(
            bufferOffset=rows.block.offset,
            imageSubresource=(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, extent.layers),
            imageExtent=(extent.width, extent.height, 1),
        )
        commands, buffer = self._stream.record((image,), (rows.block,)), rows.block.allocation.buffer
        lib.vkCmdCopyImageToBuffer(commands, image.image, vk.VK_IMAGE_LAYOUT_GENERAL, buffer, 1, ffi.addressof(region))
        self.download(rows.block, 0, into)

    @cached_property
    def _slots(self) -> deque[_Slot]:
        return deque(_Slot(self._pool) for _ in range(_SLOTS))

    def _next_slot(self) -> _Slot:
        self._slots.rotate(-1)
        self._stream.wait(self._slots[0].submission)
        return self._slots[0]
