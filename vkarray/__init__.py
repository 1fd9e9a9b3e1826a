"""Run ordinary NumPy code on any Vulkan GPU.

This namespace is the array API standard, and a stand-in for NumPy's.
"""

from typing import Any as _Any

import numpy as _np

from . import fft, linalg, nn, random, routines, special  # noqa: F401
from ._version import __version__
from .arrays import VkArray
from .arrays.array import API_VERSIONS as _API_VERSIONS
from .arrays.convert import unpickle as _unpickle  # noqa: F401
from .arrays.registry import exports as _exports
from .arrays.ufuncs import Ufunc as _Ufunc
from .control import evaluate, memory, synchronize, texels, trim_memory
from .errors import DeviceError, FallbackError, FallbackWarning
from .inspection import Info as __array_namespace_info__  # noqa: F401
from .profiling import profile
from .routines.dtypes import finfo, iinfo

__array_api_version__ = _API_VERSIONS[-1]

_FROM_NUMPY = _exports(_np) | {name: _Ufunc(x) for name, x in vars(_np).items() if isinstance(x, _np.ufunc)}
globals().update(_FROM_NUMPY)

__all__ = [
    "DeviceError", "FallbackError", "FallbackWarning", "VkArray", "__version__", "evaluate", "fft", "finfo", "iinfo",
    "linalg", "memory", "nn", "profile", "random", "special", "synchronize", "texels", "trim_memory",
]  # fmt: skip
__all__ += sorted(_FROM_NUMPY)


def __getattr__(name: str) -> _Any:
    """Dtypes, constants and whatever else has nothing to do with a device are NumPy's own."""
    if name not in _np.__all__:
        raise AttributeError(f"module 'vkarray' has no attribute {name!r}")
    return getattr(_np, name)
