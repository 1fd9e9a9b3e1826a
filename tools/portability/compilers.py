"""Each maker's compiler, and how to start Python on it.

A drm-shim library stands in for a kernel driver. Mesa's Vulkan driver then reports the limits of a real GPU and
compiles for it, but executes nothing.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Compiler(NamedTuple):
    driver: str
    shim: str
    settings: dict[str, str]
    spills: str  # The name of the statistic that counts spills to memory.
    float64: bool  # If so, it is also tried without.


COMPILERS = {
    "amd": Compiler("radeon", "amdgpu", {"AMDGPU_GPU_ID": "navi21"}, "Spilled VGPRs", True),
    "apple": Compiler("asahi", "asahi", {}, "Spills", False),
    "adreno": Compiler("freedreno", "freedreno", {"FD_GPU_ID": "740"}, "STP Count", False),
    "nvk": Compiler("nouveau", "nouveau", {"NOUVEAU_CHIPSET": "172"}, "Spills to memory", True),
}


class Packages:
    """Debian's packages, unpacked in a folder. They may be newer than the system, so they bring their own C library."""

    def __init__(self, folder: Path) -> None:
        subprocess.run([Path(__file__).with_name("packages.sh"), folder], check=True)
        self._usr = folder / "root/usr"
        self._libraries = self._usr / f"lib/{platform.machine()}-linux-gnu"

    def program(self, name: str) -> list[str]:
        return [*self._loader(), str(self._usr / "bin" / name)]

    def python(self, compiler: Compiler) -> list[str]:
        shim = self._libraries / f"lib{compiler.shim}_noop_drm_shim.so"
        return [*self._loader(), "--preload", str(shim), sys.executable]

    def environment(self, compiler: Compiler) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("VK_", "VKARRAY_"))}
        return inherited | compiler.settings | {
            "VK_DRIVER_FILES": str(self._usr / f"share/vulkan/icd.d/{compiler.driver}_icd.json"),
            "VK_LOADER_LAYERS_DISABLE": "~all~",
            "MESA_SHADER_CACHE_DISABLE": "true",
            "VKARRAY_DEVICE": "0",
            "VKARRAY_FALLBACK": "error",
            "VKARRAY_MEMORY_LIMIT": str(2 << 30),  # A shim's own figures for free memory mean nothing.
        }  # fmt: skip

    def _loader(self) -> list[str]:
        return [str(next(self._libraries.glob("ld-linux*"))), "--library-path", str(self._libraries)]
