"""Immutable values, the mutable bases that point at them, and how both are laid out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import ref

from .. import settings
from ..caches import cached
from ..kernels.common.elements import DType
from ..layout.texels import image_size, suits_texture
from ..layout.views import Shape, View

if TYPE_CHECKING:
    from ..device.logical import Device
    from ..device.memory import Memory
    from ..profiling import Line
    from .forms import Form

LOAD_COST = 4
CHEAP = 24  # Computing this much again is about as quick as storing it and loading it back.
_MOST_HEAPS = 1024  # A result that is only reduced is never stored, so it may be far larger than the device's memory.
STORAGES = ("texture", "buffer")
_NOBODY: ref[Any] = ref(set[None]())  # Dead from the start.


class Layout:
    """`view` is dense, and gives each element its offset. In a texture, offsets only decide which views alias."""

    __slots__ = ("device", "dtype", "extent", "nbytes", "pinned", "size", "texture", "view")

    def __init__(self, device: Device, dtype: DType, view: View, texture: bool, pinned: bool) -> None:
        from ..device.memory import Extent  # That module needs the loader, which importing vkarray must not.

        self.device, self.dtype, self.view, self.texture = device, dtype, view, texture
        self.pinned = pinned  # Textures were asked for, so results are textures whenever they fit.
        self.size, self.nbytes = view.size, view.size * dtype.itemsize
        self.extent = Extent(min(32, 8 * dtype.itemsize), *image_size(view.shape, dtype.itemsize))

    def allocate(self) -> Memory:
        return self.device.pool.image(self.extent) if self.texture else self.device.pool.buffer(self.nbytes)


# Equal layouts are usually one object, so that caches can be keyed by identity.
_layout = cached(4096)(Layout)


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
    return _layout(device, dtype, view, wanted and fits, rule == "texture")


def common_device(operands: Sequence[Layout]) -> Device:
    device = operands[0].device
    for operand in operands:
        if operand.device is not device:
            raise ValueError(f"operands are on different devices, {device} and {operand.device}; use to_device")
    return device


def result_layout(operands: Iterable[Layout], dtype: DType, view: View) -> Layout:
    """For an array computed from others."""
    return _result_layout(tuple(operands), dtype, view)


@cached(4096)
def _result_layout(operands: tuple[Layout, ...], dtype: DType, view: View) -> Layout:
    device = common_device(operands)
    _require_possible(device, dtype, view, _MOST_HEAPS * device.limits.heap_bytes)
    pinned = any(operand.pinned for operand in operands)
    wanted = pinned or (any(operand.texture for operand in operands) and suits_texture(view.shape, dtype.itemsize))
    return _layout(device, dtype, view, wanted and _fits_texture(device, dtype, view.shape), pinned)


class Value:
    """Stored in `memory`, or pending: a `form` to be computed from `operands`. An empty value is neither."""

    __slots__ = ("__weakref__", "cost", "form", "layout", "memory", "operands", "origin", "owner", "pages", "read_at")

    def __init__(
        self, layout: Layout, form: Form | None = None, operands: Sequence[Value | bytes] = (), cost: int = LOAD_COST
    ) -> None:
        self.layout, self.form, self.operands = layout, form, operands
        self.memory: Memory | None = None
        self.owner: ref[Base] = _NOBODY
        self.cost = cost  # Of getting one element, as things stood when the value was recorded.
        self.read_at: object = None  # Where its first reader looked.
        self.pages: dict[int, Any] | None = None  # Stretches that have been downloaded for reading single elements.
        self.origin: Line | None = None  # Kept for a timeline only.

    @property
    def held(self) -> bool:
        return self.owner() is not None

    def store(self, memory: Memory) -> Value:
        self.memory, self.form, self.operands, self.cost = memory, None, (), LOAD_COST
        return self


class Base:
    """What an array and its views share. No two bases point at one value."""

    __slots__ = ("__weakref__", "layout", "value")

    def __init__(self, value: Value) -> None:
        self.layout, self.value = value.layout, value
        value.owner = ref(self)

    def replace(self, value: Value) -> None:
        value.owner, self.value.owner = self.value.owner, _NOBODY
        self.value = value

    @property
    def whole(self) -> Window:
        return self, self.layout.view


Window: TypeAlias = tuple[Base, View]
