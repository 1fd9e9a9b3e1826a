"""Subscripts. Basic ones are views; those with arrays go on to the routines for advanced indexing."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays.array import VkArray
from ...arrays.convert import assign
from ...arrays.registry import dispatch, implements
from ...layout.keys import basic_view, plain_view
from ...layout.views import View


def _parse(view: View, key: Any) -> tuple[tuple[Any, ...], View | None]:
    """The key as a tuple and, if it is basic, the view that it gives."""
    key = key if isinstance(key, tuple) else (key,)
    if plain := plain_view(view, key):
        return key, plain
    # Results that stand for NumPy integers index as those do: `a[a.argmax(), :]` is a view.
    key = tuple([int(x) if type(x) is VkArray and x._scalar and x.dtype.kind in "iu" else x for x in key])
    return key, basic_view(view, key)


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
        return
    if isinstance(value, np.integer | np.floating) and array.dtype.kind == "i":
        np.empty((), array.dtype)[()] = value  # NumPy refuses one of its scalars that does not fit.
    is_element = not view.shape and array.dtype.kind != "b" and not any(item is ... for item in key)
    if is_element and (isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0):
        raise ValueError("setting an array element with a sequence.")
    assign(array._with_view(view), value)
