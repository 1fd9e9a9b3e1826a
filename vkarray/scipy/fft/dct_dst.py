"""Cosine and sine transforms. Types 2 and 3 have kernels, and the others are parts of longer transforms."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import graph
from ...arrays import VkArray, new_array
from ...arrays.algorithms import computed, contiguous, layout_for
from ...kernels.fft.cosines import CosineTransform, cosine_transform
from ...layout.views import copy_order
from ...routines.creation.common import positions
from ...routines.fft import norm_power, resized, unwidened
from ..serving import serves
from .arguments import Extents, inexact, one_axis, several_axes

_served = serves("fft", repeatable=True, c_order=True)
_ROOT_2 = math.sqrt(2)


def _transform(
    x: Any, type: int, extents: Extents, norm: str | None, orthogonalize: bool | None, *, sine: bool, inverse: bool
) -> Any:
    if type not in (1, 2, 3, 4):
        raise ValueError(f"the type of a transform is 1, 2, 3 or 4, not {type!r}")
    if x.dtype.kind == "c" and extents[1]:
        parts = np.stack([x.real, x.imag], axis=-1)
        # SciPy lets `norm` alone decide whether these are orthogonalised.
        parts = _transform(parts, type, extents, norm, None, sine=sine, inverse=inverse)
        return parts.copy().view(x.dtype)[..., 0]
    power = 1 - norm_power(norm) if inverse else norm_power(norm)
    type = 5 - type if inverse and type in (2, 3) else type
    orthogonal = norm == "ortho" if orthogonalize is None else orthogonalize
    for n, axis in zip(*extents):
        x = resized(x, axis, n)
    for axis in extents[1]:
        x = _along_axis(x, axis, type, sine, power, orthogonal)
    return x


def _along_axis(x: Any, axis: int, type: int, sine: bool, power: float, orthogonal: bool) -> Any:
    if not x.size:
        return new_array(x, x.shape, x.dtype)
    n = int(x.shape[axis])
    if type == 1:
        lines = np.moveaxis(x, axis, -1)
        return np.moveaxis(_odd(lines, power) if sine else _even(lines, power, orthogonal), -1, axis).copy("K")
    if type == 4:  # Its frequencies lie halfway between those of type 2, so twice the length has them too.
        doubled = _by_kernels(resized(x, axis, 2 * n), axis, CosineTransform(2, sine, (2 * n) ** -power, 1))
        return doubled[(*[slice(None)] * axis, slice(0 if sine else 1, None, 2))].copy("K")
    weight = 1 if not orthogonal else 1 / _ROOT_2 if type == 2 else _ROOT_2
    return _by_kernels(x, axis, CosineTransform(type, sine, (2 * n) ** -power, weight))


def _by_kernels(x: VkArray, axis: int, job: CosineTransform) -> VkArray:
    order = copy_order(x._view)
    layout = layout_for([x], x.shape, x.dtype, order)
    n, inner = x.shape[axis], math.prod(x.shape[later] for later in order[order.index(axis) + 1 :])
    lines = contiguous(x.transpose(order), (x.size // (n * inner), n, inner))
    return computed(graph.Algorithm(cosine_transform, prologue=1), [lines], layout, job)


def _even(x: Any, power: float, orthogonal: bool) -> Any:
    """The spectrum of rows that are mirrored about their ends."""
    if (n := x.shape[-1]) < 2:
        raise RuntimeError("a cosine transform of type 1 needs at least two points")
    is_end = positions(x, n) % (n - 1) == 0
    x = np.where(is_end, x * _ROOT_2, x) if orthogonal else x
    y = _spectrum(np.concatenate([x, x[..., -2:0:-1]], axis=-1), power).real
    return np.where(is_end, y / _ROOT_2, y) if orthogonal else y


def _odd(x: Any, power: float) -> Any:
    """The spectrum of rows that change sign about a zero beyond each end."""
    zero = new_array(x, (*x.shape[:-1], 1), x.dtype)
    return _spectrum(np.concatenate([zero, -x, zero, x[..., ::-1]], axis=-1), power).imag[..., 1:-1]


def _spectrum(x: Any, power: float) -> Any:
    return unwidened(x, x.shape[-1:], [x.ndim - 1], power, inverse=False, real=True)


@_served
def dct(
    x: Any, type: int = 2, n: int | None = None, axis: int = -1, norm: str | None = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers)
    return _transform(x, type, one_axis(x, n, axis), norm, orthogonalize, sine=False, inverse=False)


@_served
def dctn(
    x: Any, type: int = 2, s: Any = None, axes: Any = None, norm: str | None = None,
    overwrite_x: bool = False, workers: int | None = None, *, orthogonalize: bool | None = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers)
    return _transform(x, type, several_axes(x, s, axes), norm, orthogonalize, sine=False, inverse=False)


@_served
def idct(
    x: Any, type: int = 2, n: int | None = None, axis: int = -1, norm: str | None = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers)
    return _transform(x, type, one_axis(x, n, axis), norm, orthogonalize, sine=False, inverse=True)


@_served
def idctn(
    x: Any, type: int = 2, s: Any = None, axes: Any = None, norm: str | None = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers)
    return _transform(x, type, several_axes(x, s, axes), norm, orthogonalize, sine=False, inverse=True)


@_served
def dst(
    x: Any, type: int = 2, n: int | None = None, axis: int = -1, norm: str | None = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers)
    return _transform(x, type, one_axis(x, n, axis), norm, orthogonalize, sine=True, inverse=False)


@_served
def dstn(
    x: Any, type: int = 2, s: Any = None, axes: Any = None, norm: str | None = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers)
    return _transform(x, type, several_axes(x, s, axes), norm, orthogonalize, sine=True, inverse=False)


@_served
def idst(
    x: Any, type: int = 2, n: int | None = None, axis: int = -1, norm: str | None = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers)
    return _transform(x, type, one_axis(x, n, axis), norm, orthogonalize, sine=True, inverse=True)


@_served
def idstn(
    x: Any, type: int = 2, s: Any = None, axes: Any = None, norm: str | None = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers)
    return _transform(x, type, several_axes(x, s, axes), norm, orthogonalize, sine=True, inverse=True)
