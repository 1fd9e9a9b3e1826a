"""Calling a ufunc on arrays, and the ufuncs of the namespace."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import graph
from ..kernels.common.elements import DType, to_words
from ..kernels.ops import OPS, Call
from ..layout.views import as_order, broadcast_shapes, dense
from ..templates import Symbol, later
from .array import VkArray
from .convert import (
    as_array,
    as_mask,
    cast,
    deliver,
    device_of,
    holds_arrays,
    host_array,
    supported,
    warn_if_imaginary_is_lost,
)  # fmt: skip
from .loops import resolve
from .registry import dispatch, implements
from .repeats.shortcuts import packer, remember_loop
from .selections import keeps_unsized

_WEAK = {int: int, float: float, complex: complex, Symbol: int}
_ARRAYS = (VkArray, np.ndarray, np.generic)
_COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
# NumPy takes the same short cuts, which differ from pow() at negative zero and infinity.
_POWERS = {2: "square", 1: "positive", 0.5: "sqrt", -1: "reciprocal"}
_SMALL_POWERS = {3: OPS["cube"], 4: OPS["fourth power"]}


def operand(x: object, like: object = None) -> Any:
    """An array, a Python number or a NumPy scalar. Numbers travel as launch parameters."""
    if type(x) is VkArray or type(x) in _WEAK:
        return x
    if not (isinstance(x, list | tuple) and holds_arrays(x)):
        x = host_array(x)
        if not x.shape:
            return x.astype(supported(x.dtype))[()]
    return as_array(x, like if isinstance(like, VkArray) else None)


def operands(inputs: Sequence[object], out: object = None) -> list[Any]:
    like = next((x for x in inputs if type(x) is VkArray), out)
    return [operand(x, like) for x in inputs]


def _parameter(number: Any, dtype: DType) -> bytes:
    return later(packer(int, dtype), number) if type(number) is Symbol else to_words(number, dtype)


def elementwise(call: Call, inputs: Sequence[Any]) -> VkArray:
    """Apply one loop to results of `operand`."""
    windows = [x._read() if type(x) is VkArray else _parameter(x, dtype) for x, dtype in zip(inputs, call.inputs)]
    layout = None if VkArray in map(type, inputs) else graph.new_layout(device_of(), call.output, dense(()), None)
    return VkArray(graph.apply(call, windows, layout))


def select(condition: Any, if_true: Any, if_false: Any, dtype: DType) -> VkArray:
    return elementwise(graph.select_call(dtype), (if_true, if_false, condition))


def _power(call: Call, base: Any, exponent: Any, mask: Any) -> VkArray:
    kind = call.inputs[1].kind
    if kind == "i" and (type(exponent) is not VkArray or exponent.dtype.kind == "i"):
        negative = exponent < 0 if mask is True else (exponent < 0) & mask
        if (negative.any() if type(negative) is VkArray else negative) and np.size(base):
            raise ValueError("Integers to negative integer powers are not allowed.")
    if type(exponent) is not VkArray and exponent in _POWERS and (kind in "fc" or exponent in (1, 2)):
        return elementwise(Call(OPS[_POWERS[exponent]], call.inputs[:1], call.output), [base])
    if type(exponent) is not VkArray and exponent in _SMALL_POWERS and kind != "c":
        return elementwise(Call(_SMALL_POWERS[exponent], call.inputs[:1], call.output), [base])
    return elementwise(call, [base, exponent])


def _compare(ufunc: np.ufunc, call: Call, inputs: Sequence[Any]) -> VkArray:
    """A Python integer beyond the other side's range is still compared exactly."""
    try:
        return elementwise(call, inputs)
    except OverflowError:
        if call.inputs[0].kind not in "iu":
            raise
    other = inputs[1] if type(inputs[0]) is int else inputs[0]
    outcome = ufunc(*((x > 0) - (x < 0) if x is not other else 0 for x in inputs))
    return np.full_like(as_array(other), outcome, bool)  # type: ignore[return-value]


def _results(ufunc: np.ufunc, calls: tuple[Call, ...], inputs: Sequence[Any], mask: Any) -> list[VkArray]:
    if ufunc is np.power:
        return [_power(calls[0], inputs[0], inputs[1], mask)]
    if ufunc in _COMPARISONS:
        return [_compare(ufunc, calls[0], inputs)]
    return [elementwise(call, inputs) for call in calls]


def _remember(ufunc: np.ufunc, inputs: tuple[Any, ...], call: Call, result: VkArray) -> None:
    """Open the short cut for calls like this one, if they need no look at the value of a number."""
    spec = result._base.node.spec
    if spec and spec.name == ufunc.__name__ and ufunc is not np.power:
        remember_loop(ufunc, inputs, call)


def _check_output(out: Any, result: VkArray, mask: Any) -> None:
    shape = broadcast_shapes(result.shape, out.shape, () if mask is True else mask.shape)
    if shape != out.shape:
        raise ValueError(
            f"non-broadcastable output operand with shape {out.shape} doesn't match the broadcast shape {shape}"
        )
    if not out.flags.writeable:
        raise ValueError("output array is read-only")


def _finish(result: VkArray, out: Any, mask: Any, order: str) -> Any:
    if out is None:
        if mask is not True:
            result = select(mask, result, 0, result.dtype)
        return deliver(VkArray(graph.copy(result._read(), order=order)) if order in "CF" else result)
    if mask is not True:
        warn_if_imaginary_is_lost(result.dtype, out.dtype)
        result = select(mask, cast(result, out.dtype), as_array(out, result), supported(out.dtype))
    return deliver(result._with_view(result._view.broadcast(out.shape)), out)


def _wrapper(inputs: Sequence[Any]) -> Any:
    """The operand, if any, that is no array itself and asks for results to be passed to its `__array_wrap__`."""
    wrappers = [x for x in inputs if not isinstance(x, _ARRAYS) and hasattr(x, "__array_wrap__")]
    return max(wrappers, key=lambda x: getattr(x, "__array_priority__", 0)) if wrappers else None


@implements(np.ufunc.__call__)
@keeps_unsized(np.ufunc.__call__, (2, 3, 4))
def call(
    ufunc: np.ufunc,
    /,
    *inputs: Any,
    out: Any = None,
    where: Any = True,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
    order: str = "K",
    signature: Any = None,
    subok: bool = True,
) -> Any:
    outs = (None,) * ufunc.nout if out is None or out is ... else out
    if not all(x is None or isinstance(x, VkArray | np.ndarray) for x in outs):
        raise TypeError("return arrays must be of ArrayType")
    values, order = operands(inputs, outs[0]), as_order(order)
    if where is not True:
        like = next((x for x in (*values, *outs, where) if isinstance(x, VkArray)), None)
        # A copy, since the mask may be the first of two outputs.
        where = as_mask(where, like).copy("K") if ufunc.nout > 1 else as_mask(where, like)
    kinds = [_WEAK.get(type(x)) or x.dtype for x in values] + [x if x is None else x.dtype for x in outs]
    if dtype is not None:
        signature = (None,) * ufunc.nin + (
            dtype if isinstance(dtype, type(np.dtype)) else np.dtype(dtype),
        ) * ufunc.nout
    calls = resolve(ufunc, tuple(kinds), signature, casting)
    if casting == "unsafe":
        for kind, wanted in zip(kinds, calls[0].inputs):
            warn_if_imaginary_is_lost(np.dtype(kind), wanted)
    results = _results(ufunc, calls, values, where)
    if out is None and signature is None and where is True and order == "K":
        _remember(ufunc, inputs, calls[0], results[0])
    for result, target in zip(results, outs):
        if target is not None:
            _check_output(target, result, where)
    if ufunc.nout > 1:  # The cast for the second output must not be refused once the first has been written.
        results = [cast(x, target.dtype) if isinstance(target, VkArray) else x for x, target in zip(results, outs)]
    finished = [_finish(result, target, where, order) for result, target in zip(results, outs)]
    if subok and (wrapper := _wrapper(inputs)) is not None:
        for i, (result, target) in enumerate(zip(finished, outs)):
            if target is None:
                result._scalar = False
                finished[i] = wrapper.__array_wrap__(result, (ufunc, inputs, i), not result.ndim)
    return finished[0] if ufunc.nout == 1 else tuple(finished)


@implements(np.ufunc.outer)
def outer(ufunc: np.ufunc, a: Any, b: Any, /, **kwargs: Any) -> Any:
    like = b if isinstance(b, VkArray) else None
    return call(ufunc, as_array(a, like)[(..., *[None] * np.ndim(b))], np.asarray(b) if like is None else b, **kwargs)


class Ufunc:
    """A NumPy ufunc that runs on the device even if none of its arguments is there yet."""

    def __init__(self, ufunc: np.ufunc) -> None:
        self._ufunc, self.__name__, self.__doc__ = ufunc, ufunc.__name__, ufunc.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        inputs = args[: self._ufunc.nin]
        if not inputs or any(hasattr(x, "__array_ufunc__") and not isinstance(x, np.ndarray) for x in inputs):
            return self._ufunc(*args, **kwargs)
        if _wrapper(inputs) is not None and not self._ufunc.signature:  # Moving that operand would lose it.
            outs = args[len(inputs) :] or kwargs.pop("out", None)
            return call(self._ufunc, *inputs, out=outs if outs is None or type(outs) is tuple else (outs,), **kwargs)
        # NumPy checks the arguments, and hands the call back once one of them is on the device.
        first = next((i for i, x in enumerate(inputs) if type(x) not in _WEAK), 0)
        moved = as_array(args[first], dtype=np.result_type(*inputs) if type(args[first]) in _WEAK else None)
        return self._ufunc(*args[:first], moved, *args[first + 1 :], **kwargs)

    def reduce(self, array: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self._ufunc.reduce(as_array(array), *args, **kwargs)

    def accumulate(self, array: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self._ufunc.accumulate(as_array(array), *args, **kwargs)

    def reduceat(self, array: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self._ufunc.reduceat(as_array(array), *args, **kwargs)

    def outer(self, a: Any, b: Any, /, **kwargs: Any) -> Any:
        return dispatch(np.ufunc.outer, self._ufunc, a, b, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ufunc, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ufunc, (self._ufunc,)

    def __repr__(self) -> str:
        return repr(self._ufunc)
