"""The plainest operations on a script's arrays, of which loops are made, without a look at every argument."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays.repeats.shortcuts import repeat_binary, repeat_unary
from ..graph import LOCK, Base
from ..layout.keys import plain_view
from . import placement, precision
from .lending import (
    Args,
    Function,
    Placed,
    twin,
)
from .mirror import Mirrored, visit, visits
from .narrowing import in_single
from .placement import NUMBERS, REFUSALS, on_device, settle


def at_hand(x: Any) -> Any:
    """A number or a small array as NumPy takes it, if it is on the host. Otherwise None."""
    if type(x) is Placed.kind:
        base = x._base
        x = base.mirror.view(x._view, x._dtype, x._writeable) if type(base) is Mirrored else None
    return x if type(x) in NUMBERS or (type(x) is ndarray and x.size < placement.threshold) else None


def repeated(ufunc: np.ufunc, x: Any, y: Any = None) -> Any:
    """An elementwise call like an earlier one, on numbers and on arrays that are on the device. Or else None."""
    if precision.enabled:
        return None
    for operand in x, y:
        if type(operand) is Placed.kind:
            if type(operand._base) is not Base:
                return None
            if visits:
                visits.pop(id(operand._base), None)
    result = repeat_unary(ufunc, x) if y is None else repeat_binary(ufunc, Placed.kind, x, y)
    return result if result is not None and result._base.layout.size else None


def wrote(x: Placed, key: Any, value: Any, where: object) -> bool:
    """Make the plainest assignment to an array on the device, unless it is one of an element loop."""
    is_array = type(value) is Placed.kind
    if not (type(value._base) is Base and value._key if is_array else type(value) in NUMBERS):
        return False
    try:
        if (region := plain_view(x._view, key)) is None:
            return False
        if math.prod(region[1]) >= placement.threshold:
            visits.pop(id(x._base), None)
        elif visit(x._base, where):
            return False
        twin(x)[key] = twin(value) if is_array else value
    except REFUSALS:
        return False
    return True


def quickly(function: Function, operands: Args) -> Any:
    """`on_device`, for arrays and numbers alone."""
    twins, pairs = [], []
    with LOCK:
        for x in operands:
            if type(x) is Placed.kind:
                if x._dtype.names or type(x._base) is Mirrored:
                    break
                visits.pop(id(x._base), None)
                pairs.append((x, twin(x)))
            twins.append(pairs[-1][1] if type(x) is Placed.kind else x)
        else:
            if precision.enabled:
                return settle(in_single(function, None, twins, {}, placement.threshold), pairs)
            return settle(function(*twins), pairs)
    return on_device(function, operands, {}, writes=True)
