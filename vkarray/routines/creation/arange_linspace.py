"""Evenly spaced numbers. They stay pending, and fuse into their readers."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ... import graph
from ...arrays import VkArray, as_array, cast, device_of, implements, supported
from ...arrays.host import downloaded
from ...errors import NoKernel
from .common import placed, require_native


@implements(np.arange)
def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Any = None,
    storage: str | None = None,
) -> VkArray:
    if start is None and stop is None:
        raise TypeError("arange() requires stop to be specified.")
    target = device_of(start, stop, step, device=device)
    start, stop = (0, start) if stop is None else (0 if start is None else start, stop)
    start, stop, step = map(downloaded, (start, stop, 1 if step is None else step))
    require_native(dtype)
    dtype = supported(np.result_type(np.intp, *map(np.asarray, (start, stop, step))) if dtype is None else dtype)
    if dtype.kind in "bc" or any(map(np.iscomplexobj, (start, stop, step))):
        raise NoKernel(f"there is no kernel for a range of {dtype}")
    start, stop, step = (x.item() if isinstance(x, np.generic | np.ndarray) else x for x in (start, stop, step))
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError("arange: cannot compute length")
    # A tiny positive quotient can underflow to zero, though the range holds its start.
    count = max(0, math.ceil(steps), int(steps == 0 and stop != start and math.copysign(1, steps) > 0))
    # NumPy steps by the difference of the first two elements, as rounded to the dtype.
    first, second = (np.array(x if count > i else 0, dtype) for i, x in enumerate((start, start + step)))
    exact = np.float32 if dtype == np.float16 else dtype
    with np.errstate(all="ignore"):
        difference = np.subtract(second, first, dtype=exact) if count > 1 else np.zeros((), exact)[()]
    formula = cast(VkArray(graph.positions(target, count)), exact) * difference + first.astype(exact)[()]
    return placed(formula, dtype, storage)


@implements(np.linspace)
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Any = None,
    storage: str | None = None,
) -> Any:
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    require_native(dtype)
    counter = VkArray(graph.positions(device_of(start, stop, device=device), num))
    ends = [x if np.isscalar(x) else as_array(x, counter) for x in (start, stop)]
    exact = np.result_type(*ends, 1.0)
    start, stop = (cast(x, exact) if isinstance(x, VkArray) else exact.type(x) for x in ends)
    intervals = num - 1 if endpoint else num
    with np.errstate(all="ignore"):
        delta = stop - start
        step = delta / intervals if intervals > 0 else math.nan
    counter = counter[(..., *[None] * np.ndim(delta))]
    samples = cast(counter, exact)
    if intervals <= 0:
        samples = samples * delta + start
    elif not isinstance(step, VkArray):  # A step may underflow where the whole span does not.
        samples = (samples * step if step else samples / intervals * delta) + start
    else:
        samples = np.where(np.any(step == 0), samples / intervals * delta, samples * step) + start
    if endpoint and num > 1:
        samples = np.where(counter == intervals, stop, samples)
    samples = np.moveaxis(samples, 0, axis)
    dtype = exact if dtype is None else supported(dtype)
    result = placed(np.floor(samples) if dtype.kind in "iu" else samples, dtype, storage, "K")
    return (result, step) if retstep else result
