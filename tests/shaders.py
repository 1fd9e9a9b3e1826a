"""Apply a builder function to arrays on the real driver, without the layers above the device."""

import numpy as np

from spirv import BOOL, F32, F64, I32, I64, U32, U64, Complex, Kernel
from vkarray.device import default_device
from vkarray.device.commands import Binding, Command, picker
from vkarray.kernels.common.access import Buffer

DTYPE_OF = {BOOL: "?", I32: "i4", I64: "i8", U32: "u4", U64: "u8", F32: "f4", F64: "f8"}


def run(function, *arrays, target=None):
    """`function` of each element of equally long 1-D arrays. It returns one Value or one Complex."""
    device, count = default_device(), len(arrays[0])
    k = Kernel(target or device.adapter.target, 64, 2 * len(arrays) + 3)
    index = k.group * k.group_size + k.thread
    with k.when(index < k.parameter(U32, 2 * len(arrays) + 2)):
        result = function(*(Buffer(k.parameter(U64, 2 * i), a.dtype)[index] for i, a in enumerate(arrays)))
        dtype = np.dtype(f"c{result.real.type.bits // 4}" if isinstance(result, Complex) else DTYPE_OF[result.type])
        Buffer(k.parameter(U64, 2 * len(arrays)), dtype)[index] = result
    code = k.encode()

    out = np.empty(count, dtype)
    memories = [device.pool.buffer(a.nbytes) for a in (*arrays, out)]
    blocks = [memory.block for memory in memories]
    for array, block in zip(arrays, blocks):
        device.transfers.upload(np.ascontiguousarray(array).view(np.uint8), block)
    table = [*(block.address for block in blocks), count.to_bytes(4, "little")]
    binding = Binding(device.pipelines.get(code, 0, lambda: code), picker(range(len(table))), None, True, 0)
    device.dispatcher.run([Command(binding, -(-count // 64), out.nbytes, ())], memories, table)
    device.transfers.download(blocks[-1], 0, out.view(np.uint8))
    return out


def assert_all(good, *columns):
    assert good.all(), f"{(~good).sum()} wrong, such as\n{np.stack(columns, axis=1)[~good][:10].tolist()}"
