"""A Vulkan device that only compiles, and tells what the compiler made."""

import time
from typing import Any

from vkarray.device.adapters import Adapter
from vkarray.device.api import Handle, check, create, ffi, lib, vk
from vkarray.device.logical import create_device
from vkarray.device.pipelines import compiler_of

_STAGE = vk.VK_SHADER_STAGE_COMPUTE_BIT
_FIELDS = ("b32", "i64", "u64", "f64")  # In the order of VkPipelineExecutableStatisticFormatKHR.


class Driver:
    def __init__(self, adapter: Adapter) -> None:
        reporting = vk.VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR(pipelineExecutableInfo=True)
        self._device = create_device(adapter, "VK_KHR_pipeline_executable_properties", optional=reporting)
        self._adapter, self._push_bytes = adapter, 4 * adapter.target.push_words

    def compile(self, code: bytes, images: int) -> tuple[float, dict[str, float]]:
        """The processor's seconds that it took, and the compiler's statistics by name."""
        layout, flags = self._layout(images), vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
        start = time.process_time()
        pipeline = compiler_of(self._device, self._adapter, code, layout, flags)()
        # It is not destroyed: RADV would take new memory for each next one, and its shim crashes after some hundreds.
        return time.process_time() - start, self._statistics(pipeline)

    def _layout(self, images: int) -> Handle:
        kind = vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
        bindings = [vk.VkDescriptorSetLayoutBinding(i, kind, 1, _STAGE) for i in range(images)]
        of_set = create("DescriptorSetLayout", self._device, pBindings=bindings)
        pushed = vk.VkPushConstantRange(_STAGE, 0, self._push_bytes)
        return create("PipelineLayout", self._device, pSetLayouts=[of_set], pPushConstantRanges=[pushed])

    def _statistics(self, pipeline: Handle) -> dict[str, float]:
        name, count = "vkGetPipelineExecutableStatisticsKHR", ffi.new("uint32_t*")
        query: Any = ffi.cast(f"PFN_{name}", lib.vkGetDeviceProcAddr(self._device, name.encode()))
        executable = vk.VkPipelineExecutableInfoKHR(pipeline=pipeline, executableIndex=0)
        check(query(self._device, ffi.addressof(executable), count, ffi.NULL))
        blank = (vk.VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR,)
        found = ffi.new("VkPipelineExecutableStatisticKHR[]", [blank] * count[0])
        check(query(self._device, ffi.addressof(executable), count, found))
        return {ffi.string(x.name).decode(): getattr(x.value, _FIELDS[x.format]) for x in found}
