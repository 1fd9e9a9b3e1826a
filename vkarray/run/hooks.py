"""What a script's rewritten code calls. Scalar loops pay for these functions, so each tries its usual case first."""

from __future__ import annotations

import operator
import sys
import weakref
from collections import deque
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from numpy import ndarray

from . import placement, reasons
from .array import ScriptArray
from .lending import LENDABLE, Function, Loan, call_with_ndarrays, expose, lend, lent_for, needs_loan, original
from .matrices import is_sparse
from .namespace import stand_in, stand_in_all
from .placement import NUMBERS, adopt, in_numpy, on_host
from .provenance import Treatment, is_library, is_library_attribute, is_library_class, own_files, treatment
from .scipy_calls import served
from .sparse_products import Factor, sparse_product, unwrapped
from .tracebacks import trim

__all__ = [
    "LENDABLE", "OWN_CLASSES", "ScriptArray", "callee", "declare", "handed", "holder", "original", "prepare", "product",
    "receive", "same", "stand_in", "stand_in_all", "transposed", "trim", "type", "type_of",
]  # fmt: skip

type = type  # The script may have a variable of this name.

_CONVERSIONS = {Treatment.LEND: lend, Treatment.EXPOSE: expose}
_STORES = {list, dict, set, deque, str}
_IN_NUMPY = in_numpy(print).__code__  # That of every random draw.
# These methods of an ndarray take any array-like, and write to none.
_READING_METHODS = {"astype", "fill", "item", "ravel", "reshape", "searchsorted", "swapaxes", "transpose"}

_plain_holders = {id(ndarray), id(ScriptArray)}  # The ids of classes, so that these can die.


class _Classes(set[Any]):
    def __reduce__(self) -> str:
        """cloudpickle sends a function's globals along, and would send every class in here."""
        return "OWN_CLASSES"


OWN_CLASSES = _Classes()  # The script's top-level classes that inherit from no library. Their instances skip the hooks.


def declare(kind: Any) -> None:
    """Follow up a class statement."""
    if isinstance(kind, type) and not is_library_class(kind):
        OWN_CLASSES.add(kind)


def type_of(x: Any) -> Any:
    """`type(x)`."""
    return ndarray if type(x) is ScriptArray else type(x)


def same(a: Any, b: Any) -> bool:
    """`a is b`. An array is the ndarray that a library holds in its place."""
    if type(a) is ScriptArray:
        return a is b or (b is not None and lent_for(a) is b)
    return a is b or (type(b) is ScriptArray and a is not None and lent_for(b) is a)


def _lend_and_call(function: Function, convert: Function, /, *args: Any, **kwargs: Any) -> Any:
    if (ready := served(function, args, kwargs)) and not is_library(sys._getframe().f_back):
        return ready()
    if needs_loan(args) or (kwargs and needs_loan(kwargs.values())):
        reasons.note_call(function, args, kwargs, placement.threshold)
        box = [call_with_ndarrays(function, args, kwargs, convert)]
    else:
        box = [function(*args, **kwargs)]
        if type(box[0]) in NUMBERS or (type(box[0]) is ndarray and box[0].size < placement.threshold):
            return box[0]
    return box[0] if is_library(sys._getframe().f_back) else adopt(box)


class _Borrower:
    """A library's function, as `map`, `partial` or a thread pool gets it. It passes for that function."""

    def __init__(self, function: Function, convert: Function) -> None:
        self.__wrapped__, self.__call = function, partial(_lend_and_call, function, convert)

    __call__ = property(operator.attrgetter("_Borrower__call"))  # A method would hide the caller's frame.

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ == other

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ([self.__wrapped__], 0)


def _forwarded(x: Any) -> Any:
    convert = _CONVERSIONS.get(treatment(x)) if callable(x) else None
    return _Borrower(x, convert) if convert else x


def _forward(forwarder: Function, /, *args: Any, **kwargs: Any) -> Any:
    """The first callable argument is the one that will be called. Later ones are passed to it."""
    arguments: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
    key = next((key for key, x in arguments.items() if callable(x)), None)
    if key is not None:
        arguments[key] = type_of if forwarder is map and args[0] is type else _forwarded(arguments[key])
    return forwarder(*(arguments[i] for i in range(len(args))), **{name: arguments[name] for name in kwargs})


def callee(function: Any) -> Any:
    """What to call in this function's place: `callee(f)(x)`."""
    kind = type(function)
    if kind is MethodType or kind is FunctionType:
        try:
            if function.__code__.co_filename in own_files or function.__code__ is _IN_NUMPY:
                return function
        except AttributeError:
            pass
    elif kind is BuiltinFunctionType:
        owner = type(function.__self__)
        if owner in _STORES or (owner is ndarray and function.__name__ in _READING_METHODS):
            return function
        if owner is ndarray:
            return partial(_lend_and_call, function, lend)
    found = treatment(function)
    if found is Treatment.DIRECT or not callable(function):
        return function
    if found is Treatment.FORWARD:
        return partial(_forward, function)
    return partial(_lend_and_call, function, _CONVERSIONS[found])


def prepare(function: Any, /, *args: Any, **kwargs: Any) -> Function:
    """A call that is ready to be made: `receive(prepare(f, x)())`.

    What this returns is all compiled code, so a library finds the script's frame right above its own. That is where
    `DataFrame.query` looks for variables, and where a warning finds its line.
    """
    convert = _CONVERSIONS.get(treatment(function))
    if convert and (ready := served(function, args, kwargs)):
        return ready
    if not convert or not (needs_loan(args) or needs_loan(kwargs.values())):
        return partial(operator.call, function, *args, **kwargs)
    reasons.note_call(function, args, kwargs, placement.threshold)
    loan = Loan(args, kwargs, convert)
    call = partial(operator.call, function, *loan.args, **loan.kwargs)
    return map(loan.close, map(operator.call, [call])).__next__


def receive(result: Any) -> Any:
    """A library's result."""
    box = [result]
    del result
    return adopt(box)


def handed(result: Any) -> Any:
    """What a function of the script returns or yields. If a library called it, that gets ndarrays."""
    if type(result) is not ScriptArray and (type(result) is not tuple or ScriptArray not in map(type, result)):
        return result
    frame = sys._getframe(1)
    # NumPy calls `__array__` from compiled code, which leaves no frame to go by.
    if frame.f_code.co_name != "__array__" and not is_library(frame.f_back):
        return result
    if type(result) is ScriptArray:
        return lend(result)
    return tuple([lend(x) if type(x) is ScriptArray else x for x in result])


class _Holder:
    """A library's object, for the length of one subscript or of one assignment to an attribute."""

    def __init__(self, target: Any) -> None:
        vars(self)["target"] = target

    def __setattr__(self, name: str, value: Any) -> None:
        target = vars(self)["target"]
        if is_library_attribute(type(target), name):
            call_with_ndarrays(setattr, (target, name, value), {})
        else:
            setattr(target, name, value)

    def __getitem__(self, key: Any) -> Any:
        return _lend_and_call(operator.getitem, lend, vars(self)["target"], key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _lend_and_call(operator.setitem, lend, vars(self)["target"], key, value)


def holder(target: Any) -> Any:
    """What to subscript or assign to in this object's place: `holder(dataset)[x]`, `holder(matrix).data = x`."""
    if id(type(target)) in _plain_holders:
        return target
    kind = type(target)
    if is_library_class(kind):
        return _Holder(target)
    _plain_holders.add(id(kind))
    weakref.finalize(kind, _plain_holders.discard, id(kind))
    return target


def product(a: Any, b: Any) -> Any:
    """`a @ b`. A library's operator is lent the array, and the result can then go to the device."""
    if type(b) is ndarray:
        if type(a) is ndarray or type(a) is ScriptArray:
            return a @ b
    elif type(b) is ScriptArray and (type(a) is ndarray or type(a) is ScriptArray):
        # An ndarray's operator would hand the call over from here, as if a library had made it.
        return b.__rmatmul__(a) if type(a) is ndarray else a @ b
    if ready := sparse_product(a, b):
        return ready()
    a, b = unwrapped(a), unwrapped(b)
    if type(b) is ScriptArray and is_library_class(type(a)):
        return on_host(operator.matmul, (a, b), {})
    return a @ b


def transposed(x: Any) -> Any:
    """`x.T`, as an operand of `product` or in `x.T.dot(y)`."""
    return x.T if type(x) is ndarray or not is_sparse(x) else Factor(x, operator.attrgetter("T"), is_transposed=True)
