"""`numpy.emath`: functions that give complex results for real numbers outside their real domain."""

import numpy as _np

from . import routines as _routines  # noqa: F401
from .arrays.registry import exports as _exports

_FROM_NUMPY = _exports(_np.emath)
globals().update(_FROM_NUMPY)

__all__ = sorted(_FROM_NUMPY)
