"""Convolutions, recursive filters, spectra and resampling, as in `scipy.signal`."""

from ..serving import other_names as _other_names
from .convolutions import convolve, correlate, fftconvolve, oaconvolve
from .design import TABLES as _TABLES
from .fourier import hilbert, resample
from .image_filters import convolve2d, correlate2d, medfilt, medfilt2d
from .rates import decimate, resample_poly, upfirdn
from .recursive import filtfilt, lfilter, sosfilt, sosfiltfilt
from .spectra import coherence, csd, periodogram, spectrogram, stft, welch
from .trends import detrend, savgol_filter

__all__ = [
    "coherence", "convolve", "convolve2d", "correlate", "correlate2d", "csd", "decimate", "detrend", "fftconvolve",
    "filtfilt", "hilbert", "lfilter", "medfilt", "medfilt2d", "oaconvolve", "periodogram", "resample", "resample_poly",
    "savgol_filter", "sosfilt", "sosfiltfilt", "spectrogram", "stft", "upfirdn", "welch",
]  # fmt: skip

__getattr__ = _other_names("signal", _TABLES)
