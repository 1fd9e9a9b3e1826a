"""The objects that make arrays from subscripts: `mgrid`, `ogrid`, `r_` and `c_`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..arrays import VkArray, arrays, as_array, cast
from ..arrays.host import downloaded
from ..routines.creation.arange_linspace import arange, linspace
from ..routines.creation.common import placed
from ..routines.creation.meshgrid_fromfunction import meshgrid
from ..routines.manipulation.concatenate_stack import concatenate
from .numbers_only import numbers_only


class Subscripted:
    """A function that is called with square brackets."""

    def __init__(self, routine: Callable[[Any], Any], original: Any) -> None:
        self._function, self.__doc__ = numbers_only(routine, original.__getitem__), original.__doc__

    def __getitem__(self, key: Any) -> Any:
        return self._function(key)


def _bounds(span: slice) -> tuple[Any, Any, Any]:
    """Start, stop and step. An imaginary step is a count of points, the stop among them."""
    start, stop, step = map(downloaded, (span.start, span.stop, span.step))
    return 0 if start is None else start, stop, 1 if step is None else step


def _grid_line(start: Any, stop: Any, step: Any, dtype: Any) -> Any:
    if np.iscomplexobj(step):
        count = int(abs(step))
        step = (stop - start) / float(count - 1) if count != 1 else 1
    else:
        count = math.ceil((stop - start) / step)
    return cast(arange(count, dtype=dtype) * step + start, dtype)


def _grid(key: Any, *, sparse: bool) -> Any:
    spans = [_bounds(span) for span in ([key] if isinstance(key, slice) else key)]
    if isinstance(key, slice) and not np.iscomplexobj(spans[0][2]):
        return arange(*spans[0])
    dtype = np.result_type(0, *(x for start, stop, step in spans for x in (start, stop, abs(step))))
    lines = [_grid_line(*span, dtype) for span in spans]
    if isinstance(key, slice):
        return lines[0]
    grids = meshgrid(*lines, copy=False, sparse=sparse, indexing="ij")
    return grids if sparse else placed(as_array(grids), dtype, None)


def _range(span: slice) -> Any:
    start, stop, step = _bounds(span)
    return linspace(start, stop, int(abs(step))) if np.iscomplexobj(step) else arange(start, stop, step)


def _raised(piece: VkArray, rank: int, start: int) -> VkArray:
    """With axes of length one added, so that its own begin at `start`. A negative one counts from the last place."""
    added = max(0, rank - piece.ndim)
    before = start % (added + 1)
    return piece.reshape((1,) * before + piece.shape + (1,) * (added - before))


def _join(key: Any, *, settings: tuple[int, int, int]) -> Any:
    """`settings` are the axis, the least rank and the place of a piece's own axes, unless the key opens with others."""
    items = list(key) if isinstance(key, tuple) else [key]
    directive = items.pop(0) if items and isinstance(items[0], str) else ""
    if any(isinstance(item, str) for item in items):
        raise ValueError("special directives must be the first entry.")
    try:
        given = [] if directive in ("", "r", "c") else [int(word) for word in directive.split(",")]
    except ValueError:
        raise ValueError(f"unknown special directive {directive!r}") from None
    axis, rank, start = (*given, *settings[len(given) :])[:3]
    items = [_range(item) if isinstance(item, slice) else item for item in items]
    pieces = arrays(*items)
    dtype = np.result_type(*(item if np.isscalar(item) else piece for item, piece in zip(items, pieces)))
    pieces = [as_array(item, piece, dtype) if np.isscalar(item) else piece for item, piece in zip(items, pieces)]
    joined = concatenate([_raised(piece, max(1, rank), start) for piece in pieces], axis, dtype=dtype)
    if directive in ("r", "c"):  # A matrix is NumPy's own class, and lives on the host.
        matrix = np.asmatrix(np.asarray(joined))
        return matrix.T if directive == "c" and joined.ndim == 1 else matrix
    return joined


mgrid = Subscripted(partial(_grid, sparse=False), np.mgrid)
ogrid = Subscripted(partial(_grid, sparse=True), np.ogrid)
r_ = Subscripted(partial(_join, settings=(0, 1, -1)), np.r_)
c_ = Subscripted(partial(_join, settings=(-1, 2, 0)), np.c_)
