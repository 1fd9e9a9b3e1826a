"""The `vulkan` package: its struct constructors, and the raw entry points, which are several times quicker."""

import contextlib
import os
import sys
from typing import Any, TypeAlias

from ..errors import DeviceError

__all__ = ["Handle", "check", "create", "ffi", "lib", "vk"]

Handle: TypeAlias = Any


class _LoaderFinder:
    """Stands for the package's `ffi` during its import, and opens the loader where it is installed on macOS."""

    def __init__(self, ffi: Any) -> None:
        self._ffi = ffi

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ffi, name)

    def dlopen(self, name: str) -> Any:
        # The last two are Homebrew's on Apple silicon and on Intel. The SDK's installer uses the last as well.
        prefixes = os.environ.get("VULKAN_SDK"), os.environ.get("HOMEBREW_PREFIX"), "/opt/homebrew", "/usr/local"
        for prefix in filter(None, prefixes):
            with contextlib.suppress(OSError):  # It is missing, or is for the other kind of processor.
                return self._ffi.dlopen(os.path.join(prefix, "lib", name))
        raise OSError(f"{name} was not found")


def _import_vulkan() -> Any:
    """The package opens the loader as it is imported, by a bare name that macOS does not look for in those places."""
    try:
        import vulkan
    except OSError:
        # The failed import leaves this module behind, and the next takes its `ffi` from there.
        declarations: Any = sys.modules.get("vulkan._vulkancache")
        if declarations is None:
            raise
        real = declarations.ffi
        declarations.ffi = _LoaderFinder(real)
        try:
            import vulkan
        finally:
            declarations.ffi = real
        vulkan.ffi = vulkan._vulkan.ffi = real
    return vulkan


if sys.platform == "darwin":
    # Let a kernel turn fast math off. Before release 1.4, MoltenVK's default overrules it, and loses NaN and -0.0.
    os.environ.setdefault("MVK_CONFIG_FAST_MATH_ENABLED", "2")

vk = _import_vulkan()
ffi, lib, exception_codes = vk._vulkan.ffi, vk._vulkan.lib, vk._vulkan.exception_codes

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
