"""Getting at the memory behind nodes, from the host."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..caches import cached
from ..layout.texels import image_size
from ..layout.views import View, copy_order, dense
from .backlog import LOCK, backlog
from .evaluation import evaluate, release_retained, select_unsized
from .layouts import Layout, new_layout
from .narrowing import enough_for
from .nodes import Base, Node, Window
from .record import apply, fill, map_spec
from .shortage import IF_THERE_IS_ROOM, computed_apart
from .specs import Map, copy_call

if TYPE_CHECKING:
    from ..device.memory import Memory

_RETAINED_UPLOADS = 64 << 20  # Bytes.
_PAGE, _MOST_PAGES = 4096, 256


def _as_buffer(layout: Layout, view: View | None = None) -> Layout:
    """It raises if the device could not hold that."""
    return new_layout(layout.device, layout.dtype, view or layout.view, "buffer")


def _in_memory_order(array: NDArray[Any], whole: View) -> NDArray[Any]:
    return array.transpose(sorted(range(array.ndim), key=lambda axis: -whole.strides[axis]))


def _memory(base: Base) -> Memory:
    if base.node.spec:
        evaluate([base])
    assert base.node.memory, "an empty array has no memory"
    return base.node.memory


def upload(array: NDArray[Any], layout: Layout) -> Base:
    if layout.size <= 1:
        return fill(layout, array.reshape(-1)[0] if layout.size else 0)
    data = np.ascontiguousarray(_in_memory_order(array, layout.view), layout.dtype)
    with LOCK:
        backlog.settle()
        select_unsized()
        release_retained(_RETAINED_UPLOADS)
        memory = layout.device.pool.buffer(layout.nbytes)
        if layout.device.spill.has_begun:
            backlog.note_spilling()
        layout.device.transfers.upload(data.reshape(-1).view(np.uint8), memory.block)
        base = Base(Node(_as_buffer(layout) if layout.texture else layout, memory=memory))
        if layout.texture:
            base = apply(copy_call(layout.dtype), [base.whole], layout)
            evaluate([base])
        return base


def download(window: Window) -> NDArray[Any]:
    """A copy on the host, with its axes in the window's order in memory."""
    with LOCK:
        backlog.settle()
        window = enough_for(window) if backlog.narrowable else window
        element = None if window[1].shape else _from_page(window[0].node, window[1].offset)
        return _download(window) if element is None else element


def _download(window: Window) -> NDArray[Any]:
    layout, view = window[0].layout, window[1]
    order, in_place = _download_order(view)
    ordered = np.empty([view.shape[axis] for axis in order], layout.dtype)
    if ordered.size:
        memory, offset = _in_order(window, order, in_place and not layout.texture and not _is_part_of_a_formula(window))
        _read(layout, memory, offset * ordered.itemsize, np.frombuffer(ordered, np.uint8))
    return ordered if order == sorted(order) else ordered.transpose(np.argsort(order))


def _read(layout: Layout, memory: Memory, start: int, into: NDArray[np.uint8]) -> None:
    if (spilled := layout.device.spill.copy_of(memory)) is None:
        layout.device.transfers.download(memory.block, start, into)
    else:
        into[:] = spilled[start : start + into.size]


def _is_part_of_a_formula(window: Window) -> bool:
    """Then the rest need not be computed."""
    node = window[0].node
    return bool(node.spec and not node.operands and window[1].footprint < node.layout.size)


def _in_order(window: Window, order: list[int], in_place: bool) -> tuple[Memory, int]:
    """A buffer with the window's elements end to end, and the offset of the first. It needs no room on the device."""
    base, view = window
    layout = None if in_place else _as_buffer(base.layout, dense(view.shape, order))
    with IF_THERE_IS_ROOM:
        return (
            (_memory(apply(copy_call(layout.dtype), [window], layout)), 0) if layout else (_memory(base), view.offset)
        )
    layout = _as_buffer(base.layout, dense(view.shape, order))
    copy = computed_apart(Node(layout, map_spec(copy_call(layout.dtype), layout, (base.layout, view)), [base.node]))
    assert copy.memory
    return copy.memory, 0


@cached(1024)
def _download_order(view: View) -> tuple[list[int], bool]:
    """The order of the axes in a copy, and whether the elements lie just so already."""
    order = copy_order(view)
    return order, view.permuted(order).c_contiguous


def _from_page(node: Node, offset: int) -> NDArray[Any] | None:
    """Once a second single element of a node is read, its neighbours are downloaded too, so that loops seldom wait."""
    dtype = node.layout.dtype
    if type(node.spec) is Map and node.spec.copied and not node.spec.copied.shape:
        source, offset = node.operands[0], node.spec.copied.offset
        assert isinstance(source, Node)
        node = source
    if not (node.held and node.layout.size > 1 and node.layout.dtype is dtype and node.memory):
        return None
    if (pages := node.facts.pages) is None:
        node.facts.pages = {}
        return None
    page, position = divmod(offset, _PAGE)
    if page not in pages:
        if len(pages) == _MOST_PAGES:
            pages.clear()
        base = node.owner()
        assert base
        pages[page] = _download((base, View(page * _PAGE, (min(_PAGE, node.layout.size - page * _PAGE),), (1,))))
    return np.array(pages[page][position])


def texels(base: Base) -> NDArray[Any]:
    layout = base.layout
    dtype = layout.dtype if layout.dtype.itemsize <= 4 else np.dtype(np.uint32)
    result = np.empty((*image_size(layout.view.shape, layout.dtype.itemsize), 4), dtype)
    if result.size:
        with LOCK:
            backlog.settle()
            if not layout.texture:
                texture = new_layout(layout.device, layout.dtype, layout.view, "texture")
                base = apply(copy_call(layout.dtype), [base.whole], texture)
            _read(layout, _memory(base), 0, result.reshape(-1).view(np.uint8))
    return result
