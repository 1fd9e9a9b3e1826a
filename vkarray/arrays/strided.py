"""Between arrays and the kernels that read them through their strides."""

from __future__ import annotations

from ..kernels.walks import Strided
from . import eager
from .array import VkArray
from .transposed import require_one_device


def stored(array: VkArray, beside: VkArray) -> Strided:
    """The elements of an array that is not empty, for a kernel on the device of `beside`."""
    require_one_device(beside, array)
    buffer, view = eager.strided(array)
    return Strided(buffer.memory, buffer.dtype, view)


def adopted(filled: Strided, *operands: VkArray) -> VkArray:
    """The array in a kernel's dense output."""
    return eager.result(filled.read, filled.view.shape, *operands)
