"""The `vulkan` package: its struct constructors, and the raw entry points, which are several times quicker."""

from typing import Any, TypeAlias

import vulkan as vk
from vulkan._vulkan import exception_codes, ffi, lib

from ..errors import DeviceError

__all__ = ["Handle", "check", "create", "ffi", "lib", "vk"]

Handle: TypeAlias = Any

_EXHAUSTED = (vk.VK_ERROR_OUT_OF_HOST_MEMORY, vk.VK_ERROR_OUT_OF_DEVICE_MEMORY, vk.VK_ERROR_TOO_MANY_OBJECTS)


def check(result: int) -> None:
    if result < 0:
        name = exception_codes[result].__name__ if result in exception_codes else f"error {result}"
        raise (MemoryError if result in _EXHAUSTED else DeviceError)(f"the Vulkan driver reported {name}")


def create(kind: str, parent: Handle, **fields: object) -> Handle:
    """Call vkCreate<kind> with a Vk<kind>CreateInfo of these fields."""
    info, handle = getattr(vk, f"Vk{kind}CreateInfo")(**fields), ffi.new(f"Vk{kind}*")
    check(getattr(lib, f"vkCreate{kind}")(parent, ffi.addressof(info), ffi.NULL, handle))
    return handle[0]
