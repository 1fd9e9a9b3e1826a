"""Subscripts. Basic ones are views; those with arrays go on to the routines for advanced indexing."""

from __future__ import annotations

import operator
from functools import lru_cache
from typing import Any

import numpy as np

from ..layout.views import BasicIndex, View
from .array import VkArray
from .convert import assign
from .registry import dispatch, implements

_BASIC = {int, slice, type(None), type(...)}
_BOUNDS = {int, type(None)}


def _basic_view(view: View, key: tuple[Any, ...]) -> View | None:
    items: list[BasicIndex] = []
    ellipsis, used = None, 0
    for item in key:
        if type(item) not in _BASIC:
            if isinstance(item, bool | np.bool | np.ndarray | VkArray) or not hasattr(item, "__index__"):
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
    return view.indexed(items)


def _is_plain(item: Any) -> bool:
    if type(item) is slice:
        return _BOUNDS.issuperset((type(item.start), type(item.stop), type(item.step)))
    return type(item) in _BASIC


@lru_cache(4096)
def _cached_view(view: View, *key: Any) -> View | None:
    return _basic_view(view, tuple([slice(*item) if type(item) is tuple else item for item in key]))


def _parse(view: View, key: Any) -> tuple[tuple[Any, ...], View | None]:
    """The key as a tuple and, if it is basic, the view that it gives."""
    key = key if isinstance(key, tuple) else (key,)
    if all(map(_is_plain, key)):
        return key, _cached_view(view, *[(x.start, x.stop, x.step) if type(x) is slice else x for x in key])
    # Results that stand for NumPy integers index as those do: `a[a.argmax(), :]` is a view.
    key = tuple([int(x) if type(x) is VkArray and x._scalar and x.dtype.kind in "iu" else x for x in key])
    return key, _basic_view(view, key)


@implements(operator.getitem)
def getitem(array: VkArray, key: Any) -> Any:
    key, view = _parse(array._view, key)
    if view is None:
        return dispatch(np.ndarray.__getitem__, array, key)
    part = array._with_view(view)
    return part if view.shape or any(item is ... for item in key) else part._detached()._as_scalar()


@implements(operator.setitem)
def setitem(array: VkArray, key: Any, value: Any) -> None:
    key, view = _parse(array._view, key)
    array._scalar = False
    if view is None:
        dispatch(np.ndarray.__setitem__, array, key, value)
    else:
        assign(array._with_view(view), value)
