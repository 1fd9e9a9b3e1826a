"""Between arrays and the algorithms whose kernels are written by hand. Those work on buffers only."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from .. import graph
from ..graph import Algorithm, Layout, Window
from ..graph.layouts import as_buffer
from ..layout.views import Shape, View, copy_order, dense
from .array import VkArray
from .convert import supported


def strided(array: VkArray) -> Window:
    """The array's elements in a buffer, wherever they lie in it."""
    base, view = window = array._read()
    if not base.layout.texture:
        return window
    once = view.indexed([slice(None if stride else 1) for stride in view.strides])
    layout = graph.new_layout(array.device, array.dtype, dense(once.shape, copy_order(once)), "buffer")
    return graph.apply(graph.copy_call(array.dtype), [(base, once)], layout), layout.view.broadcast(view.shape)


def contiguous(
    array: VkArray, shape: Shape | None = None, dtype: DTypeLike | None = None, *, copy: bool = False
) -> Window:
    """The elements in C order from the start of a buffer, under another shape if that is given."""
    dtype = array.dtype if dtype is None else supported(dtype)
    base, view = window = array._read()
    if copy or base.layout.texture or dtype is not array.dtype or view.offset or not view.c_contiguous:
        layout = graph.new_layout(array.device, dtype, dense(array.shape), "buffer")
        base = graph.apply(graph.copy_call(dtype), [window], layout)
    return base, dense(array.shape if shape is None else shape)


def layout_for(like: Sequence[VkArray], shape: Shape, dtype: DTypeLike, order: Sequence[int] | None = None) -> Layout:
    """That of a result of these arrays."""
    return graph.result_layout([x._base.layout for x in like], supported(dtype), dense(shape, order))


def computed(
    algorithm: Algorithm, operands: Sequence[Window | None], layout: Layout, *options: Any,
    filled: View | None = None, below: int = 0, numbers: bytes = b"",
) -> VkArray:  # fmt: skip
    """An algorithm's result, which must not be empty. It may be `filled` with its axes in another order than it gets.

    Indices that lie in `range(below)` by their nature take no check when they are used. `numbers` reach the kernels
    as `Numbers`: unlike options, they may change from call to call without a new spec or plan.
    """
    as_filled = as_buffer(layout, filled) if filled and filled != layout.view else _without_texture(layout)
    (base,) = graph.custom(algorithm, operands, options, [as_filled], dense((below,)) if below else None, numbers)
    return _laid_out(base, layout)


def computed_together(
    algorithm: Algorithm, operands: Sequence[Window | None], layouts: Sequence[Layout], *options: Any
) -> list[Any]:
    """`computed`, for several results. The algorithm starts at once, and uses up the operands that it overwrites."""
    return [*map(_laid_out, graph.custom(algorithm, operands, options, [*map(_without_texture, layouts)]), layouts)]


def _without_texture(layout: Layout) -> Layout:
    return as_buffer(layout) if layout.texture else layout


def _laid_out(base: graph.Base, layout: Layout) -> VkArray:
    """A result stays in its buffer unless textures were asked for, since the next algorithm would only copy it back."""
    if base.layout.view == layout.view and not (layout.texture and layout.pinned):
        return VkArray(base)
    return VkArray(graph.apply(graph.copy_call(layout.dtype), [base.whole], layout))


def update(algorithm: Algorithm, target: VkArray, operands: Sequence[Window | None], *options: Any) -> None:
    """Let an algorithm change its first operand, `target`, which has the dtype of its base."""
    if not target._writeable:
        raise ValueError("assignment destination is read-only")
    base, layout = target._base, _without_texture(target._base.layout)
    with graph.LOCK:
        old = base if layout is base.layout else graph.apply(graph.copy_call(layout.dtype), [base.whole], layout)
        (new,) = graph.custom(algorithm, [(old, target._view), *operands], options, [layout])
        if old is base:
            graph.overwrite(base, new)
        else:
            del old
            graph.write(base.whole, new.whole)
