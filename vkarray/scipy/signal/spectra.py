"""Estimates of spectra: averaged over segments, and as they change from one segment to the next."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...arrays import VkArray, cast, new_array
from ...arrays.repeats.replay import repeated
from ...errors import warn_at_user
from ...routines.creation.common import positions
from ..serving import serves
from .arguments import as_signal, moved, require_choice
from .extensions import PARITIES, mirrored, with_zeros
from .segments import Segments, chosen_window, power_of, scaled_window


def _nothing(like: VkArray, shape: tuple[int, ...], count: int) -> tuple[VkArray, ...]:
    return tuple(new_array(like, shape, float) for _ in range(count))


def _median(power: Any) -> Any:
    """Over segments, and divided by the median that so many exponential variates of mean 1 are expected to have."""
    ranks = np.arange(1, (power.shape[-2] - 1) // 2 * 2 + 2)
    bias = float(np.sum(np.where(ranks % 2, 1, -1) / ranks))
    if power.dtype.kind == "c":
        return (np.median(power.real, -2) + 1j * np.median(power.imag, -2)) / bias
    return np.median(power, -2) / bias


def _averaged(x: VkArray, y: VkArray | None, window: VkArray, average: str, *fields: Any) -> Any:
    segments = Segments(*fields)
    first = segments.spectra(x, window)
    power = power_of(first) if y is None else first.conj() * segments.spectra(y, window)
    if power.shape[-2] == 1:
        return segments.folded(power[..., 0, :])
    require_choice("average", average, ("mean", "median"))
    return segments.folded(power.mean(-2) if average == "mean" else _median(power))


def _coherent(x: VkArray, y: VkArray, window: VkArray, *fields: Any) -> Any:
    first, second = (Segments(*fields).spectra(signal, window) for signal in (x, y))
    return power_of((first.conj() * second).mean(-2)) / power_of(first).mean(-2) / power_of(second).mean(-2)


def _aligned(x: Any, y: Any, axis: int) -> tuple[Any, Any, tuple[int, ...]]:
    """Two signals with time as their last axis, and the shape to which their other axes broadcast."""
    x, y = moved(as_signal(x, y), axis, -1), moved(as_signal(y, x), axis, -1)
    return x, y, np.broadcast_shapes(x.shape[:-1], y.shape[:-1])


@serves("signal", c_order=True)
def csd(
    x: Any, y: Any, fs: float = 1.0, window: Any = "hann_periodic", nperseg: int | None = None,
    noverlap: int | None = None, nfft: int | None = None, detrend: Any = "constant", return_onesided: bool = True,
    scaling: str = "density", axis: int = -1, average: str = "mean",
) -> Any:  # fmt: skip
    if y is x:
        x, y = as_signal(x), None
        if not x.size:
            return _nothing(x, x.shape, 2)
        x, dtype = moved(x, int(axis), -1), x.dtype
    else:
        x, y, lines = _aligned(x, y, int(axis))
        (shorter, n), dtype = sorted((x.shape[-1], y.shape[-1])), np.result_type(x.dtype, y.dtype, np.float32)
        if not x.size or not y.size:
            return tuple(moved(empty, -1, int(axis)) for empty in _nothing(x, (*lines, shorter), 2))
        x, y = (with_zeros(signal, 0, n - signal.shape[-1]) for signal in (x, y))
    window = chosen_window(window, nperseg, x)
    segments = Segments.checked(len(window), noverlap, nfft, detrend, bool(return_onesided) and dtype.kind != "c")
    if not fs > 0:
        raise ValueError(f"the sampling frequency fs must be positive, not {fs}")
    window = scaled_window(window, fs, scaling, x, np.promote_types(dtype, np.float32))
    return segments.frequencies(fs, x), moved(repeated(_averaged, x, y, window, average, *segments), -1, int(axis))


@serves("signal")
def welch(
    x: Any, fs: float = 1.0, window: Any = "hann_periodic", nperseg: int | None = None, noverlap: int | None = None,
    nfft: int | None = None, detrend: Any = "constant", return_onesided: bool = True, scaling: str = "density",
    axis: int = -1, average: str = "mean",
) -> Any:  # fmt: skip
    return csd(x, x, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average)


@serves("signal")
def periodogram(
    x: Any, fs: float = 1.0, window: Any = "boxcar", nfft: int | None = None, detrend: Any = "constant",
    return_onesided: bool = True, scaling: str = "density", axis: int = -1,
) -> Any:  # fmt: skip
    x = as_signal(x)
    if not x.size:
        return _nothing(x, x.shape, 2)
    x = x[(*[slice(None)] * normalize_axis_index(axis, x.ndim), slice(nfft))]
    window = "boxcar" if window is None else window
    return welch(x, fs, window, x.shape[axis], 0, nfft, detrend, return_onesided, scaling, axis)


@serves("signal")
def coherence(
    x: Any, y: Any, fs: float = 1.0, window: Any = "hann_periodic", nperseg: int | None = None,
    noverlap: int | None = None, nfft: int | None = None, detrend: Any = "constant", axis: int = -1,
) -> Any:  # fmt: skip
    first, second, _ = _aligned(x, y, axis)
    if first.shape[-1] != second.shape[-1] or first.dtype != second.dtype or not first.size * second.size:
        # Then each signal's own power comes from other segments, or in another precision, than the cross spectrum.
        options = fs, window, nperseg, noverlap, nfft, detrend
        frequencies, cross = csd(x, y, *options, axis=axis)
        return frequencies, power_of(cross) / welch(x, *options, axis=axis)[1] / welch(y, *options, axis=axis)[1]
    window = chosen_window(window, nperseg, first)
    segments = Segments.checked(len(window), noverlap, nfft, detrend, first.dtype.kind != "c")
    window = scaled_window(window, 1, "density", first, np.promote_types(first.dtype, np.float32))
    return segments.frequencies(fs, first), moved(repeated(_coherent, first, second, window, *segments), -1, axis)


def _by_segment(x: VkArray, window: VkArray, mode: str, axis: int, *fields: Any) -> Any:
    """Frequencies take the place of time, and segments lie along a new last axis."""
    segments = Segments(*fields)
    z = segments.spectra(x, window)
    if mode == "psd":
        z = segments.folded(power_of(z))
    elif mode == "magnitude":
        z = abs(z)
    elif mode != "complex":
        z = np.angle(z) if mode == "angle" else np.unwrap(np.angle(z))
    return np.moveaxis(z, -1, axis)


def _over_time(
    x: Any, fs: Any, window: Any, segments: Segments, scaling: str, axis: int, mode: str, first_time: float
) -> tuple[Any, Any, Any]:
    if segments.onesided and x.dtype.kind == "c":
        warn_at_user("a complex signal has a two-sided spectrum, so return_onesided is ignored", UserWarning)
        segments = segments._replace(onesided=False)
    window = scaled_window(window, fs, scaling, x, np.promote_types(x.dtype, np.float32))
    z = repeated(_by_segment, x, window, mode, normalize_axis_index(int(axis), x.ndim), *segments)
    return segments.frequencies(fs, x), (positions(x, z.shape[-1]) * segments.hop + first_time) / fs, z


@serves("signal")
def spectrogram(
    x: Any, fs: float = 1.0, window: Any = ("tukey_periodic", 0.25), nperseg: int | None = None,
    noverlap: int | None = None, nfft: int | None = None, detrend: Any = "constant", return_onesided: bool = True,
    scaling: str = "density", axis: int = -1, mode: str = "psd",
) -> Any:  # fmt: skip
    require_choice("mode", mode, ("psd", "complex", "magnitude", "angle", "phase"))
    x = as_signal(x)
    if not x.size:
        return _nothing(x, x.shape, 3)
    x = moved(x, axis, -1)
    window = chosen_window(window, nperseg, x)
    noverlap = len(window) // 8 if noverlap is None else noverlap
    segments = Segments.checked(len(window), noverlap, nfft, detrend, bool(return_onesided))
    return _over_time(x, fs, window, segments, scaling, axis, mode, len(window) / 2)


@serves("signal")
def stft(
    x: Any, fs: float = 1.0, window: Any = "hann_periodic", nperseg: int | None = 256, noverlap: int | None = None,
    nfft: int | None = None, detrend: Any = False, return_onesided: bool = True, boundary: str | None = "zeros",
    padded: bool = True, axis: int = -1, scaling: str = "spectrum",
) -> Any:  # fmt: skip
    require_choice("scaling", scaling, ("spectrum", "psd"))
    require_choice("boundary", boundary, (*PARITIES, "zeros", None))
    x = as_signal(x)
    if not x.size:
        return _nothing(x, x.shape, 3)
    x = moved(x, int(axis), -1)
    length = len(window := chosen_window(window, nperseg, x))
    segments = Segments.checked(length, noverlap, nfft, detrend, bool(return_onesided))
    margin = 0 if boundary is None else length // 2
    missing = (length - x.shape[-1] - 2 * margin) % segments.hop % length if padded else 0
    if boundary == "zeros":
        x = with_zeros(x, margin, margin + missing)
    else:
        x = with_zeros(cast(mirrored(x, margin, boundary), np.promote_types(x.dtype, np.float32)), 0, missing)
    scaling, first_time = "density" if scaling == "psd" else scaling, length / 2 if boundary is None else 0.0
    return _over_time(x, fs, window, segments, scaling, axis, "complex", first_time)
