"""What a transform works on, and the kernels that lead to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..common.elements import REGISTER, DType
from ..common.launch import In, Launcher, Record
from ..common.tiles import index_dtype
from .plan import Budget, thread_budget
from .tables import Table

if TYPE_CHECKING:
    from ...device.logical import Device


class _Pass(NamedTuple):
    body: Callable[..., None]
    groups: int
    group_size: int
    reads: DType
    writes: DType
    size: int  # Of its result.
    arguments: tuple[object, ...]
    rereads: bool = False  # It loads each element many times.


def _supplied(launcher: Launcher, x: object) -> object:
    if isinstance(x, Record):
        return Record(x.make, tuple([_supplied(launcher, member) for member in x.members]))
    return x.supplied(launcher) if isinstance(x, Table) else x


class Lines(NamedTuple):
    """A dense (outer, length, inner) buffer, not empty. A line runs along the middle axis; a row has inner == 1.

    It owns no memory, but the passes that compute it from the first lines of its chain. So it is a plan to keep.
    """

    device: Device
    dtype: DType
    outer: int
    length: int
    inner: int
    precision: DType  # The complex dtype of tables and arithmetic. Each pass rounds its result to that of the lines.
    passes: tuple[_Pass, ...] = ()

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
    def budget(self) -> Budget:
        emulated = self.device.adapter.target.emulates(REGISTER[self.precision])
        return thread_budget(self.device.limits, self.precision.itemsize, emulated=emulated)

    def factor(self, scale: float) -> np.generic:
        return np.float32(scale) if self.precision == np.complex64 else np.float64(scale)

    def indices(self, *numbers: int) -> list[np.generic]:
        """Launch parameters of a type that reaches every element, in the whole of a halved spectrum too."""
        return list(map(index_dtype(2 * self.size).type, numbers))

    def resized(self, length: int, dtype: DType) -> Lines:
        return self._replace(length=length, dtype=dtype)

    def then(self, y: Lines, body: Callable[..., None], groups: int, *arguments: object, group_size: int = 0) -> Lines:
        """`y`, as `body(k, these lines, y, *arguments)` computes it. A `Table` reaches the body as a buffer."""
        new = _Pass(body, groups, group_size, self.dtype, y.dtype, y.size, arguments)
        return y._replace(passes=(*self.passes, new))

    def rereading(self) -> Lines:
        """Say that the last pass loads each element many times."""
        return self._replace(passes=(*self.passes[:-1], self.passes[-1]._replace(rereads=True)))

    def compute(self, launcher: Launcher, source: In) -> In:
        """These lines in new memory, from the first."""
        for body, groups, group_size, reads, writes, size, arguments, _ in self.passes:
            given = [_supplied(launcher, x) for x in arguments]
            out = launcher.allocate(size, writes)
            launcher.launch(body, groups, source.seen_as(reads), out, *given, group_size=group_size)
            source = In(*out)
        return source
