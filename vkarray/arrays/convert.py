"""From what users pass to arrays on a device, and from results to what users get."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import graph
from ..device import default_device, find_adapter, open_device, opened
from ..errors import NoKernel, warn_at_user
from ..kernels.common.elements import DTYPES, DType
from ..layout.views import View, copy_order, dense
from .array import VkArray
from .registry import fall_back, load_routines
from .sharing import watch_upload

if TYPE_CHECKING:
    from ..device.logical import Device

_CANONICAL = {variant: dtype for dtype in DTYPES for variant in (dtype, dtype.newbyteorder())}
_KIND_NAMES = {"O": "objects", "S": "strings", "U": "strings", "T": "strings", "M": "dates", "m": "time spans"}


def supported(dtype: DTypeLike) -> DType:
    """The one object that stands for this dtype here, in native byte order."""
    dtype = dtype if isinstance(dtype, np.dtype) else np.dtype(dtype)
    if dtype not in _CANONICAL:
        held = _KIND_NAMES.get(dtype.kind, "records" if dtype.kind == "V" else "extended precision")
        raise TypeError(f"a VkArray holds numbers and booleans, not {held} (dtype {dtype}); keep this data in NumPy")
    return _CANONICAL[dtype]


def device_of(*objects: object, device: object = None) -> Device:
    """The device asked for (by itself, its index or part of its name), or the first array's, or the default."""
    load_routines()
    if isinstance(device, int | str):
        return open_device(find_adapter(str(device)))
    if device is None:
        return next((x.device for x in objects if isinstance(x, VkArray)), None) or default_device()
    for known in opened.values():
        if device is known:
            return known
    raise ValueError(f"device must be an array's device, an index or part of a name, not {device!r}")


def unwrapped(obj: Any) -> Any:
    """The VkArray that an object's `__array__` gives, which NumPy would refuse. Lists and tuples are searched too."""
    if isinstance(obj, list | tuple):
        items = [unwrapped(item) for item in obj]
        return obj if all(map(operator.is_, items, obj)) else tuple(items) if isinstance(obj, tuple) else items
    if isinstance(obj, VkArray | np.ndarray | np.generic) or not hasattr(type(obj), "__array__"):
        return obj
    inner = obj.__array__()
    return inner if isinstance(inner, VkArray) else obj


def host_array(obj: object, dtype: DTypeLike | None = None) -> NDArray[Any]:
    return np.asarray(array_of(obj, dtype))


def array_of(obj: object, dtype: DTypeLike | None = None) -> NDArray[Any] | VkArray:
    """An ndarray of this dtype, unless the object turns out to wrap VkArrays."""
    if isinstance(obj, np.ndarray) and hasattr(obj, "mask"):
        raise TypeError("a VkArray cannot hold a masked array's mask; pass its .filled(value) or its .data")
    try:
        return np.asarray(obj, dtype)
    except ValueError:
        if (inner := unwrapped(obj)) is obj:
            raise
    return as_array(inner, dtype=dtype)


def from_host(host: NDArray[Any], device: Device, storage: str | None, order: str = "K") -> VkArray:
    dtype, view = supported(host.dtype), View(0, host.shape, host.strides)
    axes = None if host.flags.c_contiguous and order != "F" else copy_order(view, order)
    if host.flags.f_contiguous and axes and order != "C":
        axes = list(reversed(range(host.ndim)))
    return VkArray(graph.upload(host, graph.new_layout(device, dtype, dense(host.shape, axes), storage)))


def as_array(obj: object, like: VkArray | None = None, dtype: DTypeLike | None = None) -> VkArray:
    """An argument as an array. One that is uploaded to go with `like` has no say in how results are stored."""
    if isinstance(obj, VkArray):
        return obj if dtype is None else cast(obj, dtype)
    if isinstance(obj, list | tuple) and holds_arrays(obj):
        return np.stack([as_array(item, like, dtype) for item in obj])  # type: ignore[return-value]
    found = array_of(obj, dtype)
    if isinstance(found, VkArray):
        return found
    array = from_host(found, device_of(like), None if like is None else "buffer")
    watch_upload(array._base, obj, found)
    return array


def as_mask(where: object, like: VkArray | None) -> VkArray:
    """The argument `where=`. An array must be boolean already, but lists and numbers count by their truth."""
    if isinstance(where, VkArray | np.ndarray) and where.dtype != bool:
        raise TypeError(f"Cannot cast array data from {where.dtype!r} to dtype('bool') according to the rule 'safe'")
    return as_array(where, like, bool)


def holds_arrays(nested: list[Any] | tuple[Any, ...]) -> bool:
    kinds = set(map(type, nested))
    if VkArray in kinds or kinds.isdisjoint((list, tuple)):
        return VkArray in kinds
    return any(holds_arrays(item) for item in nested if isinstance(item, list | tuple))


def arrays(*objects: object) -> list[VkArray]:
    """Arguments as arrays on one device."""
    like = next((x for x in objects if isinstance(x, VkArray)), None)
    return [as_array(x, like) for x in objects]


def new_array(like: VkArray, shape: tuple[int, ...], dtype: DTypeLike, value: object = 0) -> VkArray:
    """A constant in C order, stored as a result of `like` would be."""
    return VkArray(graph.fill(graph.result_layout([like._base.layout], supported(dtype), dense(shape)), value))


def cast(array: VkArray, dtype: DTypeLike) -> VkArray:
    """The array itself if it has this dtype, or else a converted copy. Imaginary parts go without a warning."""
    dtype = supported(dtype)
    try:
        return array if dtype is array.dtype else VkArray(graph.copy(array._read(), dtype))
    except NoKernel as error:  # `special`, `nn` and the like cast outside any routine.
        reason = str(error)
    source = array.real if dtype.kind not in "cb" else array
    return fall_back(np.ndarray.astype, (source[...], dtype), {}, reason)  # type: ignore[no-any-return]


def warn_if_imaginary_is_lost(source: DType, to: DType) -> None:
    if source.kind == "c" and to.kind not in "cb":
        warn_at_user("Casting complex values to real discards the imaginary part", np.exceptions.ComplexWarning)


def assign(target: VkArray, value: object, *, fusable: bool = False) -> None:
    """`target[...] = value`."""
    if type(value) in (bool, int, float):
        layout = graph.new_layout(target.device, target.dtype, dense(()), "buffer")
        return target._write(graph.fill(layout, value).whole, fusable=fusable)
    if isinstance(value, VkArray):
        itself = (value._base, value._view, value.dtype) == (target._base, target._view, target.dtype)
        if itself and target._writeable:
            return
        warn_if_imaginary_is_lost(value.dtype, target.dtype)
    elif isinstance(value, np.generic):
        value = np.asarray(value).astype(target.dtype)
    base, view = (value if isinstance(value, VkArray) else as_array(value, target, target.dtype))._read()
    surplus = len(view.shape) - target.ndim
    if surplus > 0 and view.shape[:surplus] == (1,) * surplus:
        view = view.indexed([0] * surplus)
    target._write((base, view), fusable=fusable)


def deliver(result: VkArray, out: Any = None, casting: Any = "unsafe") -> Any:
    """Hand over a new result: as it is, as a scalar if it is 0-D, or by writing it to `out`."""
    out = out[0] if isinstance(out, tuple) else out
    if out is None:
        return result._as_scalar()
    if not isinstance(out, VkArray | np.ndarray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    if not np.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(
            f"Cannot cast the result from {result.dtype!r} to {out.dtype!r} according to the rule {casting!r}"
        )
    if isinstance(out, VkArray):
        assign(out, result)
    else:
        out[...] = np.asarray(result)
    return out
