"""How long each kernel ran, from the device's own clock."""

from __future__ import annotations

import time

from ..errors import DeviceError
from ..profiling import Event, Timeline
from .adapters import Adapter
from .api import Handle, check, create, ffi, lib, vk
from .stream import Stream

_QUERIES = 4096


class Stopwatch:
    def __init__(self, device: Handle, stream: Stream, adapter: Adapter) -> None:
        if not adapter.timestamp_bits:
            raise DeviceError(f"{adapter.name} has no clock to time kernels by")
        self._device, self._stream, self._tick = device, stream, adapter.seconds_per_tick
        self._wrap = 1 << adapter.timestamp_bits  # As few as 36 bits, which can run out within minutes.
        self._queries = create("QueryPool", device, queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=_QUERIES)
        self._running: list[tuple[Timeline, Event]] = []

    def start(self) -> None:
        if 2 * len(self._running) + 3 > _QUERIES:
            self.collect()
        self._stamp(2 * len(self._running))

    def stop(self, timeline: Timeline, event: Event) -> None:
        """The event joins the timeline once `collect` knows when the commands since `start` ran."""
        self._stamp(2 * len(self._running) + 1)
        self._running.append((timeline, event))
        timeline.collectors.add(self.collect)

    def collect(self) -> None:
        count = 2 * len(self._running) + 1
        self._stream.synchronize()
        self._stamp(count - 1)  # Taken just before `now`, this one relates the two clocks.
        self._stream.synchronize()
        now, ticks = time.perf_counter(), ffi.new("uint64_t[]", count)
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        check(lib.vkGetQueryPoolResults(self._device, self._queries, 0, count, 8 * count, ticks, 8, flags))
        for i, (timeline, event) in enumerate(self._running):
            start, end = (now - (ticks[count - 1] - ticks[2 * i + edge]) % self._wrap * self._tick for edge in (0, 1))
            timeline.events.append(event._replace(start=start, seconds=end - start))
        self._running.clear()

    def _stamp(self, query: int) -> None:
        commands = self._stream.record(False)
        lib.vkCmdResetQueryPool(commands, self._queries, query, 1)
        lib.vkCmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, self._queries, query)
