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
from ..graph import Base, Layout, Window
from ..graph.backlog import backlog
from ..graph.evaluation import select_unsized
from ..kernels.common.elements import DType
from ..layout.keys import plain_view
from ..layout.views import Shape, View
from .flags import Flags
from .host import HostAccess, is_numeric
from .methods import Methods
from .operators import PLAIN, Operators, call_into, call_plainly, refuse_concatenation
from .registry import ROUTINES, dispatch
from .repeats.shortcuts import constant, whole_array
from .sharing import may_write_to_download

if TYPE_CHECKING:
    from ..device.logical import Device

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_blank = object.__new__


class VkArray(Operators, Methods, HostAccess):
    """An array on a Vulkan device. Make one with `asarray` or another creation function, and pass it to NumPy."""

    __slots__ = ("__weakref__", "_base", "_dtype", "_key", "_owner", "_scalar", "_view", "_writeable")
    __module__ = "vkarray"
    __array_priority__ = 50

    def __init__(self, base: Base, scalar: bool = False) -> None:
        self._base, self._view, self._dtype = base, base.layout.view, base.layout.dtype
        # What calls on it are remembered by: the layout of a whole base, or that and a view. None has no short cuts.
        self._key: Layout | tuple[Layout, View] | None = base.layout
        self._owner: VkArray | None = None
        self._writeable = True
        self._scalar = scalar  # It stands for a NumPy scalar: hashable, and never changed in place.

    if not TYPE_CHECKING:  # To a type checker, it would make any attribute valid.

        def __getattr__(self, name):
            """A selection has no base or view until one is asked for. See `selections.py`."""
            if name in ("_base", "_view"):
                with graph.LOCK:
                    select_unsized()
                    if unsized := backlog.unsized.get(id(self)):
                        unsized.select({})
            return object.__getattribute__(self, name)

    def _see(self, base: Base, view: View, dtype: DType) -> None:
        """The only way to change these three."""
        self._key = None
        self._base, self._view, self._dtype = base, view, dtype
        if dtype is base.layout.dtype:
            self._key = base.layout if view is base.layout.view else (base.layout, view)

    def _as_scalar(self) -> VkArray:
        """Mark a new result as one for which NumPy returns a scalar, if it is 0-D."""
        self._scalar = not self._view.shape
        return self

    def _with_view(self, view: View, *, writeable: bool = True, dtype: DType | None = None) -> VkArray:
        """Another view of the same base. It counts in elements of its dtype."""
        if self._scalar:
            return self._detached()._with_view(view, writeable=writeable, dtype=dtype)
        array = _blank(VkArray)
        array._base = base = self._base
        array._dtype = dtype = self._dtype if dtype is None else dtype
        array._view, array._key = view, (base.layout, view) if dtype is base.layout.dtype else None
        array._owner = self if (owner := self._owner) is None else owner
        array._writeable, array._scalar = writeable and self._writeable, False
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
        self._see(self._base, reshaped._view, self._dtype)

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
        if view and view[1]:
            return self._with_view(view)
        if view and self._key and key is not ... and (type(key) is int or ... not in key):
            return whole_array(VkArray, graph.copy((self._base, view)), True)  # type: ignore[no-any-return]
        return ROUTINES[operator.getitem](self, key)  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Any) -> None:
        is_plain = self._key and self._writeable and not self._scalar
        region = plain_view(self._view, key) if is_plain else None
        if region and type(value) is VkArray and value._key and value._dtype is self._dtype:
            base, view = source = value._base, value._view
            if view[1] == region[1] or not view[1]:
                if base is not self._base or view != region:  # `a[key] += b` ends by assigning a view to itself.
                    graph.write((self._base, region), source)
                return
        elif region and (number := constant(value, self._base.layout)):
            return graph.write((self._base, region), number.whole)
        ROUTINES[operator.setitem](self, key, value)

    def __hash__(self) -> int:
        if not self._scalar:
            raise TypeError("unhashable type: 'vkarray.VkArray'")
        return hash(self.item())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a VkArray lives on its device, so an ndarray of it is always a copy; drop copy=False")
        caller = sys._getframe().f_back
        writeable = caller is None or may_write_to_download(self, caller)
        host = np.asarray(graph.download(self._read()), dtype)
        if not writeable:
            host.flags.writeable = False
        return host

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        """A result that was made from this array, on the same device."""
        if not isinstance(array, VkArray | np.ndarray):
            raise TypeError(f"__array_wrap__ takes an array, not {type(array).__name__}")
        if not is_numeric(array.dtype):
            return array[()] if return_scalar else array
        wrapped = dispatch(np.asarray, array, device=self.device)
        return wrapped[()] if return_scalar and not wrapped.ndim else wrapped

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        if method == "__call__" and not ufunc.signature and _PLAIN.issuperset(map(type, inputs)):
            if not kwargs:
                return call_plainly(ufunc, VkArray, inputs)
            out = kwargs["out"][0] if len(kwargs) == ufunc.nout == 1 and "out" in kwargs else None
            if (
                type(out) is VkArray
                and out._writeable
                and VkArray in map(type, inputs)
                and call_into(ufunc, inputs, out)
            ):
                return out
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
        routine = ROUTINES.get(function)
        return routine(*args, **kwargs) if routine else dispatch(function, *args, **kwargs)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"array API version {api_version!r} is not one of {', '.join(API_VERSIONS)}")
        return sys.modules["vkarray"]


refuse_concatenation(VkArray)
_PLAIN = PLAIN | {VkArray}
_OF_NDARRAY = np.ndarray.__array_ufunc__
