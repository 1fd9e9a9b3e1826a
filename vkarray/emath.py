"""`numpy.emath`: functions that give complex results for real numbers outside their real domain."""

import numpy as _np

from .namespace.numbers_only import served as _served

_FROM_NUMPY = _served(_np.emath, __name__)
globals().update(_FROM_NUMPY)

__all__ = sorted(_FROM_NUMPY)
