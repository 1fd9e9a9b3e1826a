"""Kernels that are written by hand and launched at once, as opposed to fused from a graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spirv import U64, Kernel

from .access import Buffer
from .elements import DType, parameter, to_words

if TYPE_CHECKING:
    from ..device.logical import Device
    from ..device.memory import Block, Memory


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


class Prepared:
    """A `launch` in at least one workgroup, made ready once to run often. It keeps no memory alive."""

    arithmetic = 0  # Where that outweighs the memory traffic, how many bytes could move in the same time.

    def __init__(
        self, device: Device, body: Callable[..., None], groups: int, *arguments: object, group_size: int = 0
    ) -> None:
        group_size = group_size or device.limits.group_size
        key: list[object] = [body.__module__, body.__qualname__, group_size]
        parameters, words = bytearray(groups.to_bytes(4, "little")), []
        self._device, self._groups, self._parameters = device, groups, parameters
        self._buffers: list[tuple[int, bool]] = []  # Where each address goes, and whether the buffer is written.
        for argument in arguments:
            if isinstance(argument, _BUFFERS):
                parameters += bytes(len(parameters) % 8)
                written = argument.written if isinstance(argument, Later) else isinstance(argument, Out)
                self._buffers.append((len(parameters), written))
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

        def generate() -> bytes:
            k = Kernel(device.adapter.target, group_size, len(parameters) // 4)
            received = [
                Buffer(k.parameter(U64, word), argument.dtype)
                if isinstance(argument, _BUFFERS)
                else parameter(k, word, argument.dtype)
                if isinstance(argument, np.generic)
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
        self._device.pipelines.dispatch(self._pipeline, self._groups, bytes(parameters), (), reads, writes, nbytes)

    def passes(self, *memories: Memory) -> Callable[[int], None]:
        """A function that runs it with its number as the first argument, a uint32. The caller keeps the memory."""
        parameters, reads, writes, nbytes = self._given(memories)
        dispatch, head, tail = self._device.pipelines.dispatch, bytes(parameters[:4]), bytes(parameters[8:])
        return lambda number: dispatch(
            self._pipeline, self._groups, head + number.to_bytes(4, "little") + tail, (), reads, writes, nbytes
        )

    def _given(self, memories: Sequence[Memory]) -> tuple[bytearray, list[Block], list[Block], int]:
        parameters, nbytes = self._parameters.copy(), self.arithmetic
        reads: list[Block] = []
        writes: list[Block] = []
        for (start, written), memory in zip(self._buffers, memories, strict=True):
            block = memory.block
            (writes if written else reads).append(block)
            parameters[start : start + 8] = block.address.to_bytes(8, "little")
            nbytes += block.size
        return parameters, reads, writes, nbytes


_BUFFERS = (In, Later)


def launch(device: Device, body: Callable[..., None], groups: int, *arguments: object, group_size: int = 0) -> None:
    """Run `body(k, *arguments)` in `groups` workgroups; surplus ones are skipped here.

    `In` and `Out` reach the body as a `Buffer`, and a NumPy scalar as a device value. Any other argument is
    part of the kernel's key and reaches it unchanged: it needs a hash, and a repr that is alike in every process.
    """
    if groups:
        memories = [argument.memory for argument in arguments if isinstance(argument, In)]
        Prepared(device, body, groups, *arguments, group_size=group_size)(*memories)
