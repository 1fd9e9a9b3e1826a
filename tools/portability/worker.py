"""Runs on one maker's driver: compiles the kernels of some programs, and prints a line of JSON for each.

Its arguments are a folder for their SPIR-V, the name of the statistic for spills, and cases as "program:dtype".
"""

import contextlib
import json
import struct
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import vkarray as vk
from spirv import Kernel
from spirv.spec import Op
from vkarray.device import default_device

from .driver import Driver
from .programs import PROGRAMS, Program
from .verdict import Measure

_HEADER_WORDS = 5


class _Module(NamedTuple):
    name: str
    images: int
    code: bytes


def _raised(flag: vk.VkArray) -> bool:
    vk.evaluate(flag)
    return True


def _new_modules(program: Program, dtype: str) -> list[_Module]:
    """The kernels of this program that no earlier one had. vkarray is given an empty kernel in place of each."""
    device, found = default_device(), list[_Module]()
    get, empty = device.pipelines.get, Kernel(device.adapter.target, 64).encode()

    def intercept(key: object, images: int, generate: Callable[[], bytes], name: str = "kernel") -> Any:
        def keep() -> bytes:
            found.append(_Module(name, images, generate()))
            return empty

        return get(key, images, keep, name)

    # Nothing is executed, so what is read back is arbitrary. With every flag raised, an iteration never converges and
    # so comes to all its kernels, and a matrix is found singular only after its own.
    with (
        mock.patch.object(device.pipelines, "get", intercept),
        mock.patch.object(vk.VkArray, "__bool__", _raised),
        contextlib.suppress(np.linalg.LinAlgError),
    ):
        results = program.function(vk.asarray(np.zeros(program.shape, dtype), storage=program.storage))
        vk.evaluate(*(results if isinstance(results, tuple) else [results]))
    return found


def _opcodes(code: bytes) -> Iterator[int]:
    offset = 4 * _HEADER_WORDS
    while offset < len(code):
        opcode, words = struct.unpack_from("<HH", code, offset)
        yield opcode
        offset += 4 * words


def main(folder: str, spills: str, *cases: str) -> None:
    adapter = default_device().adapter
    driver = Driver(adapter)
    for program, dtype in (case.split(":") for case in cases):
        for i, (name, images, code) in enumerate(_new_modules(PROGRAMS[program], dtype)):
            path = Path(folder, f"{program} {dtype} {i} {name}.spv".replace(" ", "-"))
            path.write_bytes(code)
            seconds, statistics = driver.compile(code, images)
            emulated = not adapter.float64 and Op.FunctionCall in _opcodes(code)
            measure = Measure(program, dtype, name, str(path), emulated, seconds, int(statistics[spills]))
            print(json.dumps(measure), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
