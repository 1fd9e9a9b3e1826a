"""Steering and observing the device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from .. import graph
from ..arrays import VkArray, device_of
from ..device import opened

if TYPE_CHECKING:
    from ..device.memory import Usage


def evaluate(*arrays: VkArray) -> None:
    """Start the pending work for these arrays, together. Reading an array does this by itself."""
    with graph.LOCK:
        bases = []
        for x in arrays:
            if not isinstance(x, VkArray):
                raise TypeError(f"evaluate takes VkArrays, not {type(x).__name__}")
            bases.append(graph.enough_for(x._read())[0] if type(x._key) is tuple else x._base)
        graph.evaluate(bases)
        for device in opened.values():
            device.stream.submit_unless_busy()


def synchronize() -> None:
    """Wait for all work that has been started, on every device."""
    with graph.LOCK:
        graph.evaluate(())
        for device in opened.values():
            device.stream.synchronize()


def memory(device: Any = None) -> Usage:
    """The `used`, `pooled`, `peak` and `spilled` bytes of a device."""
    with graph.LOCK:
        chosen = device_of(device=device)
        usage = chosen.pool.usage()
        usage.spilled = chosen.spill.nbytes
        return usage


def trim_memory() -> None:
    """Give pooled memory back to the drivers."""
    with graph.LOCK:
        for device in opened.values():
            device.pool.trim()


def texels(x: VkArray) -> NDArray[Any]:
    """The raw texture of a whole array, with shape (layers, H, W, 4), padding included.

    Elements of 64 or 128 bits come as their uint32 words, low word first, a layer each.
    """
    if not isinstance(x, VkArray) or not (x.storage == "texture" or x._base.layout.spared):
        raise ValueError("texels needs a VkArray whose storage is 'texture'; use asarray(x, storage='texture')")
    if (x._view, x.dtype) != (x._base.layout.view, x._base.layout.dtype):
        raise ValueError("texels needs a whole array, not a view of one; pass x.copy()")
    return graph.texels(x._base)
