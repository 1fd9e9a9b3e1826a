"""An open device."""

from __future__ import annotations

import atexit
from typing import Any

from .adapters import MATRIX_EXTENSION, MATRIX_FEATURES, REQUIRED_FEATURES, SUBGROUP_EXTENSION, Adapter
from .api import Handle, create, vk
from .dispatcher import Dispatcher
from .memory import Pool
from .pipelines import Pipelines
from .spill import Spill
from .stream import Stream
from .transfer import Transfers


def create_device(adapter: Adapter, *extra: str, optional: Any = None) -> Handle:
    """With all that kernels need, and with `extra` extensions and their `optional` features."""
    core, version11, version12 = (dict.fromkeys(names, True) for names in REQUIRED_FEATURES)
    # A device that offers this extension requires it.
    extensions = [*extra, *adapter.extensions & {"VK_KHR_portability_subset"}]
    if adapter.matrix_unit:
        extensions.append(MATRIX_EXTENSION)
        version12 |= dict.fromkeys(MATRIX_FEATURES, True)
        optional = vk.VkPhysicalDeviceCooperativeMatrixFeaturesKHR(pNext=optional, cooperativeMatrix=True)
    if adapter.fixes_subgroups:
        extensions += adapter.extensions & {SUBGROUP_EXTENSION}
        optional = vk.VkPhysicalDeviceSubgroupSizeControlFeatures(
            pNext=optional, subgroupSizeControl=True, computeFullSubgroups=True
        )
    return create(
        "Device",
        adapter.handle,
        pNext=vk.VkPhysicalDeviceVulkan11Features(
            pNext=vk.VkPhysicalDeviceVulkan12Features(pNext=optional, **version12), **version11
        ),
        pEnabledFeatures=vk.VkPhysicalDeviceFeatures(shaderFloat64=adapter.float64, **core),
        pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(queueFamilyIndex=adapter.queue_family, pQueuePriorities=[1])],
        ppEnabledExtensionNames=extensions,
    )


class Device:
    """A Vulkan device, as found in `VkArray.device`."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter, self.name, self.limits = adapter, adapter.name, adapter.limits
        self.software = adapter.kind == "software"
        handle = create_device(adapter)
        self.stream = Stream(handle, adapter)
        self.pool = Pool(handle, adapter, self.stream)
        self.pipelines = Pipelines(handle, adapter, self.stream)
        self.dispatcher = Dispatcher(handle, adapter, self.stream, self.pool, self.pipelines)
        self.transfers = Transfers(handle, self.stream, self.pool)
        self.spill = Spill(adapter, self.pool, self.transfers)
        atexit.register(self.stream.drain)

    def __repr__(self) -> str:
        return f"<vkarray device {self.adapter.index}: {self.name}>"
