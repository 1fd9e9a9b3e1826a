"""The views that basic subscripts give."""

from __future__ import annotations

import operator
from itertools import islice
from typing import Any

from ..caches import cached
from .views import MOST_AXES, BasicIndex, View


class _Bounds:
    """In a flattened key, a slice's start, stop and step come next. A slice itself has no hash before Python 3.12."""


_SLICE = _Bounds()
_BASIC = {int, slice, type(None), type(...)}
_PLAIN = {int, _Bounds, type(None), type(...)}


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


@cached(4096)
def _cached_view(view: View, key: tuple[Any, ...]) -> View | None:
    items = iter(key)
    return basic_view(view, tuple([slice(*islice(items, 3)) if item is _SLICE else item for item in items]))


def plain_view(view: View, key: Any) -> View | None:
    """`basic_view`, quickly, for keys whose numbers are all Python's own integers. None for any other key."""
    items: tuple[Any, ...] = ()
    for x in key if type(key) is tuple else (key,):
        items += (_SLICE, x.start, x.stop, x.step) if type(x) is slice else (x,)
    return _cached_view(view, items) if _PLAIN.issuperset(map(type, items)) else None
