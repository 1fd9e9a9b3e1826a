"""Rules of Vulkan that this driver is too generous to enforce, with its limits lowered or its answers replaced."""

import subprocess
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import run_python

import vkarray as vk
from spirv import F32, U32, U64, Kernel
from vkarray import profiling
from vkarray.device import adapters, api, default_device, memory, timing

MIB = 1 << 20


def lower(monkeypatch, **limits):
    vk.trim_memory()
    monkeypatch.setattr(default_device().spill, "most_bytes", 0)
    pool, adapter = default_device().pool, default_device().adapter
    monkeypatch.setattr(pool, "_adapter", replace(adapter, limits=replace(adapter.limits, **limits)))
    return pool


class Driver:
    """The real driver, but for some entry points."""

    def __init__(self, **entries):
        vars(self).update(entries, _real=api.lib)

    def __getattr__(self, name):
        return getattr(self._real, name)


@pytest.mark.parametrize(
    ("storage", "refusing"),
    [
        ("buffer", "vkCreateBuffer"),
        ("buffer", "vkAllocateMemory"),
        ("texture", "vkCreateImage"),
        ("texture", "vkAllocateMemory"),
    ],
)
def test_an_oversized_allocation_is_tried_and_its_failure_names_the_limit(storage, refusing, monkeypatch):
    def allocate(mebibytes):
        return (
            pool.image(memory.Extent(8, mebibytes, 512, 512)) if storage == "texture" else pool.buffer(mebibytes * MIB)
        )

    pool = lower(monkeypatch, allocation_bytes=4 * MIB)
    assert allocate(5).block.size >= 5 * MIB
    driver = Driver(**{refusing: lambda *_: api.vk.VK_ERROR_OUT_OF_DEVICE_MEMORY})
    for module in (api, memory):
        monkeypatch.setattr(module, "lib", driver)
    with pytest.raises(MemoryError, match="maxMemoryAllocationSize of 4,194,304"):
        allocate(7)
    with pytest.raises(MemoryError, match=r"OutOfDeviceMemory$"):
        allocate(3)


def test_a_buffer_above_the_stated_limit_is_never_asked_for(monkeypatch):
    assert default_device().limits.buffer_bytes >= 1 << 30  # The least that the specification allows.
    pool = lower(monkeypatch, buffer_bytes=4 * MIB)
    assert pool.buffer(4 * MIB).block.size == 4 * MIB
    monkeypatch.setattr(api, "lib", Driver(vkCreateBuffer=lambda *_: pytest.fail("the driver was asked")))
    with pytest.raises(MemoryError, match=r"4,194,304 bytes in one buffer \(maxBufferSize\)"):
        pool.buffer(5 * MIB)


def test_the_number_of_allocations_is_kept_within_the_limit(monkeypatch):
    vk.trim_memory()
    most = len(default_device().pool._allocations) + memory.HOST_BUFFERS + 2
    pool = lower(monkeypatch, allocations=most, heap_bytes=MIB)  # With so small a heap, no blocks are made ahead.
    kept = [pool.buffer(7 * MIB), pool.buffer(7 * MIB)]
    with pytest.raises(MemoryError, match="maxMemoryAllocationCount"):
        pool.buffer(7 * MIB)
    kept.pop()
    assert pool.buffer(9 * MIB).block.size == 9 * MIB


def test_many_middling_arrays_share_few_allocations(monkeypatch):
    """A tenth of an M1, which has 12.6 GB and 4,096 allocations, and a tenth of 20,000 arrays."""
    pool = lower(monkeypatch, heap_bytes=1_260_000_000, allocations=409 + len(default_device().pool._allocations))
    arrays = [vk.asarray(np.full(300_000, i % 251, "u1")) for i in range(2000)]
    assert all(int(x[-1]) == int(x[0]) == i % 251 for i, x in enumerate(arrays) if i % 7 == 0)
    assert sum(allocation.size for allocation in pool._allocations) - pool.used < 50 * MIB
    del arrays
    vk.trim_memory()


def test_staging_memory_is_cached_even_if_it_is_then_not_coherent(monkeypatch):
    visible, coherent, cached = 2, 4, 8
    pool = default_device().pool
    best = next(i for i, flags in pool._adapter.memory_flags.items() if flags & visible and flags & cached)
    for offered in ({best: visible | coherent | cached}, {best: visible | cached}):
        offered = {best + 1: visible | coherent} | offered
        monkeypatch.setattr(pool, "_adapter", replace(pool._adapter, memory_flags=offered))
        handle, flags = pool._allocate(4096, -1, visible, cached, visible | coherent)
        api.lib.vkFreeMemory(pool._device, handle, api.ffi.NULL)
        assert flags == offered[best]
    assert pool.host_buffer(4096).range


@pytest.mark.parametrize(
    ("least", "most", "stages", "chosen"),
    [(32, 64, 32, 32), (8, 32, 32, 16), (16, 32, 32, 16), (64, 64, 32, 0), (4, 32, 0, 0), (8, 8, 32, 8)],
    ids=["RDNA", "Xe", "Xe2", "GCN", "MoltenVK", "lavapipe"],
)
def test_the_size_of_subgroups_is_fixed_where_it_can_be(least, most, stages, chosen):
    sizes = {"minSubgroupSize": least, "maxSubgroupSize": most, "maxComputeWorkgroupSubgroups": 32}
    assert adapters._subgroup_size(SimpleNamespace(**sizes, requiredSubgroupSizeStages=stages)) == chosen


def test_a_gpu_that_is_passed_over_is_named_with_what_it_lacks():
    code = """
    from dataclasses import replace
    import pytest, vkarray as vk
    from vkarray.device import list_adapters
    usable = replace(next(x for x in list_adapters() if not x.missing), kind="software")
    list_adapters()[:] = usable, replace(usable, index=9, name="V3D", kind="integrated", missing=("shaderInt64",))
    with pytest.warns(UserWarning, match="V3D lacks shaderInt64, which vkarray needs, so it is using"):
        assert int(vk.ones(3).sum()) == 3
    """
    run_python(code, VKARRAY_DEVICE="")


def test_memory_types_of_the_largest_heap_come_first_and_special_ones_are_left_out():
    local, visible, coherent, protected, device_coherent = 1, 2, 4, 32, 64
    types = [(local, 0), (local | protected, 1), (local | visible | coherent, 1), (local | device_coherent, 1)]
    heaps = [(256 * MIB, local), (4096 * MIB, local)]
    offered = api.ffi.new("VkPhysicalDeviceMemoryProperties*", (len(types), types, len(heaps), heaps))
    assert list(adapters._memory_flags(offered, 4096 * MIB)) == [2, 0]


def test_a_clock_that_wraps_gives_true_durations(monkeypatch):
    def results(device, pool, first, count, size, ticks, *_):
        ticks[0:3] = [(1 << 36) - 100, 200, 500]
        return 0

    device, timeline = default_device(), profiling.Timeline(())
    handles, adapter = (device.pipelines._device, device.stream), replace(device.adapter, seconds_per_tick=1e-3)
    with pytest.raises(vk.DeviceError, match="no clock"):
        timing.Stopwatch(*handles, replace(adapter, timestamp_bits=0))
    monkeypatch.setattr(timing, "lib", Driver(vkGetQueryPoolResults=results))
    stopwatch = timing.Stopwatch(*handles, replace(adapter, timestamp_bits=36))
    stopwatch.start()
    stopwatch.stop(timeline, profiling.Event("kernel", "none", profiling.user_line()))
    stopwatch.collect()
    assert timeline.events[0].seconds == pytest.approx(0.3)


def test_a_matrix_shape_needs_an_offer_for_float16_results_too():
    def offer(side, sums):
        half, subgroup = api.vk.VK_COMPONENT_TYPE_FLOAT16_KHR, api.vk.VK_SCOPE_SUBGROUP_KHR
        types = {"AType": half, "BType": half, "CType": sums, "ResultType": sums}
        return SimpleNamespace(MSize=side, NSize=side, KSize=16, scope=subgroup, **types)

    half, single = api.vk.VK_COMPONENT_TYPE_FLOAT16_KHR, api.vk.VK_COMPONENT_TYPE_FLOAT32_KHR
    assert adapters._matrix_shape([offer(16, single)]) is None
    assert adapters._matrix_shape([offer(16, single), offer(8, single), offer(8, half)]) == (8, 8, 16)


def test_buffers_that_a_workgroup_shares_are_marked_coherent():
    k = Kernel(default_device().adapter.target, 64, 1)
    with pytest.raises(ValueError, match="share_buffers"):
        k.barrier(buffers=True)
    k.share_buffers()
    address = k.parameter(U32, 0).to(U64)
    k.at(address, U32).store(k.thread)
    k.barrier(buffers=True)
    k.at(address + 4, F32).store(k.at(address, U32).load().to(F32))
    code = k.encode()
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=code, check=True)
    assert subprocess.run(["spirv-dis", "-"], input=code, capture_output=True).stdout.count(b" Coherent") == 2
