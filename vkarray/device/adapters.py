"""Physical devices: what each offers, and what it lacks."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from typing import Any

from spirv import Target
from spirv.matrices import MatrixUnit
from spirv.spec import ExecutionMode

from .. import settings
from .api import Handle, check, ffi, lib, vk

VULKAN_1_2, VULKAN_1_3 = vk.VK_MAKE_VERSION(1, 2, 0), vk.VK_MAKE_VERSION(1, 3, 0)
# By the struct that holds them: Vulkan 1.0, 1.1 and 1.2.
REQUIRED_FEATURES = (
    ("shaderInt64",),
    ("storageBuffer16BitAccess",),
    ("bufferDeviceAddress", "storageBuffer8BitAccess"),
)
MATRIX_EXTENSION = "VK_KHR_cooperative_matrix"
# Of Vulkan 1.2. Once the memory model is on, atomics in all kernels need the last.
MATRIX_FEATURES = ("shaderFloat16", "vulkanMemoryModel", "vulkanMemoryModelDeviceScope")
SUBGROUP_EXTENSION = "VK_EXT_subgroup_size_control"

_FLOAT_MODES = (ExecutionMode.SignedZeroInfNanPreserve, ExecutionMode.DenormPreserve, ExecutionMode.RoundingModeRTE)
_SUBGROUP_OPERATIONS = vk.VK_SUBGROUP_FEATURE_BALLOT_BIT | vk.VK_SUBGROUP_FEATURE_SHUFFLE_BIT
# The least that Vulkan 1.2 lets a device offer.
_LOWEST_LIMITS = vk.VkPhysicalDeviceLimits(
    maxComputeSharedMemorySize=16384,
    maxComputeWorkGroupCount=[65535] * 3,
    maxComputeWorkGroupInvocations=128,
    maxComputeWorkGroupSize=[128, 128, 64],
    maxDescriptorSetStorageImages=24,
    maxImageArrayLayers=256,
    maxImageDimension2D=4096,
    maxMemoryAllocationCount=4096,
    maxPerStageDescriptorStorageImages=4,
    maxPushConstantsSize=128,
)
# Allocating from these types takes features that are not enabled.
_SPECIAL_MEMORY = lib.VK_MEMORY_PROPERTY_PROTECTED_BIT | vk.VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD
_LOCAL_HEAP = vk.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT
_KINDS = ("other", "integrated", "discrete", "virtual", "software")  # In the order of VkPhysicalDeviceType.
_PORTABILITY = "VK_KHR_portability_enumeration"


@dataclass(frozen=True)
class Limits:
    group_size: int
    groups: int
    shared_bytes: int
    images: int
    image_side: int
    image_layers: int
    heap_bytes: int
    allocations: int
    allocation_bytes: int  # Some drivers serve more than this.
    buffer_bytes: int  # To ask for more than this is undefined behaviour.
    registers: int  # Of 32 bits, that one thread can have before it spills. Vulkan has no query for it.


@dataclass(frozen=True, eq=False)
class Adapter:
    index: int
    handle: Handle
    name: str
    kind: str
    driver: str
    missing: tuple[str, ...]
    float64: bool
    extensions: frozenset[str]
    queue_family: int
    memory_flags: dict[int, int]  # By memory type, the best first.
    host_heap_bytes: int  # What the driver offers of the host's memory, if the device has memory of its own.
    fixes_subgroups: bool  # Pipelines ask for subgroups of the target's size.
    seconds_per_tick: float
    timestamp_bits: int
    limits: Limits
    target: Target
    matrix_unit: MatrixUnit | None
    process: int = field(default_factory=os.getpid)


def enumerate_adapters() -> list[Adapter]:
    # Drivers layered on another API, such as MoltenVK, are listed only on request.
    portability = [e.extensionName for e in vk.vkEnumerateInstanceExtensionProperties(None)].count(_PORTABILITY)
    info = vk.VkInstanceCreateInfo(
        flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if portability else 0,
        pApplicationInfo=vk.VkApplicationInfo(pEngineName="vkarray", apiVersion=VULKAN_1_3),
        ppEnabledExtensionNames=[_PORTABILITY] if portability else [],
    )
    try:
        instance = vk.vkCreateInstance(info, None)
        handles = vk.vkEnumeratePhysicalDevices(instance)
    except (vk.VkErrorIncompatibleDriver, vk.VkErrorInitializationFailed):
        return []
    return [_describe(instance, index, handle) for index, handle in enumerate(handles)]


def _describe(instance: Handle, index: int, handle: Handle) -> Adapter:
    basics, disabled = vk.vkGetPhysicalDeviceProperties(handle), settings.disabled()
    features12, properties12 = vk.VkPhysicalDeviceVulkan12Features(), vk.VkPhysicalDeviceVulkan12Properties()
    features11 = vk.VkPhysicalDeviceVulkan11Features(pNext=features12)
    properties11 = vk.VkPhysicalDeviceVulkan11Properties(pNext=properties12)
    features = vk.VkPhysicalDeviceFeatures2(pNext=features11)
    if basics.apiVersion >= VULKAN_1_2:
        properties = vk.VkPhysicalDeviceProperties2(pNext=properties11)
        lib.vkGetPhysicalDeviceFeatures2(handle, ffi.addressof(features))
        lib.vkGetPhysicalDeviceProperties2(handle, ffi.addressof(properties))
        offered = zip((features.features, features11, features12), REQUIRED_FEATURES)
        missing = [name for struct, names in offered for name in names if name in disabled or not getattr(struct, name)]
    else:
        missing = ["Vulkan 1.2"]

    families = vk.vkGetPhysicalDeviceQueueFamilyProperties(handle)
    computing = [i for i, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT]
    # On a queue that can also draw, NVIDIA has less shared memory, and sorts take half as long again.
    computing.sort(key=lambda i: families[i].queueFlags & vk.VK_QUEUE_GRAPHICS_BIT)
    if not computing:
        missing.append("a compute queue")
    memory = vk.vkGetPhysicalDeviceMemoryProperties(handle)
    heaps = [memory.memoryHeaps[i] for i in range(memory.memoryHeapCount)]
    heap_bytes = max((heap.size for heap in heaps if heap.flags & _LOCAL_HEAP), default=0)
    if not heap_bytes:
        missing.append("a memory heap")
    limits = _LOWEST_LIMITS if "high_limits" in disabled else basics.limits
    float64 = bool(features.features.shaderFloat64) and "float64" not in disabled
    extensions = _extensions(handle)
    has_matrices = (
        basics.apiVersion >= VULKAN_1_3
        and MATRIX_EXTENSION in extensions
        and _has_matrix_features(handle, features12)
        and "cooperative_matrix" not in disabled
    )
    states_buffer_limit = basics.apiVersion >= VULKAN_1_3 or "VK_KHR_maintenance4" in extensions
    buffer_bytes = _largest_buffer(handle) if states_buffer_limit else heap_bytes
    target = _target(properties11, properties12, float64, min(limits.maxPushConstantsSize, 256) // 4)
    controls_size = basics.apiVersion >= VULKAN_1_3 or SUBGROUP_EXTENSION in extensions
    fixed = _fixed_subgroup(handle) if controls_size and not missing and _allows_subgroups(properties11) else 0
    target = replace(target, subgroup=fixed or target.subgroup)
    return Adapter(
        index=index,
        handle=handle,
        name=basics.deviceName,
        kind=_KINDS[basics.deviceType],
        driver=f"{ffi.string(properties12.driverName).decode()} {ffi.string(properties12.driverInfo).decode()}",
        missing=tuple(missing),
        float64=float64,
        extensions=extensions,
        queue_family=computing[0] if computing else 0,
        memory_flags=_memory_flags(memory, heap_bytes),
        host_heap_bytes=max((heap.size for heap in heaps if not heap.flags & _LOCAL_HEAP), default=0),
        fixes_subgroups=bool(fixed),
        seconds_per_tick=basics.limits.timestampPeriod * 1e-9,
        timestamp_bits=families[computing[0]].timestampValidBits if computing else 0,
        limits=_limits(basics, limits, heap_bytes, properties11.maxMemoryAllocationSize, buffer_bytes),
        target=target,
        matrix_unit=_matrix_unit(instance, handle, properties12, target) if has_matrices else None,
    )


def _memory_flags(memory: Any, heap_bytes: int) -> dict[int, int]:
    """Vulkan's order, but for the device's lesser heaps, which go last: the pool counts on having the largest."""

    def lesser(index: int) -> bool:
        heap = memory.memoryHeaps[memory.memoryTypes[index].heapIndex]
        return bool(heap.flags & _LOCAL_HEAP and heap.size < heap_bytes)

    flags = {i: memory.memoryTypes[i].propertyFlags for i in sorted(range(memory.memoryTypeCount), key=lesser)}
    return {i: offered for i, offered in flags.items() if not offered & _SPECIAL_MEMORY}


def _limits(basics: Any, limits: Any, heap_bytes: int, allocation_bytes: int, buffer_bytes: int) -> Limits:
    threads = min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0])
    # By PCI vendor. Intel's threads have 128 or 64, by how many its compiler runs together.
    nvidia, amd, intel, qualcomm = 0x10DE, 0x1002, 0x8086, 0x5143
    registers = {nvidia: 256, amd: 256, intel: 96, qualcomm: 96}.get(basics.vendorID, 128)
    return Limits(
        group_size=256 if threads >= 256 else 128,
        groups=limits.maxComputeWorkGroupCount[0],
        shared_bytes=limits.maxComputeSharedMemorySize,
        images=min(limits.maxPerStageDescriptorStorageImages, limits.maxDescriptorSetStorageImages, 32),
        image_side=limits.maxImageDimension2D,
        image_layers=limits.maxImageArrayLayers,
        heap_bytes=heap_bytes,
        allocations=limits.maxMemoryAllocationCount,
        allocation_bytes=allocation_bytes,
        buffer_bytes=buffer_bytes,
        registers=256 if _KINDS[basics.deviceType] == "software" else registers,  # A CPU spills only to its cache.
    )


def _largest_buffer(handle: Handle) -> int:
    maintenance = vk.VkPhysicalDeviceMaintenance4Properties()
    properties = vk.VkPhysicalDeviceProperties2(pNext=maintenance)
    lib.vkGetPhysicalDeviceProperties2(handle, ffi.addressof(properties))
    return int(maintenance.maxBufferSize)


def _extensions(handle: Handle) -> frozenset[str]:
    count = ffi.new("uint32_t*")
    check(lib.vkEnumerateDeviceExtensionProperties(handle, ffi.NULL, count, ffi.NULL))
    found = ffi.new("VkExtensionProperties[]", count[0])
    check(lib.vkEnumerateDeviceExtensionProperties(handle, ffi.NULL, count, found))
    return frozenset(ffi.string(extension.extensionName).decode() for extension in found)


def _allows_subgroups(properties11: Any) -> bool:
    offered = properties11.subgroupSupportedOperations & _SUBGROUP_OPERATIONS == _SUBGROUP_OPERATIONS
    return bool(offered and "subgroups" not in settings.disabled())


def _fixed_subgroup(handle: Handle) -> int:
    """The size that pipelines can ask for, or zero. Left alone, AMD's and Intel's compilers pick one for each."""
    control, sizes = (
        vk.VkPhysicalDeviceSubgroupSizeControlFeatures(),
        vk.VkPhysicalDeviceSubgroupSizeControlProperties(),
    )
    features, properties = vk.VkPhysicalDeviceFeatures2(pNext=control), vk.VkPhysicalDeviceProperties2(pNext=sizes)
    lib.vkGetPhysicalDeviceFeatures2(handle, ffi.addressof(features))
    lib.vkGetPhysicalDeviceProperties2(handle, ffi.addressof(properties))
    return _subgroup_size(sizes) if control.subgroupSizeControl and control.computeFullSubgroups else 0


def _subgroup_size(sizes: Any) -> int:
    """A ballot must fit a word. On Intel, a subgroup of 32 has half the registers a thread that one of 16 has."""
    size: int = min(max(16, sizes.minSubgroupSize), sizes.maxSubgroupSize)
    fits = size <= 32 and size * sizes.maxComputeWorkgroupSubgroups >= 256
    return size if fits and sizes.requiredSubgroupSizeStages & vk.VK_SHADER_STAGE_COMPUTE_BIT else 0


def _has_matrix_features(handle: Handle, features12: Any) -> bool:
    """A device may list the extension and yet lack its feature."""
    matrices = vk.VkPhysicalDeviceCooperativeMatrixFeaturesKHR()
    features = vk.VkPhysicalDeviceFeatures2(pNext=matrices)
    lib.vkGetPhysicalDeviceFeatures2(handle, ffi.addressof(features))
    return bool(matrices.cooperativeMatrix) and all(getattr(features12, name) for name in MATRIX_FEATURES)


def _matrix_unit(instance: Handle, handle: Handle, properties12: Any, target: Target) -> MatrixUnit | None:
    """The largest product on offer, if results round to nearest and a kernel can know the size of its subgroups."""
    sizes = vk.VkPhysicalDeviceSubgroupSizeControlProperties()
    properties = vk.VkPhysicalDeviceProperties2(pNext=sizes)
    lib.vkGetPhysicalDeviceProperties2(handle, ffi.addressof(properties))
    modes = tuple(mode for mode in _FLOAT_MODES if getattr(properties12, f"shader{mode.name}Float16"))
    if sizes.minSubgroupSize != sizes.maxSubgroupSize or ExecutionMode.RoundingModeRTE not in modes:
        return None
    # Such a device needs the same controls for float16 as for the float32 sums.
    independence = properties12.denormBehaviorIndependence, properties12.roundingModeIndependence
    if vk.VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE in independence and modes != target.float_modes:
        return None

    name, count = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR", ffi.new("uint32_t*")
    query = ffi.cast(f"PFN_{name}", lib.vkGetInstanceProcAddr(instance, name.encode()))
    check(query(handle, count, ffi.NULL))
    blank = (vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR,)
    offers = ffi.new("VkCooperativeMatrixPropertiesKHR[]", [blank] * count[0])
    check(query(handle, count, offers))
    shape = _matrix_shape(offers)
    return MatrixUnit(*shape, sizes.minSubgroupSize, modes) if shape else None


def _matrix_shape(offers: Any) -> tuple[int, int, int] | None:
    """Sums are made in float32 and stored as float16, and each type of matrix must be part of some offer."""
    half, single = vk.VK_COMPONENT_TYPE_FLOAT16_KHR, vk.VK_COMPONENT_TYPE_FLOAT32_KHR
    offers = [x for x in offers if x.scope == vk.VK_SCOPE_SUBGROUP_KHR]
    storable = {(x.MSize, x.NSize) for x in offers if half in (x.CType, x.ResultType)}
    wanted = half, half, single, single
    shapes = [(x.MSize, x.NSize, x.KSize) for x in offers if (x.AType, x.BType, x.CType, x.ResultType) == wanted]
    return max((shape for shape in shapes if set(shape) <= {8, 16} and shape[:2] in storable), default=None)


def _target(properties11: Any, properties: Any, float64: bool, push_words: int) -> Target:
    """Vulkan 1.2 has no query for fused fma, exact division or full subgroups, so only measured drivers are trusted."""
    nvidia = properties.driverID == vk.VK_DRIVER_ID_NVIDIA_PROPRIETARY
    lavapipe = properties.driverID == vk.VK_DRIVER_ID_MESA_LLVMPIPE
    widths = (32, 64) if float64 else (32,)
    modes = [m for m in _FLOAT_MODES if all(getattr(properties, f"shader{m.name}Float{w}") for w in widths)]
    subgroups = (nvidia or lavapipe) and _allows_subgroups(properties11)
    return Target(
        float64=float64,
        fused_fma=nvidia and "fma" not in settings.disabled(),
        exact_divide_sqrt=(32, 64) if lavapipe else (64,) if nvidia or not float64 else (),
        # Without AVX-512 it rounds 1.5 to 1, and nothing above 2**24.
        rounds_by_floor=(64,) if lavapipe and float64 else (),
        drops_zero_products=lavapipe,
        miscompiles_long_division=nvidia,  # Seen in release 580, where a quotient is an index.
        via_metal=properties.driverID == vk.VK_DRIVER_ID_MOLTENVK or "native_spirv" in settings.disabled(),
        loop_limit=60_000 if lavapipe else 0,  # Release 22.3 stops at 65,535.
        float_modes=tuple(modes),
        push_words=push_words,
        subgroup=properties11.subgroupSize if subgroups else 0,
    )
