"""The arguments with which the device makes a draw. Any others are declined, so that NumPy can judge them."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ...layout.views import Shape
from ...random.numpy_streams.sources import Declined
from .. import placement, startup
from ..lending import NUMERIC, Function, Placed
from ..precision import seen_dtype


def is_worth_the_device(count: float) -> bool:
    """Whether a draw of so many elements goes there. Its wait costs more than a statement does, hence the factor."""
    return count >= 2 * placement.threshold


def require(condition: Any) -> None:
    if not condition:
        raise Declined


def as_in_script(function: Function, *args: Any) -> Any:
    """A call that goes where the script's would. Made directly from here, it would be taken for a library's."""
    return placement.on_device(function, args, {}) if Placed.kind in map(type, args) else function(*args)


def whole(x: Any) -> int:
    require(type(x) is int or isinstance(x, np.integer))
    return operator.index(x)


def numbers(x: Any) -> Any:
    """An ndarray, or the script's own large array."""
    if type(x) is not Placed.kind:
        require(type(x) in (bool, int, float, list, tuple, range, np.ndarray) or isinstance(x, np.generic))
        x = np.asarray(x)
    require(x.dtype in NUMERIC)
    return x


def real(x: Any) -> Any:
    """A parameter in double precision: a float, or an array."""
    if type(x) is float:
        return x
    if type(x) is Placed.kind:
        require(x.ndim and seen_dtype(x) == np.float64)
        return x
    x = numbers(x)
    require(x.dtype.kind != "c")
    return x.astype(np.float64, copy=False) if x.ndim else float(x)


def _are_spreads(x: Any) -> Any:
    return (np.isfinite(x) & ~np.signbit(x)).all()


def spread(x: Any) -> Any:
    """A scale or a width, which must be finite and have no minus sign."""
    x = real(x)
    require(math.copysign(1, x) > 0 and x < math.inf if type(x) is float else as_in_script(_are_spreads, x))
    return x


def large_shape(size: Any, *parameters: Any) -> Shape:
    """That of the result."""
    shapes = [x.shape for x in parameters if type(x) is not float]
    if size is None:
        require(shapes)
        shape = np.broadcast_shapes(*shapes)
    else:
        shape = tuple(map(whole, size)) if type(size) in (tuple, list) else (whole(size),)
        require(not shapes or np.broadcast_shapes(shape, *shapes) == shape)
    require(shape and min(shape) > 0 and is_worth_the_device(math.prod(shape)))
    require(not startup.stays_in_numpy("draw", [math.prod(shape)]))
    return shape
