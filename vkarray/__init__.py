"""Run ordinary NumPy code on any Vulkan GPU.

This namespace is the array API standard, and a stand-in for NumPy's.
"""

import importlib as _importlib
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

import numpy as _np

from . import libraries as _libraries  # noqa: F401
from ._version import __version__
from .arrays import VkArray
from .arrays.array import API_VERSIONS as _API_VERSIONS
from .arrays.pickles import unpickle as _unpickle  # noqa: F401
from .errors import DeviceError, FallbackError, FallbackWarning
from .profiling import profile

if _TYPE_CHECKING:
    from .namespace.control import evaluate, memory, synchronize, texels, trim_memory
    from .routines.dtypes import finfo, iinfo

__array_api_version__ = _API_VERSIONS[-1]

_SUBMODULES = ("emath", "fft", "lib", "linalg", "nn", "random", "scipy", "special", "testing")

__all__ = [
    "DeviceError", "FallbackError", "FallbackWarning", "VkArray", "__version__", "emath", "evaluate", "fft", "finfo",
    "iinfo", "lib", "linalg", "memory", "nn", "profile", "random", "special", "synchronize", "texels", "trim_memory",
]  # fmt: skip
__all__ += sorted(set(_np.__all__) - set(__all__))


def load_ipython_extension(shell: _Any) -> None:
    """What `%load_ext vkarray` calls."""
    _importlib.import_module(f"{__name__}.cli.magics").load(shell)


def __getattr__(name: str) -> _Any:
    """The routines are imported when the first is wanted. Dtypes, constants and the like are NumPy's own."""
    if name in _SUBMODULES:
        return _importlib.import_module(f"{__name__}.{name}")
    if name not in __all__ and name != "__array_namespace_info__":
        raise AttributeError(f"module 'vkarray' has no attribute {name!r}")
    ours = _importlib.import_module(f"{__name__}.namespace").OURS
    return globals().setdefault(name, ours[name]) if name in ours else getattr(_np, name)


def __dir__() -> list[str]:
    return sorted({*__all__, *globals(), "__array_namespace_info__"})
