"""Packing flags into bytes, and unpacking them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..arrays import VkArray, as_array, cast, implements, new_array
from .creation.common import positions
from .manipulation.transpose_swapaxes_moveaxis import moveaxis
from .math.cumsum_cumprod import along


def _shifts(like: VkArray, bitorder: str) -> VkArray:
    """Where in a byte each of its eight flags goes."""
    first_is_lowest = np.packbits([1], bitorder=bitorder)[0] == 1  # type: ignore[call-overload]
    shifts = cast(positions(like, 8), np.uint8)
    return shifts if first_is_lowest else 7 - shifts


def _resized(rows: Any, length: int) -> Any:
    missing = length - rows.shape[-1]
    if missing <= 0:
        return rows[..., :length]
    return np.concatenate([rows, new_array(rows, (*rows.shape[:-1], missing), rows.dtype)], -1)


@implements(np.packbits)
def packbits(a: Any, /, axis: int | None = None, bitorder: str = "big") -> Any:
    a, axis = along(as_array(a), axis)
    if a.dtype.kind not in "biu":
        raise TypeError("Expected an input array of integer or boolean data type")
    count = -(-a.shape[axis] // 8)
    flags = _resized(moveaxis(cast(a, bool), axis, -1), 8 * count)
    packed = (flags.reshape(*flags.shape[:-1], count, 8) << _shifts(a, bitorder)).sum(-1, np.uint8)
    return np.moveaxis(packed, -1, axis).astype(np.uint8, order="F" if a.flags.fnc else "C", copy=False)


@implements(np.unpackbits)
def unpackbits(a: Any, /, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> Any:
    a, axis = along(as_array(a), axis)
    if a.dtype != np.uint8:
        raise TypeError("Expected an input array of unsigned byte data type")
    rows, length = np.moveaxis(a, axis, -1), 8 * a.shape[axis]
    count = length if count is None else operator.index(count)
    if count < -length:
        raise ValueError("-count larger than number of elements")
    flags = (rows[..., None] >> _shifts(a, bitorder) & 1).reshape(*rows.shape[:-1], length)
    return np.moveaxis(_resized(flags, count), -1, axis).copy("F" if a.flags.fnc else "C")
