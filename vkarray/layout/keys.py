"""The views that basic subscripts give."""

from __future__ import annotations

import operator
from typing import Any

from ..caches import symbolic
from .views import MOST_AXES, BasicIndex, Shape, View

_BASIC = {int, slice, type(None), type(...)}
_new = tuple.__new__


def require_rank(rank: int) -> None:
    if rank > MOST_AXES:
        raise IndexError(f"number of dimensions must be within [0, {MOST_AXES}], indexing result would have {rank}")


def basic_view(view: View, key: tuple[Any, ...]) -> View | None:
    """None if the key has arrays or booleans in it."""
    items: list[BasicIndex] = []
    ellipsis, used = None, 0
    for item in key:
        if type(item) not in _BASIC:
            if isinstance(item, bool) or hasattr(item, "__array_ufunc__") or not hasattr(item, "__index__"):
                return None
            item = operator.index(item)
        if item is not ...:
            items.append(item)
            used += item is not None
        elif ellipsis is None:
            ellipsis = len(items)
        else:
            raise IndexError("an index can only have a single ellipsis ('...')")
    if used > len(view.shape):
        raise IndexError(f"too many indices for array: array is {len(view.shape)}-dimensional, but {used} were indexed")
    if ellipsis is not None:
        items[ellipsis:ellipsis] = [slice(None)] * (len(view.shape) - used)
    part = view.indexed(items)
    require_rank(len(part.shape))
    return part


def plain_view(view: View, key: Any) -> View | None:
    """`basic_view`, quickly, for keys of Python's own integers, slices, None and `...`. None for any other key."""
    if type(key) is not tuple:
        key = (key,)
    offset, extents, steps = view
    shape: Shape = ()
    strides: Shape = ()
    axis = 0
    try:
        for item in key:  # Loops spend their time on the commonest kinds of item.
            if type(item) is slice and not symbolic.active:
                start, stop, step = item.indices(extents[axis])
                if step != 1 or stop <= start:
                    break
                offset += start * steps[axis]
                shape += (stop - start,)
                strides += (steps[axis],)
            elif type(item) is int and -(n := extents[axis]) <= item < n:
                offset += (item + n if item < 0 else item) * steps[axis]
            elif item is None and len(key) + len(extents) <= MOST_AXES:
                shape += (1,)
                strides += (0,)
                continue
            else:
                break
            axis += 1
        else:
            return _new(View, (offset, shape + extents[axis:], strides + steps[axis:]))
    except (IndexError, TypeError, ValueError):  # NumPy may complain of a later item first.
        pass
    return basic_view(view, key) if _BASIC.issuperset(map(type, key)) else None
