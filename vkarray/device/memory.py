"""Pooled device memory. Allocating, and creating an image, take far longer than a kernel runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple
from weakref import ref

from .. import settings
from ..caches import cached
from .adapters import Adapter
from .api import Handle, check, create, ffi, lib, vk
from .images import Extent, create_image, create_view, required_bytes
from .stream import Stream

HOST_BUFFERS = 12  # Allocations that are kept for staging, so that arrays can always be read.
_SMALLEST = 256
_SMALL = 256 << 10  # Blocks up to this size always share their allocations.
_PAGE = 64 << 10
_IDLE_IMAGES = 256
_COPYABLE = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
_ADDRESSABLE = _COPYABLE | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
_MAPPABLE, _CACHED = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
_COHERENT = _MAPPABLE | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_VISIBLE = _LOCAL | _COHERENT
_WHOLE = (1 << 64) - 1
_serials = count()


@dataclass(eq=False)
class Allocation:
    """One VkDeviceMemory, cut into equal blocks. Images and buffers never share one."""

    memory: Handle
    buffer: Handle
    size: int
    lent: int = 0
    blocks: list[Block] = field(default_factory=list)


class Block:
    """A buffer, or an image. It can be reused while commands still need it, since its next user waits at a barrier."""

    __slots__ = (
        "address",
        "allocation",
        "extent",
        "home",
        "image",
        "loan",
        "mapping",
        "offset",
        "serial",
        "size",
        "view",
    )

    def __init__(self, allocation: Allocation, offset: int, size: int, address: int, home: list[Block]) -> None:
        self.allocation, self.offset, self.size, self.home = allocation, offset, size, home
        self.address = address.to_bytes(8, "little")  # As a launch parameter.
        self.mapping: memoryview | None = None  # If the host can read it directly.
        self.loan: _Loan | None = None
        self.extent: Extent | None = None
        self.image: Handle = None
        self.view: Handle = None
        self.serial = 0  # Tells one image from the next in the same memory.


class Memory:
    """The use of a block, which returns to the pool when the last reference goes. While spilled, it has none."""

    __slots__ = ("__weakref__", "block", "used_at")

    def __init__(self, block: Block, used_at: int) -> None:
        self.block, self.used_at = block, used_at


class _Loan(ref[Memory]):
    """Its callback can run on any thread at any time, so that only queues it. Unlike `__del__`, it loses no Ctrl-C."""

    __slots__ = ("block",)
    block: Block


class HostBuffer(NamedTuple):
    buffer: Handle
    mapping: memoryview
    range: Handle  # To flush and invalidate, if the memory is not coherent.


class _Usage(NamedTuple):
    used: int
    pooled: int
    peak: int


class Usage(_Usage):
    """Bytes held by arrays, bytes that `trim_memory` would give back, and the most that arrays ever held.

    Beside those three, `spilled` has the bytes that wait on the host for want of room.
    """

    spilled = 0

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, spilled={self.spilled})"


@cached(1024)
def size_class(nbytes: int) -> int:
    """Powers of two for small blocks, then sixteen steps to each doubling."""
    bits = (max(nbytes, _SMALLEST) - 1).bit_length()
    step = 1 << (bits if nbytes <= _SMALL else bits - 5)
    return -(-max(nbytes, 1) // step) * step


class Pool:
    def __init__(self, device: Handle, adapter: Adapter, stream: Stream) -> None:
        self._device, self._adapter, self._stream = device, adapter, stream
        self.limit = settings.memory_limit()
        self.capacity = min(adapter.limits.heap_bytes, self.limit or adapter.limits.heap_bytes)
        # The smallest blocks hold the scalars that programs wait for, which then need no copy to be read.
        offered = any(flags & _VISIBLE == _VISIBLE for flags in adapter.memory_flags.values())
        self._shows_scalars = offered and "host_visible" not in settings.disabled()
        self._allocations: set[Allocation] = set()
        # By size, and by the memory types an image accepts (0 for buffers).
        self._free: defaultdict[tuple[int, int], list[Block]] = defaultdict(list)
        self._free_images: defaultdict[Extent, list[Block]] = defaultdict(list)
        self._bare_homes: dict[Block, list[Block]] = {}
        self._sizes: dict[int, int] = {}  # Of the blocks that serve each size class.
        self._returned: list[_Loan] = []
        self._overflows = False
        self._in_host: dict[Allocation, ref[Memory]] = {}
        self.reserved = self.peak = self.used = 0
        self.clock = 0  # Moves on whenever memory is lent or used.
        self.make_room: Callable[[int], Iterator[None]] = lambda size: iter(())

    @property
    def bound(self) -> str:
        """What sets the capacity."""
        heap = self._adapter.limits.heap_bytes
        return f"VKARRAY_MEMORY_LIMIT={self.limit}" if self.limit and self.limit < heap else f"its heap has {heap:,}"

    def buffer(self, nbytes: int, *, spilling: bool = True) -> Memory:
        """At least `nbytes`, and a multiple of 256. It lies a multiple of 256 from the start of an allocation."""
        if self._returned:
            self._collect()
        size = self._sizes.get(size_class(nbytes), -1)
        if size < nbytes:
            size = self._block_size(nbytes)
        free = self._free[size, 0]
        try:
            return self._lend(free.pop() if free else self._take(size, 0, spilling))
        except MemoryError:
            # With an old and a new value as large as the device can hold, any write can complete.
            if not self._overflows or size + sum(a.size for a in self._in_host) > 2 * self.capacity:
                raise
        return self._buffer_in_host(size)

    @contextmanager
    def overflowing(self) -> Iterator[None]:
        """Buffers for which the device has no room are made in the host's memory. They are for temporaries."""
        before, self._overflows = self._overflows, True
        try:
            yield
        finally:
            self._overflows = before

    def image(self, extent: Extent) -> Memory:
        self._collect()
        free = self._free_images.get(extent)
        return self._lend(free.pop() if free else self._new_image(extent))

    def image_bytes(self, extent: Extent) -> int:
        return required_bytes(self._device, extent)

    def host_buffer(self, nbytes: int) -> HostBuffer:
        """Reading memory that is not cached is many times slower, so that matters more than coherence."""
        buffer, memory, flags = self._new_buffer(nbytes, _COPYABLE, _MAPPABLE, _CACHED, _COHERENT)
        is_coherent = flags & _COHERENT == _COHERENT and "coherent" not in settings.disabled()
        whole = ffi.new("VkMappedMemoryRange*", vk.VkMappedMemoryRange(memory=memory, size=_WHOLE))
        return HostBuffer(buffer, self._map(memory, nbytes), None if is_coherent else whole)

    def occupants(self) -> dict[Allocation, list[Memory]]:
        """For each allocation that has any."""
        found = {a: [x for block in a.blocks if block.loan and (x := block.loan())] for a in self._allocations}
        return {allocation: memories for allocation, memories in found.items() if memories}

    def take_back(self, memory: Memory) -> None:
        """Its block, as if the last reference had gone."""
        loan = _Loan(memory)  # The first one's callback would return the block again.
        loan.block, memory.block.loan = memory.block, None
        del memory.block
        self._returned.append(loan)

    def hand_over(self, giver: Memory, taker: Memory) -> None:
        loan = _Loan(taker, self._returned.append)
        loan.block = block = giver.block
        taker.block, block.loan = block, loan

    def usage(self) -> Usage:
        self._collect()
        return Usage(self.used, sum(a.size for a in self._allocations if not a.lent), self.peak)

    def trim(self) -> None:
        self._destroy_idle_images()
        self._sizes.clear()
        for allocation in [a for a, memory in self._in_host.items() if memory() is None]:
            del self._in_host[allocation]
            self._destroy(allocation)
        for free in self._free.values():
            free[:] = [block for block in free if block.allocation.lent]
        for allocation in [a for a in self._allocations if not a.lent]:
            self._allocations.remove(allocation)
            self.reserved -= allocation.size
            allocation.blocks.clear()
            self._destroy(allocation)

    def _destroy(self, allocation: Allocation) -> None:
        lib.vkDestroyBuffer(self._device, allocation.buffer, ffi.NULL)
        lib.vkFreeMemory(self._device, allocation.memory, ffi.NULL)

    def _buffer_in_host(self, size: int) -> Memory:
        """It is neither pooled nor counted, and the first trim after its use frees it."""
        self._require_spare_allocation()
        buffer, handle, _ = self._new_buffer(size, _ADDRESSABLE, _COHERENT, _CACHED)
        allocation = Allocation(handle, buffer, size)
        memory = Memory(Block(allocation, 0, size, self._address(buffer), []), self.clock)
        self._in_host[allocation] = ref(memory)
        return memory

    def _address(self, buffer: Handle) -> int:
        info = vk.VkBufferDeviceAddressInfo(buffer=buffer)
        return int(lib.vkGetBufferDeviceAddress(self._device, ffi.addressof(info)))

    def _require_spare_allocation(self) -> None:
        if len(self._allocations) + len(self._in_host) + HOST_BUFFERS >= (most := self._adapter.limits.allocations):
            raise MemoryError(f"it allows {most:,} allocations at once (maxMemoryAllocationCount)")

    def _block_size(self, nbytes: int) -> int:
        """Most programs repeat their sizes, so a class's blocks fit its first request until a larger one comes."""
        full = size_class(nbytes)
        fitting = full if full <= _SMALL else min(full, -(-nbytes // _PAGE) * _PAGE)
        if self._sizes.setdefault(full, fitting) < nbytes:
            self._sizes[full] = full
        return self._sizes[full]

    def _collect(self) -> None:
        while self._returned:
            block = self._returned.pop().block
            block.allocation.lent -= 1
            block.home.append(block)
            self.used -= block.size

    def _lend(self, block: Block) -> Memory:
        block.allocation.lent += 1
        self.used += block.size
        if self.used > self.peak:
            self.peak = self.used
        self.clock += 1
        memory = Memory(block, self.clock)
        loan = _Loan(memory, self._returned.append)
        loan.block, block.loan = block, loan
        return memory

    def _take(self, size: int, image_types: int, spilling: bool = True) -> Block:
        free = self._free[size, image_types]
        if not free:
            if self.reserved - self.used > max(self._adapter.limits.heap_bytes // 4, self.peak):
                self.trim()
            try:
                self._grow(size, image_types)
            except MemoryError:
                try:
                    self._grow_at_any_cost(size, image_types, spilling)
                except MemoryError as error:
                    raise MemoryError(
                        f"cannot allocate {size:,} bytes on {self._adapter.name} with {self.used:,} in use: {error}"
                    ) from None
        return free.pop()

    def _grow_at_any_cost(self, size: int, image_types: int, spilling: bool) -> None:
        spills = self.make_room(size) if spilling and size <= self._adapter.limits.buffer_bytes else iter(())
        while True:
            self.trim()
            try:
                return None if self._free[size, image_types] else self._grow(size, image_types)
            except MemoryError:
                if next(spills, True):
                    raise

    def _slab_blocks(self, size: int, room: int) -> int:
        """So many that the heap is full before half the allocations that the driver allows are made."""
        limits = self._adapter.limits
        wanted = max(-(-2 * limits.heap_bytes // limits.allocations // size), (2 << 20) // size * (size <= _SMALL))
        return max(1, min(256, wanted, room // 16 // size))

    def _grow(self, size: int, image_types: int) -> None:
        self._stream.require_usable()
        room = self.capacity - self.reserved
        if size > room:
            raise MemoryError(self.bound)
        self._require_spare_allocation()
        blocks = self._slab_blocks(size, room)
        visible = size == _SMALLEST and not image_types and self._shows_scalars
        with self._attempt(blocks * size):
            if image_types:
                buffer, memory, address = ffi.NULL, self._allocate(blocks * size, image_types, 0, _LOCAL)[0], 0
            else:
                buffer, memory, _ = self._new_buffer(blocks * size, _ADDRESSABLE, _COHERENT if visible else 0, _LOCAL)
                address = self._address(buffer)
        allocation, free = Allocation(memory, buffer, blocks * size), self._free[size, image_types]
        self._allocations.add(allocation)
        self.reserved += allocation.size
        made = [Block(allocation, i * size, size, address + i * size, free) for i in reversed(range(blocks))]
        if visible:
            mapping = self._map(memory, allocation.size)
            for block in made:
                block.mapping = mapping[block.offset : block.offset + size]
        allocation.blocks += made
        free += made

    def _map(self, memory: Handle, nbytes: int) -> memoryview:
        mapping = ffi.new("void**")
        check(lib.vkMapMemory(self._device, memory, 0, _WHOLE, 0, mapping))
        return memoryview(ffi.buffer(mapping[0], nbytes))

    @contextmanager
    def _attempt(self, nbytes: int) -> Iterator[None]:
        """NVIDIA serves allocations above its advertised limit, so that limit only explains a failure."""
        try:
            yield
        except MemoryError as error:
            if nbytes > (most := self._adapter.limits.allocation_bytes):
                raise MemoryError(
                    f"{error}; {nbytes:,} bytes in one piece exceed its maxMemoryAllocationSize of {most:,}"
                ) from None
            raise

    def _new_buffer(self, nbytes: int, usage: int, needed: int, *preferred: int) -> tuple[Handle, Handle, int]:
        if nbytes > (most := self._adapter.limits.buffer_bytes):
            raise MemoryError(f"it allows {most:,} bytes in one buffer (maxBufferSize)")
        buffer = create("Buffer", self._device, size=nbytes, usage=usage)
        needs = vk.vkGetBufferMemoryRequirements(self._device, buffer)
        try:
            memory, flags = self._allocate(needs.size, needs.memoryTypeBits, needed, *preferred)
        except MemoryError:
            lib.vkDestroyBuffer(self._device, buffer, ffi.NULL)
            raise
        check(lib.vkBindBufferMemory(self._device, buffer, memory, 0))
        return buffer, memory, flags

    def _allocate(self, nbytes: int, types: int, needed: int, *preferred: int) -> tuple[Handle, int]:
        """The memory, and its properties."""
        flags = self._adapter.memory_flags
        usable = [i for i, offered in flags.items() if types >> i & 1 and offered & needed == needed]
        best = min(usable, key=lambda i: [flags[i] & wish != wish for wish in preferred])
        info = vk.VkMemoryAllocateInfo(
            pNext=vk.VkMemoryAllocateFlagsInfo(flags=lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT),
            allocationSize=nbytes,
            memoryTypeIndex=best,
        )
        memory = ffi.new("VkDeviceMemory*")
        check(lib.vkAllocateMemory(self._device, ffi.addressof(info), ffi.NULL, memory))
        return memory[0], flags[best]

    def _new_image(self, extent: Extent) -> Block:
        self._stream.require_usable()
        if sum(map(len, self._free_images.values())) >= _IDLE_IMAGES:
            self._destroy_idle_images()
        with self._attempt(extent.nbytes):
            image = create_image(self._device, extent)
        needs = vk.vkGetImageMemoryRequirements(self._device, image)
        try:
            size = -(-self._block_size(needs.size) // needs.alignment) * needs.alignment
            block = self._take(size, needs.memoryTypeBits)
        except BaseException:
            lib.vkDestroyImage(self._device, image, ffi.NULL)
            raise
        check(lib.vkBindImageMemory(self._device, image, block.allocation.memory, block.offset))
        block.image, block.serial, block.extent = image, next(_serials), extent
        block.view = create_view(self._device, image, extent)
        self._bare_homes[block], block.home = block.home, self._free_images[extent]
        self._stream.prepare_image(image)
        return block

    def _destroy_idle_images(self) -> None:
        self._stream.synchronize()
        self._collect()
        for free in self._free_images.values():
            while free:
                block = free.pop()
                lib.vkDestroyImageView(self._device, block.view, ffi.NULL)
                lib.vkDestroyImage(self._device, block.image, ffi.NULL)
                block.home = self._bare_homes.pop(block)
                block.home.append(block)
        in_use = {id(block.home) for block in self._bare_homes}
        self._free_images = defaultdict(list, {e: free for e, free in self._free_images.items() if id(free) in in_use})
