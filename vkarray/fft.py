"""Discrete Fourier transforms: all of `numpy.fft`, and the array API standard's `fft` extension."""

import numpy as _np

from .namespace.numbers_only import served as _served

_FROM_NUMPY = _served(_np.fft, __name__)
globals().update(_FROM_NUMPY)

__all__ = sorted(_FROM_NUMPY)
