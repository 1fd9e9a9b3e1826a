"""Run ordinary NumPy code on any Vulkan GPU.

This namespace is the array API standard, and a stand-in for NumPy's.
"""

import importlib as _importlib
from typing import Any as _Any

import numpy as _np

from . import emath, lib
from ._version import __version__
from .arrays import VkArray
from .arrays.array import API_VERSIONS as _API_VERSIONS
from .arrays.pickles import unpickle as _unpickle  # noqa: F401
from .errors import DeviceError, FallbackError, FallbackWarning
from .namespace import REPLACED as _REPLACED
from .namespace.control import evaluate, memory, synchronize, texels, trim_memory
from .namespace.inspection import Info as __array_namespace_info__  # noqa: F401
from .profiling import profile
from .routines.dtypes import finfo, iinfo

__array_api_version__ = _API_VERSIONS[-1]

globals().update(_REPLACED)

__all__ = [
    "DeviceError", "FallbackError", "FallbackWarning", "VkArray", "__version__", "emath", "evaluate", "fft", "finfo",
    "iinfo", "lib", "linalg", "memory", "nn", "profile", "random", "special", "synchronize", "texels", "trim_memory",
]  # fmt: skip
__all__ += sorted(set(_np.__all__) - set(__all__))


def load_ipython_extension(shell: _Any) -> None:
    """What `%load_ext vkarray` calls."""
    _importlib.import_module(f"{__name__}.cli.magics").load(shell)


def __getattr__(name: str) -> _Any:
    """Dtypes, constants and whatever else has nothing to do with a device are NumPy's own."""
    if name in ("fft", "linalg", "nn", "random", "special", "testing"):  # Most programs need not wait for these.
        return _importlib.import_module(f"{__name__}.{name}")
    if name not in _np.__all__:
        raise AttributeError(f"module 'vkarray' has no attribute {name!r}")
    return getattr(_np, name)


def __dir__() -> list[str]:
    return sorted({*__all__, *globals()})
