"""The array that a script gets in place of a large ndarray."""

from __future__ import annotations

import inspect
import math
import operator
import sys
from collections.abc import Collection
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import DTypeLike, NDArray

from ..arrays import VkArray, as_array
from ..arrays.flags import Flags
from ..arrays.flat import Flat
from ..caches import cached
from ..graph import LOCK, Base
from ..kernels.common.elements import DType
from ..layout.keys import plain_view
from ..layout.views import View
from . import placement, precision, records
from .buffers import Exporter
from .callers import called_by_library, called_by_script, is_ours, only_copies
from .lending import (
    LENDABLE,
    NUMERIC,
    Args,
    Function,
    Kwargs,
    Placed,
    expose,
    follow,
    lend,
    lent_for,
    needs_loan,
    readable,
    twin,
)
from .mirror import Mirrored, adopted_records, must_stay, visit
from .narrowing import UFUNC_OF
from .placement import NUMBERS, REFUSALS, adopt, as_ndarrays, is_large, is_suited, on_device, on_host, place, settle
from .provenance import own_files
from .shortcuts import at_hand, quickly, repeated, wrote

_BASIC = {int, slice, type(None), type(...), np.int64, np.int32}

_WRITERS = {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}
_DESCRIBERS = {np.iscomplexobj, np.isrealobj, np.ndim, np.result_type, np.shape, np.size}
_EXPORTERS = {np.array2string, np.array_repr, np.array_str, np.save, np.savetxt, np.savez, np.savez_compressed}
# These can return a view of one argument while another is the large array. An upload would cut that view off.
_VIEWERS = {
    np.array_split, np.atleast_1d, np.atleast_2d, np.atleast_3d, np.broadcast_arrays, np.dsplit, np.hsplit, np.ix_,
    np.split, np.vsplit,
}  # fmt: skip
_TABLES = {np.interp: slice(1, 3), np.searchsorted: slice(1), np.take: slice(1)}

_ARITHMETIC = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor", "lshift", "rshift"
_UNARY = {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}
_WRITING_METHODS = {"byteswap", "fill", "partition", "put", "setfield", "sort"}
_VIEW_METHODS = {"diagonal", "ravel", "reshape", "squeeze", "swapaxes", "transpose", "view"}
_HOST_METHODS = {"getfield", "to_device"}
_TABLE_METHODS = {"item", "searchsorted", "take"}
_EXPORTING_METHODS = {"dump", "dumps", "tobytes", "tofile", "tolist"}


def _is_basic(key: Any) -> bool:
    return _BASIC.issuperset(map(type, key)) if type(key) is tuple else type(key) in _BASIC


class _Flags(Flags):
    __slots__ = ()

    @property
    def writeable(self) -> bool:
        return bool(self._array._writeable)

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        """A library that holds the array is bound by this too."""
        array: Any = self._array
        Flags(array).writeable = allowed
        if (lent := lent_for(array)) is not None:
            lent.flags.writeable = allowed


class _Flat(Flat):
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        base: Any = self.base
        return np.array(lend(base).flat, dtype, copy=copy)

    def __setitem__(self, key: Any, values: Any) -> None:
        place(_assign_flat, (self.base, key, values), {}, writes=True, tables=(self.base,))


def _assign_flat(x: Any, key: Any, values: Any) -> None:
    x.flat[key] = values


class ScriptArray(Placed, Exporter):
    """A VkArray whose small results are NumPy's, and which acts as an ndarray of its own memory for libraries."""

    __slots__ = ()
    repr_class = ndarray
    __hash__ = None  # type: ignore[assignment]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance(x, np.ndarray)` holds everywhere but in vkarray."""
        return ScriptArray if is_ours(sys._getframe().f_back) else ndarray

    @property
    def device(self) -> Any:
        return super().device if is_ours(sys._getframe().f_back) else "cpu"

    @property
    def flags(self) -> Flags:
        return _Flags(self)

    @property
    def flat(self) -> Any:
        return lend(self).flat if called_by_library() else _Flat(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        place(setattr, (self, "flat", values), {}, writes=True)

    @property
    def to_numpy(self) -> Any:
        raise AttributeError("'numpy.ndarray' object has no attribute 'to_numpy'")

    def _exported(self, frame: FrameType | None) -> NDArray[Any]:
        return self._for_reading() if only_copies(frame) else lend(self)

    def _for_reading(self) -> NDArray[Any]:
        if self.size < placement.threshold:
            visit(self._base)
        return readable(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(lend(self), dtype, copy=copy)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """From protocol 5 on, a pickle can hand out the array's memory."""
        return (lend(self) if protocol >= 5 else readable(self)).__reduce_ex__(protocol)

    def __reduce__(self) -> Any:
        return readable(self).__reduce__()

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        if refcheck and must_stay(self._base):  # NumPy refuses to move memory that is shared.
            _reform(self, lambda array: array.resize(*shape))
        elif self._dtype.names:
            host = lend(self).copy()
            host.resize(*shape, refcheck=False)
            resized = adopted_records(host, self._base.layout.dtype)
            self._see(resized._base, resized._view, self._dtype)
        elif self._base in precision.narrowed:
            _resize_narrowed(self, shape, refcheck)
        else:
            super().resize(*shape, refcheck=refcheck)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        plain = not kwargs and method == "__call__" and _QUICK.issuperset(map(type, inputs))
        if plain and self.size >= placement.threshold and called_by_script():
            if len(inputs) < 3 and (result := repeated(ufunc, *inputs)) is not None:
                return result
            with suppress(*REFUSALS):
                return quickly(ufunc, inputs)
        function, writes = ufunc if method == "__call__" else getattr(ufunc, method), method == "at" or "out" in kwargs
        if not called_by_script():
            return as_ndarrays(function, inputs, kwargs)
        if method == "at" and type(inputs[0]) is ndarray:
            return _write_to_ndarray(function, inputs, kwargs)
        if all(type(x) is ndarray and is_large(x) for x in kwargs.get("out", [None])):  # It could not stay there.
            return as_ndarrays(function, inputs, kwargs, readable)
        return place(function, inputs, kwargs, writes=writes)

    def __array_function__(self, function: Function, types: Collection[type], args: Args, kwargs: Kwargs) -> Any:
        if not all(issubclass(kind, VkArray | ndarray) for kind in types):
            return NotImplemented
        if function in _DESCRIBERS:
            return on_device(function, args, kwargs)
        if function in _EXPORTERS:
            return as_ndarrays(function, args, kwargs, readable)
        if not called_by_script():
            return as_ndarrays(function, args, kwargs)
        if _needs_host_memory(function, args, kwargs):
            return on_host(function, args, kwargs)
        writes = function in _WRITERS or writes_to_argument(function, args, kwargs)
        return place(function, args, kwargs, writes=writes, tables=args[_TABLES.get(function, slice(0))])

    def _showing(self, view: View, dtype: DType) -> ScriptArray:
        part: ScriptArray = object.__new__(ScriptArray)
        part._base = base = self._base
        part._view, part._dtype, part._key = view, dtype, (base.layout, view) if dtype is base.layout.dtype else None
        part._owner, part._writeable, part._scalar = (
            self if self._owner is None else self._owner,
            self._writeable,
            False,
        )
        return part

    def _field(self, key: Any) -> tuple[View, DType] | None:
        return records.field_of(self._view, self._dtype, key, self._dtype.names) if type(key) is str else None

    def _of_records(self, key: Any) -> Any:
        if sys._getframe(2).f_code.co_filename not in own_files and called_by_library(2):
            return as_ndarrays(operator.getitem, (self, key), {})
        if type(base := self._base) is Mirrored and type(key) is int and len(self._view.shape) == 1:
            return base.mirror.view(self._view, self._dtype, self._writeable)[key]
        if field := self._field(key):
            return self._showing(*field)
        view = plain_view(self._view, key)
        return self._showing(view, self._dtype) if view and view.shape else on_host(operator.getitem, (self, key), {})

    def __getitem__(self, key: Any) -> Any:
        base = self._base
        if type(base) is Base and self._key and sys._getframe(1).f_code.co_filename in own_files:
            view = plain_view(self._view, key)
            if view and view[1]:
                return self._showing(view, self._dtype)
        elif self._key is None and self._dtype.names:
            return self._of_records(key)
        if not _is_basic(key):
            if called_by_library():
                return as_ndarrays(operator.getitem, (self, key), {})
            return place(operator.getitem, (self, key), {}, tables=(self,))
        if type(base) is Mirrored:
            found = base.mirror.view(self._view, self._dtype, self._writeable)[key]
            if type(found) is not ndarray or placement.forked or called_by_library():
                return found
            if type(key) is int:  # A row, as in a loop over particles.
                offset, shape, strides = self._view
                row = self._showing(View(offset + key % shape[0] * strides[0], shape[1:], strides[1:]), self._dtype)
                base.mirror.remember(row._view, row._dtype, row._writeable, found)
                return row
        elif called_by_library():
            return lend(self)[key]
        plain = twin(self)
        try:
            result = settle(plain[key], [(self, plain)])
        except REFUSALS:
            result = None
        if type(result) is ScriptArray:
            return result
        visit(base)
        return on_device(operator.getitem, (self, key), {}) if result is None else precision.widened(result, base)

    def __setitem__(self, key: Any, value: Any) -> None:
        with LOCK:
            base: Any = self._base
            if type(base) is Mirrored and _is_basic(key) and (host := at_hand(value)) is not None:
                base.mirror.view(self._view, self._dtype, self._writeable)[key] = host
                return
            if type(base) is Mirrored and type(value) is tuple and _is_basic(key) and not needs_loan([value]):
                base.mirror.view(self._view, self._dtype, self._writeable)[key] = value
                return
            caller = sys._getframe().f_back
            where = caller and (id(caller.f_code), caller.f_lasti)
            if type(base) is Base and self._key and not precision.enabled and wrote(self, key, value, where):
                return
        if field := self._field(key):
            self._showing(*field)[...] = value
        else:
            place(operator.setitem, (self, key, value), {}, writes=True, tables=(self,), where=where)

    def __deepcopy__(self, memo: object = None) -> Any:
        return self.copy("K")

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __iter__(self) -> Any:
        if called_by_library() or (self._dtype.names and self.ndim == 1):
            return iter(lend(self))
        return map(self.__getitem__, range(len(self))) if self.shape else super().__iter__()


_QUICK = {*NUMBERS, ScriptArray}


def _needs_host_memory(function: Function, args: Args, kwargs: Kwargs) -> bool:
    """Whether the call writes to an ndarray, or makes a view that the device could not give."""
    if function in _WRITERS:
        return not args or type(args[0]) is ndarray
    if function in _VIEWERS or (function is np.meshgrid and not kwargs.get("copy", True)):
        return ndarray in map(type, args[:1] if function.__name__.endswith("split") else args)
    return function is np.lib.stride_tricks.sliding_window_view and bool(kwargs.get("writeable"))


def _reform(x: ScriptArray, change: Function) -> None:
    """Change an array's form in place, through the ndarray that stands for it."""
    array = lend(x)
    change(array)
    follow(x, array)


def _resize_narrowed(x: ScriptArray, shape: Args, refcheck: bool) -> None:
    """The routine must see the device's dtype, so it gets a twin. It would count the array itself as a view of that."""
    with LOCK:
        plain = twin(x)
        del x._base
        try:
            plain.resize(*shape, refcheck=refcheck)
        finally:
            precision.narrowed.add(plain._base)
            x._see(plain._base, plain._view, plain._dtype)


def _write_to_ndarray(at: Function, args: Args, kwargs: Kwargs) -> None:
    """`np.add.at(counts, indices, 1)`: the small destination travels, rather than the large indices."""

    def routine(destination: NDArray[Any], *others: Any) -> None:
        copy = as_array(destination)
        at(copy, *others)
        destination[...] = copy

    if is_large(args[0]) or not is_suited(args, kwargs):
        on_host(at, args, kwargs)
    else:
        on_device(at, args, kwargs, routine=routine, writes=True)


def writes_to_argument(function: Function, args: Args, kwargs: Kwargs) -> bool:
    """By `out`, given by name or by position, or because `nan_to_num` was told not to copy."""
    position = _position_of_out(function)
    out = args[position] if position < len(args) else kwargs.get("out")
    return out is not None or (function is np.nan_to_num and not kwargs.get("copy", args[1:2] != (False,)))


@cached(1024)
def _position_of_out(function: Function) -> int:
    try:
        names = [p.name for p in inspect.signature(function).parameters.values() if p.kind < p.VAR_POSITIONAL]
        return names.index("out")
    except ValueError:
        return sys.maxsize


def _binary(function: Function, *, reflected: bool = False, writes: bool = False) -> Function:
    ufunc = None if writes or function in (operator.pow, operator.matmul, divmod) else UFUNC_OF.get(function)

    def method(self: ScriptArray, other: Any) -> Any:
        # Loops spend their host time here, so the plainest cases skip `place`.
        if math.prod(self._view[1]) < placement.threshold:
            with LOCK:
                first, second = at_hand(self), at_hand(other)
                if first is not None and second is not None:
                    box = [function(second, first) if reflected else function(first, second)]
                    return self if writes else adopt(box)
        elif sys._getframe(1).f_code.co_filename not in own_files and called_by_library():
            return as_ndarrays(function, (other, self) if reflected else (self, other), {})
        elif type(other) in _QUICK:
            result = ufunc and (repeated(ufunc, other, self) if reflected else repeated(ufunc, self, other))
            if result is not None:
                return result
            try:
                return quickly(function, (other, self) if reflected else (self, other))
            except REFUSALS:
                pass
        return place(function, (other, self) if reflected else (self, other), {}, writes=writes)

    return method


def _unary(function: Function, ufunc: np.ufunc) -> Function:
    def method(self: ScriptArray) -> Any:
        if called_by_library():
            return function(lend(self))
        result = repeated(ufunc, self) if self.size >= placement.threshold else None
        return place(function, (self,), {}) if result is None else result

    return method


def _is_device_dtype(x: Any) -> bool:
    """False for a class of arrays too, which `view` takes in a dtype's place."""
    return x is None or (not (isinstance(x, type) and issubclass(x, ndarray)) and np.dtype(x) in NUMERIC)


@cached(256)
def method_caller(name: str) -> Function:
    def call(x: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(x, name)(*args, **kwargs)

    call.__name__ = name
    return call


def _method(name: str) -> Function:
    call = method_caller(name)

    def method(self: ScriptArray, /, *args: Any, **kwargs: Any) -> Any:
        args = (self, *args)
        if name in _EXPORTING_METHODS:
            return as_ndarrays(call, args, kwargs, readable)
        if called_by_library():
            return as_ndarrays(call, args, kwargs)
        if name == "view" and not all(map(_is_device_dtype, (*args[1:], *kwargs.values()))):
            return as_ndarrays(call, args, kwargs)
        if name in _HOST_METHODS or not hasattr(VkArray, name):
            return on_host(call, args, kwargs)
        if name in _VIEW_METHODS:
            return on_device(call, args, kwargs)
        writes = name in _WRITING_METHODS or writes_to_argument(getattr(ndarray, name), args, kwargs)
        return place(call, args, kwargs, writes=writes, tables=args[: name in _TABLE_METHODS])

    method.__name__ = name
    return method


def _part(name: str) -> property:
    def get(x: Any) -> Any:
        return getattr(x, name)

    def assign(self: ScriptArray, value: Any) -> None:
        place(setattr, (self, name, value), {}, writes=True)

    return property(lambda self: get(lend(self)) if called_by_library() else on_device(get, (self,), {}), assign)


def _form(name: str) -> property:
    """`shape`, `dtype` or `strides`. A library that holds the array sees a new one too."""

    def assign(self: ScriptArray, value: Any) -> None:
        if name == "shape" and lent_for(self) is None:
            vars(VkArray)[name].fset(self, value)
        else:
            _reform(self, lambda array: setattr(array, name, value))

    return property(precision.seen_dtype if name == "dtype" else vars(VkArray)[name].fget, assign)


def _of_ndarray(name: str, convert: Function) -> property:
    return property(lambda self: getattr(convert(self), name))


def _members() -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name in _ARITHMETIC:
        function = getattr(operator, f"__{name}__")
        members[f"__{name}__"], members[f"__r{name}__"] = _binary(function), _binary(function, reflected=True)
        members[f"__i{name}__"] = _binary(getattr(operator, f"__i{name}__"), writes=True)
    members |= {f"__{name}__": _binary(getattr(operator, name)) for name in ["lt", "le", "gt", "ge", "eq", "ne"]}
    members |= {f"__{name}__": _unary(getattr(operator, name), ufunc) for name, ufunc in _UNARY.items()}
    members |= {"__divmod__": _binary(divmod), "__rdivmod__": _binary(divmod, reflected=True)}
    public = [name for name, member in vars(ndarray).items() if name[0] != "_" and callable(member)]
    members |= {name: _method(name) for name in [*public, "__copy__"] if name not in ("resize", "setflags")}
    members |= {name: _part(name) for name in ["T", "mT", "real", "imag"]}
    members |= {name: _form(name) for name in ["shape", "dtype", "strides"]}
    members |= {name: _of_ndarray(name, lend) for name in ["data", "__dlpack__", "__dlpack_device__"]}
    members |= {name: _of_ndarray(name, expose) for name in ["ctypes", "__array_interface__"]}
    members["__array_namespace__"] = staticmethod(np.empty(0).__array_namespace__)
    return members


for _name, _member in _members().items():
    setattr(ScriptArray, _name, _member)
Placed.kind = ScriptArray
LENDABLE.add(ScriptArray)
