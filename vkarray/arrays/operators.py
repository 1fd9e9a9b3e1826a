"""Python's operators, as ufunc calls."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

import numpy as np

from ..graph import LOCK
from ..graph.backlog import backlog
from ..kernels.common.elements import DTYPES
from ..templates import Symbol
from .methods import Method
from .registry import ROUTINES
from .repeats.shortcuts import repeat_binary, repeat_map, repeat_unary

_CALL = np.ufunc.__call__
PLAIN = {bool, int, float, complex, Symbol, np.ndarray, *(dtype.type for dtype in DTYPES)}


def _defers(other: object) -> bool:
    """Whether the other operand asks to handle the operator itself."""
    overrides = getattr(other, "__array_ufunc__", False)
    return overrides is None or (not overrides and getattr(other, "__array_priority__", 0) > 0)


def _repeats(ufunc: np.ufunc, array: Any, other: object) -> bool:
    """Whether this is `[0] * count` or the like, which Python does itself when the count is a NumPy integer."""
    is_count = array._scalar and array._dtype.kind in "iu"
    return bool(ufunc is np.multiply and is_count and isinstance(other, list | tuple | str | bytes))


def call_plainly(ufunc: np.ufunc, array_type: type[Any], inputs: tuple[Any, ...]) -> Any:
    """A call without keywords, on at least one VkArray, and on ndarrays and numbers."""
    if len(inputs) == 1:
        result = repeat_unary(ufunc, inputs[0])
    else:
        result = (
            repeat_binary(ufunc, array_type, *inputs) if len(inputs) == 2 else repeat_map(ufunc, array_type, inputs)
        )
    return ROUTINES[_CALL](ufunc, *inputs) if result is None else result


def _takes_expression(out: Any, result: Any) -> bool:
    """If both are selections of one shape that have not been made, `out` becomes what the result is."""
    old, new = backlog.unsized.get(id(out)), backlog.unsized.get(id(result))
    if old and new and out._writeable and out._dtype is result._dtype and old.expression.is_like(new.expression):
        old.expression = new.expression
        return True
    return False


def call_into(ufunc: np.ufunc, inputs: tuple[Any, ...], out: Any) -> bool:
    """`call_plainly`, with the result written to `out`. False, with nothing done, if that takes a cast or broadcast."""
    with LOCK:
        result = call_plainly(ufunc, type(out), inputs)
        if backlog.unsized and _takes_expression(out, result):
            return True
        base, made = out._base, result._base
        if result._dtype is not out._dtype or result._view.shape != out._view.shape:
            return False
        if made.layout is base.layout and out._view is base.layout.view and out._writeable:
            base.replace(made.node)
        else:
            out._write((made, result._view))
        return True


def _binary(ufunc: np.ufunc) -> Method:
    has_shortcut = not ufunc.signature and ufunc is not np.power

    def method(self: Any, other: Any) -> Any:
        kind = type(self)
        if type(other) is not kind and type(other) not in PLAIN:
            return NotImplemented if _defers(other) or _repeats(ufunc, self, other) else ufunc(self, other)
        if has_shortcut and (result := repeat_binary(ufunc, kind, self, other)) is not None:
            return result
        # What NumPy would come back to, without the detour.
        return ROUTINES[ufunc](self, other) if ufunc.signature else ROUTINES[_CALL](ufunc, self, other)

    return method


def _reflected(ufunc: np.ufunc) -> Method:
    is_elementwise = not ufunc.signature

    def method(self: Any, other: Any) -> Any:
        if type(other) in PLAIN and is_elementwise:
            result = repeat_binary(ufunc, type(self), other, self)
            return ROUTINES[_CALL](ufunc, other, self) if result is None else result
        return NotImplemented if _repeats(ufunc, self, other) else ufunc(other, self)

    return method


def _in_place(ufunc: np.ufunc) -> Method:
    def method(self: Any, other: Any) -> Any:
        if self._scalar:
            return NotImplemented
        is_plain = (type(other) is type(self) or type(other) in PLAIN) and not ufunc.signature
        if is_plain and call_into(ufunc, (self, other), self):
            return self
        if not hasattr(other, "__array_ufunc__") and _defers(other):  # Such as a sparse matrix.
            return NotImplemented
        if ufunc is np.matmul and np.ndim(other) < 2:
            raise ValueError("inplace matrix multiplication requires the second operand to have at least two axes")
        return ufunc(self, other, out=(self,))

    return method


def _arithmetic(ufunc: np.ufunc) -> tuple[Method, Method, Method]:
    return _binary(ufunc), _reflected(ufunc), _in_place(ufunc)


def _unary(ufunc: np.ufunc) -> Method:
    return lambda self: call_plainly(ufunc, type(self), (self,))


def _equality(ufunc: np.ufunc) -> Method:
    compare: Any = _binary(ufunc)

    def method(self: Any, other: Any) -> Any:
        if other is None or isinstance(other, str):
            return ROUTINES[np.full_like](self, ufunc is np.not_equal, bool)._as_scalar()
        return compare(self, other)

    return method


_power: Any = _binary(np.power)


class Operators:
    __slots__ = ()

    __add__, __radd__, __iadd__ = _arithmetic(np.add)
    __sub__, __rsub__, __isub__ = _arithmetic(np.subtract)
    __mul__, __rmul__, __imul__ = _arithmetic(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(np.floor_divide)
    __mod__, __rmod__, __imod__ = _arithmetic(np.remainder)
    __rpow__, __ipow__ = _reflected(np.power), _in_place(np.power)
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic(np.matmul)
    __and__, __rand__, __iand__ = _arithmetic(np.bitwise_and)
    __or__, __ror__, __ior__ = _arithmetic(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _arithmetic(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _arithmetic(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _arithmetic(np.right_shift)
    __divmod__, __rdivmod__ = _binary(np.divmod), _reflected(np.divmod)

    __lt__, __le__ = _binary(np.less), _binary(np.less_equal)
    __gt__, __ge__ = _binary(np.greater), _binary(np.greater_equal)
    __eq__, __ne__ = _equality(np.equal), _equality(np.not_equal)  # type: ignore[assignment]

    __neg__, __pos__ = _unary(np.negative), _unary(np.positive)
    __abs__, __invert__ = _unary(np.absolute), _unary(np.invert)

    def __pow__(self: Any, exponent: Any) -> Any:
        squares = type(exponent) is int and exponent == 2 and not (self._scalar and self._dtype.kind == "b")
        return call_plainly(np.square, type(self), (self,)) if squares else _power(self, exponent)

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())


def refuse_concatenation(array_type: type) -> None:
    """Make `operator.concat` and `iconcat` raise as they do for an ndarray, where Python would otherwise add.

    CPython concatenates by a type's `sq_concat` slot, and by `+` if that is empty. A class written in Python has no
    way to fill the slot, so it is given ndarray's function, which raises without a look at its arguments.
    """
    if sys.implementation.name != "cpython":
        return
    get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(("PyType_GetSlot", ctypes.pythonapi))
    # In their order in `PySequenceMethods`, by their numbers in the stable ABI: length, concat, repeat and item.
    slots = [get_slot(array_type, number) for number in (45, 40, 46, 44)]
    # A class holds that table inside itself. Finding it by its contents assumes no offsets.
    words = (ctypes.c_void_p * (type.__basicsize__ // ctypes.sizeof(ctypes.c_void_p))).from_address(id(array_type))
    places = [i for i in range(len(words)) if words[i : i + len(slots)] == slots]
    if len(places) == 1:
        words[places[0] + 1] = get_slot(np.ndarray, 40)
