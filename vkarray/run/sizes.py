"""How large a call's arrays will be, for functions that are better not tried in NumPy first.

Each estimate takes a call's arguments, unspread because scalar loops pay for it. It may raise on odd ones, and NumPy
then makes the call.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from .array import ScriptArray
from .lending import Args, Kwargs

ODD = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)  # What an estimate may raise.
LEAST_GROWTH = 4  # A result so many times as large as its operands is worth their upload.
_ARRAYS = (ndarray, ScriptArray)


def _size(x: Any) -> int:
    return x.size if type(x) in _ARRAYS else 1


def _shape(args: Args, kwargs: Kwargs) -> Any:
    shape = args[0] if args else kwargs["shape"]
    return shape if type(shape) is int else math.prod(shape) if type(shape) in (tuple, list) else int(shape)


def _square(args: Args, kwargs: Kwargs) -> int:
    return int(args[0]) * (args[1] if len(args) > 1 and type(args[1]) is int else int(args[0]))


def _range(args: Args, kwargs: Kwargs) -> float:
    if len(args) == 1:
        return float(args[0])
    return (float(args[1]) - float(args[0])) / float(args[2] if len(args) > 2 else kwargs.get("step", 1))


def _samples(args: Args, kwargs: Kwargs) -> Any:
    return args[2] if len(args) > 2 else kwargs.get("num", 0)


def _largest(args: Args, kwargs: Kwargs) -> int:
    return max(map(_size, args))


def signal(args: Args, kwargs: Kwargs) -> int:
    """The real array of which the first argument is the half spectrum, or the spectrum if that is larger."""
    x = args[0]
    return int(max(x.size, 2 * (x.size - x.size // x.shape[-1]))) if type(x) in _ARRAYS and x.size and x.ndim else 0


def _grid(args: Args, kwargs: Kwargs) -> int:
    return 0 if kwargs.get("sparse") or not kwargs.get("copy", True) else pairs(args, kwargs)


def _indices(args: Args, kwargs: Kwargs) -> int:
    return 0 if len(args) > 2 or kwargs.get("sparse") else int(len(args[0]) * math.prod(args[0]))


def subscripted(name: str, key: Any) -> float:
    """For `mgrid`, `r_` and `c_`."""
    items = key if type(key) is tuple else (key,)
    if name != "mgrid":
        return sum(x.size for x in items if type(x) is ScriptArray)
    steps = [x.step or 1 for x in items]
    counts = [abs(step if np.iscomplexobj(step) else (x.stop - (x.start or 0)) / step) for x, step in zip(items, steps)]
    return float(len(items) * math.prod(counts))


def pairs(args: Args, kwargs: Kwargs) -> int:
    return math.prod(map(_size, args))


def product(args: Args, kwargs: Kwargs) -> Any:
    """A large matrix times a vector takes no longer than the matrix's upload, so one large operand is not enough."""
    a, b = args
    if type(a) is not ndarray or type(b) is not ndarray or a.ndim < 2 or b.ndim < 2:
        return 0  # NumPy hands over a product with a ScriptArray by itself.
    return max(a.size * b.size // a.shape[-1] ** 2, min(a.size, b.size))


def broadcast(args: Args, kwargs: Kwargs) -> int:
    return math.prod(np.broadcast_shapes(*(x.shape for x in args)))


def _converted(args: Args, kwargs: Kwargs) -> float:
    """NumPy does not hand `array` and its kin over, and a view of any size must stay a view."""
    x = args[0]
    if type(x) is list or type(x) is tuple:
        return x[0].size if x and type(x[0]) is ScriptArray else 0
    return math.inf if type(x) is ScriptArray else 0


_GROUPS: list[tuple[Callable[..., float], str]] = [
    (_shape, "empty full ones zeros"),
    (_square, "eye identity tri"),
    (_range, "arange"),
    (_samples, "linspace"),
    (_grid, "meshgrid"),
    (_indices, "indices"),
    (pairs, "kron outer"),
    (product, "dot"),
    (_converted, "array asanyarray asarray ascontiguousarray asfortranarray"),
    # These take much longer than an upload does.
    (_largest, "argsort sort"),
    (_largest, "linalg.cholesky linalg.det linalg.eigh linalg.eigvalsh linalg.inv linalg.lstsq linalg.pinv"),
    (_largest, "linalg.qr linalg.solve linalg.svd"),
    (_largest, " ".join(f"fft.{kind}fft{n}" for kind in ("", "i", "r") for n in ("", "2", "n"))),
    (signal, "fft.irfft fft.irfft2 fft.irfftn"),
]
ESTIMATES = {name: estimate for estimate, names in _GROUPS for name in names.split()}
