"""Fourier transforms. They differ from NumPy's in their arguments, and in keeping to single precision."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray
from ...routines.fft import norm_power, unwidened
from ..serving import serves
from .arguments import Extents, inexact, one_axis, several_axes

_served = serves("fft", repeatable=True, c_order=True)


def _transform(x: VkArray, extents: Extents, norm: str | None, *, inverse: bool, real: bool = False) -> Any:
    if real and not extents[1]:
        raise ValueError("a real transform needs at least one axis")
    return unwidened(x, *extents, norm_power(norm), inverse=inverse, real=real)


def _hermitian(x: Any, extents: Extents, norm: str | None, *, inverse: bool) -> Any:
    """With its complex side conjugated, it is the real transform in the other direction."""
    opposite = {0: "forward", 0.5: "ortho", 1: "backward"}[norm_power(norm)]
    if inverse:
        return np.conjugate(_transform(x, extents, opposite, inverse=False, real=True))
    return _transform(np.conjugate(x), extents, opposite, inverse=True, real=True)


@_served
def fft(
    x: Any, n: int | None = None, axis: int = -1, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _transform(x, one_axis(x, n, axis), norm, inverse=False)


@_served
def fft2(
    x: Any, s: Any = None, axes: Any = (-2, -1), norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    return fftn(x, s, axes, norm, overwrite_x, workers, plan=plan)


@_served
def fftn(
    x: Any, s: Any = None, axes: Any = None, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _transform(x, several_axes(x, s, axes), norm, inverse=False)


@_served
def ifft(
    x: Any, n: int | None = None, axis: int = -1, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _transform(x, one_axis(x, n, axis), norm, inverse=True)


@_served
def ifft2(
    x: Any, s: Any = None, axes: Any = (-2, -1), norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    return ifftn(x, s, axes, norm, overwrite_x, workers, plan=plan)


@_served
def ifftn(
    x: Any, s: Any = None, axes: Any = None, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _transform(x, several_axes(x, s, axes), norm, inverse=True)


@_served
def rfft(
    x: Any, n: int | None = None, axis: int = -1, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _transform(x, one_axis(x, n, axis), norm, inverse=False, real=True)


@_served
def rfft2(
    x: Any, s: Any = None, axes: Any = (-2, -1), norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    return rfftn(x, s, axes, norm, overwrite_x, workers, plan=plan)


@_served
def rfftn(
    x: Any, s: Any = None, axes: Any = None, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _transform(x, several_axes(x, s, axes), norm, inverse=False, real=True)


@_served
def irfft(
    x: Any, n: int | None = None, axis: int = -1, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _transform(x, one_axis(x, n, axis, halved=True), norm, inverse=True, real=True)


@_served
def irfft2(
    x: Any, s: Any = None, axes: Any = (-2, -1), norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    return irfftn(x, s, axes, norm, overwrite_x, workers, plan=plan)


@_served
def irfftn(
    x: Any, s: Any = None, axes: Any = None, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _transform(x, several_axes(x, s, axes, halved=True), norm, inverse=True, real=True)


@_served
def hfft(
    x: Any, n: int | None = None, axis: int = -1, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _hermitian(x, one_axis(x, n, axis, halved=True), norm, inverse=False)


@_served
def hfft2(
    x: Any, s: Any = None, axes: Any = (-2, -1), norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    return hfftn(x, s, axes, norm, overwrite_x, workers, plan=plan)


@_served
def hfftn(
    x: Any, s: Any = None, axes: Any = None, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _hermitian(x, several_axes(x, s, axes, halved=True), norm, inverse=False)


@_served
def ihfft(
    x: Any, n: int | None = None, axis: int = -1, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _hermitian(x, one_axis(x, n, axis), norm, inverse=True)


@_served
def ihfft2(
    x: Any, s: Any = None, axes: Any = (-2, -1), norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    return ihfftn(x, s, axes, norm, overwrite_x, workers, plan=plan)


@_served
def ihfftn(
    x: Any, s: Any = None, axes: Any = None, norm: str | None = None, overwrite_x: bool = False,
    workers: int | None = None, *, plan: Any = None,
) -> Any:  # fmt: skip
    x = inexact(x, workers, plan)
    return _hermitian(x, several_axes(x, s, axes), norm, inverse=True)
