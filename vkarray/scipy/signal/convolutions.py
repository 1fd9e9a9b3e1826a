"""Convolution and correlation in any number of dimensions, summed directly or by transforms."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from ... import thresholds
from ...arrays import VkArray, cast, new_array
from ...arrays.repeats.replay import repeated
from ...kernels.fft.plan import convolution_length
from ...routines.linalg.matmul_dot_tensordot import summing_dtype
from ..fft.arguments import transform_dtype
from ..serving import serves
from .arguments import as_pair, require_choice

_MODES = "full", "same", "valid"
# A transform's error in each result is some tens of roundings of the product of the operands' norms.
_EXACT_NORMS = 2.0**43

Spans: TypeAlias = Sequence[tuple[int, int]]  # For each axis, the start and length of a part of the full convolution.


def _operands(in1: Any, in2: Any) -> tuple[VkArray, VkArray]:
    a, b = as_pair(in1, in2)
    if a.ndim != b.ndim:
        raise ValueError(f"the operands need as many axes as each other, but have shapes {a.shape} and {b.shape}")
    return a, b


def _spans(a: VkArray, b: VkArray, mode: str, axes: Sequence[int]) -> Spans:
    """Along other axes than these, the operands are broadcast."""
    require_choice("mode", mode, _MODES)
    differences = [a.shape[axis] - b.shape[axis] for axis in axes]
    if mode == "valid" and differences and min(differences) < 0 < max(differences):
        raise ValueError(f"in mode 'valid' one operand must fit in the other, unlike shapes {a.shape} and {b.shape}")
    spans = []
    for axis, (m, n) in enumerate(zip(a.shape, b.shape)):
        if axis not in axes and m != n and 1 not in (m, n):
            raise ValueError(f"shapes {a.shape} and {b.shape} do not broadcast along axis {axis}")
        full, valid = (m + n - 1, abs(m - n) + 1) if axis in axes else (max(m, n),) * 2
        count = {"full": full, "same": m, "valid": valid}[mode]
        spans.append(((full - count) // 2, count))
    return spans


def _stretch(x: Any, spans: Spans) -> Any:
    """The elements in these spans, which are zeros where they lie outside the array."""
    margins = [(max(-start, 0), max(start + count - n, 0)) for (start, count), n in zip(spans, x.shape)]
    x = x[tuple(slice(max(start, 0), start + count) for start, count in spans)]
    return np.pad(x, margins) if any(map(any, margins)) else x


def _summed(a: VkArray, b: VkArray, spans: Spans) -> Any:
    dtype = np.promote_types(a.dtype, b.dtype)
    a, b = (a, b) if a.size >= b.size else (b, a)
    if a.ndim == 1:
        ((start, count),) = spans
        if count in (lengths := {len(a) - len(b) + 1: "valid", len(a): "same"}):
            return np.convolve(a, b, lengths[count])  # type: ignore[call-overload]
        return np.convolve(a, b)[start : start + count]
    a, b = (cast(x, summing_dtype(dtype)) for x in (a, b))
    reached = _stretch(a, [(start - n + 1, count + n - 1) for (start, count), n in zip(spans, b.shape)])
    products = sliding_window_view(reached, b.shape) * np.flip(b)
    return cast(products.sum(tuple(range(a.ndim, 2 * a.ndim)), a.dtype), dtype)


def _circular(a: Any, b: Any, lengths: Sequence[int], axes: Sequence[int]) -> Any:
    fft: Any = np.fft
    forward, inverse = (fft.fftn, fft.ifftn) if a.dtype.kind == "c" else (fft.rfftn, fft.irfftn)
    if a.dtype.char in "fF":  # `np.fft` would compute a transform without a scale in double precision.
        first, second = (forward(x, lengths, axes, "ortho") for x in (a, b))
        return inverse(first * second * math.prod(lengths), lengths, axes)
    return inverse(forward(a, lengths, axes) * forward(b, lengths, axes), lengths, axes)


def _transformed(a: VkArray, b: VkArray, spans: Spans, axes: Sequence[int], in_blocks: bool) -> Any:
    dtype = np.promote_types(transform_dtype(a.dtype), transform_dtype(b.dtype)) if axes else np.result_type(a, b)
    a, b = (cast(x, dtype) for x in ((a, b) if a.size >= b.size else (b, a)))
    wanted = [slice(start, start + count) for start, count in spans]
    if not axes:
        return (a * b)[tuple(wanted)]
    # What wraps around may spoil the results before the span, so a period can be shorter than the full convolution.
    fulls = [m + n - 1 for m, n in zip(a.shape, b.shape)]
    lengths = {i: convolution_length(max(sum(spans[i]), fulls[i] - spans[i][0])) for i in axes}
    cut = max(axes, key=lambda axis: a.shape[axis] // b.shape[axis])
    reach, (start, count) = b.shape[cut] - 1, spans[cut]
    block = max(thresholds.SHORTEST_BLOCK, 1 << (4 * reach).bit_length())
    if not in_blocks or count < 4 * block:
        return _circular(a, b, [*lengths.values()], axes)[tuple(wanted)]

    # Overlap-save: blocks of the larger operand overlap by the filter's reach, and lie along a new first axis.
    hop, lengths[cut] = block - reach, block
    covered = [(0, n) for n in a.shape]
    covered[cut] = start - reach, -(-count // hop) * hop + reach
    blocks = sliding_window_view(_stretch(a, covered), block, cut)[(*[slice(None)] * cut, slice(None, None, hop))]
    blocks = np.moveaxis(blocks, (cut, -1), (0, cut + 1))
    wanted[cut] = slice(reach, None)
    y = _circular(blocks, b[None], [*lengths.values()], [axis + 1 for axis in axes])[(slice(None), *wanted)]
    y = np.moveaxis(y, 0, cut)
    return y.reshape(*y.shape[:cut], -1, *y.shape[cut + 2 :])[(*[slice(None)] * cut, slice(count))]


def _by_transforms(in1: Any, in2: Any, mode: str, axes: Any, *, in_blocks: bool) -> Any:
    a, b = _operands(in1, in2)
    if not a.ndim:
        return a * b
    if not a.size or not b.size:
        return new_array(a, (0,), float)
    try:
        axes = range(a.ndim) if axes is None else [*map(operator.index, axes if np.iterable(axes) else [axes])]
    except TypeError:
        raise ValueError(f"axes must be an integer or a sequence of them, not {axes!r}") from None
    if not axes:
        raise ValueError("axes must name at least one axis")
    # Along an axis where an operand has one element, to convolve is to broadcast.
    axes = [axis for axis in sorted(normalize_axis_tuple(axes, a.ndim)) if 1 not in (a.shape[axis], b.shape[axis])]
    return repeated(_transformed, a, b, _spans(a, b, mode, axes), axes, in_blocks)


@serves("signal", c_order=True)
def fftconvolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> Any:
    return _by_transforms(in1, in2, mode, axes, in_blocks=False)


@serves("signal", c_order=True)
def oaconvolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> Any:
    return _by_transforms(in1, in2, mode, axes, in_blocks=True)


def _transforms_pay(a: VkArray, b: VkArray, spans: Spans) -> bool:
    terms = math.prod(count for _, count in spans) * min(a.size, b.size)
    full = math.prod(m + n - 1 for m, n in zip(a.shape, b.shape))
    worth = thresholds.TRANSFORMED_TAPS if a.ndim == 1 else thresholds.TRANSFORMED_WINDOW
    return terms > max(worth * full, thresholds.TRANSFORMED_TERMS)


def _rounds_exactly(a: VkArray, b: VkArray) -> bool:
    return bool(np.linalg.norm(cast(a, float)) * np.linalg.norm(cast(b, float)) < _EXACT_NORMS)


@serves("signal", c_order=True)
def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Any:
    a, b = _operands(in1, in2)
    if not a.ndim:
        return a * b
    require_choice("method", method, ("auto", "direct", "fft"))
    spans, dtype = _spans(a, b, mode, range(a.ndim)), np.promote_types(a.dtype, b.dtype)
    if not a.size or not b.size:
        raise ValueError(f"the operands must not be empty, but have shapes {a.shape} and {b.shape}")
    transforms = method == "fft" or (method == "auto" and _transforms_pay(a, b, spans))
    if not transforms or (dtype.kind in "biu" and not _rounds_exactly(a, b)):
        return repeated(_summed, a, b, spans)
    axes = [axis for axis in range(a.ndim) if 1 not in (a.shape[axis], b.shape[axis])]
    if dtype.kind in "biu":
        y = repeated(_transformed, cast(a, float), cast(b, float), spans, axes, True)
        return cast(cast(np.rint(y), np.int64), dtype)
    return cast(repeated(_transformed, a, b, spans, axes, method == "auto"), dtype)


@serves("signal")
def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Any:
    a, b = _operands(in1, in2)
    flipped = b[(slice(None, None, -1),) * b.ndim]
    return convolve(a, flipped.conj() if b.dtype.kind == "c" else flipped, mode, method)
