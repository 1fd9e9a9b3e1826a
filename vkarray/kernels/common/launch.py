"""Launches: kernels with their parameters, in which memory goes by the numbers of slots.

Nothing here touches a device's memory. A plan gives the slots their memory, each time that it runs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from spirv import U32, U64, Kernel

from ...device.commands import Pipeline
from .access import Buffer
from .elements import DType, parameter

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory

Parameter: TypeAlias = int | bytes  # The address of a slot; as `~n`, the scalar numbered n; or a constant.


class Launch(NamedTuple):
    pipeline: Pipeline
    groups: int
    nbytes: int
    parameters: Sequence[Parameter]
    reads: Sequence[int]
    writes: Sequence[int]
    images: Sequence[int] = ()
    extents: tuple[int, ...] = ()


class Inlined(Protocol):
    """Code that takes the place of a buffer's loads or stores. It has these many words where the address would be."""

    @property
    def words(self) -> int: ...

    def open(self, k: Kernel, first_word: int, dtype: DType) -> Buffer: ...


class In(NamedTuple):
    """A buffer that a kernel only reads."""

    slot: int
    dtype: DType
    inlined: Inlined | None = None

    def seen_as(self, dtype: DType) -> In:
        return type(self)(self.slot, dtype, self.inlined)


class Out(In):
    """A buffer that a kernel writes, and may read."""


class Record(NamedTuple):
    """Arguments that reach a body together, as `make(*members)`."""

    make: Callable[..., object]
    members: tuple[object, ...]


class Numbers(NamedTuple):
    """The scalar operand of the algorithm's node. It reaches a body as a list of so many device values."""

    length: int
    dtype: DType


class Supply(NamedTuple):
    """Memory that is filled before any launch, by `make(device, argument)`."""

    make: Callable[[Device, Any], Memory]
    argument: Any


class Launcher:
    """Collects the launches of an algorithm whose kernels are written by hand. The first slots are its operands."""

    def __init__(self, device: Device, epilogue: Inlined | None = None) -> None:
        self.device, self.limits, self.software = device, device.limits, device.software
        self.epilogue = epilogue  # What is to take the place of the result, if the algorithm offered that.
        self.sizes: list[int] = []  # In bytes.
        self.supplies: dict[int, Supply] = {}
        self.launches: list[Launch] = []

    def allocate(self, size: int, dtype: DType) -> Out:
        self.sizes.append(size * dtype.itemsize)
        return Out(len(self.sizes) - 1, dtype)

    def supplied(self, supply: Supply, dtype: DType) -> In:
        self.supplies[slot := self.allocate(0, dtype).slot] = supply
        return In(slot, dtype)

    def launch(
        self, body: Callable[..., None], groups: int, *arguments: object, group_size: int = 0, nbytes: int = 0
    ) -> None:
        """Run `body(k, *arguments)` in `groups` workgroups. By default, it is taken to move all its buffers' bytes.

        `In` and `Out` reach the body as a `Buffer`, and a NumPy scalar as a device value. Any other argument is part
        of the kernel's key and reaches it unchanged: it needs a hash, and a repr that is alike in every process.
        """
        if not groups:
            return
        packed, group_size = _Packed(groups), group_size or self.limits.group_size
        key = body.__module__, body.__qualname__, group_size, packed.add(arguments)

        def generate() -> bytes:
            k = Kernel(self.device.adapter.target, group_size, packed.length)
            with k.when(k.group < k.parameter(U32, 0)):  # A dispatch may have surplus workgroups.
                body(k, *_received(k, arguments, iter(packed.words)))
            return k.encode()

        pipeline = self.device.pipelines.get(key, 0, generate, body.__name__.strip("_"))
        nbytes = nbytes or sum(map(self.sizes.__getitem__, packed.reads + packed.writes))
        self.launches.append(Launch(pipeline, groups, nbytes, packed.parameters, packed.reads, packed.writes))

    def groups_for(self, count: int) -> int:
        """The workgroups that have a thread for each of so many items."""
        return -(-count // self.limits.group_size)


class _Packed:
    """Arguments as launch parameters. `words` has the position of each that is one."""

    def __init__(self, groups: int) -> None:
        self.parameters: list[Parameter] = [groups.to_bytes(4, "little")]
        self.reads, self.writes, self.words, self.length = list[int](), list[int](), list[int](), 1

    def add(self, arguments: Sequence[Any]) -> tuple[object, ...]:
        """Returns all that they tell the kernel's generator."""
        key: list[object] = []
        for x in arguments:
            if isinstance(x, np.generic):
                data = x.tobytes().ljust(4, b"\0")
                self._append(data, len(data) // 4)
                key.append(("scalar", x.dtype))
            elif isinstance(x, In):
                (self.writes if type(x) is Out else self.reads).append(x.slot)
                self._append(x.slot, x.inlined.words if x.inlined else 2)
                key.append(("buffer", x.dtype, x.inlined))
            elif isinstance(x, Numbers):
                self._append(~0, x.length * x.dtype.itemsize // 4)
                key.append(x)
            else:
                key.append(self.add(x.members) if type(x) is Record else x)
        return tuple(key)

    def _append(self, parameter: Parameter, words: int) -> None:
        if words > 1 and self.length % 2:  # A GPU takes an aligned pair of words as one operand.
            self._extend(bytes(4), 1)
        self.words.append(self.length)
        self._extend(parameter, words)

    def _extend(self, parameter: Parameter, words: int) -> None:
        self.length += words
        if isinstance(parameter, bytes) and isinstance(last := self.parameters[-1], bytes):
            self.parameters[-1] = last + parameter
        else:
            self.parameters.append(parameter)


def _received(k: Kernel, arguments: Sequence[Any], words: Iterator[int]) -> Iterator[object]:
    for x in arguments:
        if isinstance(x, np.generic):
            yield parameter(k, next(words), x.dtype)
        elif isinstance(x, In):
            word = next(words)
            yield x.inlined.open(k, word, x.dtype) if x.inlined else Buffer(k.parameter(U64, word), x.dtype)
        elif isinstance(x, Numbers):
            word = next(words)
            yield [parameter(k, word + i * x.dtype.itemsize // 4, x.dtype) for i in range(x.length)]
        else:
            yield x.make(*_received(k, x.members, words)) if type(x) is Record else x
