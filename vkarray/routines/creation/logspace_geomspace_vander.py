"""Geometric progressions."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, as_array, device_of, implements
from ..math.cumsum_cumprod import cumprod
from ..parameters import parameter
from .arange_linspace import linspace
from .common import placed, positions


@implements(np.logspace)
def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    if not isinstance(base, int | float):
        start, stop, base = map(parameter, (start, stop, base))
        start = start[(None,) * max(base.ndim - start.ndim, 0)]
    exponents = linspace(start, stop, num, endpoint, device=device_of(start, stop, base, device=device))
    powers: Any = np.moveaxis(np.power(base, exponents), 0, axis)
    return placed(powers, powers.dtype if dtype is None else dtype, storage, "K")


@implements(np.geomspace)
def geomspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    start, stop = parameter(start), parameter(stop)
    if np.any((start == 0) | (stop == 0)):
        raise ValueError("Geometric sequence cannot include zero")
    exact = np.result_type(start.dtype, stop.dtype, 1.0, *[] if dtype is None else [dtype])
    # Turned to start on the positive real axis, the sequence keeps clear of the logarithm's branch cut.
    direction = np.sign(start.astype(exact))
    start, stop = start.astype(exact) / direction, stop.astype(exact) / direction
    samples: Any = logspace(np.log10(start), np.log10(stop), num, endpoint, device=device)
    # The ends are exact, which a power of their logarithms is not.
    counter = positions(samples, num)[(..., *[None] * (samples.ndim - 1))]
    samples = np.where(counter == 0, start, np.where(counter == num - 1, stop, samples) if endpoint else samples)
    return placed(np.moveaxis(samples * direction, 0, axis), exact if dtype is None else dtype, storage, "K")


@implements(np.vander)
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    x = as_array(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    columns = len(x) if N is None else operator.index(N)
    if columns < 0:
        raise ValueError("negative dimensions are not allowed")
    powers = cumprod(np.where(positions(x, columns) == 0, np.int64(1), x[:, None]), 1)
    return powers if increasing else powers[:, ::-1].copy()
