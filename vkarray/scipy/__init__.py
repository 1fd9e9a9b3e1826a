"""SciPy's filters, signals, sparse matrices and more, on the device. SciPy itself is needed only for other names."""

import importlib as _importlib
from typing import Any as _Any

__all__ = ["fft", "interpolate", "linalg", "ndimage", "signal", "sparse", "spatial", "special"]


def __getattr__(name: str) -> _Any:
    if name in __all__:
        return _importlib.import_module(f"{__name__}.{name}")
    return _importlib.import_module(f"{__name__}.serving").other_module(name)
