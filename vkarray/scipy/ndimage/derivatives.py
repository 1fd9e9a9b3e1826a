"""Gaussian smoothing, and the filters that estimate derivatives."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from ...arrays import VkArray, as_array, new_array
from ...arrays.host import downloaded
from ...caches import cached
from ...kernels.common.elements import DType
from ..serving import serves
from .arguments import chosen_axes, delivered, for_each_axis, on_all_axes
from .correlation import correlated_along
from .sweeping import Pass, filter_dtype, in_passes

_DIFFERENCE, _SECOND_DIFFERENCE = np.array([-1.0, 0.0, 1.0]), np.array([1.0, -2.0, 1.0])
_BOX, _TRIANGLE = np.array([1.0, 1.0, 1.0]), np.array([1.0, 2.0, 1.0])

Derivative = Callable[[VkArray, int, DType, Any], Any]  # From the input, an axis, the result's dtype and the mode.


def _pass(weights: NDArray[Any], axis: Any, mode: Any, cval: Any) -> Pass:
    return partial(correlated_along, weights=weights, axis=axis, mode=mode, cval=cval)


@cached(256)
def _gaussian_weights(decay: float, order: int, radius: int) -> NDArray[Any]:
    """For a correlation with a derivative of `exp(decay * x**2)`, scaled so that its own samples add up to one."""
    x = np.arange(-radius, radius + 1.0)
    bell = np.exp(decay * x**2)
    # A derivative is the bell times a polynomial p. The next one has p' + 2 * decay * x * p.
    factor = np.ones(1)
    for degree in range(order):
        slope = factor[1:] * np.arange(1, degree + 1)
        factor = np.append(slope, [0, 0]) + np.append(0, 2 * decay * factor)
    return (np.vander(x, order + 1, increasing=True).dot(factor) * (bell / bell.sum()))[::-1]  # type: ignore[no-any-return]


def _gaussian_pass(axis: Any, sigma: Any, order: Any, mode: Any, radius: Any, cval: Any, truncate: Any) -> Pass:
    radius = int(truncate * float(sigma) + 0.5) if radius is None else radius
    if not isinstance(radius, numbers.Integral) or int(radius) < 0:
        raise ValueError(f"the radius must be an integer that is not negative, not {radius!r}")
    if (order := operator.index(order)) < 0:
        raise ValueError(f"the order of a derivative cannot be negative, but is {order}")
    return _pass(_gaussian_weights(float(-0.5 / (sigma * sigma)), order, int(radius)), axis, mode, cval)


@serves("ndimage")
def gaussian_filter1d(
    input: Any, sigma: Any, axis: Any = -1, order: Any = 0, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    truncate: Any = 4.0, *, radius: Any = None,
) -> Any:  # fmt: skip
    input = as_array(input)
    smooth = _gaussian_pass(axis, downloaded(sigma), order, mode, downloaded(radius), cval, truncate)
    return in_passes(input, [smooth], output, filter_dtype(output, input, is_complex=input.dtype.kind == "c"))


def _separable_dtype(output: Any, input: VkArray) -> DType:
    dtype = filter_dtype(output, input)
    if input.dtype.kind == "c" and dtype.kind != "c":
        raise RuntimeError(f"a complex result needs a complex output, not {dtype}")
    return dtype


@serves("ndimage")
def gaussian_filter(
    input: Any, sigma: Any, order: Any = 0, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    truncate: Any = 4.0, *, radius: Any = None, axes: Any = None,
) -> Any:  # fmt: skip
    input = as_array(input)
    dtype, axes = _separable_dtype(output, input), chosen_axes(axes, input.ndim)
    settings = zip(axes, *(for_each_axis(x, len(axes)) for x in (sigma, order, mode, radius)))
    passes = [
        _gaussian_pass(axis, deviation, derivative, border, reach, cval, truncate)
        for axis, deviation, derivative, border, reach in settings
        if deviation > 1e-15
    ]
    return in_passes(input, passes, output, dtype)


def _edges(input: Any, axis: Any, output: Any, mode: Any, cval: Any, smoothing: NDArray[Any]) -> Any:
    input = as_array(input)
    axis, dtype = normalize_axis_index(axis, input.ndim), _separable_dtype(output, input)
    modes = for_each_axis(mode, input.ndim)
    across = [_pass(smoothing, other, modes[other], cval) for other in range(input.ndim) if other != axis]
    return in_passes(input, [_pass(_DIFFERENCE, axis, modes[axis], cval), *across], output, dtype)


@serves("ndimage")
def prewitt(input: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Any:
    return _edges(input, axis, output, mode, cval, _BOX)


@serves("ndimage")
def sobel(input: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Any:
    return _edges(input, axis, output, mode, cval, _TRIANGLE)


def _total(terms: Iterator[Any]) -> Any:
    return reduce(operator.add, terms)


def _magnitude(terms: Iterator[Any]) -> Any:
    return np.sqrt(_total(term * term for term in terms))


def _combined(
    combine: Callable[[Iterator[Any]], Any], derivative: Derivative, input: Any, output: Any, mode: Any, axes: Any
) -> Any:
    """The derivatives along all axes, each in the output's dtype, as one array."""
    input = as_array(input)
    dtype, axes = filter_dtype(output, input), chosen_axes(axes, input.ndim)
    if not axes:
        return in_passes(input, [], output, dtype)
    terms = (derivative(input, axis, dtype, one) for axis, one in zip(axes, for_each_axis(mode, len(axes))))
    return delivered(combine(terms), output, dtype)


def _users(function: Callable[..., Any], cval: Any, arguments: Sequence[Any], keywords: Any, axes: Any) -> Derivative:
    def derivative(input: VkArray, axis: int, dtype: DType, mode: Any) -> VkArray:
        """SciPy gives a function a dtype as its output from the second axis on. For one axis it may expect an array."""
        output = new_array(input, input.shape, dtype) if len(chosen_axes(axes, input.ndim)) == 1 else dtype
        result = function(input, axis, output, mode, cval, *arguments, **(keywords or {}))
        return as_array(output if result is None else result, input, dtype).copy()

    return derivative


def _gaussian_derivative(order: int, sigma: Any, cval: Any, options: dict[str, Any]) -> Derivative:
    def derivative(input: VkArray, axis: int, dtype: DType, mode: Any) -> Any:
        return gaussian_filter(input, sigma, on_all_axes([order], [axis], input.ndim, 0), dtype, mode, cval, **options)

    return derivative


@serves("ndimage")
def generic_laplace(
    input: Any, derivative2: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    extra_arguments: Any = (), extra_keywords: Any = None, *, axes: Any = None,
) -> Any:  # fmt: skip
    term = _users(derivative2, cval, extra_arguments, extra_keywords, axes)
    return _combined(_total, term, input, output, mode, axes)


@serves("ndimage")
def laplace(input: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None) -> Any:
    def derivative(x: VkArray, axis: int, dtype: DType, one: Any) -> Any:
        return in_passes(x, [_pass(_SECOND_DIFFERENCE, axis, one, cval)], None, _separable_dtype(dtype, x))

    return _combined(_total, derivative, input, output, mode, axes)


@serves("ndimage")
def gaussian_laplace(
    input: Any, sigma: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None,
    **kwargs: Any,
) -> Any:  # fmt: skip
    input = as_array(input)
    axes = chosen_axes(axes, input.ndim)
    sigmas = for_each_axis(sigma, len(axes))
    sigmas = sigmas if len(axes) == input.ndim else on_all_axes(sigmas, axes, input.ndim, 0)
    return _combined(_total, _gaussian_derivative(2, sigmas, cval, kwargs), input, output, mode, axes)


@serves("ndimage")
def generic_gradient_magnitude(
    input: Any, derivative: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    extra_arguments: Any = (), extra_keywords: Any = None, *, axes: Any = None,
) -> Any:  # fmt: skip
    term = _users(derivative, cval, extra_arguments, extra_keywords, axes)
    return _combined(_magnitude, term, input, output, mode, axes)


@serves("ndimage")
def gaussian_gradient_magnitude(
    input: Any, sigma: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None,
    **kwargs: Any,
) -> Any:  # fmt: skip
    return _combined(_magnitude, _gaussian_derivative(1, sigma, cval, kwargs), input, output, mode, axes)
