"""Activations and softmax. They fuse like any expression, and none overflows on the way to a finite result."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import VkArray, arrays, as_array, cast, deliver
from .arrays.registry import guard
from .arrays.ufuncs import elementwise
from .kernels.ops import OPS, Call

__all__ = [
    "elu", "gelu", "hardswish", "leaky_relu", "log_softmax", "log_softmax_grad", "mish", "relu", "relu6", "scale",
    "sigmoid", "softmax", "softmax_grad", "softplus", "swish",
]  # fmt: skip


def _floating(function: Callable[..., Any]) -> Callable[..., VkArray]:
    """Give results the dtype that `np.exp` would, and work in float32 at least."""

    @functools.wraps(function)
    def wrapper(x: Any, /, *args: Any, **kwargs: Any) -> Any:
        x = as_array(x)
        if x.dtype.kind == "c":
            raise TypeError(f"{function.__name__} takes real numbers, not {x.dtype}")
        dtype = np.result_type(x.dtype, np.float16)
        return deliver(cast(function(cast(x, np.result_type(dtype, np.float32)), *args, **kwargs), dtype))

    return wrapper


def _gated(x: VkArray, gate: Any) -> Any:
    """x * gate, where a gate that has closed wins against an infinite x."""
    return np.where(gate == 0, np.copysign(0, x), x * gate)


def _erfc_on_host(x: Any) -> Any:
    return np.vectorize(math.erfc, otypes=[x.dtype])(x)


@functools.partial(guard, original=_erfc_on_host)
def _erfc(x: VkArray) -> VkArray:
    return elementwise(Call(OPS["erfc"], (x.dtype,), x.dtype), [x])


def relu(x: Any, /) -> Any:
    return np.maximum(as_array(x), 0)


def relu6(x: Any, /) -> Any:
    return np.clip(as_array(x), 0, 6)


def scale(x: Any, /, scale: Any = 1.0, bias: Any = 0.0) -> Any:
    """x * scale + bias."""
    return as_array(x) * scale + bias


@_floating
def leaky_relu(x: VkArray, /, negative_slope: float = 0.01) -> Any:
    return np.where(x < 0, x * negative_slope, x)


@_floating
def elu(x: VkArray, /, alpha: float = 1.0) -> Any:
    return np.where(x > 0, x, alpha * np.expm1(x))


@_floating
def sigmoid(x: VkArray, /) -> Any:
    small = np.exp(-abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


@_floating
def softplus(x: VkArray, /) -> Any:
    """log(1 + exp(x))."""
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


@_floating
def swish(x: VkArray, /) -> Any:
    """x * sigmoid(x)."""
    return _gated(x, sigmoid(x))


@_floating
def mish(x: VkArray, /) -> Any:
    """x * tanh(softplus(x))."""
    return _gated(x, np.tanh(softplus(x)))


@_floating
def hardswish(x: VkArray, /) -> Any:
    """x * relu6(x + 3) / 6."""
    return _gated(x, relu6(x + 3) / 6)


@_floating
def gelu(x: VkArray, /, approximate: str = "none") -> Any:
    """x times the normal distribution function of x. `approximate="tanh"` selects the common approximation."""
    if approximate == "tanh":  # (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
        return _gated(x, sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    if approximate != "none":
        raise ValueError(f"approximate must be 'none' or 'tanh', not {approximate!r}")
    return _gated(x, 0.5 * _erfc(x * -math.sqrt(0.5)))


def _below_peak(x: VkArray, axis: Any) -> VkArray:
    return x - x.max(axis, keepdims=True, initial=-math.inf)


@_floating
def softmax(x: VkArray, /, axis: Any = -1) -> Any:
    weights = np.exp(_below_peak(x, axis))
    return weights / weights.sum(axis, keepdims=True)


@_floating
def log_softmax(x: VkArray, /, axis: Any = -1) -> Any:
    shifted = _below_peak(x, axis)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax_grad(y: Any, dy: Any, /, axis: Any = -1) -> Any:
    """The gradient with respect to x, from `y = softmax(x)` and the gradient `dy` with respect to y."""
    y, dy = arrays(y, dy)
    return y * (dy - (dy * y).sum(axis, keepdims=True)) if y.ndim else deliver(_nothing(y, dy))


def log_softmax_grad(y: Any, dy: Any, /, axis: Any = -1) -> Any:
    """The gradient with respect to x, from `y = log_softmax(x)` and the gradient `dy` with respect to y."""
    y, dy = arrays(y, dy)
    return dy - np.exp(y) * dy.sum(axis, keepdims=True) if y.ndim else deliver(_nothing(y, dy))


def _nothing(y: VkArray, dy: VkArray) -> Any:
    """The softmax of a single number is constant."""
    return np.zeros_like(y * dy)
