"""Reading the arguments that the functions of this module have in common."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import VkArray, as_array
from ...arrays.convert import holds_arrays
from ...arrays.host import is_numeric
from ...errors import NoKernel
from ..tables import constant


def on_host(table: Any) -> NDArray[Any]:
    """Coefficients that the host must see."""
    host = np.asarray(table)
    if not is_numeric(host.dtype):
        raise NoKernel(f"there is no kernel for {host.dtype}")
    return host


def array_or_table(x: Any) -> Any:
    """What is on the device stays there, and all else becomes an ndarray."""
    if isinstance(x, VkArray) or (isinstance(x, list | tuple) and holds_arrays(x)):
        return as_array(x)
    return on_host(x)


def coefficients(given: Any, name: str) -> Any:
    table = array_or_table(given)
    if table.ndim != 1 or not table.size:
        raise ValueError(f"{name} must be a 1-d array that is not empty, but has shape {table.shape}")
    return table


def as_signal(x: Any, *others: Any) -> VkArray:
    """On the device of any of the `others` that has one."""
    like = next((other for other in others if isinstance(other, VkArray)), None)
    return as_array(x if isinstance(x, np.ndarray) and is_numeric(x.dtype) else array_or_table(x), like)


def as_pair(in1: Any, in2: Any) -> tuple[VkArray, VkArray]:
    """A small second operand is usually the same filter in each call, and so is uploaded once."""
    first = as_signal(in1, in2)
    return first, constant(array_or_table(in2), first)


def require_choice(name: str, value: Any, choices: Any) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def moved(x: Any, source: int, destination: int) -> Any:
    """`np.moveaxis`, which takes no time if the axis is in place already."""
    is_in_place = -x.ndim <= min(source, destination) and max(source, destination) < x.ndim
    return x if is_in_place and (source - destination) % x.ndim == 0 else np.moveaxis(x, source, destination)
