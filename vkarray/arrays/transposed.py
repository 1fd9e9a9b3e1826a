"""More between arrays and eager kernels: operands on one device, and results whose axes are not in C order."""

from __future__ import annotations

from collections.abc import Sequence

from .. import graph
from ..kernels.launch import In
from ..layout.views import dense
from .array import VkArray
from .convert import supported


def require_one_device(*operands: VkArray) -> None:
    """An address means nothing on another device."""
    graph.result_layout([x._base.layout for x in operands], operands[0].dtype, dense(()))


def transposed_result(buffer: In, like: VkArray, filled: Sequence[int], wanted: Sequence[int]) -> VkArray:
    """A result with the shape of `like`, whose axes are in the order `filled` in the buffer and `wanted` in it."""
    dtype, found = supported(buffer.dtype), dense(like.shape, filled)
    layout = graph.result_layout([like._base.layout], dtype, dense(like.shape, wanted))
    if found == layout.view:
        return VkArray(graph.wrap(buffer.memory, layout))
    stored = graph.wrap(buffer.memory, graph.new_layout(like.device, dtype, found, "buffer"))
    return VkArray(graph.apply(graph.copy_call(dtype), [stored.whole], layout))
