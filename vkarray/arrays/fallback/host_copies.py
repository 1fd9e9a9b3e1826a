"""Copies of arrays on the host that have the arrays' strides, and overlap one another just as the arrays do."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...graph import Base
from ...kernels.common.elements import DTYPES
from ...layout.views import View
from ..array import VkArray
from ..convert import assign, supported

_ALIGNMENT = max(dtype.itemsize for dtype in DTYPES)


def is_writeable(host: NDArray[Any]) -> bool:
    """Unlike `flags.writeable`, this does not warn of a result of `broadcast_arrays`, and takes it for read-only."""
    return not host.__array_interface__["data"][1]


def _bits(host: NDArray[Any]) -> NDArray[Any]:
    return host[..., None].view(f"u{min(host.itemsize, 8)}")


class _Stretch:
    """Host memory for the part of one base that some arrays span. Only the elements that they show are touched."""

    def __init__(self, arrays: Sequence[VkArray]) -> None:
        self._origin = max(arrays, key=lambda x: x._writeable)
        self._start = min(x._view.bounds[0] * x.itemsize for x in arrays) // _ALIGNMENT * _ALIGNMENT
        stop = max((x._view.bounds[1] + 1) * x.itemsize for x in arrays)
        self.memory = np.empty(stop - self._start, np.uint8)

    def on_host(self, x: VkArray) -> NDArray[Any]:
        return np.ndarray(x.shape, x.dtype, self.memory, x._view.offset * x.itemsize - self._start, x.strides)

    def on_device(self, host: NDArray[Any]) -> VkArray | None:
        """The view of the base that a view of the memory stands for, if a VkArray can express it."""
        offset, size = host.ctypes.data - self.memory.ctypes.data + self._start, host.itemsize
        steps = [stride for n, stride in zip(host.shape, host.strides) if n > 1]
        if type(host) is not np.ndarray or host.dtype not in DTYPES or any(n % size for n in (offset, *steps)):
            return None
        view = View(offset // size, host.shape, tuple(stride // size for stride in host.strides))
        writeable = is_writeable(host) and not view.may_overlap_itself
        return self._origin._with_view(view, writeable=writeable, dtype=supported(host.dtype))


class HostCopies:
    """NumPy decides by strides whether a result is a view, so on these copies it decides as it would for the arrays."""

    def __init__(self, arrays: Iterable[VkArray]) -> None:
        self._arrays = {id(x): x for x in arrays}
        by_base: dict[Base, list[VkArray]] = {}
        for x in self._arrays.values():
            if x.size:
                by_base.setdefault(x._base, []).append(x)
        self._stretches = {base: _Stretch(sharing) for base, sharing in by_base.items()}
        self._downloads: dict[int, NDArray[Any]] = {}
        self._copies = {key: self._copy(x) for key, x in self._arrays.items()}
        self._originals = {id(host): self._arrays[key] for key, host in self._copies.items()}

    def _copy(self, x: VkArray) -> NDArray[Any]:
        if x.size:
            stretch = self._stretches[x._base]
            once = x._view.indexed([slice(None if stride else 1) for stride in x._view.strides])
            part = x if once == x._view else x._with_view(once)  # A broadcast is downloaded without its repeats.
            stretch.on_host(part)[...] = self._downloads[id(x)] = np.asarray(part)
            host = stretch.on_host(x)
        else:
            host = np.empty(x.shape, x.dtype)
        host.flags.writeable = x._writeable
        return host

    def __getitem__(self, x: VkArray) -> NDArray[Any]:
        return self._copies[id(x)]

    def write_back(self) -> None:
        """Upload each copy that has been changed."""
        for key, before in self._downloads.items():
            x, host = self._arrays[key], self._copies[key]
            if x._writeable and (_bits(host) != _bits(before)).any():
                assign(x, host)

    def overlaps(self, host: NDArray[Any]) -> bool:
        return any(np.may_share_memory(host, stretch.memory) for stretch in self._stretches.values())

    def original(self, host: NDArray[Any]) -> VkArray | None:
        """The array that this is a copy of, or the view on the device that matches this view of a copy."""
        if id(host) in self._originals:
            return self._originals[id(host)]
        holder = next((x for x in self._stretches.values() if np.may_share_memory(host, x.memory)), None)
        return holder.on_device(host) if holder else None
