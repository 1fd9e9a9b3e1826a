"""What a transform works on."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..elements import DType
from ..launch import In, Out
from ..tiles import index_dtype

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory


class Lines(NamedTuple):
    """A dense (outer, length, inner) buffer, not empty. A line runs along the middle axis; a row has inner == 1."""

    device: Device
    memory: Memory
    dtype: DType
    outer: int
    length: int
    inner: int

    @property
    def size(self) -> int:
        return self.outer * self.length * self.inner

    @property
    def real_dtype(self) -> DType:
        return np.finfo(self.dtype).dtype

    @property
    def complex_dtype(self) -> DType:
        return np.result_type(self.dtype, 1j)

    @property
    def read(self) -> In:
        return In(self.memory, self.dtype)

    @property
    def written(self) -> Out:
        return Out(self.memory, self.dtype)

    def blank(self, length: int, dtype: DType) -> Lines:
        """As many lines, in new memory."""
        memory = self.device.pool.buffer(self.outer * length * self.inner * dtype.itemsize)
        return self._replace(memory=memory, dtype=dtype, length=length)

    def indices(self, *numbers: int) -> list[np.generic]:
        """Launch parameters of a type that reaches every element, in the whole of a halved spectrum too."""
        return list(map(index_dtype(2 * self.size).type, numbers))
