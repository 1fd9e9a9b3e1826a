"""SciPy's filters, signals, sparse matrices and more, on the device. SciPy itself is needed only for other names."""

import importlib as _importlib
import sys as _sys
from typing import Any as _Any

from .finder import Finder as _Finder
from .serving import other_module as _other_module

__all__ = ["fft", "interpolate", "linalg", "ndimage", "signal", "sparse", "spatial", "special"]

_sys.meta_path.append(_Finder())


def __getattr__(name: str) -> _Any:
    if name in __all__:
        return _importlib.import_module(f"{__name__}.{name}")
    return _other_module(name)
