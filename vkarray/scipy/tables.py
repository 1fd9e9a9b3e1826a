"""Small tables, such as weights and windows, that are worked out on the host and uploaded once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import VkArray, as_array
from ..arrays.convert import from_host, host_array
from ..caches import cached
from ..graph.backlog import backlog
from ..kernels.common.elements import DType
from ..templates import Untraceable

if TYPE_CHECKING:
    from ..device.logical import Device

_LARGEST = 1 << 18  # Bytes.


def constant(table: Any, like: VkArray, dtype: DTypeLike | None = None) -> VkArray:
    """The table on the device of `like`, to be read only. A trace cannot hold one: pass it in as an argument."""
    if isinstance(table, VkArray):
        return as_array(table, dtype=dtype)
    if backlog.rehearsal:
        raise Untraceable("the call has a table of its own")
    host = host_array(table, dtype)
    if host.nbytes > _LARGEST:
        return from_host(host, like.device, "buffer")
    return _uploaded(like.device, host.tobytes(), host.shape, host.dtype)


@cached(256)
def _uploaded(device: Device, data: bytes, shape: tuple[int, ...], dtype: DType) -> VkArray:
    array = from_host(np.frombuffer(data, dtype).reshape(shape), device, "buffer")
    array._writeable = False
    return array
