"""Kernels that are written by hand and launched at once, as opposed to fused from a graph."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from spirv import U64, Kernel

from .access import Buffer
from .elements import DType, parameter, to_words

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Block, Memory

Picker: TypeAlias = Callable[[Any], Sequence[Any]]

_BLOCK, _ADDRESS, _SIZE = map(attrgetter, ("block", "address", "size"))


class In(NamedTuple):
    """A buffer that a kernel only reads."""

    memory: Memory
    dtype: DType


class Out(In):
    """A buffer that a kernel writes, and may read."""


class Later(NamedTuple):
    """A buffer whose memory is given only when a `Prepared` launch runs."""

    dtype: DType
    written: bool = False


class Reader(ABC):
    """An argument that reaches the body as a buffer, but has parameters of its own, after all others."""

    @property
    @abstractmethod
    def words(self) -> int: ...

    @abstractmethod
    def open(self, k: Kernel, first_word: int) -> Buffer: ...


class Prepared:
    """A `launch` in at least one workgroup, made ready once to run often. It keeps no memory alive."""

    arithmetic = 0  # Where that outweighs the memory traffic, how many bytes could move in the same time.

    def __init__(
        self, device: Device, body: Callable[..., None], groups: int, *arguments: object, group_size: int = 0
    ) -> None:
        group_size = group_size or device.limits.group_size
        key: list[object] = [body.__module__, body.__qualname__, group_size]
        parameters, words = bytearray(groups.to_bytes(4, "little")), []
        buffers: list[tuple[int, bool]] = []  # Where each address goes, and whether the buffer is written.
        for argument in arguments:
            if isinstance(argument, _BUFFERS):
                parameters += bytes(len(parameters) % 8)
                written = argument.written if isinstance(argument, Later) else isinstance(argument, Out)
                buffers.append((len(parameters), written))
                key.append(("buffer", argument.dtype))
                data = bytes(8)
            elif isinstance(argument, np.generic):
                key.append(("scalar", argument.dtype))
                data = to_words(argument, argument.dtype)
                parameters += bytes(len(parameters) % 8 if len(data) >= 8 else 0)
            else:
                key.append(argument)
                data = b""
            words.append(len(parameters) // 4)
            parameters += data

        starts = [start for start, _ in buffers]
        between = [parameters[i:j] for i, j in zip([0, *(start + 8 for start in starts)], [*starts, len(parameters)])]
        self._template = b"%b".join(piece.replace(b"%", b"%%") for piece in between)
        self._reads, self._writes = (picker([i for i, x in enumerate(buffers) if x[1] == w]) for w in (False, True))
        self._device, self._groups = device, groups

        def generate() -> bytes:
            own = len(parameters) // 4
            k = Kernel(
                device.adapter.target, group_size, own + sum(x.words for x in arguments if isinstance(x, Reader))
            )
            received = [
                Buffer(k.parameter(U64, word), argument.dtype)
                if isinstance(argument, _BUFFERS)
                else parameter(k, word, argument.dtype)
                if isinstance(argument, np.generic)
                else argument.open(k, own)
                if isinstance(argument, Reader)
                else argument
                for argument, word in zip(arguments, words)
            ]
            with k.when(k.group < k.parameter(k.group.type, 0)):
                body(k, *received)
            return k.encode()

        self._pipeline = device.pipelines.get(tuple(key), 0, generate, body.__name__.strip("_"))

    def __call__(self, *memories: Memory) -> None:
        """Run it, with memory for each buffer in the order of the arguments."""
        parameters, reads, writes, nbytes = self._given(memories)
        self._device.pipelines.dispatch(self._pipeline, self._groups, parameters, (), reads, writes, nbytes)

    def with_reader(self, its_parameters: bytes, its_memories: Sequence[Memory], *memories: Memory) -> None:
        parameters, reads, writes, nbytes = self._given(memories)
        reads, nbytes = [*reads, *map(_BLOCK, its_memories)], sum((x.block.size for x in its_memories), nbytes)
        self._device.pipelines.dispatch(
            self._pipeline, self._groups, parameters + its_parameters, (), reads, writes, nbytes
        )

    def passes(self, *memories: Memory) -> Callable[[int], None]:
        """A function that runs it with its number as the first argument, a uint32. The caller keeps the memory."""
        parameters, reads, writes, nbytes = self._given(memories)
        dispatch, head, tail = self._device.pipelines.dispatch, parameters[:4], parameters[8:]
        return lambda number: dispatch(
            self._pipeline, self._groups, head + number.to_bytes(4, "little") + tail, (), reads, writes, nbytes
        )

    def _given(self, memories: Sequence[Memory]) -> tuple[bytes, Sequence[Block], Sequence[Block], int]:
        blocks = [*map(_BLOCK, memories)]
        parameters = self._template % tuple(map(_ADDRESS, blocks))
        return parameters, self._reads(blocks), self._writes(blocks), sum(map(_SIZE, blocks), self.arithmetic)


def picker(numbers: Sequence[int]) -> Picker:
    """A quick function from a list to its items with these numbers, however few they are."""
    if len(numbers) > 1:
        return itemgetter(*numbers)
    return itemgetter(slice(numbers[0], numbers[0] + 1) if numbers else slice(0))


_BUFFERS = (In, Later)


def launch(device: Device, body: Callable[..., None], groups: int, *arguments: object, group_size: int = 0) -> None:
    """Run `body(k, *arguments)` in `groups` workgroups; surplus ones are skipped here.

    `In` and `Out` reach the body as a `Buffer`, and a NumPy scalar as a device value. Any other argument is
    part of the kernel's key and reaches it unchanged: it needs a hash, and a repr that is alike in every process.
    """
    if groups:
        memories = [argument.memory for argument in arguments if isinstance(argument, In)]
        Prepared(device, body, groups, *arguments, group_size=group_size)(*memories)
