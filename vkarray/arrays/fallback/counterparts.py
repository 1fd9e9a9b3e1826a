"""What the fallback door calls where NumPy's own function takes less than the routine does, or promises less."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Function: TypeAlias = Callable[..., Any]


def _argsort(
    a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, *, stable: Any = None, descending: bool = False
) -> Any:
    keys = np.asarray(a)
    if descending:  # Either reverses the order of the numbers, and leaves ties tied and NaN last.
        keys = np.negative(keys) if keys.dtype.kind in "fc" else np.invert(keys)
    return np.argsort(keys, axis, order=order, stable=True)


def _sort(
    a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, *, stable: Any = None, descending: bool = False
) -> Any:
    if not descending:
        return np.sort(a, axis, order=order, stable=True)
    result = np.array(a, order="K") if axis is not None else np.array(a).ravel()
    result[...] = np.take_along_axis(result, _argsort(result, axis, descending=True), axis)
    return result


def _partitions(checked: Function, ordered: Function) -> Function:
    def partition(a: Any, kth: Any, axis: int | None = -1, kind: Any = "introselect", order: Any = None) -> Any:
        checked(a, kth, axis, kind, order)  # The routine may have been refused before it looked at `kth`.
        return ordered(a, axis)

    return partition


def _unique(*args: Any, sorted: bool = True, **kwargs: Any) -> Any:
    return np.unique(*args, **kwargs)


def _clip(
    a: Any, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None, **kwargs: Any
) -> Any:
    return np.clip(a, min if a_min is None else a_min, max if a_max is None else a_max, out, **kwargs)


def _frequencies(function: Function, n: int, d: Any = 1.0, device: Any = None, *, dtype: Any = None) -> Any:
    return np.asarray(function(n, d), dtype)


def _leaving_input(function: Function, a: Any, *args: Any, **kwargs: Any) -> Any:
    """`overwrite_input` may have its way with a copy."""
    return function(np.array(a, order="K"), *args, **kwargs)


def _set_flat(array: NDArray[Any], key: Any, values: Any) -> None:
    array.flat[key] = values


def _reading_old_values(write: Function, *args: Any, **kwargs: Any) -> Any:
    """Some of NumPy's writes read what they have just written, if another argument overlaps the destination."""
    if not args or not isinstance(args[0], np.ndarray):
        return write(*args, **kwargs)

    def apart(x: Any) -> Any:
        if type(x) is tuple:
            return tuple(map(apart, x))
        return x.copy("K") if isinstance(x, np.ndarray) and np.may_share_memory(x, args[0]) else x

    return write(args[0], *map(apart, args[1:]), **{name: apart(x) for name, x in kwargs.items()})


# The functions that change their first argument, each with its form on the host.
WRITERS: dict[object, Function] = {
    **{f: f for f in (operator.setitem, np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask)},
    np.flatiter.__setitem__: _set_flat,
}
_QUANTILES = np.median, np.nanmedian, np.nanpercentile, np.nanquantile, np.percentile, np.quantile

_COUNTERPARTS: dict[object, Function] = {
    np.sort: _sort,
    np.argsort: _argsort,
    np.partition: _partitions(np.partition, _sort),
    np.argpartition: _partitions(np.argpartition, _argsort),
    np.unique: _unique,
    np.unique_values: partial(np.unique, equal_nan=False),
    np.clip: _clip,
    np.expand_dims: lambda a, axis=0: np.expand_dims(a, axis),
    np.ndarray.to_device: lambda a, device, /, stream=None: a,
    **{f: partial(_frequencies, f) for f in (np.fft.fftfreq, np.fft.rfftfreq)},
    **{f: partial(_leaving_input, f) for f in _QUANTILES},
    **{original: partial(_reading_old_values, write) for original, write in WRITERS.items()},
}


def counterpart(original: Function) -> Function:
    if original in _COUNTERPARTS:
        return _COUNTERPARTS[original]
    if getattr(original, "__objclass__", None) is np.ndarray:  # A scalar has methods of its own.
        return lambda a, /, *args, **kwargs: getattr(a, original.__name__)(*args, **kwargs)
    # Without its dispatch, a function cannot come back to the door for a VkArray in some other kind of container.
    return getattr(original, "_implementation", original)
