"""Fitting polynomials by least squares: to whole stretches of a signal, and to a window that slides along it."""

from __future__ import annotations

import operator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from ...arrays import VkArray, cast, deliver
from ...arrays.repeats.replay import repeated
from ...caches import cached
from ...kernels.signal.polyphase import Rates
from ...routines.creation.common import positions
from ...routines.linalg.common import real_dtype
from ..serving import serves
from ..tables import constant
from .arguments import as_signal, moved, on_host, require_choice
from .finite import filtered

TRENDS = "linear", "l", "constant", "c"
_SAVGOL_MODES = {"mirror": "reflect", "constant": "constant", "nearest": "edge", "wrap": "wrap", "interp": "constant"}


def without_trend(x: Any, kind: str) -> Any:
    """Along the last axis. Times are counted from the middle, which makes the slope independent of the mean."""
    n, x = x.shape[-1], x - x.mean(-1, keepdims=True)
    if kind in ("constant", "c") or n == 1:
        return x
    times = cast(2 * positions(x, n) - (n - 1), real_dtype(x.dtype)) / n
    return x - times * ((x * times).sum(-1, keepdims=True) / ((n - 1 / n) / 3))


@serves("signal", c_order=True)
def detrend(data: Any, axis: int = -1, type: str = "linear", bp: Any = 0, overwrite_data: bool = False) -> Any:
    require_choice("type", type, TRENDS)
    x = as_signal(data)
    if type in ("constant", "c"):
        return x - x.mean(axis, keepdims=True)
    is_inexact = x.dtype.char in "fdFD"
    x = moved(x if is_inexact else cast(x, float), axis, -1)
    n = x.shape[-1]
    breaks = sorted({0, n, *map(operator.index, on_host(bp).ravel().tolist())})
    if breaks[0] < 0 or breaks[-1] > n or not n:
        raise ValueError(f"a trend needs samples between the breakpoints {breaks}, but the axis has {n}")
    pieces = [repeated(without_trend, x[..., start:stop], type) for start, stop in pairwise(breaks)]
    result = moved(pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=-1), -1, axis)
    is_in_place = overwrite_data and is_inexact and isinstance(data, VkArray | np.ndarray)
    return deliver(result, data) if is_in_place else result


@cached(64)
def _polynomial_fit(length: int, order: int, deriv: int, delta: float) -> tuple[NDArray[Any], ...]:
    """The taps for the middle of a window, the matrix that gives a fit's coefficients, and that which evaluates them.

    Legendre polynomials over the window keep this well conditioned at high orders.
    """
    half = max(length - 1, 1) / 2
    times = (np.arange(length) - (length - 1) / 2) / half
    fit = np.linalg.pinv(legendre.legvander(times, order))
    derivatives = legendre.legder(np.eye(order + 1), deriv, 1 / (half * delta))
    return (legendre.legval(0.0, derivatives) @ fit)[::-1], fit.T, legendre.legval(times, derivatives)


@serves("signal", c_order=True)
def savgol_filter(
    x: Any, window_length: int, polyorder: int, deriv: int = 0, delta: float = 1.0, axis: int = -1,
    mode: str = "interp", cval: float = 0.0,
) -> Any:  # fmt: skip
    require_choice("mode", mode, _SAVGOL_MODES)
    x, length, order = as_signal(x), operator.index(window_length), operator.index(polyorder)
    if not 0 <= order < length:
        raise ValueError(f"polyorder must be from 0 to window_length - 1, which is {length - 1}, but is {order}")
    # The taps of a derivative cancel, so single precision would lose it beside an offset.
    dtype, x = x.dtype if x.dtype.char in "fd" else float, moved(x.astype(float, copy=False), axis, -1)
    n, half, fits_ends = x.shape[-1], length // 2, mode == "interp"
    if fits_ends and length > n:
        raise ValueError(f"in mode 'interp' a window of {length} samples must fit in the axis, which has {n}")
    taps, fit, values = _polynomial_fit(length, order, operator.index(deriv), float(delta))
    y = filtered(x, taps, Rates(1, 1, half), n, _SAVGOL_MODES[mode], cval if mode == "constant" else 0)
    if fits_ends and half and x.size:
        to_coefficients, to_values = constant(fit, x, x.dtype), constant(values, x, x.dtype)
        y[..., :half] = x[..., :length] @ to_coefficients @ to_values[:, :half]
        y[..., -half:] = x[..., -length:] @ to_coefficients @ to_values[:, -half:]
    return moved(cast(y, dtype), -1, axis)
