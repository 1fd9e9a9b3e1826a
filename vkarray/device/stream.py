"""The command stream: batches commands, submits and waits."""

from __future__ import annotations

import os
import time

from .. import profiling
from ..errors import DeviceError
from . import FORKED
from .adapters import Adapter
from .api import Handle, check, create, ffi, lib, vk

_BATCHES = 16
# A submission costs the host about as much as a few dispatches, so light work is gathered first.
_COMMANDS_PER_BATCH = 64
_FEW_COMMANDS = 2
_BYTES_PER_BATCH = 1 << 30
_BYTES_WORTH_STARTING = 16 << 20
_SHORT_PAUSE, _LONGEST_PAUSE = 300e-6, 2e-3  # Seconds between batches.
_POLLING_SECONDS = 20e-3  # Waking a thread that the driver has put to sleep can take 0.4 ms.
_WAIT_SLICE_NS = 100_000_000  # Python handles Ctrl-C between slices.

_STAGES = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_WRITES = vk.VK_ACCESS_SHADER_WRITE_BIT | vk.VK_ACCESS_TRANSFER_WRITE_BIT
_ACCESSES = _WRITES | vk.VK_ACCESS_SHADER_READ_BIT | vk.VK_ACCESS_TRANSFER_READ_BIT
_ALL_LAYERS = (vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 0xFFFFFFFF)


class _Batch:
    def __init__(self, device: Handle, commands: Handle) -> None:
        self.commands, self.fence = commands, create("Fence", device)
        self.fences = ffi.new("VkFence[]", [self.fence])
        self._described = vk.VkSubmitInfo(pCommandBuffers=[commands])  # It owns the array that it points to.
        self.submit_info = ffi.addressof(self._described)


class Stream:
    def __init__(self, device: Handle, adapter: Adapter) -> None:
        self._device = device
        if hasattr(os, "register_at_fork"):  # Windows has no fork.
            os.register_at_fork(after_in_child=self._disown)
        self._queue = vk.vkGetDeviceQueue(device, adapter.queue_family, 0)
        flags = vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        pool = create("CommandPool", device, flags=flags, queueFamilyIndex=adapter.queue_family)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=_BATCHES)
        self._batches = [_Batch(device, commands) for commands in vk.vkAllocateCommandBuffers(device, info)]
        once = vk.VkCommandBufferBeginInfo(flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)
        self._begin_info = ffi.new("VkCommandBufferBeginInfo*", once)
        self._to_device = ffi.new(
            "VkMemoryBarrier*", vk.VkMemoryBarrier(srcAccessMask=_WRITES, dstAccessMask=_ACCESSES)
        )
        self._to_host = ffi.new(
            "VkMemoryBarrier*", vk.VkMemoryBarrier(srcAccessMask=_WRITES, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT)
        )
        self._commands: Handle = None
        self._prepared: Handle = None  # Those of the next batch, if that has been begun while the host was waiting.
        self._command_count = self._bytes = self._finished = 0
        self._failure = ""
        self._share = self._last_submission = self._last_idle = 0.0
        self._polls = adapter.kind != "software"  # That device needs the processor itself.
        self.submitted = 0

    def record(self, barrier: bool = True) -> Handle:
        """The command buffer, ready for one command. Behind a `barrier`, that waits for all those before it."""
        commands = self._commands or self._begin()
        if barrier:  # It covers the commands of earlier batches too.
            lib.vkCmdPipelineBarrier(commands, _STAGES, _STAGES, 0, 1, self._to_device, 0, ffi.NULL, 0, ffi.NULL)
        return commands

    def recorded(self, nbytes: int, share: float = 0.0, left: int = 0) -> None:
        """Account for a command, and its share of a submission's time, and submit if the batch is worth starting.

        `left` commands are about to follow. If they are few, they take less time than a submission of their own.
        """
        self._command_count += 1
        self._bytes += nbytes
        self._share += share
        if self._command_count >= _COMMANDS_PER_BATCH or self._bytes >= _BYTES_PER_BATCH or self._share >= 1:
            self.submit()
        elif self._bytes >= _BYTES_WORTH_STARTING and not 0 < left <= _FEW_COMMANDS:
            self.submit_unless_busy()

    def submit_unless_busy(self) -> None:
        """A device that has been waited for is idle, and gets its next work at once. From then on the pauses double.

        They grow further only as the next wait, which the last batch delays, comes to matter less.
        """
        busy = self._last_submission - self._last_idle
        pause = busy if busy < _SHORT_PAUSE else min(max(busy / 16, _SHORT_PAUSE), _LONGEST_PAUSE)
        if self._commands and time.perf_counter() - self._last_submission > pause:
            self.submit()

    def prepare_image(self, image: Handle) -> None:
        """Move a new image to the general layout, which it then keeps."""
        barrier = vk.VkImageMemoryBarrier(
            srcAccessMask=_WRITES,
            dstAccessMask=_ACCESSES,
            newLayout=vk.VK_IMAGE_LAYOUT_GENERAL,
            image=image,
            subresourceRange=_ALL_LAYERS,
        )
        commands = self.record(False)
        lib.vkCmdPipelineBarrier(commands, _STAGES, _STAGES, 0, 0, ffi.NULL, 0, ffi.NULL, 1, ffi.addressof(barrier))

    def publish(self) -> None:
        """Submit, making what was written visible to the host."""
        host = vk.VK_PIPELINE_STAGE_HOST_BIT
        lib.vkCmdPipelineBarrier(self.record(False), _STAGES, host, 0, 1, self._to_host, 0, ffi.NULL, 0, ffi.NULL)
        self.submit()

    def submit(self) -> int:
        """Start what has been recorded; returns the number to `wait` for."""
        if self._commands:
            batch = self._batches[(self.submitted + 1) % _BATCHES]
            # Python raises Ctrl-C only at calls and loops, so each call here goes together with its bookkeeping.
            try:
                self._commands, self._command_count, self._bytes, self._share = None, 0, 0, 0.0
                self._check(lib.vkEndCommandBuffer(batch.commands))
            finally:
                if not self._failure:
                    self.submitted += 1
                    self._check(lib.vkQueueSubmit(self._queue, 1, batch.submit_info, batch.fence))
            self._last_submission = time.perf_counter()
        return self.submitted

    def wait(self, submission: int) -> None:
        """Submissions count from one. The one that is being recorded is started first."""
        if submission > self._finished:
            self.require_usable()
            if submission > self.submitted:
                self.submit()
            batch, start = self._batches[submission % _BATCHES], time.perf_counter()
            if not (self._commands or self._prepared) and self._finished > self.submitted - _BATCHES:
                self._prepare()
            while (result := lib.vkGetFenceStatus(self._device, batch.fence)) == vk.VK_NOT_READY:
                if not self._polls or time.perf_counter() > start + _POLLING_SECONDS:
                    lib.vkWaitForFences(self._device, 1, batch.fences, True, _WAIT_SLICE_NS)
            self._check(result)
            self._finished = submission
            if submission == self.submitted:
                self._last_idle = time.perf_counter()
            if profiling.timeline:
                profiling.timeline.add("wait", start)

    def synchronize(self) -> None:
        self.require_usable()
        self.wait(self.submit())

    def drain(self) -> None:
        """Let submitted work end, so that the driver is not unloaded beneath it."""
        if not self._failure:
            lib.vkQueueWaitIdle(self._queue)

    def _disown(self) -> None:
        self._commands, self._prepared, self._failure = None, None, FORKED

    def _begin(self) -> Handle:
        if not self._prepared:
            self.require_usable()
            self.wait(self.submitted + 1 - _BATCHES)
            self._prepare()
        self._commands, self._prepared = self._prepared, None
        return self._commands

    def _prepare(self) -> None:
        batch = self._batches[(self.submitted + 1) % _BATCHES]
        self._check(lib.vkResetFences(self._device, 1, batch.fences))
        self._prepared = batch.commands
        self._check(lib.vkBeginCommandBuffer(batch.commands, self._begin_info))

    def require_usable(self) -> None:
        if self._failure:
            raise DeviceError(self._failure)

    def _check(self, result: int) -> None:
        """Commands that failed to run leave arrays undefined, so any failure here is final."""
        try:
            if result:
                check(result)
        except (DeviceError, MemoryError) as error:
            self._commands = self._prepared = None
            self._failure = f"the device was lost, and its arrays with it: {error}"
            raise DeviceError(self._failure) from None
