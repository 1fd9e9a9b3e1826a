"""A Vulkan device that only compiles, and tells what the compiler made."""

import time
from typing import Any

from vkarray.device.adapters import MATRIX_EXTENSION, MATRIX_FEATURES, REQUIRED_FEATURES, Adapter
from vkarray.device.api import Handle, check, create, ffi, lib, vk

_STAGE = vk.VK_SHADER_STAGE_COMPUTE_BIT
_FIELDS = ("b32", "i64", "u64", "f64")  # In the order of VkPipelineExecutableStatisticFormatKHR.


class Driver:
    def __init__(self, adapter: Adapter) -> None:
        core, version11, version12 = (dict.fromkeys(names, True) for names in REQUIRED_FEATURES)
        extensions, matrices = ["VK_KHR_pipeline_executable_properties"], None
        if adapter.matrix_unit:
            extensions.append(MATRIX_EXTENSION)
            version12 |= dict.fromkeys(MATRIX_FEATURES, True)
            matrices = vk.VkPhysicalDeviceCooperativeMatrixFeaturesKHR(cooperativeMatrix=True)
        reporting = vk.VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR(
            pNext=matrices, pipelineExecutableInfo=True
        )
        features12 = vk.VkPhysicalDeviceVulkan12Features(pNext=reporting, **version12)
        self._push_bytes = 4 * adapter.target.push_words
        self._device = create(
            "Device",
            adapter.handle,
            pNext=vk.VkPhysicalDeviceVulkan11Features(pNext=features12, **version11),
            pEnabledFeatures=vk.VkPhysicalDeviceFeatures(shaderFloat64=adapter.float64, **core),
            pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(queueFamilyIndex=adapter.queue_family, pQueuePriorities=[1])],
            ppEnabledExtensionNames=extensions,
        )

    def compile(self, code: bytes, images: int) -> tuple[float, dict[str, float]]:
        """The processor's seconds that it took, and the compiler's statistics by name."""
        module = create("ShaderModule", self._device, codeSize=len(code), pCode=code)
        stage = vk.VkPipelineShaderStageCreateInfo(stage=_STAGE, module=module, pName="main")
        flags = lib.VK_PIPELINE_CREATE_DISPATCH_BASE_BIT | vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
        info = vk.VkComputePipelineCreateInfo(flags=flags, stage=stage, layout=self._layout(images))
        pipeline, start = ffi.new("VkPipeline*"), time.process_time()
        check(lib.vkCreateComputePipelines(self._device, ffi.NULL, 1, ffi.addressof(info), ffi.NULL, pipeline))
        seconds, statistics = time.process_time() - start, self._statistics(pipeline[0])
        lib.vkDestroyPipeline(self._device, pipeline[0], ffi.NULL)
        lib.vkDestroyShaderModule(self._device, module, ffi.NULL)
        return seconds, statistics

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
