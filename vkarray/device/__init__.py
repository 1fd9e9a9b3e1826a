"""The only layer that speaks Vulkan. Importing it loads nothing: the loader is opened on first use."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from threading import Thread, current_thread
from typing import TYPE_CHECKING, Any, cast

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
_ready: dict[int, Device] = {}  # Opened in the background, and not yet asked for.
_opener: Thread | None = None


class _Promised:
    """Becomes the default device when that is opened, which any question to it brings about."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        default_device()
        return getattr(self, name)


_promised: Any = None


def _await_opener() -> None:
    if _opener and _opener is not current_thread():
        _opener.join()


def list_adapters() -> list[Adapter]:
    """Every device that the loader knows, usable or not."""
    _await_opener()
    return _adapters()


@cache
def _adapters() -> list[Adapter]:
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


def _new_device(adapter: Adapter) -> Device:
    from .logical import Device

    if adapter.process != os.getpid():
        raise DeviceError(FORKED)
    if adapter.missing:
        raise DeviceError(_lacks(adapter))
    return Device(adapter)


def open_device(adapter: Adapter) -> Device:
    if adapter.index not in opened:
        _await_opener()
        device: Any = _ready.pop(adapter.index, None) or _new_device(adapter)
        if type(_promised) is _Promised and adapter is _default_adapter():
            vars(_promised).update(vars(device))
            _promised.__class__, device = type(device), _promised
        opened[adapter.index] = device
    return opened[adapter.index]


def find_adapter(wanted: str) -> Adapter:
    """The device with this index, or the first whose name contains this text."""
    for adapter in list_adapters():
        if wanted == str(adapter.index) if wanted.isdecimal() else wanted.lower() in adapter.name.lower():
            return adapter
    known = "; ".join(f"{adapter.index}: {adapter.name}" for adapter in list_adapters())
    raise DeviceError(f"no Vulkan device matches {wanted!r} (VKARRAY_DEVICE takes an index or a name); found {known}")


def _default_adapter() -> Adapter:
    if wanted := settings.device():
        return find_adapter(wanted)
    return min(list_adapters(), key=lambda adapter: (bool(adapter.missing), _PREFERENCE.index(adapter.kind)))


def promised_device() -> Device:
    """The default device, without opening it yet."""
    global _promised
    if opened:
        return default_device()
    _promised = _promised or _Promised()
    return cast("Device", _promised)


def open_in_background() -> None:
    """Get the default device ready in another thread, which a fork or the exit waits for."""
    global _opener

    def prepare() -> None:
        from . import disk_cache

        with suppress(Exception):  # Whoever needs the device will try again, and meet the error.
            adapter = _default_adapter()
            _ready[adapter.index] = _new_device(adapter)
            disk_cache.directory()

    if not (_opener or opened):
        if hasattr(os, "register_at_fork"):  # Windows has no fork.
            os.register_at_fork(before=_await_opener)
        _opener = Thread(target=prepare, name="vkarray-open")
        _opener.start()


@cache
def default_device() -> Device:
    best = _default_adapter()
    if settings.device():
        return open_device(best)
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
