"""Kernels that are written by hand and launched at once, as opposed to fused from a graph."""

from __future__ import annotations

from collections.abc import Callable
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


def launch(device: Device, body: Callable[..., None], groups: int, *arguments: object, group_size: int = 0) -> None:
    """Run `body(k, *arguments)` in `groups` workgroups; surplus ones are skipped here.

    `In` and `Out` reach the body as a `Buffer`, and a NumPy scalar as a device value. Any other argument is
    part of the kernel's key and reaches it unchanged: it needs a hash, and a repr that is alike in every process.
    """
    group_size = group_size or device.limits.group_size
    key: list[object] = [body.__module__, body.__qualname__, group_size]
    parameters, words = bytearray(groups.to_bytes(4, "little")), []
    reads: list[Block] = []
    writes: list[Block] = []
    for argument in arguments:
        if isinstance(argument, In):
            (writes if isinstance(argument, Out) else reads).append(argument.memory.block)
            key.append(("buffer", argument.dtype))
            data = argument.memory.block.address.to_bytes(8, "little")
        elif isinstance(argument, np.generic):
            key.append(("scalar", argument.dtype))
            data = to_words(argument, argument.dtype)
        else:
            key.append(argument)
            data = b""
        parameters += bytes(len(parameters) % 8 if len(data) >= 8 else 0)
        words.append(len(parameters) // 4)
        parameters += data

    def generate() -> bytes:
        k = Kernel(device.adapter.target, group_size, len(parameters) // 4)
        received = [
            Buffer(k.parameter(U64, word), argument.dtype)
            if isinstance(argument, In)
            else parameter(k, word, argument.dtype)
            if isinstance(argument, np.generic)
            else argument
            for argument, word in zip(arguments, words)
        ]
        with k.when(k.group < k.parameter(k.group.type, 0)):
            body(k, *received)
        return k.encode()

    if groups:
        pipeline = device.pipelines.get(tuple(key), 0, generate, body.__name__.strip("_"))
        nbytes = sum(block.size for block in reads + writes)
        device.pipelines.dispatch(pipeline, groups, bytes(parameters), (), reads, writes, nbytes)
