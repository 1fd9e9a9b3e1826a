"""Changing the rate of a signal by a ratio of integers, with a filter against aliasing."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import VkArray, cast
from ...errors import NoKernel
from ...kernels.signal.polyphase import Rates
from ...routines.linalg.common import real_dtype
from ..serving import from_scipy, serves
from .arguments import as_signal, coefficients, moved, require_choice
from .design import designed_once
from .extensions import MODES
from .finite import filtered
from .recursive import sosfilt, sosfiltfilt

_BACKGROUNDS: dict[str, Any] = {"mean": np.mean, "median": np.median, "minimum": np.min, "maximum": np.max}
_ZERO_CROSSINGS = 10  # Of the default filter, on each side.


@designed_once
def _low_pass(length: int, rate: int, window: Any) -> NDArray[Any]:
    return np.asarray(from_scipy("signal", "firwin").firwin(length, 1 / rate, window=window))


@designed_once
def _chebyshev(order: int, rate: int) -> NDArray[Any]:
    return np.asarray(from_scipy("signal", "cheby1").cheby1(order, 0.05, 0.8 / rate, output="sos"))


def _factors(up: Any, down: Any) -> tuple[int, int]:
    if int(up) < 1 or int(down) < 1:
        raise ValueError(f"up and down must be at least 1, not {up} and {down}")
    return int(up), int(down)


def _promoted(x: VkArray, taps: Any) -> VkArray:
    return cast(x, np.result_type(x.dtype, taps.dtype, np.float32))


@serves("signal", c_order=True)
def upfirdn(h: Any, x: Any, up: int = 1, down: int = 1, axis: int = -1, mode: str = "constant", cval: Any = 0) -> Any:
    taps, (up, down), x = coefficients(h, "h"), _factors(up, down), moved(as_signal(x, h), axis, -1)
    require_choice("mode", mode := mode.lower(), MODES)
    count = max(((x.shape[-1] - 1) * up + len(taps) - 1) // down + 1, 0)
    return moved(filtered(_promoted(x, taps), taps, Rates(up, down, 0), count, mode, cval), -1, axis)


@serves("signal", c_order=True)
def resample_poly(
    x: Any, up: int, down: int, axis: int = 0, window: Any = ("kaiser", 5.0), padtype: str = "constant",
    cval: Any = None,
) -> Any:  # fmt: skip
    x = as_signal(x, window)
    if up != int(up) or down != int(down):
        raise ValueError(f"up and down must be integers, not {up} and {down}")
    if cval is not None and padtype != "constant":
        raise ValueError(f"cval goes with padtype 'constant', not with {padtype!r}")
    common = math.gcd(*_factors(up, down))
    up, down = int(up) // common, int(down) // common
    if up == down:
        return x.copy()
    require_choice("padtype", padtype, (*MODES, *_BACKGROUNDS))
    if isinstance(window, str | tuple | float | int):
        taps = _low_pass(2 * _ZERO_CROSSINGS * max(up, down) + 1, max(up, down), window)
        taps = taps.astype(np.finfo(x.dtype).dtype) if x.dtype.kind in "fc" else taps
    else:
        taps = coefficients(window, "window")
    x, taps = moved(x, axis, -1), taps * up if up > 1 else taps
    rates, count = Rates(up, down, (len(taps) - 1) // 2), -(-x.shape[-1] * up // down)
    if padtype in MODES:
        return moved(filtered(_promoted(x, taps), taps, rates, count, padtype, cval or 0), -1, axis)
    background = _BACKGROUNDS[padtype](x, axis=-1, keepdims=True)
    return moved(filtered(_promoted(x - background, taps), taps, rates, count) + background, -1, axis)


@serves("signal", c_order=True)
def decimate(x: Any, q: int, n: int | None = None, ftype: Any = "iir", axis: int = -1, zero_phase: bool = True) -> Any:
    x, q, n = as_signal(x), operator.index(q), n if n is None else operator.index(n)
    if hasattr(ftype, "to_zpk"):
        raise NoKernel("there is no kernel for a filter that is given as a system")
    require_choice("ftype", ftype, ("iir", "fir"))
    x, dtype = moved(x, axis, -1), x.dtype if x.dtype.char in "fdFD" else np.dtype(float)
    if ftype == "iir":
        sections = _chebyshev(8 if n is None else n, q).astype(real_dtype(dtype))
        y = (sosfiltfilt if zero_phase else sosfilt)(sections, x)
        return moved(y[..., ::q], -1, axis)
    taps = _low_pass(1 + (2 * _ZERO_CROSSINGS * q if n is None else n), q, "hamming")
    rates = Rates(1, q, (len(taps) - 1) // 2 if zero_phase else 0)
    return moved(filtered(cast(x, dtype), taps, rates, -(-x.shape[-1] // q)), -1, axis)
