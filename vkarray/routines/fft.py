"""numpy.fft, and the array API's extension of that name."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .. import graph, settings
from ..arrays import VkArray, as_array, cast, deliver, implements, supported
from ..arrays.algorithms import computed, contiguous, layout_for
from ..arrays.convert import new_array
from ..arrays.repeats.replay import REPEATABLE
from ..errors import warn_at_user
from ..kernels.fft import Transform, run_length, transform
from ..layout.views import copy_order, dense
from .creation.arange_linspace import arange
from .manipulation.concatenate_stack import concatenate
from .manipulation.roll_tile_repeat import roll

Axes = Sequence[int] | None

# Importing numpy.fft takes time, so its functions join the table here.
REPEATABLE.update(getattr(np.fft, name) for name in np.fft.__all__ if not name.endswith("freq"))

# The power of the length that divides a forward transform. The inverse is divided by the rest.
_NORMS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


class _Step(NamedTuple):
    """A transform along one axis."""

    n: int | None
    axis: int
    inverse: bool
    real: bool = False
    widens: bool = True  # As NumPy does, and SciPy does not.


def norm_power(norm: str | None) -> float:
    if norm not in _NORMS:
        raise ValueError(f'Invalid norm value {norm}; should be "backward", "ortho" or "forward".')
    return _NORMS[norm]


def resized(a: VkArray, axis: int, length: int) -> VkArray:
    """Cut, or padded with zeros."""
    missing = length - a.shape[axis]
    if missing > 0:
        a = concatenate([a, new_array(a, (*a.shape[:axis], missing, *a.shape[axis + 1 :]), a.dtype)], axis)
    return a[(*[slice(None)] * axis, slice(length))] if missing < 0 else a


def _along_axis(a: VkArray, step: _Step, power: float, like: VkArray | None) -> VkArray:
    """The result has its axes in the order in memory of `a`. It is stored as befits `like`, or else in a buffer."""
    axis, shape, inverse = normalize_axis_index(step.axis, a.ndim), a.shape, step.inverse
    to_real, from_real = step.real and inverse, step.real and not inverse
    n = operator.index(step.n) if step.n is not None else 2 * (shape[axis] - 1) if to_real else shape[axis]
    if n < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    if from_real and a.dtype.kind == "c":
        raise TypeError(f"a transform of real input cannot take {a.dtype}; pass the .real part, or use fft")
    complex_dtype = supported(np.result_type(a.dtype, 1j))
    real_dtype = supported(np.finfo(complex_dtype).dtype)
    source_dtype, dtype = real_dtype if from_real else complex_dtype, real_dtype if to_real else complex_dtype
    order, length = copy_order(a._view), n // 2 + 1 if to_real else n
    result = dense((*shape[:axis], n // 2 + 1 if from_real else n, *shape[axis + 1 :]), order)
    layout = (
        layout_for([like], result.shape, dtype, order)
        if like is not None
        else graph.new_layout(a.device, dtype, result, "buffer")
    )
    if not a.size:
        return VkArray(graph.fill(layout, 0))

    inner, scale = result.strides[axis], int(n) ** (power - 1 if inverse else -power)
    # NumPy computes a transform that it need not scale in double precision, whatever the dtype.
    precision = supported(complex) if scale == 1 and step.widens and settings.widens_transforms else complex_dtype
    job, lines = (
        Transform(int(n), inverse, step.real, scale, precision),
        (result.size // (result.shape[axis] * inner), length, inner),
    )
    algorithm = graph.Algorithm(transform, prologue=run_length(a.device, source_dtype, lines, job))
    return computed(
        algorithm, [contiguous(resized(a, axis, length).transpose(order), lines, source_dtype)], layout, job
    )


def _transform(a: Any, steps: Sequence[_Step], power: float, out: Any) -> Any:
    a = given = as_array(a, out if isinstance(out, VkArray) else None)
    if not steps:
        return a
    for step in steps[:-1]:
        a = _along_axis(a, step, power, None)
    result = _along_axis(a, steps[-1], power, given)
    if result.dtype.kind == "f" and a.dtype == np.float16 and out is None:
        result = cast(result, a.dtype)
    return deliver(result, out, "same_kind")


def unwidened(a: VkArray, s: Sequence[int], axes: Sequence[int], power: float, *, inverse: bool, real: bool) -> Any:
    """A transform in the precision of its data. If it is real, that is along the last of `axes`."""
    steps = [_Step(n, axis, inverse, real and axis == axes[-1], widens=False) for n, axis in zip(s, axes)]
    return _transform(a, steps if real and inverse else steps[::-1], power, None)


def _steps(a: Any, s: Axes, axes: Axes, *, inverse: bool, real: bool = False) -> list[_Step]:
    """The transforms that make up one of several dimensions. If it is real, that is along the last of `axes`."""
    shape = np.shape(a)
    if axes is None:
        if s is not None:
            warn_at_user("`axes` should not be `None` if `s` is not `None`; name the axes", DeprecationWarning)
        axes = range(-len(shape if s is None else s), 0)
    axes = [normalize_axis_index(axis, len(shape)) for axis in axes]
    if s is None:
        s = [shape[axis] for axis in axes]
        if real and inverse:
            s[-1] = 2 * (s[-1] - 1)
    elif len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    elif any(n is None for n in s):
        warn_at_user("`None` values in `s` are deprecated; give the length, or -1", DeprecationWarning)
    steps = [_Step(shape[axis] if n == -1 else n, axis, inverse) for n, axis in zip(s, axes)]
    if real:
        steps[-1] = steps[-1]._replace(real=True)
    return steps if real and inverse else steps[::-1]


@implements(np.fft.fft)
def fft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, [_Step(n, axis, inverse=False)], norm_power(norm), out)


@implements(np.fft.ifft)
def ifft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, [_Step(n, axis, inverse=True)], norm_power(norm), out)


@implements(np.fft.rfft)
def rfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, [_Step(n, axis, inverse=False, real=True)], norm_power(norm), out)


@implements(np.fft.irfft)
def irfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, [_Step(n, axis, inverse=True, real=True)], norm_power(norm), out)


@implements(np.fft.hfft)
def hfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    return _transform(np.conjugate(as_array(a)), [_Step(n, axis, inverse=True, real=True)], 1 - norm_power(norm), out)


@implements(np.fft.ihfft)
def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    spectrum = _transform(a, [_Step(n, axis, inverse=False, real=True)], 1 - norm_power(norm), None)
    return deliver(np.conjugate(spectrum), out, "same_kind")


@implements(np.fft.fftn)
def fftn(a: Any, s: Axes = None, axes: Axes = None, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, _steps(a, s, axes, inverse=False), norm_power(norm), out)


@implements(np.fft.fft2)
def fft2(a: Any, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None) -> Any:
    return fftn(a, s, axes, norm, out)


@implements(np.fft.ifftn)
def ifftn(a: Any, s: Axes = None, axes: Axes = None, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, _steps(a, s, axes, inverse=True), norm_power(norm), out)


@implements(np.fft.ifft2)
def ifft2(a: Any, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None) -> Any:
    return ifftn(a, s, axes, norm, out)


@implements(np.fft.rfftn)
def rfftn(a: Any, s: Axes = None, axes: Axes = None, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, _steps(a, s, axes, inverse=False, real=True), norm_power(norm), out)


@implements(np.fft.rfft2)
def rfft2(a: Any, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None) -> Any:
    return rfftn(a, s, axes, norm, out)


@implements(np.fft.irfftn)
def irfftn(a: Any, s: Axes = None, axes: Axes = None, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, _steps(a, s, axes, inverse=True, real=True), norm_power(norm), out)


@implements(np.fft.irfft2)
def irfft2(a: Any, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None) -> Any:
    return irfftn(a, s, axes, norm, out)


def _frequencies(n: int, d: Any, device: Any, dtype: DTypeLike | None, *, halved: bool) -> VkArray:
    if not isinstance(n, int | np.integer):
        raise ValueError("n should be an integer")
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise ValueError(f"frequencies need a real floating dtype, not {np.dtype(dtype)}")
    if n < 0 and not halved:
        raise ValueError("negative dimensions are not allowed")
    spacing = 1.0 / (n * d)
    cycles: Any = arange(n // 2 + 1 if halved else n, device=device)
    if not halved:
        cycles = np.where(cycles < (n + 1) // 2, cycles, cycles - int(n))
    return as_array(cycles * spacing, dtype=dtype)


@implements(np.fft.fftfreq)
def fftfreq(n: int, d: Any = 1.0, device: Any = None, *, dtype: DTypeLike | None = None) -> VkArray:
    return _frequencies(n, d, device, dtype, halved=False)


@implements(np.fft.rfftfreq)
def rfftfreq(n: int, d: Any = 1.0, device: Any = None, *, dtype: DTypeLike | None = None) -> VkArray:
    return _frequencies(n, d, device, dtype, halved=True)


def _shifted(x: VkArray, axes: int | Axes, direction: int) -> VkArray:
    axes = range(x.ndim) if axes is None else (axes,) if isinstance(axes, int | np.integer) else axes
    return roll(x, [direction * (x.shape[axis] // 2) for axis in axes], tuple(axes))


@implements(np.fft.fftshift)
def fftshift(x: Any, axes: int | Axes = None) -> VkArray:
    return _shifted(as_array(x), axes, 1)


@implements(np.fft.ifftshift)
def ifftshift(x: Any, axes: int | Axes = None) -> VkArray:
    return _shifted(as_array(x), axes, -1)
