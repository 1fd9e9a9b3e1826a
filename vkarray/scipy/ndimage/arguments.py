"""The arguments that the functions of `ndimage` have in common, with SciPy's rules for them."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, cast, deliver, supported
from ...arrays.host import downloaded, is_numeric
from ...errors import NoKernel, warn_at_user
from ...kernels.common.elements import DType
from ...layout.views import Shape

T = TypeVar("T")


def is_array(output: Any) -> bool:
    """Whether an output is to be written to, and is neither a dtype nor None."""
    return isinstance(output, VkArray | np.ndarray)


def require_real(*dtypes: DType, for_complex: type[Exception] = RuntimeError) -> None:
    """SciPy has no loops for float16 either."""
    for dtype in dtypes:
        if dtype.kind == "c":
            raise for_complex(f"this function neither takes nor gives complex numbers, such as {dtype}")
        if dtype == np.float16:
            raise RuntimeError("this function neither takes nor gives float16; use float32")


def mode_among(modes: Mapping[str, T], name: Any) -> T:
    if not isinstance(name, str) or name not in modes:
        raise RuntimeError(f"mode must be one of {', '.join(modes)}, not {name!r}")
    return modes[name]


def for_each_axis(value: Any, rank: int) -> list[Any]:
    """One setting for all axes, or a sequence with one for each."""
    value = downloaded(value)
    if isinstance(value, str) or not np.iterable(value):
        return [value] * rank
    if len(values := [*map(downloaded, value)]) != rank:
        raise RuntimeError(f"a sequence needs an item for each of {rank} axes, but has {len(values)}")
    return values


def on_all_axes(values: Sequence[Any], axes: Sequence[int], ndim: int, default: Any) -> list[Any]:
    by_axis = dict(zip(axes, values))
    return [by_axis.get(axis, default) for axis in range(ndim)]


def chosen_axes(axes: Any, rank: int) -> tuple[int, ...]:
    """In the order given."""
    if axes is None:
        return tuple(range(rank))
    if not (np.isscalar(axes := downloaded(axes)) or np.iterable(axes)):
        raise ValueError(f"axes must be None, an integer or several, not {axes!r}")
    listed: Any = axes if np.iterable(axes) else [axes]
    given = [*map(operator.index, listed)]
    if any(not -rank <= axis < rank for axis in given):
        raise ValueError(f"axes {given} are out of range for {rank} dimensions")
    if len(found := {axis % rank: None for axis in given}) != len(given):
        raise ValueError(f"axes {given} name one axis twice")
    return tuple(found)


def mirrored_origin(width: Any, origin: Any) -> int:
    """That which keeps the same tap on the element when the window is reversed."""
    return int(width) % 2 - 1 - operator.index(origin)


def output_dtype(output: Any, default: DTypeLike, shape: Shape, *, is_complex: bool = False) -> DType:
    """`output` is an array to write to, a dtype or None."""
    if is_array(output):
        if output.shape != shape:
            raise RuntimeError(f"output has shape {output.shape}, but the result has shape {shape}")
        dtype = output.dtype
    else:
        dtype = np.dtype(default if output is None else output)
    if is_complex and dtype.kind != "c":
        if is_array(output) or isinstance(output, str):
            raise RuntimeError(f"a complex result needs a complex output, not {dtype}")
        if output is not None:
            warn_at_user(f"the result is complex, so its dtype is not {dtype} as asked", UserWarning)
        dtype = np.promote_types(dtype, np.complex64)
    if not is_numeric(dtype):
        raise NoKernel(f"there is no kernel for {dtype}")
    return supported(dtype)


def delivered(result: VkArray, output: Any, dtype: DType) -> Any:
    """A new array, cast to the dtype from `output_dtype`; or `output`, if that is an array to write it to."""
    result = cast(result, dtype)
    return deliver(result, output) if is_array(output) else result
