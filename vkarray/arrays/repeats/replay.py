"""Repeating a call of a routine without running it, at the same sizes or at others.

The first such call is *rehearsed*, on stand-ins that have layouts and views but no elements. What it records there is a
trace, which this call and each like it then add to the graph as one node. A routine that asks for elements is run as
usual.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import errors, graph
from ...device.commands import Picker, picker
from ...graph import Base, Layout
from ...graph.backlog import backlog
from ...graph.nodes import Node
from ...graph.record import pending
from ...graph.specs import NodeSpec
from ...graph.traces import trace_of
from ...kernels.common.elements import DType
from ...layout.views import View
from ...templates import Cache, Untraceable, structure_of
from .shortcuts import whole_array

_LONGEST_SEQUENCE = 32
_LITERALS = {int, bool, str, type, np.ufunc, type(None), type(...), type(np._NoValue)}

# What these record depends only on their arguments' shapes, strides and dtypes, and on their other arguments' values.
REPEATABLE = {
    np.all, np.any, np.argmax, np.argmin, np.average, np.count_nonzero, np.linalg.norm, np.max, np.mean, np.min,
    np.nanmax, np.nanmean, np.nanmin, np.nanstd, np.nansum, np.nanvar, np.prod, np.ptp, np.std, np.sum, np.var,
    np.trace, np.angle, np.convolve, np.copy, np.correlate, np.cumprod, np.cumsum, np.diff, np.gradient, np.imag,
    np.interp, np.isclose, np.nan_to_num, np.ndarray.astype, np.real, np.round, np.sinc, np.trapezoid, np.tril,
    np.ufunc.__call__, np.ufunc.accumulate, np.ufunc.at, np.ufunc.outer, np.ufunc.reduce,
    np.empty_like, np.full_like, np.ones_like, np.zeros_like,
    np.cross, np.dot, np.einsum, np.inner, np.kron, np.matmul, np.matvec, np.outer, np.tensordot, np.vdot, np.vecdot,
    np.argpartition, np.partition,
    np.argsort, np.searchsorted, np.sort, np.take, np.take_along_axis, np.fill_diagonal, np.select, np.triu,
    np.append, np.column_stack, np.concatenate, np.dstack, np.hstack, np.pad, np.repeat, np.roll, np.stack, np.tile,
    np.vstack,
    np.broadcast_to, np.diag, np.diagonal, np.expand_dims, np.flip, np.moveaxis, np.ravel, np.reshape, np.squeeze,
    np.meshgrid, np.swapaxes, np.transpose,
    np.amax, np.amin, np.around, np.corrcoef, np.cov, np.cumulative_prod, np.cumulative_sum, np.ediff1d, np.fix, np.i0,
    np.nancumprod, np.nancumsum, np.nanprod, np.packbits, np.unpackbits, np.unwrap, np.vander,
    np.isneginf, np.isposinf, np.lexsort, np.sort_complex, np.block, np.diagflat, np.resize, np.rot90,
    np.polyadd, np.polyder, np.polyint, np.polysub, np.polyval,
    np.linalg.cross, np.linalg.matmul, np.linalg.matrix_norm, np.linalg.matrix_power, np.linalg.multi_dot,
    np.linalg.outer, np.linalg.tensordot, np.linalg.trace, np.linalg.vecdot, np.linalg.vector_norm,
}  # fmt: skip


class _Check(NamedTuple):
    """A look at the elements of arguments, which each call makes for itself. Each item begins with one's number."""

    function: Callable[[Iterable[Any]], None]
    items: list[tuple[Any, ...]]


class _Outcome(NamedTuple):
    """What a call does. Its arrays go by number, and the spec's `operands` are picked from them and `scalars`."""

    spec: NodeSpec | None = None
    operands: Picker | None = None
    scalars: Sequence[bytes] = ()
    array: int | None = None  # With a spec, the one that it overwrites. Without, the one that it gives a view of.
    view: tuple[View, DType, bool] | None = None  # And whether it is writeable. None for the whole of a new array.
    scalar: bool = False
    checks: Sequence[_Check] = ()
    several: tuple[_Outcome, ...] = ()  # If it gives a tuple of arrays, the outcome for each.


class _Rehearsal(NamedTuple):
    arrays: list[Any]
    checks: list[_Check]


_UNREPEATABLE = _Outcome()
_outcomes: Cache[_Outcome] = Cache(f"{__name__}._outcomes", 4096)


def _describe(arguments: Iterable[Any], key: list[Any], arrays: list[Any]) -> bool:
    """Add all that a routine could tell about the arguments to `key`. False if that cannot be done."""
    for x in arguments:
        kind = type(x)
        if kind in _LITERALS:
            key += kind, x
        elif kind is tuple or kind is list:
            key += kind, len(x)
            if len(x) > _LONGEST_SEQUENCE or not _describe(x, key, arrays):
                return False
        elif hasattr(kind, "_key"):
            if x._key is None and id(x) in backlog.unsized:
                return False
            base, alias = x._base, 0
            for other in arrays:
                if other._base is base:
                    break
                alias += 1
            key += x._key or (base.layout, x._view, x._dtype), x._writeable, x._scalar, alias
            arrays.append(x)
        elif kind is float or kind is np.float64:
            key += kind, x.hex()  # Zeros of both signs are equal.
        elif kind is slice and _LITERALS.issuperset(kinds := (type(x.start), type(x.stop), type(x.step))):
            key += kind, *kinds, x.start, x.stop, x.step
        elif isinstance(x, np.dtype | np.integer):
            key += kind, x
        elif kind is complex:
            key += kind, x.real.hex(), x.imag.hex()
        else:
            return False
    return True


def repeated(routine: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a routine that is like those in `REPEATABLE`, or do as it would. The caller holds the lock."""
    items: list[Any] = [routine, *kwargs]
    arrays: list[Any] = []
    if backlog.rehearsal or not (_describe((*args, *kwargs.values()) if kwargs else args, items, arrays) and arrays):
        return routine(*args, **kwargs)
    key = tuple(items)
    outcome = _outcomes.get(key) or _for_new_arguments(routine, args, kwargs, key)
    if outcome is _UNREPEATABLE:
        return routine(*args, **kwargs)
    for check, lookups in outcome.checks:
        check([(arrays[lookup[0]], *lookup[1:]) for lookup in lookups])
    several = outcome.several
    return tuple([_replayed(each, arrays) for each in several]) if several else _replayed(outcome, arrays)


def _replayed(outcome: _Outcome, arrays: list[Any]) -> Any:
    spec, operands, scalars, number, view, scalar, _, _ = outcome
    if spec and operands:
        base = pending(spec, [x if type(x) is bytes else x._base.node for x in operands([*arrays, *scalars])])
        if number is not None:
            return graph.overwrite(arrays[number]._base, base)
        result = whole_array(type(arrays[0]), base, scalar)
    else:
        result = arrays[number or 0]
    return result._with_view(view[0], dtype=view[1], writeable=view[2]) if view else result


def is_put_off(check: Callable[[Iterable[Any]], None], items: Sequence[tuple[Any, ...]]) -> bool:
    """In a rehearsal, note `check(items)` for each call to make first. Each item begins with one of its arrays."""
    if rehearsal := backlog.rehearsal:
        numbers = {id(x): number for number, x in enumerate(rehearsal.arrays)}
        if any(id(x) not in numbers or x._base.node.spec for x, *_ in items):
            raise Untraceable("the check is of elements that the call computes")
        rehearsal.checks.append(_Check(check, [(numbers[id(x)], *rest) for x, *rest in items]))
    return bool(rehearsal)


def _for_new_arguments(
    routine: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], key: tuple[Any, ...]
) -> _Outcome:
    outcome = _outcomes.from_template(key, structure := structure_of(key), key)
    if outcome is None:
        warnings, work = errors.warnings_given, partial(_rehearse, routine, args, kwargs)
        try:
            outcome = work(key)
        except Untraceable:
            outcome = None
        if outcome is None:
            _outcomes.keep(key, outcome := _UNREPEATABLE)
        elif warnings == errors.warnings_given:  # A replay would not warn.
            _outcomes.learn(key, structure, key, outcome, work)
    return outcome


def _rehearse(
    routine: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], key: tuple[Any, ...]
) -> _Outcome | None:
    """Make the call on stand-ins with the layouts and views of the key, which may have symbols in it."""
    windows = (x if type(x) is tuple else (x, x.view) for x in key if type(x) in (tuple, Layout))
    rehearsal, bases = _Rehearsal([], []), dict[Base, Base]()
    args, values = _stand_in((tuple(args), tuple(kwargs.values())), windows, bases, rehearsal.arrays)
    inputs, before = [x._base.node for x in rehearsal.arrays], (backlog.rehearsal, backlog.limit)
    try:
        backlog.rehearsal, backlog.limit = rehearsal, 0
        result = routine(*args, **dict(zip(kwargs, values)))
    except (IndexError, TypeError, ValueError):
        if rehearsal.checks:
            return None  # One of those may fail first.
        raise
    finally:
        backlog.rehearsal, backlog.limit = before
    outcome = _outcome(result, rehearsal.arrays, inputs)
    return outcome and outcome._replace(checks=rehearsal.checks)


def _stand_in(x: Any, windows: Iterator[Any], bases: dict[Base, Base], made: list[Any]) -> Any:
    if type(x) in (tuple, list):
        return type(x)([_stand_in(item, windows, bases, made) for item in x])
    if not hasattr(type(x), "_key"):
        return x
    layout, view, *_ = next(windows)
    made.append(twin := type(x)(bases.setdefault(x._base, Base(Node(layout))), x._scalar))
    twin._see(twin._base, view, x._dtype)
    twin._writeable = x._writeable
    return twin


def _outcome(result: Any, arrays: list[Any], inputs: list[Node]) -> _Outcome | None:
    """None unless the call gives new arrays, or else writes to one of its own."""
    changed = {x._base: number for number, x in enumerate(arrays) if x._base.node is not inputs[number]}
    if result is None and len(changed) == 1:
        ((base, number),) = changed.items()
        return _recording(base.node, inputs, array=number)
    if type(result) is tuple and result and len({getattr(x, "_base", None) for x in result}) == len(result):
        # Steps that they have in common would be taken for each, which only light ones may be.
        several = [_outcome(x, arrays, inputs) if x is not None and type(x) is not tuple else None for x in result]
        is_light = all(x and not (x.spec and x.spec.is_stored) for x in several)
        return _Outcome(several=tuple(filter(None, several))) if is_light else None
    if changed or type(result) is not type(arrays[0]) or any(result is x for x in arrays) or not result.size:
        return None
    is_view = result._owner is not None
    view = (result._view, result.dtype, result._writeable) if is_view else None
    if sources := [number for number, x in enumerate(arrays) if x._base is result._base]:
        return _Outcome(array=sources[0], view=view) if is_view and len(sources) == 1 else None
    plain = not result._scalar if is_view else result._writeable and result._view == result._base.layout.view
    return _recording(result._base.node, inputs, view=view, scalar=result._scalar) if plain else None


def _recording(node: Node, inputs: list[Node], **rest: Any) -> _Outcome | None:
    trace = trace_of(node, inputs)
    return trace and _Outcome(trace[0], picker(trace[1]), trace[2], **rest)
