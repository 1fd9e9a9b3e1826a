"""What the functions that make arrays share. Constants and ranges stay pending, and fuse into their readers."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ... import graph
from ...arrays import VkArray, implements, supported
from ...arrays.convert import holds_arrays
from ...arrays.host import downloaded, is_numeric
from ...arrays.trees import map_leaves
from ...errors import NoKernel
from ...layout.views import MOST_AXES, Shape, copy_order, dense
from ...templates import Symbol

Routine = TypeVar("Routine", bound=Callable[..., Any])


def as_shape(shape: Any) -> Shape:
    given = shape if np.iterable(shape) else (shape,)
    extents: tuple[Any, ...] = tuple([n if type(n) is Symbol else operator.index(n) for n in given])
    if any(n < 0 for n in extents):
        raise ValueError("negative dimensions are not allowed")
    if len(extents) > MOST_AXES:
        raise ValueError(f"an array can have at most {MOST_AXES} dimensions, not {len(extents)}")
    return extents


def positions(like: VkArray, count: int) -> VkArray:
    """`arange(count)` to go with an array, with no say in how results are stored."""
    return VkArray(graph.positions(like.device, count))


def placed(formula: VkArray, dtype: DTypeLike, storage: str | None, order: str = "C") -> VkArray:
    """A copy that is stored as a new array would be."""
    require_native(dtype)
    view = dense(formula.shape, copy_order(formula._view, order))
    layout = graph.new_layout(formula.device, supported(dtype), view, storage)
    return VkArray(graph.apply(graph.copy_call(layout.dtype), [formula._read()], layout))


def require_native(dtype: DTypeLike | None) -> None:
    """Whoever asks for the other byte order wants those bytes, which only an ndarray can have."""
    if dtype is not None and not np.dtype(dtype).isnative:
        raise NoKernel(f"a VkArray cannot have the byte order of {supported(dtype).newbyteorder().str}")


def converts(original: Callable[..., Any], *others: Callable[..., Any]) -> Callable[[Routine], Routine]:
    """`implements`, for a function that makes an array from another.

    Asked to make strings, objects or dates of a VkArray, it gives an ndarray. Like `tolist`, that is a transfer.
    """

    def register(routine: Routine) -> Any:
        @functools.wraps(routine)
        def converting(*args: Any, **kwargs: Any) -> Any:
            try:
                return routine(*args, **kwargs)
            except TypeError:
                given = inspect.signature(routine).bind(*args, **kwargs).arguments
                placed = given.get("device") is not None or given.get("storage") is not None
                dtype = np.dtype(given.get("dtype"))
                # Dask asks for records like a chunk, and keeps each field on the device if they are refused.
                probes = dtype.names and original is np.empty_like
                if placed or probes or is_numeric(dtype) or not holds_arrays([*given.values()]):
                    raise
            kwargs.pop("storage", None)
            return original(*map_leaves(downloaded, args), **map_leaves(downloaded, kwargs))

        return implements(original, *others)(converting)

    return register
