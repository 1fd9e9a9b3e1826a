"""Large results of small operands: NumPy would not hand those calls over, so they are caught before it makes them."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays import as_array
from . import placement, sizes
from .array import ScriptArray
from .lending import Args, Function, Kwargs
from .placement import ELEMENTWISE, is_suited, on_device

ARRAYS = {ndarray, ScriptArray}


def _gathered(args: Args, kwargs: Kwargs) -> int:
    """At most this many elements. A slice is taken to be whole."""
    table, key = args
    items = key if type(key) is tuple else (key,)
    indices = [x for x in items if type(x) in ARRAYS and x.ndim]
    if not indices or type(table) is not ndarray:
        return 0
    if any(x.dtype == bool for x in indices):
        return int(max(x.size for x in indices))
    count = sizes.broadcast(tuple(indices), {})
    if any(x is None or x is ... for x in items):
        return count
    whole = [n for n, item in zip(table.shape, items) if type(item) is slice]
    return count * math.prod(whole) * math.prod(table.shape[len(items) :])


def _largest_other(args: Args, kwargs: Kwargs) -> int:
    return max((x.size for x in args[1:] if type(x) in ARRAYS), default=0)


def _taken(args: Args, kwargs: Kwargs) -> int:
    axis = args[2] if len(args) > 2 else kwargs.get("axis")
    return int(_largest_other(args, kwargs) * (1 if axis is None else args[0].size // args[0].shape[axis]))


def _repeated(args: Args, kwargs: Kwargs) -> int:
    array, counts = args[:2]
    if type(counts) is ndarray and counts.size > 1:
        return int(array.size // counts.size * counts.sum())
    return 0 if type(counts) is ScriptArray else int(array.size * operator.index(counts))


def _product(args: Args, kwargs: Kwargs) -> int:
    return int(args[1].size if type(args[1]) is ScriptArray else sizes.product(args, kwargs))


# Methods of an ndarray, and functions of the same names, that NumPy keeps to itself whatever their other arguments are.
GROWING = {"dot": _product, "repeat": _repeated, "searchsorted": _largest_other, "take": _taken}


def _estimate(function: Function) -> Function | None:
    if function is operator.getitem:
        return _gathered
    if function is operator.matmul or function is np.matmul:
        return sizes.product
    if type(function) is np.ufunc:
        return None if function.signature else sizes.broadcast
    if type(getattr(function, "__self__", None)) is np.ufunc:
        return sizes.pairs if function.__name__ == "outer" else None
    return sizes.broadcast if function in ELEMENTWISE else GROWING.get(function.__name__)


def growth(function: Function, args: Args, kwargs: Kwargs) -> int:
    """The size of the result, if the call is on arrays and NumPy would make it though the device had better; or 0."""
    has_options = len(args) > 2 and function.__name__ in GROWING  # Such as an axis.
    estimate = _estimate(function) if (len(args) == 2 or has_options) and type(args[0]) in ARRAYS else None
    if estimate is None:
        return 0
    largest = max(x.size for x in args if type(x) in ARRAYS)
    is_operator = estimate in (sizes.broadcast, sizes.pairs)
    if is_operator and (type(args[1]) not in ARRAYS or (args[0].shape == args[1].shape and function in ELEMENTWISE)):
        return 0
    try:
        size: int = estimate(args, kwargs)
    except sizes.ODD:  # NumPy will say what is wrong with the arguments.
        return 0
    if is_operator:
        return size if size > largest * (sizes.LEAST_GROWTH if largest >= placement.threshold else 1) else 0
    if estimate is sizes.product:
        return size
    items = args[1] if type(args[1]) is tuple else args[1:]
    most = size * sizes.LEAST_GROWTH if ScriptArray in map(type, items) else size / sizes.LEAST_GROWTH
    return size if type(args[0]) is ndarray and args[0].size < max(placement.threshold, most) else 0


def grown(function: Function, args: Args, kwargs: Kwargs, size: int) -> Any:
    """The result from the device, or NotImplemented."""
    if size < placement.threshold or not is_suited(args, kwargs):
        return NotImplemented

    def routine(first: Any, *others: Any, **options: Any) -> Any:
        return function(as_array(first), *others, **options)

    return on_device(function, args, kwargs, routine=routine, size=size)
