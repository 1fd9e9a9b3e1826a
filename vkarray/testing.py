"""`numpy.testing`, whose assertions download their arguments first."""

import functools as _functools
from typing import Any as _Any

import numpy.testing as _testing

from .arrays.convert import unwrapped as _unwrapped
from .arrays.host import downloaded as _downloaded
from .arrays.trees import map_leaves as _map_leaves

__all__ = list(_testing.__all__)
_TAKE_FUNCTIONS = ("assert_no_", "assert_raises", "assert_warns")


def __getattr__(name: str) -> _Any:
    if name not in __all__:
        raise AttributeError(f"module 'vkarray.testing' has no attribute {name!r}")
    original = getattr(_testing, name)
    if not name.startswith("assert_") or name.startswith(_TAKE_FUNCTIONS):
        return original

    @_functools.wraps(original)
    def assertion(*args: _Any, **kwargs: _Any) -> _Any:
        __tracebackhide__ = True
        return original(*_map_leaves(_downloaded, _unwrapped(args)), **_map_leaves(_downloaded, kwargs))

    return assertion
