"""Compiled kernels, and the descriptor sets of their images."""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from spirv.module import capabilities_of
from spirv.spec import Capability

from .. import caches, profiling, thresholds
from . import disk_cache
from .adapters import Adapter
from .api import Handle, check, create, ffi, lib, vk
from .commands import Pace, Pipeline
from .memory import Memory
from .stream import Stream
from .threads import Helpers, Job

_STAGE = vk.VK_SHADER_STAGE_COMPUTE_BIT
_STORAGE_IMAGE = vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
_FULL_SUBGROUPS = lib.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
_DESCRIPTOR_SETS = 1024
_MOST_PIPELINES = 2048
_COMPILERS = 8  # Threads.
_EMULATION_COST = 8  # Emulated float64 can take several times as long again as the margin allows for.


def compiler_of(device: Handle, adapter: Adapter, code: bytes, layout: Handle, flags: int = 0) -> Callable[[], Handle]:
    """A function to call once, in any thread, for the pipeline. It is all but a single call of the driver."""
    module = create("ShaderModule", device, codeSize=len(code), pCode=code)
    stage = vk.VkPipelineShaderStageCreateInfo(stage=_STAGE, module=module, pName="main")
    required = vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(requiredSubgroupSize=adapter.target.subgroup)
    if adapter.fixes_subgroups and Capability.GroupNonUniform in capabilities_of(code):
        stage.pNext, stage.flags = ffi.addressof(required), _FULL_SUBGROUPS
    sliced = lib.VK_PIPELINE_CREATE_DISPATCH_BASE_BIT
    info = vk.VkComputePipelineCreateInfo(flags=flags | sliced, stage=stage, layout=layout)

    def compile_it(_pointed_at: object = (stage, required)) -> Handle:
        handle = ffi.new("VkPipeline*")
        result = lib.vkCreateComputePipelines(device, ffi.NULL, 1, ffi.addressof(info), ffi.NULL, handle)
        lib.vkDestroyShaderModule(device, module, ffi.NULL)
        check(result)
        return handle[0]

    return compile_it


class _Compilation(NamedTuple):
    owner: Pipelines
    code: bytes
    job: Job | None  # None once that has failed.


unfinished: dict[Pipeline, _Compilation] = {}


def finish(pipelines: Iterable[Pipeline]) -> None:
    """Wait for these. One that fails to compile is tried again when it is next needed."""
    for pipeline in pipelines:
        if pipeline.handle is None:
            owner, code, job = unfinished[pipeline]
            owner._stream.require_usable()
            with profiling.span("warm", name=pipeline.name):
                if job and job.has_failed():
                    unfinished[pipeline] = _Compilation(owner, code, None)
                compiled = job.result() if job else owner._compiler(pipeline, code)()
                pipeline.handle = ffi.gc(compiled, owner._retired.append)
            del unfinished[pipeline]


@atexit.register
def _drain() -> None:
    """Let the compilers end, so that the driver is not unloaded beneath them."""
    for owner, _, job in unfinished.values():
        if job and owner._adapter.process == os.getpid():
            job.has_failed()


class Pipelines:
    def __init__(self, device: Handle, adapter: Adapter, stream: Stream) -> None:
        self._device, self._adapter, self._stream = device, adapter, stream
        self._push_bytes = 4 * adapter.target.push_words
        self._compiled: dict[object, Pipeline] = {}
        self._retired: list[Handle] = []
        self._helpers = Helpers(_COMPILERS)
        self._layouts: dict[int, tuple[Handle, Handle]] = {}
        self._sets: dict[tuple[int, ...], Handle] = {}
        caches.register(f"{__name__}.{adapter.index}", self._compiled.__len__, self._compiled.clear, compiled=True)

    def get(self, key: object, images: int, generate: Callable[[], bytes], name: str = "kernel") -> Pipeline:
        """The kernel that `generate` builds. The repr of `key` must name it alike in every process.

        A new one is compiled in another thread, while this one generates the next. It has a handle after `finish`.
        """
        pipeline = self._compiled.get(key)
        if pipeline is None:
            self._stream.require_usable()
            self._make_room()
            with profiling.span("compile", name=name):
                pipeline = Pipeline(None, self._layout(images)[1], name, Pace(self._untried_bytes))
                code, is_new = self._code(key, generate)
                if is_new:
                    unfinished[pipeline] = _Compilation(self, code, self._helpers.start(self._compiler(pipeline, code)))
                else:  # The driver has it in a cache of its own.
                    pipeline.handle = ffi.gc(self._compiler(pipeline, code)(), self._retired.append)
                self._compiled[key] = pipeline
        return pipeline

    def _compiler(self, pipeline: Pipeline, code: bytes) -> Callable[[], Handle]:
        return compiler_of(self._device, self._adapter, code, pipeline.layout)

    @property
    def _untried_bytes(self) -> int:
        return thresholds.UNTRIED_SUBMISSION // (1 if self._adapter.float64 else _EMULATION_COST)

    def _make_room(self) -> None:
        if len(self._compiled) >= _MOST_PIPELINES:
            del self._compiled[next(iter(self._compiled))]
        if len(self._retired) >= _MOST_PIPELINES // 8:
            self._stream.synchronize()
            while self._retired:
                lib.vkDestroyPipeline(self._device, self._retired.pop(), ffi.NULL)

    def _code(self, key: object, generate: Callable[[], bytes]) -> tuple[bytes, bool]:
        """And whether it had to be generated."""
        full_key = repr((self._adapter.target, self._adapter.limits, key))
        if (code := disk_cache.load(full_key)) is not None:
            return code, False
        code = generate()
        disk_cache.store(full_key, code)
        for profile in profiling.active:
            profile.compiles += 1
        return code, True

    def _layout(self, images: int) -> tuple[Handle, Handle]:
        """The layouts of the descriptor set and of the pipeline, for kernels with this many images."""
        if images not in self._layouts:
            bindings = [vk.VkDescriptorSetLayoutBinding(i, _STORAGE_IMAGE, 1, _STAGE) for i in range(images)]
            of_set = create("DescriptorSetLayout", self._device, pBindings=bindings)
            pushed = vk.VkPushConstantRange(_STAGE, 0, self._push_bytes)
            of_pipeline = create("PipelineLayout", self._device, pSetLayouts=[of_set], pPushConstantRanges=[pushed])
            self._layouts[images] = of_set, of_pipeline
        return self._layouts[images]

    @cached_property
    def _descriptor_pool(self) -> Handle:
        size = vk.VkDescriptorPoolSize(_STORAGE_IMAGE, _DESCRIPTOR_SETS * self._adapter.limits.images)
        return create("DescriptorPool", self._device, maxSets=_DESCRIPTOR_SETS, pPoolSizes=[size])

    def descriptors(self, images: Sequence[Memory]) -> Handle:
        """Images are pooled, so a loop soon meets only combinations that already have a set."""
        key = tuple([image.block.serial for image in images])
        if key not in self._sets:
            if len(self._sets) == _DESCRIPTOR_SETS:
                self._stream.synchronize()
                self._sets.clear()
                check(lib.vkResetDescriptorPool(self._device, self._descriptor_pool, 0))
            layouts = ffi.new("VkDescriptorSetLayout[]", [self._layout(len(images))[0]])
            kind = vk.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO
            info = ffi.new("VkDescriptorSetAllocateInfo*", (kind, ffi.NULL, self._descriptor_pool, 1, layouts))
            descriptors = ffi.new("VkDescriptorSet[1]")
            check(lib.vkAllocateDescriptorSets(self._device, info, descriptors))
            general = vk.VK_IMAGE_LAYOUT_GENERAL
            views = ffi.new("VkDescriptorImageInfo[]", [(ffi.NULL, image.block.view, general) for image in images])
            kind = vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET
            updates = [(kind, ffi.NULL, descriptors[0], i, 0, 1, _STORAGE_IMAGE, views + i) for i in range(len(images))]
            lib.vkUpdateDescriptorSets(
                self._device, len(images), ffi.new("VkWriteDescriptorSet[]", updates), 0, ffi.NULL
            )
            self._sets[key] = descriptors
        return self._sets[key]
