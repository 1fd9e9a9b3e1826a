"""What an expression calls while its site is hot, for each operation: `finish(site, operate(site, "sub", a, b)())`.

A step returns a call that is ready to be made. Where it has nothing to add, that is compiled code, so that whatever it
calls finds the script's frame above its own. Otherwise it has made a large result on the device, or left a small one
there. Such a `Kept` passes from step to step only, and becomes NumPy's own wherever anything else is to get it.
"""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy import ndarray

from ..arrays import VkArray
from ..arrays.registry import routine_for
from ..graph import LOCK, Base
from ..graph.backlog import backlog
from . import mirror, namespace, placement, precision
from .array import ScriptArray, method_caller, writes_to_argument
from .growth import ARRAYS, GROWING, grown, growth
from .hooks import callee, holder, product
from .lending import NUMERIC, Args, Function, Kwargs, needs_loan, twin
from .mirror import Mirrored
from .narrowing import NeedsNumPy
from .placement import IN_PLACE, REFUSALS, is_large, is_suited, settle
from .provenance import DISPATCHER, UFUNCS
from .scipy_calls import real_transform
from .sites import SITES, Site
from .sparse_products import scaled, sparse_product, unwrapped
from .syntax import FOLLOWED, LONGEST_DISPLAY

__all__ = ["SITES", "bind", "call", "fetch", "finish", "index", "key", "operate", "scale", "store", "update"]

Ready: TypeAlias = Callable[[], Any]

_OPERATORS = vars(operator)
_SCALARS = {bool, int, float, complex, *(dtype.type for dtype in NUMERIC)}
_PASSIVE = {"ignore", "warn"}  # Under any other error state, NumPy must see the small operations.
_JOINERS = {"column_stack", "concatenate", "hstack", "stack", "vstack"}  # They take a list item by item.
_FEW = 4096  # Elements, whose download takes no longer than the wait.
_OLDEST = 32  # Small operations in a row, after which the host takes a value over.

key = np.s_

_ages: WeakKeyDictionary[Base, int] = WeakKeyDictionary()  # Of the small arrays that variables have been bound to.


class Kept:
    """A small result on the device. If it comes from small operands, `again` computes it in NumPy."""

    __slots__ = ("again", "age", "array")

    def __init__(self, array: VkArray, again: tuple[Function, Args, Kwargs] | None = None, age: int = 0) -> None:
        self.array, self.again, self.age = array, again, age

    def __getattr__(self, name: str) -> Any:
        return Kept(self.array.T, (getattr, (self, name), {}), self.age) if name == "T" else _Method(self, name)


class _Method(NamedTuple):
    receiver: Kept
    name: str


_ON_DEVICE = {ScriptArray, Kept}
_OPERANDS = {*_SCALARS, *ARRAYS, Kept}


def _is_display(x: Any) -> bool:
    return (type(x) is tuple or type(x) is list) and len(x) <= LONGEST_DISPLAY


def _each(convert: Function, x: Any) -> Any:
    """Of a short list or tuple, the items are converted."""
    if not _is_display(x):
        return convert(x)
    items = [*map(convert, x)]
    return x if all(map(operator.is_, items, x)) else type(x)(items)


def _items(args: Any) -> list[Any]:
    return [item for x in args for item in (x if _is_display(x) else (x,))]


def _settled(x: Any) -> Any:
    """As the script would have had it without steps."""
    if type(x) is not Kept:
        return x
    if x.again is None or x.array.size >= placement.threshold:
        return settle(x.array, [])
    function, args, kwargs = x.again
    return function(*[_each(_settled, arg) for arg in args], **kwargs)


def _settled_scalar(x: Any) -> Any:
    """As an index, an axis or a count, a scalar is needed on the host."""
    return _settled(x) if type(x) is Kept and x.array._scalar else x


def _snapshot(x: Any) -> Any:
    return x.copy() if type(x) is ndarray else Kept(x._detached()) if type(x) is ScriptArray else x


def _at_hand(x: Any) -> Any:
    """A small part of a base on the host, which is to stay there."""
    if type(x) is ScriptArray and type(base := x._base) is Mirrored and x.size < placement.threshold:
        return base.mirror.view(x._view, x._dtype, x._writeable)
    return x


def _age(x: Any) -> int:
    return x.age if type(x) is Kept else _ages.get(x._base, 0)


def _keeping(site: Site, function: Function, args: Args, kwargs: Kwargs) -> Any:
    """The result, if an operand is on the device and the call can be made there. Otherwise NotImplemented."""
    table = args[0] if function is operator.getitem else None  # Few of its elements may be read.
    with LOCK:
        args = tuple([_each(_at_hand, x) for x in args])
        items = _items(args)
        ours = [x for x in items if type(x) in _ON_DEVICE]
        large = [x for x in ours if type(x) is ScriptArray and x.size >= placement.threshold]
        age = 0 if large else min(map(_age, ours), default=0) + 1
        if (
            all(type(x) is ScriptArray and type(x._base) is Mirrored for x in ours)
            or any(mirror.must_stay(x._base) for x in large)
            or (not large and any(map(is_large, items)))
            or age > _OLDEST
            or (not large and not _PASSIVE.issuperset(np.geterr().values()))
            or any(issubclass(type(x), list | tuple | deque) for x in items)
            or needs_loan(kwargs.values())
            or not is_suited(tuple([x for x in items if type(x) is not Kept]), kwargs)
        ):
            return NotImplemented
        pairs: list[tuple[Any, VkArray]] = []

        def plain(x: Any) -> Any:
            if type(x) is ScriptArray:
                pairs.append((x, twin(x)))
                return pairs[-1][1]
            if type(x) is Kept:
                return x.array
            return placement.known_upload(function, x) if placement.only_reads(function) else x

        try:
            result = function(*[_each(plain, x) for x in args], **kwargs)
        except (*REFUSALS, NeedsNumPy, OverflowError):
            return NotImplemented
        for x in large:
            if x is not table:
                mirror.visits.pop(id(x._base), None)
        is_selection = id(result) in backlog.unsized
        makes_large = type(result) is VkArray and not is_selection and result.size >= placement.threshold
        if (large or makes_large) and any(type(x) is Kept for x in items) and not is_selection:
            site.gain()
        if type(result) is not VkArray or (not is_selection and _is_the_scripts(result, pairs)):
            return settle(result, pairs)
        is_updated = function in IN_PLACE and type(args[0]) is Kept and result is args[0].array
        if large or is_updated or (not is_selection and _shrinks(result, ours)):
            return Kept(result, None, age)
        return Kept(result, (function, tuple([_each(_snapshot, x) for x in args]), kwargs), age)


def _shrinks(result: VkArray, operands: list[Any]) -> bool:
    """Whether the result is much less to download than an operand, which may be a selection of any size."""
    sizes = [x.array.size if type(x) is Kept else x.size for x in operands]
    return bool(max(sizes) >= min(placement.threshold, result.size + _FEW))


def _is_the_scripts(result: VkArray, pairs: list[tuple[Any, VkArray]]) -> bool:
    return result.size >= placement.threshold or any(result._base is x._base for x, _ in pairs)


def _attempt(site: Site, function: Function, args: Args, kwargs: Kwargs, *, keeps: bool = True) -> Any:
    kinds = {*map(type, _items(args))}
    size = 0 if Kept in kinds else growth(function, args, kwargs)
    site.may_grow = site.may_grow or 0 < size < placement.threshold
    result = NotImplemented
    if keeps and site.keeps and not (precision.enabled or _ON_DEVICE.isdisjoint(kinds)):
        result = _keeping(site, function, args, kwargs)
    if result is NotImplemented:
        result = grown(function, args, kwargs, size)
    if result is not NotImplemented and size >= placement.threshold:
        site.gain()
    return result


def _is_on_device(x: Any) -> bool:
    return type(x) is ScriptArray and type(x._base) is not Mirrored and not x._dtype.names


def _for_write(site: Site, value: Any) -> Any:
    """The value for a write to an array on the device."""
    if type(value) is not Kept:
        return value
    site.gain()
    return twin(value.array, ScriptArray)


def operate(site: Site, name: str, *operands: Any) -> Ready:
    function, kinds = _OPERATORS[name], {*map(type, operands)}
    if kinds <= _OPERANDS and not kinds <= _SCALARS:
        if function in IN_PLACE and type(operands[0]) in ARRAYS:
            if _is_on_device(operands[0]):
                return partial(function, operands[0], _for_write(site, operands[1]))
        else:
            keeps = Kept in kinds or name == "matmul" or not any(map(is_large, operands))
            if (result := _attempt(site, function, operands, {}, keeps=keeps)) is not NotImplemented:
                return [result].pop
    elif name in ("matmul", "mul") and (ready := sparse_product(operands[0], operands[1], function)):
        site.gain()
        return ready
    return partial(product if name == "matmul" else function, *map(unwrapped, map(_settled, operands)))


def scale(site: Site, name: str, *operands: Any) -> Ready:
    """As `operate`, for the left operand of a product: `dt * A @ u`."""
    factor = scaled(_OPERATORS[name], operands)
    return [factor].pop if factor else operate(site, name, *operands)


def _is_element(target: Any, key: Any) -> bool:
    items = key if type(key) is tuple else (key,)
    return len(items) == target.ndim and all(type(x) is int or isinstance(x, np.integer) for x in items)


def _has_arrays(key: Any) -> bool:
    return any(type(x) in ARRAYS or type(x) in (Kept, list, range) for x in (key if type(key) is tuple else (key,)))


def _read_on_host(x: Any) -> Any:
    return x._for_reading() if type(x) is ScriptArray else _settled(x)


def _in_numpy(key: Any) -> Any:
    return _each(_read_on_host, key) if type(key) is tuple else _read_on_host(key)


def _settled_key(key: Any) -> Any:
    return _each(_settled, key) if type(key) is tuple else _settled(key)


def _subscripted(target: Any, key: Any) -> Any:
    """A library's object is lent the arrays in its key."""
    return holder(target) if needs_loan([key]) else target


def index(site: Site, target: Any, key: Any) -> Ready:
    kind = type(target)
    if kind in ARRAYS or kind is Kept:
        key = _each(_settled_scalar, key) if type(key) is tuple else _settled_scalar(key)
        if kind is Kept or _has_arrays(key) or (kind is ScriptArray and _is_element(target, key)):
            keeps = kind is not ScriptArray or _is_on_device(target)
            if (result := _attempt(site, operator.getitem, (target, key), {}, keeps=keeps)) is not NotImplemented:
                return [result].pop
    target, key = _settled(target), _in_numpy(key) if kind is ndarray else _settled_key(key)
    return partial(operator.getitem, _subscripted(target, key), key)


def _may_not_fit(value: Any, target: Any) -> bool:
    """NumPy checks a scalar as it assigns it, and raises for a NaN or an integer that is too large."""
    rule: Any = "safe" if target._dtype.kind in "iu" else "same_kind"
    return type(value) is Kept and value.array._scalar and not np.can_cast(value.array.dtype, target._dtype, rule)


def _store(site: Site, target: Any, key: Any, value: Any) -> Ready:
    key = _settled_key(key)
    if type(target) is ndarray:
        key, value = _in_numpy(key), _read_on_host(value) if target.dtype in NUMERIC else _settled(value)
    elif not _is_on_device(target) or _may_not_fit(value, target):
        value = _settled(value)
    elif type(value) is Kept and id(value.array) in backlog.unsized and any(map(is_large, _items([key]))):
        site.gain()
        value = value.array  # Through its own mask, it needs no count.
    else:
        value = _for_write(site, value)
    return partial(operator.setitem, _subscripted(target, key), key, value)


def store(site: Site, values: list[Any], target: Any, key: Any) -> Ready:
    """`target[key] =` the first of the values. The call returns the others."""
    made = map(operator.call, [_store(site, target, key, values.pop(0))])
    return map(operator.itemgetter(1), zip(made, [values])).__next__


def fetch(site: Site, target: Any, key: Any) -> Ready:
    """The first half of `target[key] += value`."""
    key = _settled_key(key)
    return zip([target], [key], map(operator.call, [index(site, target, key)])).__next__


def update(site: Site, name: str, fetched: tuple[Any, Any, Any], value: Any) -> Ready:
    """The second half."""
    target, key, old = fetched
    new = map(operator.call, [operate(site, name, old if type(target) is ScriptArray else _settled(old), value)])
    return map(operator.call, map(partial(_store, site, target, key), new)).__next__


def _unbound(function: Any, args: Args, kwargs: Kwargs) -> tuple[Function, Args] | None:
    """What takes VkArrays in the function's stead, and its arguments. None if it is not followed, or writes."""
    kind, name = type(function), getattr(function, "__name__", "")
    if kind is _Method or (kind in (MethodType, BuiltinFunctionType) and type(function.__self__) in ARRAYS):
        receiver, name = function if kind is _Method else (function.__self__, name)
        if name not in (GROWING if type(receiver) is ndarray else FOLLOWED) or not hasattr(ndarray, name):
            return None
        args = receiver, *args
        return None if writes_to_argument(getattr(ndarray, name), args, kwargs) else (method_caller(name), args)
    if function is abs:
        return operator.abs, args
    if kind is np.ufunc or (kind is BuiltinFunctionType and type(function.__self__) is np.ufunc):
        ufunc = function if kind is np.ufunc else function.__self__
        is_plain = ufunc.__name__ in UFUNCS and len(args) == ufunc.nin and "out" not in kwargs
        return (function, args) if is_plain and (kind is np.ufunc or name == "outer") else None
    real = function.__wrapped__ if kind is FunctionType and function.__globals__ is vars(namespace) else function
    is_followed = type(real) is DISPATCHER and name in FOLLOWED and not writes_to_argument(real, args, kwargs)
    return (real, args) if is_followed else None


_KINDS_OF_FUNCTION = {_Method, MethodType, BuiltinFunctionType, FunctionType, DISPATCHER, np.ufunc}


def _stacked(site: Site, x: Any) -> Any:
    """NumPy would make one array of a list of large ones, such as a gradient, without handing the call over."""
    if not _is_display(x) or not x or not all(_is_on_device(item) and is_large(item) for item in x):
        return x
    if len({item.shape for item in x}) > 1:
        return x
    site.gain()
    return placement.on_device(np.array, (x,), {}, routine=routine_for(np.array))


def call(site: Site, function: Any, /, *args: Any, **kwargs: Any) -> Ready:
    unbound = _unbound if type(function) in _KINDS_OF_FUNCTION else real_transform
    found = unbound(function, args, kwargs)
    if found and function is not abs and any(map(_is_display, args)):
        stack = partial(_stacked, site)
        args = tuple([_each(stack, x) if found[0].__name__ in _JOINERS else stack(x) for x in args])
        found = unbound(function, args, kwargs)
    if found:
        real, operands = found
        is_map = type(real) is np.ufunc or real.__name__ in ("clip", "where")
        operands = operands if is_map else (*operands[:1], *(_each(_settled_scalar, x) for x in operands[1:]))
        if (result := _attempt(site, real, operands, kwargs)) is not NotImplemented:
            return [result].pop
    if type(function) is _Method:
        function = getattr(_settled(function.receiver), function.name)
    args = tuple([_each(_settled, x) for x in args])
    is_of_ndarray = type(function) is BuiltinFunctionType and type(function.__self__) is ndarray
    is_direct = is_of_ndarray and not needs_loan([*args, *kwargs.values()])
    return partial(operator.call, function if is_direct else callee(function), *args, **kwargs)


def finish(site: Site, value: Any) -> Any:
    value = _settled(value)
    site.end_run()
    return value


def bind(site: Site, value: Any) -> Any:
    """As `finish`, for a variable that only takes part in arithmetic. A small array then stays where it is."""
    if type(value) is Kept and not value.array._scalar and 0 < value.array.size < placement.threshold:
        if site.binds(value.array._base):
            _ages[value.array._base] = value.age
            site.gain()
            value = twin(value.array, ScriptArray)
    elif type(value) is Kept and value.array.size >= placement.threshold:
        site.gain()  # A selection, which may be small next time.
    return finish(site, value)
