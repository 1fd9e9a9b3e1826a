"""The array: a view of a base, and the protocols through which NumPy hands its calls over."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Collection, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import graph
from ..graph import Base, Window
from ..kernels.elements import DType
from ..layout.keys import plain_view
from ..layout.views import Shape, View
from .host import HostAccess
from .methods import Methods
from .operators import PLAIN, Operators, call_plainly
from .registry import dispatch

if TYPE_CHECKING:
    from ..device.logical import Device

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class VkArray(Operators, Methods, HostAccess):
    """An array on a Vulkan device. Make one with `asarray` or another creation function, and pass it to NumPy."""

    __slots__ = ("__weakref__", "_base", "_dtype", "_owner", "_scalar", "_view", "_writeable")
    __module__ = "vkarray"
    __array_priority__ = 50

    def __init__(self, base: Base, scalar: bool = False) -> None:
        self._base, self._view, self._dtype = base, base.layout.view, base.layout.dtype
        self._owner: VkArray | None = None
        self._writeable = True
        self._scalar = scalar  # It stands for a NumPy scalar: hashable, and never changed in place.

    def _as_scalar(self) -> VkArray:
        """Mark a new result as one for which NumPy returns a scalar, if it is 0-D."""
        self._scalar = not self._view.shape
        return self

    def _with_view(self, view: View, *, writeable: bool = True, dtype: DType | None = None) -> VkArray:
        """Another view of the same base. It counts in elements of its dtype."""
        if self._scalar:
            return self._detached()._with_view(view, writeable=writeable, dtype=dtype)
        array = VkArray(self._base)
        array._view, array._dtype = view, self._dtype if dtype is None else dtype
        array._owner, array._writeable = self if self._owner is None else self._owner, writeable and self._writeable
        return array

    def _detached(self) -> VkArray:
        """A copy, whose axes keep their order in memory."""
        return VkArray(graph.copy(self._read()))

    def _read(self) -> Window:
        window = self._base, self._view
        return window if self._dtype is self._base.layout.dtype else graph.read_as(window, self._dtype)

    def _write(self, source: Window, *, fusable: bool = False) -> None:
        if not self._writeable:
            raise ValueError("assignment destination is read-only")
        if self._dtype is self._base.layout.dtype:
            graph.write((self._base, self._view), source, fusable=fusable)
        else:
            graph.write_as((self._base, self._view), self._dtype, source)

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def shape(self) -> Shape:
        return self._view.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        reshaped = self.reshape(shape)
        if reshaped._base is not self._base:
            raise AttributeError("Incompatible shape for in-place modification. Use `.reshape()` to make a copy.")
        self._view = reshaped._view

    @property
    def ndim(self) -> int:
        return len(self._view.shape)

    @property
    def size(self) -> int:
        return math.prod(self._view.shape)

    @property
    def itemsize(self) -> int:
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def strides(self) -> Shape:
        """In bytes, as NumPy would have them. They decide what aliases, even in a texture."""
        return tuple(stride * self.itemsize for stride in self._view.strides)

    @property
    def base(self) -> VkArray | None:
        return self._owner

    @property
    def flags(self) -> Flags:
        return Flags(self)

    @property
    def device(self) -> Device:
        return self._base.layout.device

    @property
    def storage(self) -> str:
        """Either "texture" or "buffer"."""
        return "texture" if self._base.layout.texture else "buffer"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[VkArray]:
        if not self.shape:
            raise TypeError("iteration over a 0-d array")
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> VkArray:
        view = plain_view(self._view, key)
        if view and view.shape:
            return self._with_view(view)
        return dispatch(operator.getitem, self, key)  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Any) -> None:
        alike = type(value) is VkArray and value._dtype is self._dtype is self._base.layout.dtype
        region = plain_view(self._view, key) if alike and self._writeable and not self._scalar else None
        if not region or region.shape != value._view.shape:
            dispatch(operator.setitem, self, key, value)
        elif (value._base, value._view) != (self._base, region):  # `a[key] += b` ends by assigning a view to itself.
            graph.write((self._base, region), value._read())

    def __hash__(self) -> int:
        if not self._scalar:
            raise TypeError("unhashable type: 'vkarray.VkArray'")
        return hash(self.item())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a VkArray lives on its device, so an ndarray of it is always a copy; drop copy=False")
        return np.asarray(graph.download(self._read()), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        if not kwargs and method == "__call__" and not ufunc.signature and _PLAIN.issuperset(map(type, inputs)):
            return call_plainly(ufunc, VkArray, inputs)
        for x in (*inputs, *kwargs.get("out", ())):
            if getattr(type(x), "__array_ufunc__", _OF_NDARRAY) not in (_OF_NDARRAY, VkArray.__array_ufunc__):
                return NotImplemented
        if ufunc.signature and method == "__call__":
            return dispatch(ufunc, *inputs, **kwargs)
        return dispatch(getattr(np.ufunc, method), ufunc, *inputs, **kwargs)

    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if len(types) > 1 and not all(issubclass(kind, VkArray | np.ndarray) for kind in types):
            return NotImplemented
        return dispatch(function, *args, **kwargs)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"array API version {api_version!r} is not one of {', '.join(API_VERSIONS)}")
        return sys.modules["vkarray"]


_PLAIN = PLAIN | {VkArray}
_OF_NDARRAY = np.ndarray.__array_ufunc__


class Flags:
    """What `ndarray.flags` tells. Only `writeable` can be set."""

    __slots__ = ("_array",)
    _NAMES = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED", "WRITEBACKIFCOPY")
    aligned, writebackifcopy = True, False

    def __init__(self, array: VkArray) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return self._array._view.c_contiguous

    @property
    def f_contiguous(self) -> bool:
        return self._array._view.f_contiguous

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.c_contiguous or self.f_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def carray(self) -> bool:
        return self.writeable and self.c_contiguous

    @property
    def farray(self) -> bool:
        return self.writeable and self.fnc

    @property
    def behaved(self) -> bool:
        return self.writeable

    @property
    def owndata(self) -> bool:
        return self._array._owner is None

    @property
    def writeable(self) -> bool:
        return self._array._writeable

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        owner, view = self._array._owner, self._array._view
        if allowed and owner is not None and (not owner._writeable or view.may_overlap_itself):
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        self._array._writeable = bool(allowed)

    def _attribute(self, key: str) -> str:
        name = next((name for name in self._NAMES if name[0] == key), key).lower()
        if not key.isupper() or not hasattr(self, name):
            raise KeyError(f"unknown flag {key!r}")
        return name

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, self._attribute(key)))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, self._attribute(key), value)

    def __repr__(self) -> str:
        return "".join(f"  {name} : {self[name]}\n" for name in self._NAMES)
