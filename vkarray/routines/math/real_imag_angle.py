"""The parts of complex numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, implements, supported
from ...arrays.ufuncs import elementwise, operands
from ...kernels.ops import Call
from ...kernels.ops.moves import COMPLEX
from ...layout.views import View
from ..manipulation.broadcast import broadcast_to


@implements(np.real_if_close)
def real_if_close(a: Any, tol: float = 100) -> Any:
    a = as_array(a)
    negligible = a.dtype.kind == "c" and (abs(a.imag) < (tol * np.finfo(a.dtype).eps if tol > 1 else tol)).all()
    return a.real if negligible else a


def from_parts(real: Any, imag: Any) -> VkArray:
    """Complex numbers with exactly these parts; `real + 1j * imag` would spoil infinities and signed zeros."""
    parts = operands((real, imag))
    dtype = supported(np.result_type(*parts, np.complex64))
    return elementwise(Call(COMPLEX, (supported(np.finfo(dtype).dtype),) * 2, dtype), parts)


@implements(np.angle)
def angle(z: Any, deg: bool = False) -> Any:
    z = as_array(z)
    radians = np.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / math.pi) if deg else radians


def _part(z: VkArray, which: int) -> VkArray:
    parts = View(2 * z._view.offset + which, z.shape, tuple(2 * stride for stride in z._view.strides))
    part = z._with_view(parts, dtype=supported(np.finfo(z.dtype).dtype))
    return part._detached()._as_scalar() if z._scalar else part


def _number_or_array(val: Any) -> VkArray:
    return as_array(val)._as_scalar() if np.isscalar(val) else as_array(val)


@implements(np.real)
def real(val: Any) -> VkArray:
    val = _number_or_array(val)
    return _part(val, 0) if val.dtype.kind == "c" else val


@implements(np.imag)
def imag(val: Any) -> Any:
    val = _number_or_array(val)
    if val.dtype.kind == "c":
        return _part(val, 1)
    zeros = as_array(np.zeros_like(val))
    return zeros._as_scalar() if val._scalar else broadcast_to(zeros, val.shape)
