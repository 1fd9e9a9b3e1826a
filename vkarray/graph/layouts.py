"""Where and how an array's elements are stored: its device, dtype, order of axes, and buffer or texture."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from .. import settings
from ..caches import cached
from ..kernels.common.elements import DType
from ..layout.texels import image_size, suits_texture
from ..layout.views import Shape, View
from ..templates import Parametric, ask, memoized, symbolic

if TYPE_CHECKING:
    from ..device.images import Extent
    from ..device.logical import Device
    from ..device.memory import Memory

_MOST_HEAPS = 1024  # A result that is only reduced is never stored, so it may be far larger than the device's memory.
_SMALL_TEXTURE = 64 << 10  # Bytes.
_SHORT_SIDE = 16
STORAGES = ("texture", "buffer")


class Layout(Parametric):
    """`view` is dense, and gives each element its offset. In a texture, offsets only decide which views alias."""

    __slots__ = ("device", "dtype", "nbytes", "pinned", "size", "spared", "texture", "view")

    def __init__(self, device: Device, dtype: DType, view: View, texture: bool, pinned: bool, spared: bool) -> None:
        self.device, self.dtype, self.view, self.texture = device, dtype, view, texture
        self.pinned = pinned  # Textures were asked for, so results are textures whenever they fit.
        self.spared = spared  # A buffer in the place of a texture that would waste memory. Results may be textures.
        self.size = size = math.prod(view.shape)
        self.nbytes = size * dtype.itemsize
        self.made_from(device, dtype, view, texture, pinned, spared)

    @property
    def extent(self) -> Extent:
        return _extent(self.view.shape, self.dtype.itemsize)

    def is_like(self, other: Layout) -> bool:
        """Whether it puts each element where the other does."""
        return self.texture == other.texture and self.dtype is other.dtype and self.view == other.view

    def allocate(self) -> Memory:
        return self.device.pool.image(self.extent) if self.texture else self.device.pool.buffer(self.nbytes)


# Equal layouts are usually one object, so that caches can be keyed by identity.
Layout.interned = _interned = cached(4096)(Layout)


def layout_of(device: Device, dtype: DType, view: View, texture: bool, pinned: bool) -> Layout:
    spared = texture and not pinned and _wastes_memory(device, dtype, view)
    return (Layout if symbolic.active else _interned)(device, dtype, view, texture and not spared, pinned, spared)


def _wastes_memory(device: Device, dtype: DType, view: View) -> bool:
    """Drivers pad each layer of an image to whole tiles, which have up to 256 texels a side."""
    if view.size * dtype.itemsize <= _SMALL_TEXTURE:
        return False
    return min(view.shape[-2:]) < _SHORT_SIDE or ask(_is_padded_much, device, dtype.itemsize, *view.shape)


def _is_padded_much(device: Device, itemsize: int, *shape: int) -> bool:
    nbytes = math.prod(shape) * itemsize
    return nbytes > device.limits.heap_bytes or 2 * device.pool.image_bytes(_extent(shape, itemsize)) > 3 * nbytes


def as_buffer(layout: Layout, view: View | None = None) -> Layout:
    return layout_of(layout.device, layout.dtype, view or layout.view, False, False)


@cached(256)
def _extent(shape: Shape, itemsize: int) -> Extent:
    from ..device.images import Extent  # That module needs the loader, which importing vkarray must not.

    return Extent(min(32, 8 * itemsize), *image_size(shape, itemsize))


def _fits_texture(device: Device, dtype: DType, shape: Shape) -> bool:
    layers, height, width = image_size(shape, dtype.itemsize)
    return 0 in shape or (layers <= device.limits.image_layers and max(height, width) <= device.limits.image_side)


def _require_possible(device: Device, dtype: DType, view: View, most_bytes: int) -> None:
    nbytes = view.size * dtype.itemsize
    if nbytes >= 1 << 63:
        raise ValueError(f"an array of shape {view.shape} and dtype {dtype} is too big to exist")
    if nbytes > most_bytes:
        raise MemoryError(
            f"an array of shape {view.shape} and dtype {dtype} takes {nbytes:,} bytes, "
            f"but the memory heap of {device.name} has {device.limits.heap_bytes:,}"
        )


def new_layout(device: Device, dtype: DType, view: View, storage: str | None) -> Layout:
    """For an array made from nothing on the device. Without a `storage`, VKARRAY_STORAGE decides."""
    if storage is not None and storage not in STORAGES:
        raise ValueError(f"storage must be 'texture', 'buffer' or None, not {storage!r}")
    _require_possible(device, dtype, view, device.limits.heap_bytes)
    fits = _fits_texture(device, dtype, view.shape)
    if storage == "texture" and not fits:
        layers, height, width = image_size(view.shape, dtype.itemsize)
        raise ValueError(
            f"shape {view.shape} needs a texture of {width} x {height} texels in {layers} layers, but {device.name} "
            f"allows {device.limits.image_side} a side and {device.limits.image_layers} layers; "
            "pass storage='buffer' instead"
        )
    rule = storage or settings.storage()
    wanted = rule == "texture" or (rule == "auto" and suits_texture(view.shape, dtype.itemsize))
    return layout_of(device, dtype, view, wanted and fits, rule == "texture")


def common_device(operands: Sequence[Layout]) -> Device:
    device = operands[0].device
    for operand in operands:
        if operand.device is not device:
            raise ValueError(f"operands are on different devices, {device} and {operand.device}; use to_device")
    return device


def result_layout(operands: Iterable[Layout], dtype: DType, view: View) -> Layout:
    """For an array computed from others."""
    return _result_layout(tuple(operands), dtype, view)


@memoized
def _result_layout(operands: tuple[Layout, ...], dtype: DType, view: View) -> Layout:
    device = common_device(operands)
    _require_possible(device, dtype, view, _MOST_HEAPS * device.limits.heap_bytes)
    pinned = any(operand.pinned for operand in operands)
    wanted = pinned or (any(x.texture or x.spared for x in operands) and suits_texture(view.shape, dtype.itemsize))
    return layout_of(device, dtype, view, wanted and _fits_texture(device, dtype, view.shape), pinned)
