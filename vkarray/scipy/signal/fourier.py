"""Changing a whole signal through its spectrum."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...arrays import new_array
from ...arrays.repeats.replay import repeated
from ...routines.creation.common import positions
from ..fft.arguments import for_transform
from ..serving import serves
from ..tables import constant
from .arguments import array_or_table, as_signal, moved, require_choice
from .extensions import with_zeros
from .tapers import named_window


@serves("signal", repeatable=True, c_order=True)
def hilbert(x: Any, N: int | None = None, axis: int = -1) -> Any:
    """The real part is the signal itself, so two real transforms do."""
    x = as_signal(x)
    if x.dtype.kind == "c":
        raise ValueError(f"the analytic signal is that of a real one, but x has dtype {x.dtype}")
    x = moved(for_transform(x), axis, -1)
    n = x.shape[-1] if N is None else operator.index(N)
    if n < 1:
        raise ValueError(f"the transform needs at least one sample, but N is {n}")
    x = with_zeros(x, 0, n - x.shape[-1]) if n >= x.shape[-1] else x[..., :n]
    # The mean and the Nyquist frequency turn imaginary, and the inverse ignores them, as it should.
    return moved(x + 1j * np.fft.irfft(np.fft.rfft(x) * -1j, n), -1, axis)


def _resampled_real(x: Any, weights: Any, num: int) -> Any:
    n, shared = x.shape[-1], min(x.shape[-1], num)
    spectrum = np.fft.rfft(x)[..., : shared // 2 + 1]
    if weights is not None:  # A real result takes the mean of the weights of a frequency and its negative.
        spectrum = spectrum * ((weights + np.roll(weights[::-1], 1)) / 2)[: shared // 2 + 1]
    if shared % 2 == 0 and num != n:  # At the lower rate, one bin stands for two frequencies.
        is_shared = positions(x, shared // 2 + 1) == shared // 2
        spectrum = np.where(is_shared, spectrum * (2 if num < n else 0.5), spectrum)
    return np.fft.irfft(spectrum * (num / n), num)


def _resampled_complex(x: Any, weights: Any, num: int, is_spectrum: bool) -> Any:
    n, shared = x.shape[-1], min(x.shape[-1], num)
    spectrum = x if is_spectrum else np.fft.fft(x)
    spectrum = spectrum if weights is None else spectrum * weights
    low, high = (shared + 1) // 2, n - (shared - 1) // 2  # The frequencies between these have no bin of their own.
    middle: list[Any] = [new_array(x, (*x.shape[:-1], max(num - n - 1 + n % 2, 0)), spectrum.dtype)]
    if shared % 2 == 0:
        nyquist = spectrum[..., low : low + 1]
        if num > n:
            middle = [nyquist / 2, *middle, nyquist / 2]
        else:
            middle = [nyquist if num == n else nyquist + spectrum[..., high - 1 : high]]
    return np.fft.ifft(np.concatenate([spectrum[..., :low], *middle, spectrum[..., high:]], axis=-1) * (num / n))


def _weights(window: Any, x: Any) -> Any:
    """For each frequency of the last axis, in the order of a transform."""
    n = x.shape[-1]
    if callable(window):
        weights = array_or_table(window(np.fft.fftfreq(n)))
    elif hasattr(window, "shape"):
        if window.shape != (n,):
            raise ValueError(f"window needs a weight for each of {n} frequencies, but has shape {window.shape}")
        weights = array_or_table(window)
    else:
        weights = np.fft.fftshift(named_window(window, n, x))
    return constant(weights, x)


@serves("signal", c_order=True)
def resample(x: Any, num: int, t: Any = None, axis: int = 0, window: Any = None, domain: str = "time") -> Any:
    require_choice("domain", domain, ("time", "freq"))
    x, num = for_transform(as_signal(x, t)), operator.index(num)
    axis = axis if x.ndim > 1 else 0
    x = moved(x, axis, -1)
    spacing = x.shape[-1] / num
    if num < 0 or not x.shape[-1]:
        raise ValueError(f"cannot resample {x.shape[-1]} samples to {num}")
    weights = None if window is None else _weights(window, x)
    if domain == "time" and x.dtype.kind != "c":
        y = repeated(_resampled_real, x, weights if weights is None else weights.astype(x.dtype), num)
    else:
        y = repeated(_resampled_complex, x, weights, num, domain == "freq")
    y = moved(y, -1, axis)
    return y if t is None else (y, t[0] + (t[1] - t[0]) * spacing * positions(x, num))
