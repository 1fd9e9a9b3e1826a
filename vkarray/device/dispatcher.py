"""The one place where kernels are dispatched."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import cached_property

from .. import profiling, thresholds
from .adapters import Adapter
from .api import Handle, ffi, lib, vk
from .commands import Command, Pipeline
from .memory import Memory, Pool
from .pipelines import Pipelines, finish, unfinished
from .stream import Stream
from .timing import Stopwatch
from .transfer import write_inline

_COMPUTE = vk.VK_PIPELINE_BIND_POINT_COMPUTE
_STAGE = vk.VK_SHADER_STAGE_COMPUTE_BIT
_MOST_GAIN = 256  # A part that ends at once may have had no work in it.
_MOST_ROWS = 65535  # Of workgroups. Every device allows so many.


class Dispatcher:
    def __init__(self, device: Handle, adapter: Adapter, stream: Stream, pool: Pool, pipelines: Pipelines) -> None:
        self._device, self._adapter, self._stream = device, adapter, stream
        self._pool, self._pipelines = pool, pipelines
        self._push_bytes, self._most_groups = 4 * adapter.target.push_words, adapter.limits.groups
        self.launched = 0  # Whatever interrupts `run`, this counts just the commands that were recorded.

    def run(
        self, commands: Sequence[Command], memories: Sequence[Memory], table: Sequence[bytes],
        origins: Sequence[profiling.Line | None] = (),
    ) -> None:  # fmt: skip
        """Record commands, which pick their images from `memories` and their parameters from `table`."""
        stream, timeline, longest = self._stream, profiling.timeline, thresholds.LONGEST_DISPATCH
        if unfinished:
            finish(command.binding.pipeline for command in commands)
        left = len(commands)
        for (pipeline, pick_parameters, pick_images, barrier, origin), groups, nbytes, extents in commands:
            parameters = b"".join(pick_parameters(table))
            if len(parameters) > self._push_bytes:
                parameters, barrier = self._by_address(parameters), True
            descriptors = pick_images and self._pipelines.descriptors(pick_images(memories))
            if timeline:
                if pipeline.handle not in timeline.warmed:
                    self._warm(timeline, pipeline, descriptors, parameters)
                self._stopwatch.start()
            share = nbytes / pipeline.pace.nbytes
            if share <= 1 and nbytes <= longest and groups <= self._most_groups:
                recording = self._bound(pipeline, descriptors, parameters, barrier)
                self.launched += 1
                lib.vkCmdDispatch(recording, groups, 1, 1)
            else:
                self._in_slices(pipeline, descriptors, parameters, groups, nbytes)
            if timeline:
                name, line = f"{pipeline.name} {' x '.join(map(str, extents))}".strip(), origins and origins[origin]
                self._stopwatch.stop(timeline, profiling.Event("kernel", name, line or profiling.user_line()))
            stream.recorded(nbytes, share, left := left - 1)
        for profile in profiling.active:
            profile.dispatches += len(commands)

    def _warm(self, timeline: profiling.Timeline, pipeline: Pipeline, descriptors: Handle, parameters: bytes) -> None:
        """Some drivers compile at the first launch, which would count as the kernel's time."""
        timeline.warmed.add(pipeline.handle)
        self._stream.synchronize()
        with timeline.span("warm", 0, pipeline.name):
            lib.vkCmdDispatch(self._bound(pipeline, descriptors, parameters, barrier=True), 0, 0, 0)
            self._stream.submit()
            self._stream.drain()

    def _bound(self, pipeline: Pipeline, descriptors: Handle, parameters: bytes, barrier: bool) -> Handle:
        recording, layout = self._stream.record(barrier), pipeline.layout
        lib.vkCmdBindPipeline(recording, _COMPUTE, pipeline.handle)
        if descriptors:
            lib.vkCmdBindDescriptorSets(recording, _COMPUTE, layout, 0, 1, descriptors, 0, ffi.NULL)
        lib.vkCmdPushConstants(recording, layout, _STAGE, 0, len(parameters), parameters)
        return recording

    def _by_address(self, parameters: bytes) -> bytes:
        """As many as can be pushed, and the address of the rest. Whatever uses that memory next waits at a barrier."""
        pushed = self._push_bytes - 8
        with self._pool.overflowing():  # An earlier command may have overwritten an input, so this one must run.
            rest = self._pool.buffer(len(parameters) - pushed, spilling=False)
        write_inline(self._stream, parameters[pushed:], rest.block)
        return parameters[:pushed] + rest.block.address

    def _in_slices(self, pipeline: Pipeline, descriptors: Handle, parameters: bytes, groups: int, nbytes: int) -> None:
        """Submit a long kernel in parts, since desktops reset a GPU that spends two seconds on one submission.

        Each part is timed, and sets the size of the next, in this dispatch or a later one.
        """
        width = -(-groups // _MOST_ROWS)
        rows, pace = -(-groups // width), pipeline.pace
        is_timed = nbytes > pace.nbytes
        if is_timed:
            self._stream.synchronize()
        done, interruption = 0, None
        while done < rows:
            try:
                # The parts do not depend on one another, so only the first needs a barrier.
                recording = self._bound(pipeline, descriptors, parameters, barrier=not done)
                most = min(pace.nbytes, thresholds.LONGEST_DISPATCH)
                first, size = done, min(max(1, rows * most // max(nbytes, 1)), rows - done)
                done += size
                self.launched += done == rows
                lib.vkCmdDispatchBase(recording, 0, first, 0, width, size, 1)
                submission, start = self._stream.submit(), time.perf_counter()
                if is_timed:
                    self._stream.wait(submission)
                    gain = min(thresholds.SUBMISSION_SECONDS / (time.perf_counter() - start), _MOST_GAIN)
                    # A small last part leaves the device half idle, and says little of its speed.
                    least = pace.nbytes if gain > 1 else 1
                    pace.nbytes = max(least, int(gain * nbytes * size / rows))
            except KeyboardInterrupt as error:
                # A kernel may overwrite its input, so stopping halfway could leave an array half new.
                interruption = error
        if interruption:
            raise interruption

    @cached_property
    def _stopwatch(self) -> Stopwatch:
        return Stopwatch(self._device, self._stream, self._adapter)
