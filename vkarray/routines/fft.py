"""numpy.fft, and the array API's extension of that name."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .. import graph
from ..arrays import VkArray, as_array, cast, deliver, implements, supported
from ..arrays.convert import new_array
from ..arrays.eager import source, source_or_prologue
from ..caches import cached
from ..errors import warn_at_user
from ..graph.record import require_support
from ..kernels.common.elements import DType
from ..kernels.fft import Lines, complex_transform, real_forward, real_inverse
from ..layout.views import View, copy_order, dense
from .creation.arange_linspace import arange
from .manipulation.concatenate_stack import concatenate
from .manipulation.roll_tile_repeat import roll

if TYPE_CHECKING:
    from ..device.logical import Device

Axes = Sequence[int] | None

# The power of the length that divides a forward transform. The inverse is divided by the rest.
_NORMS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


class _Step(NamedTuple):
    """A transform along one axis."""

    n: int | None
    axis: int
    inverse: bool
    real: bool = False


def _norm_power(norm: str | None) -> float:
    if norm not in _NORMS:
        raise ValueError(f'Invalid norm value {norm}; should be "backward", "ortho" or "forward".')
    return _NORMS[norm]


def _resized(a: VkArray, axis: int, length: int) -> VkArray:
    """Cut, or padded with zeros."""
    missing = length - a.shape[axis]
    if missing > 0:
        a = concatenate([a, new_array(a, (*a.shape[:axis], missing, *a.shape[axis + 1 :]), a.dtype)], axis)
    return a[(*[slice(None)] * axis, slice(length))] if missing < 0 else a


class _Plan(NamedTuple):
    length: int  # Of the input along the axis, once it is cut or padded.
    order: list[int]
    source_dtype: DType
    lines: Lines | None  # Unless the result is empty.
    layout: graph.Layout


@cached(1024)
def _plan(device: Device, given: DType, view: View, step: _Step, power: float, like: graph.Layout | None) -> _Plan:
    """The result has its axes in the order in memory of `view`. It is stored as befits `like`, or else in a buffer."""
    (n, axis, inverse, real), shape = step, view.shape
    to_real, from_real = real and inverse, real and not inverse
    if n is None:
        n = 2 * (shape[axis] - 1) if to_real else shape[axis]
    if n < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    if from_real and given.kind == "c":
        raise TypeError(f"a transform of real input cannot take {given}; pass the .real part, or use fft")
    complex_dtype = supported(np.result_type(given, 1j))
    real_dtype = supported(np.finfo(complex_dtype).dtype)
    require_support(device, complex_dtype)
    source_dtype, dtype = real_dtype if from_real else complex_dtype, real_dtype if to_real else complex_dtype
    order, length = copy_order(view), n // 2 + 1 if to_real else n
    result = dense((*shape[:axis], n // 2 + 1 if from_real else n, *shape[axis + 1 :]), order)
    layout = graph.result_layout([like], dtype, result) if like else graph.new_layout(device, dtype, result, "buffer")
    if not view.size:
        return _Plan(length, order, source_dtype, None, layout)

    inner, scale = result.strides[axis], n ** (power - 1 if inverse else -power)
    # NumPy computes a transform that it need not scale in double precision, whatever the dtype.
    precision = supported(complex) if scale == 1 and device.adapter.float64 else complex_dtype
    lines = Lines(device, source_dtype, result.size // (result.shape[axis] * inner), length, inner, precision)
    if real:
        lines = real_inverse(lines, n, scale) if inverse else real_forward(lines, scale)
    else:
        lines = complex_transform(lines, inverse, scale)
    return _Plan(length, order, source_dtype, lines, layout)


def _along_axis(a: VkArray, step: _Step, power: float, like: VkArray | None) -> VkArray:
    n, axis = None if step.n is None else operator.index(step.n), normalize_axis_index(step.axis, a.ndim)
    step, kind = _Step(n, axis, step.inverse, step.real), None if like is None else like._base.layout
    length, order, dtype, lines, layout = _plan(a.device, a.dtype, a._view, step, power, kind)
    if lines is None:
        return VkArray(graph.fill(layout, 0))
    a, run = _resized(a, axis, length), lines.passes[0].reads // dtype.itemsize
    a = a if order == sorted(order) else a.transpose(order)
    return VkArray(
        graph.wrap(lines.compute(source_or_prologue(a, dtype, run) if run else source(a, dtype).memory), layout)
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
    return _transform(a, [_Step(n, axis, inverse=False)], _norm_power(norm), out)


@implements(np.fft.ifft)
def ifft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, [_Step(n, axis, inverse=True)], _norm_power(norm), out)


@implements(np.fft.rfft)
def rfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, [_Step(n, axis, inverse=False, real=True)], _norm_power(norm), out)


@implements(np.fft.irfft)
def irfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, [_Step(n, axis, inverse=True, real=True)], _norm_power(norm), out)


@implements(np.fft.hfft)
def hfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    return _transform(np.conjugate(as_array(a)), [_Step(n, axis, inverse=True, real=True)], 1 - _norm_power(norm), out)


@implements(np.fft.ihfft)
def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None) -> Any:
    spectrum = _transform(a, [_Step(n, axis, inverse=False, real=True)], 1 - _norm_power(norm), None)
    return deliver(np.conjugate(spectrum), out, "same_kind")


@implements(np.fft.fftn)
def fftn(a: Any, s: Axes = None, axes: Axes = None, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, _steps(a, s, axes, inverse=False), _norm_power(norm), out)


@implements(np.fft.fft2)
def fft2(a: Any, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None) -> Any:
    return fftn(a, s, axes, norm, out)


@implements(np.fft.ifftn)
def ifftn(a: Any, s: Axes = None, axes: Axes = None, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, _steps(a, s, axes, inverse=True), _norm_power(norm), out)


@implements(np.fft.ifft2)
def ifft2(a: Any, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None) -> Any:
    return ifftn(a, s, axes, norm, out)


@implements(np.fft.rfftn)
def rfftn(a: Any, s: Axes = None, axes: Axes = None, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, _steps(a, s, axes, inverse=False, real=True), _norm_power(norm), out)


@implements(np.fft.rfft2)
def rfft2(a: Any, s: Axes = None, axes: Axes = (-2, -1), norm: str | None = None, out: Any = None) -> Any:
    return rfftn(a, s, axes, norm, out)


@implements(np.fft.irfftn)
def irfftn(a: Any, s: Axes = None, axes: Axes = None, norm: str | None = None, out: Any = None) -> Any:
    return _transform(a, _steps(a, s, axes, inverse=True, real=True), _norm_power(norm), out)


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
    if dtype is not None and not cycles.device.adapter.float64:
        cycles = cast(cycles, dtype)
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
