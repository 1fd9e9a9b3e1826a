"""`numpy.linalg`, and the array API standard's `linalg` extension."""

import numpy as _np
from numpy.linalg import LinAlgError

from . import routines as _routines  # noqa: F401
from .arrays.registry import exports as _exports

_FROM_NUMPY = _exports(_np.linalg)
globals().update(_FROM_NUMPY)

__all__ = ["LinAlgError"]
__all__ += sorted(_FROM_NUMPY)
