"""The device's copies of ndarrays, for when the same elements come again.

Nothing tells of a write to an ndarray, so a copy is used only after a comparison with what was uploaded.
"""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import VkArray, device_of
from ..arrays.convert import from_host
from ..caches import Table, register
from . import sites

_MOST_BYTES, _MOST_ENTRIES = 256 << 20, 256
_LARGEST = 64 << 20  # Bytes. Above this, several threads upload an array sooner than one compares it.
_SAMPLES = 16
_SHORT = 64 << 10  # Bytes.
_TRUSTED = 8  # Of one shape and dtype, so many are kept at first sight. Later ones must come twice.

_copies: OrderedDict[Any, tuple[NDArray[Any], VkArray]] = OrderedDict()  # The least recently used first.
_sightings: Table[Any, int] = Table(f"{__name__}._sightings", 4096)
register(f"{__name__}._copies", _copies.__len__, _copies.clear)


def have_same_bits(a: NDArray[Any], b: NDArray[Any]) -> bool:
    if a.nbytes <= _SHORT:
        return a.tobytes() == b.tobytes()
    if a.itemsize > 8:
        return have_same_bits(a.real, b.real) and have_same_bits(a.imag, b.imag)
    return np.array_equal(a.view(f"u{a.itemsize}"), b.view(f"u{a.itemsize}"))


def _sighted(key: Any) -> int:
    _sightings.keep(key, count := _sightings.get(key, 0) + 1)
    return count


def uploaded(host: NDArray[Any], threshold: float) -> Any:
    """A VkArray that must only be read, or else the ndarray itself. The caller holds the lock."""
    if host.size >= threshold:
        sites.note_large_array()
    if host.size < 2 or host.nbytes > _LARGEST or any(n > 1 and not step for n, step in zip(host.shape, host.strides)):
        return host
    kind = host.shape, host.strides, host.dtype
    key = kind, host.flat[:: -(-host.size // _SAMPLES)].tobytes()
    known = _copies.pop(key, None)
    if known and have_same_bits(known[0], host):
        _copies[key] = known
        return known[1]
    device, count = device_of(), _sighted(key)
    room = min(_MOST_BYTES, device.pool.capacity // 16) - host.nbytes
    # The samples of an array may stay as they are while the rest keeps changing.
    if room < 0 or count.bit_count() > 1 or (count == 1 and _sighted(kind) > _TRUSTED):
        return host
    while len(_copies) >= _MOST_ENTRIES or sum(x.nbytes for x, _ in _copies.values()) > room:
        _copies.popitem(last=False)
    array = from_host(host, device, "buffer")
    if host.dtype.kind in "iu":  # As an index, it then needs no wait for a check.
        array._base.node.facts.range = int(host.min()), int(host.max())
    _copies[key] = host.copy("K"), array
    return array
