"""Compare the bits of emulated float64 with NumPy's: `python -m tools.soft_float [pairs]`."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import vkarray as vk

from .accuracy.sampling import any_bits, combinations, landmarks

_BATCH = 1 << 21
_Operation = Callable[[Any, Any], Any]


def _unary(name: str) -> _Operation:
    return lambda x, _: getattr(np, name)(x)


def _to(dtype: str) -> _Operation:
    if dtype[0] == "f":
        return lambda x, _: x.astype(dtype)
    limits = np.iinfo(dtype)  # To convert a number that is out of range is undefined.
    return lambda x, _: np.where((x > limits.min - 1.0) & (x < limits.max + 1.0), x, 0).astype(dtype)


def _from(dtype: str) -> _Operation:
    return lambda x, _: x.view(dtype).astype("f8")


OPERATIONS: dict[str, _Operation] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide")},
    **{name: getattr(np, name) for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")},
    **{name: _unary(name) for name in ("sqrt", "floor", "ceil", "trunc", "rint")},
    **{f"to {dtype}": _to(dtype) for dtype in ("f2", "f4", "i4", "u4", "i8", "u8")},
    **{f"from {dtype}": _from(dtype) for dtype in ("f4", "i4", "u4", "i8", "u8")},
}


def pairs(seed: int, count: int) -> np.ndarray:
    """Two rows. Random bits seldom meet, so most are made to tie, cancel, carry, or end near the range's edges."""
    rng, n = np.random.default_rng(seed), -(-count // 8)

    def sparse(exponents: np.ndarray) -> np.ndarray:
        """Significands that end in a run of zeros or of ones."""
        run = (np.uint64(1) << rng.integers(0, 53, n, np.uint64)) - np.uint64(1)
        bits = rng.integers(0, 1 << 52, n, np.uint64)
        bits = np.where(rng.random(n) < 0.5, bits & ~run, bits | run) | rng.integers(0, 2, n, np.uint64) << 63
        return (bits | np.clip(exponents, 0, 2046).astype(np.uint64) << 52).view(float)

    def nudged(x: np.ndarray) -> np.ndarray:
        return (x.view(np.int64) + rng.integers(-2, 3, n)).view(float)

    anywhere, near, edge = rng.integers(0, 2047, n), rng.integers(-60, 61, n), rng.choice([0, 2046], n)
    a, b, marks = sparse(anywhere), sparse(1023 + near), combinations(*[landmarks(np.float64)] * 2)
    singles = sparse(1023 + rng.integers(-155, 131, n))
    with np.errstate(all="ignore"):
        kinds = [
            marks,
            (any_bits(rng, np.float64, n), any_bits(rng, np.float64, n)),
            (a, sparse(anywhere + near)),
            (a, nudged(a) * rng.choice([-2, -1, 1, 0.5], n)),
            (a, sparse(edge + 1023 - anywhere + near)),
            (a, sparse(anywhere + 1023 - edge + near)),
            (nudged(b * b), b),
            (sparse(1023 + rng.integers(-3, 66, n)), rng.choice(marks[0], n)),
            (singles, sparse(edge + near)),
        ]
    return np.concatenate(kinds, axis=1)


def mismatches(name: str, host: np.ndarray, ours: np.ndarray) -> np.ndarray:
    """Where both operands are NaN, NumPy's own choice between them depends on its compiler."""
    with np.errstate(all="ignore"):
        expected = OPERATIONS[name](*host)
    differ = ours.view(f"u{ours.itemsize}") != expected.view(f"u{ours.itemsize}")
    if name in ("add", "multiply"):
        differ &= ~(np.isnan(host).all(0) & np.isnan(ours))
    return np.flatnonzero(differ)


def check(count: int) -> Iterator[tuple[str, int]]:
    """Each operation, with its number of wrong results."""
    if vk.ones(1).device.adapter.float64:
        raise SystemExit("this device has float64; set VKARRAY_DISABLE=float64")
    wrong, size, workers = dict.fromkeys(OPERATIONS, 0), min(count, _BATCH), os.cpu_count() or 1
    seeds = range(-(-count // size))
    with ThreadPoolExecutor(workers) as pool:
        for start in seeds[::workers]:
            for host in pool.map(lambda seed: pairs(seed, size), seeds[start : start + workers]):
                x, y = map(vk.asarray, host)
                found = {n: pool.submit(mismatches, n, host, np.asarray(f(x, y))) for n, f in OPERATIONS.items()}
                for name, places in found.items():
                    wrong[name] += len(places.result())
    yield from wrong.items()


if __name__ == "__main__":
    count = int(float(sys.argv[1])) if len(sys.argv) > 1 else 10**8
    results = dict(check(count))
    print(*(f"{name:14} {wrong} wrong of at least {count:,}" for name, wrong in results.items()), sep="\n")
    sys.exit(any(results.values()))
