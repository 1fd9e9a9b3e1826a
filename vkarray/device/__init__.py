"""The only layer that speaks Vulkan. Importing it loads nothing: the loader is opened on first use."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING

from .. import settings
from ..errors import DeviceError, warn_at_user

if TYPE_CHECKING:
    from .adapters import Adapter
    from .logical import Device

INSTALL_HINT = (
    "Install your GPU's Vulkan driver and the Vulkan loader. On Debian or Ubuntu: "
    "`apt install libvulkan1 mesa-vulkan-drivers` (this includes lavapipe, which runs on the CPU); "
    "on Fedora: `dnf install vulkan-loader mesa-vulkan-drivers`; on macOS: `brew install vulkan-loader molten-vk`."
)
FORKED = "Vulkan does not survive fork(); start workers with the 'spawn' method"
_PREFERENCE = ("discrete", "integrated", "virtual", "other", "software")

opened: dict[int, Device] = {}


@cache
def list_adapters() -> list[Adapter]:
    """Every device that the loader knows, usable or not."""
    try:
        from .adapters import enumerate_adapters
    except OSError as error:
        raise DeviceError(f"the Vulkan loader was not found. {INSTALL_HINT}") from error
    found = enumerate_adapters()
    if not found:
        raise DeviceError(f"no Vulkan device was found. {INSTALL_HINT}")
    return found


def _lacks(adapter: Adapter) -> str:
    return f"{adapter.name} lacks {', '.join(adapter.missing)}, which vkarray needs"


def open_device(adapter: Adapter) -> Device:
    from .logical import Device

    if adapter.index not in opened:
        if adapter.process != os.getpid():
            raise DeviceError(FORKED)
        if adapter.missing:
            raise DeviceError(_lacks(adapter))
        opened[adapter.index] = Device(adapter)
    return opened[adapter.index]


def find_adapter(wanted: str) -> Adapter:
    """The device with this index, or the first whose name contains this text."""
    for adapter in list_adapters():
        if wanted == str(adapter.index) if wanted.isdecimal() else wanted.lower() in adapter.name.lower():
            return adapter
    known = "; ".join(f"{adapter.index}: {adapter.name}" for adapter in list_adapters())
    raise DeviceError(f"no Vulkan device matches {wanted!r} (VKARRAY_DEVICE takes an index or a name); found {known}")


@cache
def default_device() -> Device:
    if wanted := settings.device():
        return open_device(find_adapter(wanted))
    best = min(list_adapters(), key=lambda adapter: (bool(adapter.missing), _PREFERENCE.index(adapter.kind)))
    rank = _PREFERENCE.index(best.kind)
    passed_over = [_lacks(x) for x in list_adapters() if x.missing and _PREFERENCE.index(x.kind) < rank]
    if not best.missing and (passed_over or best.kind == "software"):
        reason = f"{'; '.join(passed_over)}, so it" if passed_over else "vkarray found no GPU and"
        drawback = ", which runs on the CPU and is slow" if best.kind == "software" else ""
        warn_at_user(
            f"{reason} is using {best.name}{drawback}; "
            f"set VKARRAY_DEVICE={best.index} to choose it without this warning",
            UserWarning,
        )
    return open_device(best)
