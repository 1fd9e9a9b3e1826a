"""Taking each element from one of several alternatives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import graph
from ...arrays import VkArray, arrays, as_array, cast, deliver, implements, new_array, supported, ufuncs
from ...arrays.repeats.shortcuts import remember_loop, repeat_map
from ...arrays.selections import keeps_unsized
from ...kernels.common.elements import DType
from ...layout.views import broadcast_shapes
from .bounds import all_below
from .take import checked_indices, take_along_unchecked

_MOST_CHAINED = 8  # A chain of selections computes every alternative, where a lookup has to store them all.


def _alternatives(given: Sequence[Any], like: VkArray) -> tuple[list[Any], DType]:
    """As operands, with their common dtype. A Python integer that does not fit wraps, where a ufunc refuses it."""
    members = [ufuncs.operand(x, like) for x in given]
    dtype = supported(np.result_type(*members))
    return [np.asarray(x).astype(dtype)[()] if type(x) is int and dtype.kind in "iu" else x for x in members], dtype


def _first_true(conditions: Sequence[Any], choices: Sequence[Any], default: Any, like: VkArray) -> VkArray:
    (*choices, result), dtype = _alternatives((*choices, default), like)
    for condition, choice in zip(reversed(conditions), reversed(choices)):
        result = ufuncs.select(condition, choice, result, dtype)
    return result  # type: ignore[no-any-return]


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> VkArray:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    if not len(condlist):
        raise ValueError("select with an empty condition list is not possible")
    like = next((x for x in (*condlist, *choicelist) if isinstance(x, VkArray)), None)
    conditions = [as_array(x, like) for x in condlist]
    for i, condition in enumerate(conditions):
        if condition.dtype != bool:
            raise TypeError(f"invalid entry {i} in condlist: should be boolean ndarray")
    return _first_true(conditions, choicelist, default, conditions[0])


@implements(np.choose)
def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    stacked = isinstance(choices, VkArray | np.ndarray)
    index, count = (
        as_array(a, next((x for x in ([choices] if stacked else choices) if isinstance(x, VkArray)), None)),
        len(choices),
    )
    if not count:
        raise ValueError("choose needs at least one choice")
    index = index.astype(np.intp, casting="safe", copy=False)
    if mode != "raise":
        index = checked_indices(index, index, count, 0, mode)
    elif index.size and not all_below(index, count):
        raise ValueError(f"invalid entry in choice array: there are {count} choices")
    if not stacked and count <= _MOST_CHAINED:
        return deliver(_first_true([index == i for i in range(count)], choices, choices[-1], index), out)
    if not stacked:
        members, dtype = _alternatives(choices, index)
        choices = np.stack(np.broadcast_arrays(*(as_array(x, index, dtype) for x in members)))
    table = as_array(choices, index)
    rank = len(broadcast_shapes(index.shape, table.shape[1:]))
    table, index = table[:, *[None] * (rank + 1 - table.ndim)], index[(None,) * (rank + 1 - index.ndim)]
    return deliver(take_along_unchecked(table, index, 0)[0, ...].copy(), out)


@implements(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    """Each function sees only the elements of its piece, as in NumPy, so it costs a wait. Constants cost none."""
    single = np.isscalar(condlist) or getattr(condlist, "ndim", 1) == 0
    if single or (np.ndim(x) and not np.ndim(condlist[0]) and not isinstance(condlist[0], np.ndarray)):
        condlist = [condlist]
    x, *conditions = arrays(x, *condlist)
    conditions = [cast(condition, bool) for condition in conditions]
    if len(funclist) == len(conditions) + 1:
        remaining = new_array(x, (), bool, True)
        for condition in conditions:
            remaining = remaining & ~condition
        conditions.append(remaining)
    if len(funclist) != len(conditions):
        n = len(conditions)
        raise ValueError(f"with {n} condition(s), either {n} or {n + 1} functions are expected")
    result = np.zeros_like(x)
    for condition, piece in zip(conditions, funclist):
        if not callable(piece):
            result[condition] = piece
        elif (inside := x[condition]).size:
            result[condition] = piece(inside, *args, **kw)
    return result


_UNSET: Any = object()


@implements(np.where)
@keeps_unsized(np.where, (3,))
def where(condition: Any, x: Any = _UNSET, y: Any = _UNSET, /) -> Any:
    if x is _UNSET and y is _UNSET:
        return np.nonzero(as_array(condition))
    if y is _UNSET:
        raise ValueError("either both or neither of x and y should be given")
    given = x, y, condition
    if (result := repeat_map(np.where, VkArray, given)) is not None:
        return result
    condition, x, y = ufuncs.operands((condition, x, y))
    dtype = supported(np.result_type(x, y))
    remember_loop(np.where, given, graph.select_call(dtype), gives_scalars=False)
    # A Python integer that does not fit wraps around or is refused, depending on NumPy's release.
    x, y = (np.where(True, v, dtype.type())[()] if type(v) is int and dtype.kind in "iu" else v for v in (x, y))
    return ufuncs.select(condition, x, y, dtype)
