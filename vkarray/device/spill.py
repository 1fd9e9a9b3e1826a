"""Making room on a full device, by moving what was used least recently to the host until it is needed again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from .. import profiling, settings
from ..errors import warn_at_user
from .adapters import Adapter
from .images import Extent
from .memory import Memory, Pool
from .transfer import Bytes, Transfers


class Spill:
    def __init__(self, adapter: Adapter, pool: Pool, transfers: Transfers) -> None:
        self._name, self._pool, self._transfers = adapter.name, pool, transfers
        # A device without memory of its own already uses the host's. Only what a limit keeps from it is to spare.
        spare = adapter.host_heap_bytes // 2 or adapter.limits.heap_bytes - pool.capacity
        self.most_bytes = spare if settings.spills() else 0
        self.needed: Sequence[Memory] = ()  # By the work that is being started, and so not to be moved.
        self.has_begun = False
        self._copies: WeakKeyDictionary[Memory, tuple[Bytes, Extent | None]] = WeakKeyDictionary()
        pool.make_room = self._make_room

    @property
    def nbytes(self) -> int:
        return sum(data.size for data, _ in self._copies.values())

    def copy_of(self, memory: Memory) -> Bytes | None:
        """Its bytes, or its texels, if it is on the host."""
        return None if hasattr(memory, "block") else self._copies[memory][0]

    def bring_back(self, memories: list[Memory]) -> None:
        """They must be `needed`, so that one does not make way for another."""
        for number, memory in enumerate(memories):
            if not hasattr(memory, "block"):
                data, extent = self._copies[memory]
                fresh = self._pool.image(extent) if extent else self._pool.buffer(data.size)
                self._transfers.upload(data, fresh.block)
                if fresh.block.loan:
                    self._pool.hand_over(fresh, memory)
                    del self._copies[memory]
                else:  # The pool has overflowed, for a plan that only reads its inputs.
                    memories[number] = fresh

    def _make_room(self, size: int) -> Iterator[None]:
        """Empty an allocation at each step, for a block of this size. If all of them would not do, empty none."""
        if not self.most_bytes:
            return
        needed, occupants = set(self.needed), self._pool.occupants()
        movable = [allocation for allocation, memories in occupants.items() if needed.isdisjoint(memories)]
        if sum(allocation.size for allocation in occupants.keys() - movable) + size > self._pool.capacity:
            return
        held = self.nbytes
        for allocation in sorted(movable, key=lambda allocation: max(x.used_at for x in occupants[allocation])):
            held += sum(memory.block.size for memory in occupants[allocation])
            if held > self.most_bytes:
                raise MemoryError(f"the host holds as much of its data as it may, {self.most_bytes:,} bytes")
            self._warn_once()
            for memory in occupants[allocation]:
                self._move_to_host(memory)
            yield

    def _move_to_host(self, memory: Memory) -> None:
        extent = memory.block.extent
        data = np.empty(extent.nbytes if extent else memory.block.size, np.uint8)
        self._transfers.download(memory.block, 0, data)
        self._copies[memory] = data, extent
        self._pool.take_back(memory)
        for profile in profiling.active:
            profile.spilled += data.size

    def _warn_once(self) -> None:
        if not self.has_begun:
            self.has_begun = True
            warn_at_user(
                f"{self._name} is out of memory, so vkarray is moving the least recently used arrays to the host and "
                "back, which is slow; set VKARRAY_SPILL=0 for a MemoryError instead",
                RuntimeWarning,
            )
