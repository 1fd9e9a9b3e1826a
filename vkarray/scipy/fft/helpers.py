"""Frequencies, shifts and fast lengths."""

from __future__ import annotations

import operator
from typing import Any

from ...routines import fft as routines
from ..serving import serves


@serves("fft")
def fftfreq(n: int, d: Any = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    return routines.fftfreq(n, d, device) if xp is None else xp.fft.fftfreq(n, d=d, device=device)


@serves("fft")
def rfftfreq(n: int, d: Any = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    return routines.rfftfreq(n, d, device) if xp is None else xp.fft.rfftfreq(n, d=d, device=device)


@serves("fft")
def fftshift(x: Any, axes: Any = None) -> Any:
    return routines.fftshift(x, axes)


@serves("fft")
def ifftshift(x: Any, axes: Any = None) -> Any:
    return routines.ifftshift(x, axes)


@serves("fft")
def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` on that has no prime factor above 11, or above 5 if `real`."""
    if not (n := _length(target)):
        return 0
    return min(odd << (-(-n // odd) - 1).bit_length() for odd in _odd_lengths(2 * n, _primes(real)))


@serves("fft")
def prev_fast_len(target: int, real: bool = False) -> int:
    """The greatest such length up to `target`."""
    if not (n := _length(target)):
        return 0
    return max(odd << (n // odd).bit_length() - 1 for odd in _odd_lengths(n, _primes(real)))


def _length(target: int) -> int:
    if (n := operator.index(target)) < 0:
        raise ValueError(f"a length cannot be negative, as {n} is")
    if n >> 61:
        raise ValueError(f"no transform can have {n} points")
    return n


def _primes(real: bool) -> tuple[int, ...]:
    return (3, 5) if real else (3, 5, 7, 11)


def _odd_lengths(limit: int, primes: tuple[int, ...]) -> list[int]:
    """All products of these primes up to the limit."""
    lengths = [1]
    for prime in primes:
        for length in lengths:  # It grows meanwhile, and so comes to the higher powers.
            if length * prime <= limit:
                lengths.append(length * prime)
    return lengths
