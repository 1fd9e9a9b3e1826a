"""The spectra of overlapping segments of a signal, from which every spectral estimate is made."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import VkArray, cast
from ...errors import NoKernel, warn_at_user
from ...kernels.common.elements import DType
from ...routines.creation.common import positions
from ...routines.fft import fftfreq, rfftfreq
from ...routines.linalg.common import real_dtype
from ..tables import constant
from .arguments import array_or_table, require_choice
from .tapers import named_window
from .trends import TRENDS, without_trend

_USUAL_LENGTH = 256


class Segments(NamedTuple):
    """How a signal is cut and transformed. Its fields are literals, so a call that takes them can be repeated."""

    hop: int
    nfft: int
    trend: str | None
    onesided: bool

    @classmethod
    def checked(cls, length: int, noverlap: Any, nfft: Any, detrend: Any, onesided: bool) -> Segments:
        nfft, overlap = length if nfft is None else int(nfft), length // 2 if noverlap is None else int(noverlap)
        if nfft < length:
            raise ValueError(f"nfft is {nfft}, but must be at least the length of a segment, which is {length}")
        if overlap >= length:
            raise ValueError(f"noverlap is {overlap}, but must be less than the length of a segment, which is {length}")
        if callable(detrend):
            raise NoKernel("there is no kernel for detrending by a function")
        if detrend:
            require_choice("detrend", detrend, TRENDS)
        return cls(length - overlap, nfft, detrend or None, onesided)

    def spectra(self, x: Any, window: VkArray) -> Any:
        """Time, which is the last axis, gives way to an axis of segments and one of frequencies."""
        x = cast(x, np.promote_types(window.dtype, np.complex64) if x.dtype.kind == "c" else window.dtype)
        segments = sliding_window_view(x, len(window), -1)[..., :: self.hop, :]
        tapered = (without_trend(segments, self.trend) if self.trend else segments) * window
        return (np.fft.rfft if self.onesided else np.fft.fft)(tapered, self.nfft)

    def folded(self, power: Any) -> Any:
        """In a one-sided spectrum, a frequency also has the power of its negative, if that is another."""
        if not self.onesided:
            return power
        bins = positions(power, power.shape[-1])
        return np.where((bins > 0) & (2 * bins < self.nfft), 2 * power, power)

    def frequencies(self, fs: Any, like: VkArray) -> VkArray:
        return (rfftfreq if self.onesided else fftfreq)(self.nfft, 1 / fs, like.device)


def chosen_window(window: Any, nperseg: Any, x: VkArray) -> Any:
    """That for segments of the last axis of `x`, as an ndarray or on the device."""
    n = x.shape[-1]
    if isinstance(window, str | tuple):
        length = _USUAL_LENGTH if nperseg is None else int(nperseg)
        if length < 1:
            raise ValueError(f"nperseg must be positive, not {nperseg}")
        if length > n:
            warn_at_user(f"nperseg is {length}, but the signal has only {n} samples, so {n} is used", UserWarning)
        return named_window(window, min(length, n), x)
    window = array_or_table(window)
    if window.ndim != 1 or not 0 < len(window) <= n:
        raise ValueError(f"a window must be 1-d and fit in the signal's {n} samples, but has shape {window.shape}")
    if nperseg is not None and int(nperseg) != len(window):
        raise ValueError(f"nperseg is {nperseg}, but the window has {len(window)} samples")
    if window.dtype.kind == "c":
        raise NoKernel("there is no kernel for a complex window")
    return window


def scaled_window(window: Any, fs: Any, scaling: str, like: VkArray, dtype: DType) -> VkArray:
    """With the scale of the estimate in it, so that spectra of this `dtype` need no other."""
    require_choice("scaling", scaling, ("density", "spectrum"))
    window = window.astype(float, copy=False)
    size = np.sqrt(fs * (window * window).sum()) if scaling == "density" else abs(window.sum())
    return constant(window / size, like, real_dtype(dtype))


def power_of(z: Any) -> Any:
    return z.real * z.real + z.imag * z.imag
