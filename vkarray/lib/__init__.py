"""`numpy.lib`. What has nothing to do with a device is NumPy's own."""

from typing import Any as _Any

import numpy.lib as _lib

from .. import emath as scimath
from . import stride_tricks

__all__ = ["scimath", "stride_tricks"]
__all__ += sorted(set(_lib.__all__) - set(__all__))


def __getattr__(name: str) -> _Any:
    if name.startswith("_") or not hasattr(_lib, name):
        raise AttributeError(f"module 'vkarray.lib' has no attribute {name!r}")
    return getattr(_lib, name)
