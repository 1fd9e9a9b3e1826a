"""Discrete Fourier transforms: all of `numpy.fft`, and the array API standard's `fft` extension."""

import numpy as _np

from . import routines as _routines  # noqa: F401
from .arrays.registry import exports as _exports

_FROM_NUMPY = _exports(_np.fft)
globals().update(_FROM_NUMPY)

__all__ = sorted(_FROM_NUMPY)
