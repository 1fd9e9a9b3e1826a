"""The ways in which an array's values reach the host: Python numbers, text, files, pickles and DLPack."""

from __future__ import annotations

import math
import os
import pickle
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DeviceError
from ..kernels.common.elements import DTYPES, DType
from .registry import ROUTINES


class DLDeviceType(IntEnum):
    CPU = 1
    VULKAN = 7


class VkArray(np.ndarray):
    """NumPy prints an array under the name of its class."""


def is_numeric(dtype: DType) -> bool:
    """Whether a VkArray can hold values of this dtype."""
    return dtype.kind in "biufc" and dtype.newbyteorder("=") in DTYPES


def downloaded(x: Any) -> Any:
    """What NumPy would have had in a VkArray's place: an ndarray or a scalar. Anything else stays as it is."""
    if not isinstance(x, HostAccess):
        return x
    return np.asarray(x)[()] if x._scalar else np.asarray(x)


def _on_host(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(np.asarray(self), name)(*args, **kwargs)

    method.__name__, method.__doc__ = name, f"As `ndarray.{name}`, after a download."
    return method


def _as_number(convert: Callable[[Any], Any]) -> Callable[..., Any]:
    def method(self: Any) -> Any:
        # NumPy refuses by shape and dtype alone, which takes no download to find out.
        return convert(np.asarray(self) if self.size == 1 else np.broadcast_to(self.dtype.type(), self.shape))

    return method


def _of_scalar(name: str) -> Any:
    def attribute(self: Any) -> Any:
        if not (self._scalar and hasattr(self.dtype.type, name)):
            raise AttributeError(f"this {'scalar' if self._scalar else 'array'} of {self.dtype} has no {name!r}")
        return getattr(downloaded(self), name)

    return property(attribute, doc=f"As `{name}` of a NumPy scalar, after a download.")


def _printed_part(array: Any) -> NDArray[Any]:
    """An ndarray that prints like the array. Of a summarised one, only the corners are downloaded."""
    options = np.get_printoptions()
    if array.size <= options["threshold"]:
        return np.asarray(array)
    edge, corners = options["edgeitems"], array
    shown = [np.r_[:edge, n - edge : n] if n > 2 * edge else np.arange(n) for n in array.shape]
    for axis, indices in enumerate(shown):
        corners = corners.take(indices, axis)
    sparse = np.empty(array.shape, array.dtype)  # Pages that are never touched take no memory.
    sparse[np.ix_(*shown)] = np.asarray(corners)
    return sparse


class HostAccess:
    __slots__ = ()
    _scalar: bool
    repr_class: type[NDArray[Any]] = VkArray

    __bool__, __int__, __float__, __complex__ = map(_as_number, (bool, int, float, complex))
    tolist, tobytes, tofile = _on_host("tolist"), _on_host("tobytes"), _on_host("tofile")
    is_integer, as_integer_ratio, hex = map(_of_scalar, ("is_integer", "as_integer_ratio", "hex"))
    bit_count, numerator, denominator = map(_of_scalar, ("bit_count", "numerator", "denominator"))

    def __index__(self: Any) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return int(self)

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        if self.shape:
            raise TypeError("round() takes a 0-D array; use np.round for others")
        return round(self.item()) if ndigits is None else self.round(ndigits)

    def __trunc__(self) -> int:
        return math.trunc(self.item())  # type: ignore[no-any-return]

    def __floor__(self) -> int:
        return math.floor(self.item())  # type: ignore[no-any-return]

    def __ceil__(self) -> int:
        return math.ceil(self.item())  # type: ignore[no-any-return]

    def item(self: Any, *index: Any) -> Any:
        index = index[0] if len(index) == 1 and isinstance(index[0], tuple) else index
        if not index and self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        element = self.ravel()[index] if len(index) == 1 else self[index]
        return np.asarray(element).item()

    def to_numpy(self) -> NDArray[Any]:
        """A download. Libraries such as matplotlib look for this method to tell an array from a list of rows."""
        return np.asarray(self)

    def __sizeof__(self: Any) -> int:
        """Caches and schedulers weigh objects by this. As with an ndarray, a view counts no data."""
        return object.__sizeof__(self) + (self.nbytes if self.base is None else 0)

    def __str__(self) -> str:
        return str(_printed_part(self))

    def __repr__(self: Any) -> str:
        try:
            return repr(downloaded(self) if self._scalar else _printed_part(self).view(self.repr_class))
        except (DeviceError, MemoryError) as error:
            # A pool's worker puts this in its report of a result that it could not pickle, and dies if it raises.
            return f"<VkArray of shape {self.shape} and {self.dtype}, which cannot be read: {error}>"

    def __format__(self: Any, spec: str) -> str:
        return format(downloaded(self) if self._scalar else _printed_part(self), spec)

    def __reduce__(self) -> Any:
        return ROUTINES[np.ndarray.__reduce__](self)

    def dumps(self) -> bytes:
        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        if not isinstance(file, str | os.PathLike):
            return pickle.dump(self, file)
        with open(file, "wb") as opened:
            pickle.dump(self, opened)

    def __dlpack_device__(self: Any) -> tuple[DLDeviceType, int]:
        return DLDeviceType.VULKAN, self.device.adapter.index

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A copy on the host. DLPack has no way to share Vulkan memory between two instances of the driver.

        The standard says that without `dl_device` the capsule should be on the array's own device. But that is how
        `np.from_dlpack(x)` asks, so it gets the copy too. The capsule says where it is, and that it is a copy.
        """
        if dl_device is not None and tuple(dl_device) != (DLDeviceType.CPU, 0):
            raise BufferError(f"a VkArray can be exported to the host only, not to DLPack device {dl_device}")
        if copy is False:
            raise BufferError("exporting a VkArray copies it to the host, which copy=False forbids")
        if stream is not None:
            raise ValueError(f"stream must be None for an export to the host, not {stream!r}")
        return np.asarray(self).__dlpack__(max_version=max_version, copy=True)
