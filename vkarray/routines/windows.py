"""The tapering windows of signal processing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import implements, supported
from .creation.arange_linspace import arange
from .creation.zeros_ones_empty_full import ones


def _window(length: Any, profile: Callable[[Any], Any]) -> Any:
    """Sample a profile over [-1, 1] at evenly spaced points."""
    supported(np.result_type(length, np.float64))  # An extended length asks for a window in extended precision.
    length = float(length)
    if length <= 1:
        return ones(int(length == 1))
    return profile(arange(1 - length, length, 2) / (length - 1))


@implements(np.bartlett)
def bartlett(M: Any) -> Any:
    return _window(M, lambda x: 1 - abs(x))


@implements(np.hanning)
def hanning(M: Any) -> Any:
    return _window(M, lambda x: 0.5 + 0.5 * np.cos(np.pi * x))


@implements(np.hamming)
def hamming(M: Any) -> Any:
    return _window(M, lambda x: 0.54 + 0.46 * np.cos(np.pi * x))


@implements(np.blackman)
def blackman(M: Any) -> Any:
    return _window(M, lambda x: 0.42 + 0.5 * np.cos(np.pi * x) + 0.08 * np.cos(2 * np.pi * x))


@implements(np.kaiser)
def kaiser(M: Any, beta: Any) -> Any:
    return _window(M, lambda x: np.i0(beta * np.sqrt(1 - x * x)) / np.i0(beta))
