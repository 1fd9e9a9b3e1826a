"""Constant tables, computed on the host and kept on the device while they are in use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..launch import In
from .lines import Lines
from .plan import TUNING

if TYPE_CHECKING:
    from ...device.logical import Device

Table: TypeAlias = NDArray[np.complexfloating[Any, Any]]

_QUARTER_TURN = 2 * np.arctan(np.longdouble(1))
_kept: defaultdict[Device, dict[object, In]] = defaultdict(dict)  # The least recently used comes first.


def on_device(like: Lines, compute: Callable[..., Table], *arguments: object) -> In:
    """`compute(*arguments)`, in the precision of some lines and on their device."""
    device, dtype = like.device, like.complex_dtype
    kept, key = _kept[device], (compute, arguments, dtype)
    if key in kept:
        kept[key] = table = kept.pop(key)
        return table
    entries = compute(*arguments).astype(dtype)
    kept[key] = table = In(device.pool.buffer(entries.nbytes), dtype)
    device.transfers.upload(entries.view(np.uint8), table.memory.block)
    bound = min(TUNING.table_bytes, (device.pool.limit or device.limits.heap_bytes) // 16)
    if table.memory.block.size > bound:
        del kept[key]
    while sum(other.memory.block.size for other in kept.values()) > bound:
        del kept[next(iter(kept))]
    return table


def roots(exponents: ArrayLike, n: int) -> Table:
    """exp(-2 pi i k / n) for each k, in extended precision. Quarter turns are taken off exactly, as integers."""
    quarters, rest = np.divmod(4 * np.asarray(exponents, np.int64) + n // 2, n)
    turned: Table = np.exp(-1j * (_QUARTER_TURN * (rest - n // 2) / n)) * np.array([1, -1j, -1, 1j])[quarters % 4]
    return turned


def circle(n: int) -> Table:
    return roots(np.arange(n), n)


def fine_bits(n: int) -> int:
    return n.bit_length() // 2


def split_circle(n: int) -> Table:
    """All n roots in about 2 sqrt(n) entries: the first few less one, which keeps their low bits, then coarse steps."""
    step = 1 << fine_bits(n)
    return np.concatenate([roots(np.arange(step), n) - 1, roots(np.arange(0, n, step), n)])


def chirp(n: int, inverse: bool) -> Table:
    """exp(-pi i k^2 / n), or its conjugate."""
    squares = np.arange(n, dtype=np.uint64) ** 2 % (2 * n)
    return roots(squares, 2 * n).conj() if inverse else roots(squares, 2 * n)


def chirp_spectrum(n: int, inverse: bool, length: int) -> Table:
    """The filter by which Bluestein's method convolves, with the inverse transform's 1 / length."""
    taps = np.zeros(length, np.complex128)
    taps[:n] = chirp(n, not inverse)
    taps[:-n:-1] = taps[1:n]
    return np.fft.fft(taps, norm="forward")
