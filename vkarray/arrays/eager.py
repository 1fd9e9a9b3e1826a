"""Between arrays and the kernels that are launched at once rather than fused. Those work on buffers only."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from numpy.typing import DTypeLike

from .. import graph
from ..graph.record import require_support
from ..kernels.common.elements import DType
from ..kernels.common.launch import In, Out
from ..kernels.common.walks import Strided
from ..kernels.fused.prologues import Source
from ..layout.views import Shape, View, dense
from .array import VkArray
from .convert import supported


def require_one_device(*operands: VkArray) -> None:
    """An address means nothing on another device."""
    graph.common_device([x._base.layout for x in operands])


def strided(array: VkArray) -> tuple[In, View]:
    """A buffer that holds the array, and where its elements are in it. The array must not be empty."""
    require_support(array.device, array.dtype)
    memory, view = graph.buffer_of(array._read())
    return In(memory, array.dtype), view


def stored(array: VkArray, beside: VkArray) -> Strided:
    """The elements of an array that is not empty, for a kernel on the device of `beside`."""
    require_one_device(beside, array)
    buffer, view = strided(array)
    return Strided(buffer.memory, buffer.dtype, view)


def contiguous(array: VkArray, dtype: DTypeLike | None = None, *, copy: bool = False) -> Out:
    """A buffer with the elements in C order from its start. Only with `copy` may a kernel change it."""
    dtype = array.dtype if dtype is None else supported(dtype)
    require_support(array.device, dtype)
    base, view = window = array._read()
    if copy or base.layout.texture or dtype is not array.dtype or view.offset or not view.c_contiguous:
        layout = graph.new_layout(array.device, dtype, dense(array.shape), "buffer")
        window = graph.apply(graph.copy_call(dtype), [window], layout).whole
    return Out(graph.buffer_of(window)[0], dtype)


def source(array: VkArray, dtype: DTypeLike | None = None) -> In:
    """`contiguous`, for reading."""
    return In(*contiguous(array, dtype))


def source_or_prologue(array: VkArray, dtype: DType, run: int) -> Source:
    """Like `source`, for a kernel that can compute a cheap array for itself, and reads `run` elements at a time."""
    return graph.prologue(array._read(), dtype, run) or contiguous(array, dtype).memory


def allocate(like: VkArray, shape: Shape, dtype: DTypeLike) -> Out:
    """An unfilled buffer on the device of `like`."""
    dtype = supported(dtype)
    require_support(like.device, dtype)
    return Out(like.device.pool.buffer(math.prod(shape) * dtype.itemsize), dtype)


def result(buffer: In, shape: Shape, *operands: VkArray) -> VkArray:
    """The array in a filled buffer, stored as befits a result of these operands. It takes the buffer over."""
    layout = graph.result_layout([x._base.layout for x in operands], supported(buffer.dtype), dense(shape))
    return VkArray(graph.wrap(buffer.memory, layout) if layout.size else graph.fill(layout, 0))


def adopted(filled: Strided, *operands: VkArray) -> VkArray:
    """The array in a kernel's dense output."""
    return result(filled.read, filled.view.shape, *operands)


def transposed_result(buffer: In, like: VkArray, filled: Sequence[int], wanted: Sequence[int]) -> VkArray:
    """A result with the shape of `like`, whose axes are in the order `filled` in the buffer and `wanted` in it."""
    dtype, found = supported(buffer.dtype), dense(like.shape, filled)
    layout = graph.result_layout([like._base.layout], dtype, dense(like.shape, wanted))
    if found == layout.view:
        return VkArray(graph.wrap(buffer.memory, layout))
    stored = graph.wrap(buffer.memory, graph.new_layout(like.device, dtype, found, "buffer"))
    return VkArray(graph.apply(graph.copy_call(dtype), [stored.whole], layout))


@contextmanager
def modified(array: VkArray) -> Iterator[tuple[Out, View]]:
    """A buffer in which a kernel may change the array's elements, and where they are in it.

    Get the kernel's inputs first, and with `copy` if they may share the array's base.
    """
    if not array._writeable:
        raise ValueError("assignment destination is read-only")
    require_support(array.device, array.dtype)
    direct = array if array.dtype is array._base.layout.dtype else array._detached()
    with graph.modified(direct._base) as memory:
        yield Out(memory, array.dtype), direct._view
    if direct is not array:
        array._write(direct._read())
