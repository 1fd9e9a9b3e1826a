"""Repeating a call of a routine by replaying the nodes that it recorded, at the same sizes or at others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import ref

import numpy as np

from ...graph import Base, Layout
from ...graph.backlog import backlog
from ...graph.nodes import Node
from ...graph.traces import Trace, trace_of
from ...kernels.common.elements import DType
from ...layout.views import View
from ...templates import Cache, structure_of, symbolic

_LONGEST_SEQUENCE = 32
_LITERALS = {int, bool, str, type, np.ufunc, type(None), type(np._NoValue)}

# What these record depends only on their arguments' shapes, strides and dtypes, and on their other arguments' values.
REPEATABLE = {
    np.all, np.any, np.max, np.mean, np.min, np.prod, np.std, np.sum, np.var, np.linalg.norm, np.argmax, np.argmin,
    np.copy, np.diff, np.gradient, np.ndarray.astype, np.round, np.ufunc.__call__,
    np.angle, np.isclose, np.nan_to_num, np.nanmean, np.nansum, np.sinc,
    np.full_like, np.ones_like, np.zeros_like, np.empty_like, np.cross, np.dot, np.matmul, np.outer, np.vdot,
    np.einsum, np.inner, np.tensordot,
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


_outcomes: Cache[_Outcome] = Cache(f"{__name__}._outcomes", 4096)


def _describe(arguments: Iterable[Any], key: list[Any], arrays: dict[Base, Any]) -> bool:
    """Add all that a routine could tell about the arguments to `key`. False if that cannot be done."""
    for x in arguments:
        kind = type(x)
        if kind in _LITERALS:
            key += kind, x
        elif hasattr(kind, "_view"):
            if id(x) in backlog.unsized:
                return False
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
    items: list[Any] = [routine, tuple(kwargs)]
    arrays: dict[Base, Any] = {}
    if symbolic.active or not (_describe((*args, *kwargs.values()), items, arrays) and arrays):
        return routine(*args, **kwargs)
    key = tuple(items)
    outcome = _outcomes.get(key) or _outcomes.from_template(key, structure := structure_of(key), key)
    if outcome is None:
        result, outcome = _observed(routine, args, kwargs, arrays)
        if outcome:
            _outcomes.learn(key, structure, key, outcome, partial(_rehearse, routine, args, kwargs))
        return result
    source, view, dtype, writeable, scalar = outcome
    if isinstance(source, int):
        result = [*arrays.values()][source]
    else:
        result = type(next(iter(arrays.values())))(source.replay([*arrays]), scalar)
    return result if view is None else result._with_view(view, writeable=writeable, dtype=dtype)


def _observed(
    routine: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], arrays: dict[Base, Any]
) -> tuple[Any, _Outcome | None]:
    """The call's result and, if it only recorded nodes, how to get that again."""
    before = backlog.downloads, [ref(base.node) for base in arrays]
    result = routine(*args, **kwargs)
    unchanged = before == (backlog.downloads, [ref(base.node) for base in arrays])
    is_new = hasattr(result, "_view") and not any(result is x for x in (*args, *kwargs.values()))
    return result, _outcome(result, arrays) if unchanged and is_new and result.size else None


def _outcome(result: Any, arrays: dict[Base, Any]) -> _Outcome | None:
    is_view = result._owner is not None
    if result._base in arrays:
        source: Trace | int | None = [*arrays].index(result._base) if is_view and len(arrays) == 1 else None
    else:
        # Discarding imaginary parts comes with a warning, which a trace would not repeat.
        may_warn = result.dtype.kind != "c" and any(x.dtype.kind == "c" for x in arrays.values())
        plain = not result._scalar if is_view else result._writeable and result._view == result._base.layout.view
        source = trace_of(result._base, [*arrays]) if plain and not may_warn else None
    if source is None:
        return None
    return _Outcome(source, result._view if is_view else None, result.dtype, result._writeable, result._scalar)


def _rehearse(
    routine: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], key: tuple[Any, ...]
) -> _Outcome | None:
    """Make the call on stand-ins, which have no elements, and the layouts and views of a key with symbols in it."""
    windows = (item for item in key if isinstance(item, Layout | View))
    bases: dict[Base, Base] = {}
    arrays: dict[Base, Any] = {}

    def stand_in(x: Any) -> Any:
        if type(x) in (tuple, list):
            return type(x)(map(stand_in, x))
        if not hasattr(type(x), "_view"):
            return x
        layout: Any = next(windows)
        twin = type(x)(bases.setdefault(x._base, Base(Node(layout))), x._scalar)
        twin._view, twin._dtype, twin._writeable = next(windows), x._dtype, x._writeable
        arrays.setdefault(twin._base, twin)
        return twin

    return _observed(routine, stand_in(args), {name: stand_in(x) for name, x in kwargs.items()}, arrays)[1]
