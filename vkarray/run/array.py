"""The array that a script gets in place of a large ndarray."""

from __future__ import annotations

import inspect
import operator
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import DTypeLike, NDArray

from ..arrays import VkArray, as_array
from ..graph import LOCK
from ..layout.views import View
from . import placement
from .imports import own_files
from .mirror import Mirrored, visit, visits
from .placement import (
    REFUSALS,
    Args,
    Function,
    Kwargs,
    Placed,
    adopt,
    is_large,
    is_suited,
    on_device,
    on_host,
    place,
    settle,
    twin,
)  # fmt: skip

_NUMBERS = {bool, int, float, complex, np.float64, np.float32, np.complex128, np.int64}
_BASIC = {int, slice, type(None), type(...), np.int64, np.int32}

_WRITERS = {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}
_DESCRIBERS = {np.iscomplexobj, np.isrealobj, np.ndim, np.result_type, np.shape, np.size}
_EXPORTERS = {np.array2string, np.array_repr, np.array_str, np.save, np.savetxt, np.savez, np.savez_compressed}
_TABLES = {np.interp: slice(1, 3), np.searchsorted: slice(1), np.take: slice(1)}

_ARITHMETIC = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor", "lshift", "rshift"
_WRITING_METHODS = {"byteswap", "fill", "partition", "put", "setfield", "sort"}
_VIEW_METHODS = {"diagonal", "ravel", "reshape", "squeeze", "swapaxes", "transpose", "view"}
_TABLE_METHODS = {"item", "searchsorted", "take"}
_EXPORTING_METHODS = {"dump", "dumps", "tobytes", "tofile", "tolist"}


def _called_by_script() -> bool:
    """Whether the caller's caller is the script's own code, or the stand-in for a NumPy function that it called."""
    frame = sys._getframe(1).f_back
    return frame is not None and (frame.f_code.co_filename in own_files or frame.f_globals is _wrappers())


def _wrappers() -> dict[str, Any]:
    return vars(sys.modules[f"{__package__}.namespace"])


def _at_hand(x: Any) -> Any:
    """A number or a small array as NumPy takes it, if it is on the host. Otherwise None."""
    if type(x) is ScriptArray:
        base = x._base
        x = base.mirror.view(x._view, x._dtype, x._writeable) if type(base) is Mirrored else None
    return x if type(x) in _NUMBERS or (type(x) is ndarray and x.size < placement.threshold) else None


def _is_basic(key: Any) -> bool:
    return _BASIC.issuperset(map(type, key)) if type(key) is tuple else type(key) in _BASIC


class ScriptArray(Placed):
    """A VkArray whose small results are NumPy's, and which libraries take for any other array-like."""

    __slots__ = ()
    repr_class = ndarray
    __hash__ = None  # type: ignore[assignment]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance(x, np.ndarray)` holds in the script, and in pandas, which takes no other mask in `df[mask]`.
        Most libraries would take it as leave to skip `np.asarray`."""
        frame = sys._getframe().f_back
        if frame and (
            frame.f_code.co_filename in own_files or frame.f_globals.get("__name__", "").startswith("pandas.")
        ):
            return ndarray
        return ScriptArray

    @property
    def __array_namespace__(self) -> Any:
        raise AttributeError("under `vkarray run`, libraries compute in NumPy")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.size < placement.threshold:
            visit(self._base)
        if copy is False or (self._shares_with_host() and (not copy or type(self._base) is Mirrored)):
            return np.array(self._mirror_view()[...], dtype, copy=copy)
        return np.asarray(twin(self), dtype)

    def __buffer__(self, flags: int) -> memoryview:
        return self._mirror_view().data

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.__array__().__reduce_ex__(protocol)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        plain = not kwargs and method == "__call__" and _QUICK.issuperset(map(type, inputs))
        if plain and self.size >= placement.threshold and _called_by_script():
            with suppress(*REFUSALS):
                return _quickly(ufunc, inputs)
        function, writes = ufunc if method == "__call__" else getattr(ufunc, method), method == "at" or "out" in kwargs
        if method == "at" and type(inputs[0]) is ndarray:
            return _write_to_ndarray(function, inputs, kwargs)
        if writes or _called_by_script():
            return place(function, inputs, kwargs, writes=writes)
        return on_host(function, inputs, kwargs)

    def __array_function__(self, function: Function, types: Collection[type], args: Args, kwargs: Kwargs) -> Any:
        if not all(issubclass(kind, VkArray | ndarray) for kind in types):
            return NotImplemented
        if function in _DESCRIBERS:
            return on_device(function, args, kwargs)
        if function in _WRITERS and args and type(args[0]) is ndarray:
            return on_host(function, args, kwargs)
        writes = function in _WRITERS or _writes_to_argument(function, args, kwargs)
        if function in _EXPORTERS or not _called_by_script():
            return on_host(function, args, kwargs, writes=writes)
        return place(function, args, kwargs, writes=writes, tables=args[_TABLES.get(function, slice(0))])

    def __getitem__(self, key: Any) -> Any:
        if not _is_basic(key):
            return place(operator.getitem, (self, key), {}, tables=(self,))
        base = self._base
        if type(base) is Mirrored:
            found = base.mirror.view(self._view, self._dtype, self._writeable)[key]
            if type(found) is not ndarray or placement.forked:
                return found
            if type(key) is int:  # A row, as in a loop over particles.
                offset, shape, strides = self._view
                row: ScriptArray = twin(self, ScriptArray)
                row._view = View(offset + key % shape[0] * strides[0], shape[1:], strides[1:])
                row._owner = self if self._owner is None else self._owner
                base.mirror.remember(row._view, row._dtype, row._writeable, found)
                return row
        plain = twin(self)
        try:
            result = settle(plain[key], [(self, plain)])
        except REFUSALS:
            result = None
        if type(result) is not ScriptArray:
            visit(base)
        return on_device(operator.getitem, (self, key), {}) if result is None else result

    def __setitem__(self, key: Any, value: Any) -> None:
        with LOCK:
            base: Any = self._base
            if type(base) is Mirrored and _is_basic(key) and (host := _at_hand(value)) is not None:
                base.mirror.view(self._view, self._dtype, self._writeable)[key] = host
                return
        place(operator.setitem, (self, key, value), {}, writes=True, tables=(self,))

    def __deepcopy__(self, memo: object = None) -> Any:
        return self.copy("K")

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self))) if self.shape else super().__iter__()


_QUICK = {*_NUMBERS, ScriptArray}


def _quickly(function: Function, operands: Args) -> Any:
    """`on_device`, for arrays and numbers alone."""
    twins, pairs = [], []
    for x in operands:
        if type(x) is ScriptArray:
            visits.pop(id(x._base), None)
            pairs.append((x, twin(x)))
        twins.append(pairs[-1][1] if type(x) is ScriptArray else x)
    return settle(function(*twins), pairs)


def _write_to_ndarray(at: Function, args: Args, kwargs: Kwargs) -> None:
    """`np.add.at(counts, indices, 1)`: the small destination travels, rather than the large indices."""

    def routine(destination: NDArray[Any], *others: Any) -> None:
        copy = as_array(destination)
        at(copy, *others)
        destination[...] = copy

    if is_large(args[0]) or not is_suited(args, kwargs):
        on_host(at, args, kwargs)
    else:
        on_device(at, args, kwargs, routine=routine)


def _writes_to_argument(function: Function, args: Args, kwargs: Kwargs) -> bool:
    """By `out`, given by name or by position, or because `nan_to_num` was told not to copy."""
    position = _position_of_out(function)
    out = args[position] if position < len(args) else kwargs.get("out")
    return out is not None or (function is np.nan_to_num and not kwargs.get("copy", args[1:2] != (False,)))


@cache
def _position_of_out(function: Function) -> int:
    try:
        names = [p.name for p in inspect.signature(function).parameters.values() if p.kind < p.VAR_POSITIONAL]
        return names.index("out")
    except ValueError:
        return sys.maxsize


def _binary(function: Function, *, reflected: bool = False, writes: bool = False) -> Function:
    def method(self: ScriptArray, other: Any) -> Any:
        # Loops spend their host time here, so the two plainest cases skip `place`.
        if self.size < placement.threshold:
            with LOCK:
                first, second = _at_hand(self), _at_hand(other)
                if first is not None and second is not None:
                    box = [function(second, first) if reflected else function(first, second)]
                    return self if writes else adopt(box)
        elif type(other) in _QUICK:
            try:
                return _quickly(function, (other, self) if reflected else (self, other))
            except REFUSALS:
                pass
        return place(function, (other, self) if reflected else (self, other), {}, writes=writes)

    return method


def _unary(function: Function) -> Function:
    return lambda self: place(function, (self,), {})


def _method(name: str) -> Function:
    def call(x: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(x, name)(*args, **kwargs)

    def method(self: ScriptArray, /, *args: Any, **kwargs: Any) -> Any:
        args = (self, *args)
        writes = name in _WRITING_METHODS or _writes_to_argument(getattr(ndarray, name), args, kwargs)
        if name == "view" and any(isinstance(x, type) and issubclass(x, ndarray) for x in (*args, *kwargs.values())):
            return self._mirror_view().view(*args[1:], **kwargs)
        if name in _EXPORTING_METHODS or not hasattr(VkArray, name):
            return on_host(call, args, kwargs, writes=writes)
        if name in _VIEW_METHODS:
            return on_device(call, args, kwargs)
        return place(call, args, kwargs, writes=writes, tables=args[: name in _TABLE_METHODS])

    call.__name__ = method.__name__ = name
    return method


def _part(name: str) -> property:
    def get(x: Any) -> Any:
        return getattr(x, name)

    def assign(self: ScriptArray, value: Any) -> None:
        place(setattr, (self, name, value), {}, writes=True)

    return property(lambda self: on_device(get, (self,), {}), assign)


def _on_mirror(name: str) -> Function:
    return lambda self: getattr(self._mirror_view(), name)


def _members() -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name in _ARITHMETIC:
        function = getattr(operator, f"__{name}__")
        members[f"__{name}__"], members[f"__r{name}__"] = _binary(function), _binary(function, reflected=True)
        members[f"__i{name}__"] = _binary(getattr(operator, f"__i{name}__"), writes=True)
    members |= {f"__{name}__": _binary(getattr(operator, name)) for name in ["lt", "le", "gt", "ge", "eq", "ne"]}
    members |= {f"__{name}__": _unary(getattr(operator, name)) for name in ["neg", "pos", "abs", "invert"]}
    members |= {"__divmod__": _binary(divmod), "__rdivmod__": _binary(divmod, reflected=True)}
    public = [name for name, member in vars(ndarray).items() if name[0] != "_" and callable(member)]
    members |= {name: _method(name) for name in [*public, "__copy__"] if name not in ("resize", "setflags")}
    members |= {name: _part(name) for name in ["T", "mT", "real", "imag"]}
    members |= {name: property(_on_mirror(name)) for name in ["ctypes", "data"]}
    return members


for _name, _member in _members().items():
    setattr(ScriptArray, _name, _member)
Placed.kind = ScriptArray
