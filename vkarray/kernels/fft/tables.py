"""Constant tables, computed on the host and kept on the device while they are in use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...caches import register
from ..common.elements import DType
from ..common.launch import In, Launcher, Supply

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory

Entries: TypeAlias = NDArray[np.complexfloating[Any, Any]]

_KEPT_BYTES = 128 << 20  # On one device.
_QUARTER_TURN = 2 * np.arctan(np.longdouble(1))
# With their sizes. The least recently used comes first.
_kept: defaultdict[Device, dict[object, tuple[Memory, int]]] = defaultdict(dict)
register(f"{__name__}._kept", lambda: sum(map(len, _kept.values())), _kept.clear)


class Table:
    """`compute(*arguments)`, rounded to a complex dtype."""

    def __init__(self, dtype: DType, compute: Callable[..., Entries], *arguments: object) -> None:
        self._key = dtype, compute, arguments

    def supplied(self, launcher: Launcher) -> In:
        return launcher.supplied(Supply(_uploaded, self._key), self._key[0])


def _uploaded(device: Device, key: tuple[Any, ...]) -> Memory:
    kept = _kept[device]
    if found := kept.pop(key, None):
        kept[key] = found
        return found[0]
    dtype, compute, arguments = key
    entries = compute(*arguments).astype(dtype)
    memory = device.pool.buffer(entries.nbytes)
    device.transfers.upload(entries.view(np.uint8), memory.block)
    bound = min(_KEPT_BYTES, (device.pool.limit or device.limits.heap_bytes) // 16)
    if memory.block.size <= bound:
        kept[key] = memory, memory.block.size
        while sum(size for _, size in kept.values()) > bound:
            del kept[next(iter(kept))]
    return memory


def roots(exponents: ArrayLike, n: int) -> Entries:
    """exp(-2 pi i k / n) for each k, in extended precision. Quarter turns are taken off exactly, as integers."""
    quarters, rest = np.divmod(4 * np.asarray(exponents, np.int64) + n // 2, n)
    turned: Entries = np.exp(-1j * (_QUARTER_TURN * (rest - n // 2) / n)) * np.array([1, -1j, -1, 1j])[quarters % 4]
    return turned


def circle(n: int) -> Entries:
    return roots(np.arange(n), n)


def fine_bits(n: int) -> int:
    return n.bit_length() // 2


def split_circle(n: int) -> Entries:
    """All n roots in about 2 sqrt(n) entries: the first few less one, which keeps their low bits, then coarse steps."""
    step = 1 << fine_bits(n)
    return np.concatenate([roots(np.arange(step), n) - 1, roots(np.arange(0, n, step), n)])


def chirp(n: int, inverse: bool) -> Entries:
    """exp(-pi i k^2 / n), or its conjugate."""
    squares = np.arange(n, dtype=np.uint64) ** 2 % (2 * n)
    return roots(squares, 2 * n).conj() if inverse else roots(squares, 2 * n)


def chirp_spectrum(n: int, inverse: bool, length: int) -> Entries:
    """The filter by which Bluestein's method convolves, with the inverse transform's 1 / length."""
    taps = np.zeros(length, np.complex128)
    taps[:n] = chirp(n, not inverse)
    taps[:-n:-1] = taps[1:n]
    return np.fft.fft(taps, norm="forward")
