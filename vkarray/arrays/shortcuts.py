"""Repeating a call without working anything out again. Time loops spend their host time here."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple
from weakref import ref

import numpy as np

from ..caches import Table
from ..graph import LOCK, Base
from ..graph.backlog import backlog
from ..graph.record import pending
from ..graph.specs import NodeSpec
from ..graph.traces import Trace, trace_of
from ..kernels.common.elements import DType, to_words
from ..layout.views import View

_MOST = 4096
_LONGEST_SEQUENCE = 32
# `struct` packs a Python float several times as fast as NumPy does.
_PACKERS = {np.dtype("f8"): struct.Struct("d").pack, np.dtype("f4"): struct.Struct("f").pack}
_LITERALS = {int, bool, str, type, np.ufunc, type(None), type(np._NoValue)}

# What these record depends only on their arguments' shapes, strides and dtypes, and on their other arguments' values.
REPEATABLE = {
    np.all, np.any, np.max, np.mean, np.min, np.prod, np.std, np.sum, np.var, np.linalg.norm,
    np.clip, np.copy, np.diff, np.gradient, np.ndarray.astype, np.round, np.where, np.ufunc.__call__,
    np.angle, np.isclose, np.nan_to_num, np.nanmean, np.nansum, np.sinc,
    np.full_like, np.ones_like, np.zeros_like, np.empty_like, np.cross, np.dot, np.matmul, np.outer, np.vdot,
    np.column_stack, np.concatenate, np.hstack, np.pad, np.roll, np.stack, np.vstack,
    np.broadcast_to, np.expand_dims, np.moveaxis, np.ravel, np.reshape, np.squeeze, np.swapaxes, np.transpose,
}  # fmt: skip


class _Outcome(NamedTuple):
    """What a call returned: a view of one of its arrays, by number, or of what a trace makes."""

    source: Trace | int
    view: View | None  # None for the whole of a new array.
    dtype: DType
    writeable: bool
    scalar: bool


# By ufunc and operands: the spec, how to pack each operand that is a number, and whether the result is 0-D.
_specs: Table[tuple[Any, ...], tuple[Any, ...]] = Table(f"{__name__}._specs", _MOST)
_outcomes: Table[tuple[Any, ...], _Outcome] = Table(f"{__name__}._outcomes", _MOST)


def remember_ufunc(ufunc: np.ufunc, inputs: tuple[Any, ...], dtypes: tuple[DType, ...], spec: NodeSpec) -> None:
    """For a call with one operand or two."""
    key: list[Any] = [ufunc, type(None), type(None)]
    entry: list[Any] = [spec, None, None, not spec.layout.view.shape]
    for i, (x, dtype) in enumerate(zip(inputs, dtypes), 1):
        if hasattr(x, "_view"):
            key[i] = x._base.layout, x._view, x._dtype
        else:
            quick = _PACKERS.get(dtype) if type(x) in (int, float, np.float64) else None
            key[i], entry[i] = type(x), quick or partial(to_words, dtype=dtype)
    _specs.keep(tuple(key), tuple(entry))


def repeat_ufunc(ufunc: np.ufunc, array_type: type[Any], x: Any, y: Any = None) -> Any:
    """The result of a call like one that has been remembered, whatever its numbers are; or None."""
    first = (x._base.layout, x._view, x._dtype) if type(x) is array_type else type(x)
    second = (y._base.layout, y._view, y._dtype) if type(y) is array_type else type(y)
    known = _specs.get((ufunc, first, second))
    if known is None:
        return None
    spec, pack_x, pack_y, scalar = known
    with LOCK:
        try:
            x = pack_x(x) if pack_x else x._base.node
            operands = (x,) if y is None else (x, pack_y(y) if pack_y else y._base.node)
        except (OverflowError, struct.error):
            return None
        return array_type(Base(pending(spec, operands)), scalar)


def _describe(arguments: Iterable[Any], key: list[Any], arrays: dict[Base, Any]) -> bool:
    """Add all that a routine could tell about the arguments to `key`. False if that cannot be done."""
    for x in arguments:
        kind = type(x)
        if kind in _LITERALS:
            key += kind, x
        elif hasattr(kind, "_view"):
            base = x._base
            alias = [*arrays].index(base) if base in arrays else None
            key += base.layout, x._view, x._dtype, x._writeable, x._scalar, alias
            arrays.setdefault(base, x)
        elif kind is tuple or kind is list:
            key += kind, len(x)
            if len(x) > _LONGEST_SEQUENCE or not _describe(x, key, arrays):
                return False
        elif kind is float or kind is np.float64:
            key += kind, x.hex()  # Zeros of both signs are equal.
        elif isinstance(x, np.dtype):
            key += kind, x
        elif kind is complex:
            key += kind, x.real.hex(), x.imag.hex()
        else:
            return False
    return True


def repeated(routine: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a routine for a `REPEATABLE` function, or do as it did for such arguments. The caller holds the lock."""
    key: list[Any] = [routine, tuple(kwargs)]
    arrays: dict[Base, Any] = {}
    if not (_describe((*args, *kwargs.values()), key, arrays) and arrays):
        return routine(*args, **kwargs)
    outcome = _outcomes.get(tuple(key))
    if outcome is None:
        before = backlog.downloads, [ref(base.node) for base in arrays]
        result = routine(*args, **kwargs)
        unchanged = before == (backlog.downloads, [ref(base.node) for base in arrays])
        if unchanged and not any(result is x for x in (*args, *kwargs.values())):
            _remember(key, arrays, result)
        return result
    source, view, dtype, writeable, scalar = outcome
    if isinstance(source, int):
        result = [*arrays.values()][source]
    else:
        result = type(next(iter(arrays.values())))(source.replay([*arrays]), scalar)
    return result if view is None else result._with_view(view, writeable=writeable, dtype=dtype)


def _remember(key: list[Any], arrays: dict[Base, Any], result: Any) -> None:
    if not hasattr(result, "_view") or not result.size:
        return
    is_view = result._owner is not None
    if result._base in arrays:
        source: Trace | int | None = [*arrays].index(result._base) if is_view and len(arrays) == 1 else None
    else:
        # Discarding imaginary parts comes with a warning, which a trace would not repeat.
        may_warn = result.dtype.kind != "c" and any(x.dtype.kind == "c" for x in arrays.values())
        plain = not result._scalar if is_view else result._writeable and result._view == result._base.layout.view
        source = trace_of(result._base, [*arrays]) if plain and not may_warn else None
    if source is not None:
        view = result._view if is_view else None
        _outcomes.keep(tuple(key), _Outcome(source, view, result.dtype, result._writeable, result._scalar))
