"""How large a call's arrays will be, for functions that are better not tried in NumPy first.

Each estimate takes its function's arguments. It may raise on odd ones, which NumPy then gets to judge.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .array import ScriptArray

_ARRAYS = (np.ndarray, ScriptArray)


def _size(x: Any) -> int:
    return x.size if type(x) in _ARRAYS else 1  # type: ignore[no-any-return]


def _shape(shape: Any, *args: Any, **kwargs: Any) -> Any:
    return shape if type(shape) is int else math.prod(shape) if type(shape) in (tuple, list) else int(shape)


def _square(N: int, M: Any = None, *args: Any, **kwargs: Any) -> int:
    return int(N) * (M if type(M) is int else int(N))


def _range(start: Any, stop: Any = None, step: Any = 1, *args: Any, **kwargs: Any) -> float:
    return float(start) if stop is None else (float(stop) - float(start)) / float(step)


def _samples(start: Any, stop: Any, num: int = 50, *args: Any, **kwargs: Any) -> int:
    return num


def _largest(*args: Any, **kwargs: Any) -> int:
    return max(map(_size, args))


def _grid(*vectors: Any, sparse: bool = False, copy: bool = True, **kwargs: Any) -> int:
    return 0 if sparse or not copy else math.prod(map(_size, vectors))


def pairs(a: Any, b: Any, **kwargs: Any) -> int:
    return _size(a) * _size(b)


def product(a: Any, b: Any, **kwargs: Any) -> int:
    """A large matrix times a vector takes no longer than the matrix's upload, so one large operand is not enough."""
    inner = a.shape[-1]
    return max(a.size * b.size // (inner * inner or 1), min(a.size, b.size))  # type: ignore[no-any-return]


def broadcast(a: Any, b: Any) -> int:
    return math.prod(np.broadcast_shapes(a.shape, b.shape))


def _converted(x: Any, *args: Any, **kwargs: Any) -> float:
    """NumPy does not hand `array` and its kin over, and a view of any size must stay a view."""
    first = x[0] if type(x) in (list, tuple) and x else x
    if type(first) is not ScriptArray:
        return 0
    return math.inf if first is x else first.size


_GROUPS: list[tuple[Callable[..., float], str]] = [
    (_shape, "empty full ones zeros"),
    (_square, "eye identity tri"),
    (_range, "arange"),
    (_samples, "linspace"),
    (_grid, "meshgrid"),
    (pairs, "kron outer"),
    (product, "dot"),
    (_converted, "array asanyarray asarray ascontiguousarray asfortranarray"),
    # These take much longer than an upload does.
    (_largest, "argsort sort"),
    (_largest, "linalg.cholesky linalg.det linalg.eigh linalg.eigvalsh linalg.inv linalg.lstsq linalg.pinv"),
    (_largest, "linalg.qr linalg.solve linalg.svd"),
    (_largest, " ".join(f"fft.{i}{r}fft{n}" for i in ("", "i") for r in ("", "r") for n in ("", "2", "n"))),
]
ESTIMATES = {name: estimate for estimate, names in _GROUPS for name in names.split()}
