"""A short comparison of the user's own driver with NumPy: one program for each family of kernels."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import device_of
from ..routines.creation.asarray_array_copy_require import asarray

_SHAPE = (2, 6, 67, 129)
_LARGE = 4_300_003  # Past the sizes at which kernels split their work and take several steps.


def _stencil(x: Any) -> Any:
    x = x.copy()
    for _ in range(3):
        x[..., 1:-1] = 0.5 * (x[..., 2:] + x[..., :-2])
        x[:, 1] = x[:, 2]
    return x


def _scatter(x: Any) -> Any:
    target = np.zeros_like(x.ravel()[:50])
    target[(x.ravel() * 12).astype(np.int32)] = x.ravel()
    return target


def _generated(x: Any) -> Any:
    """Reductions of arrays that are never stored."""
    xp = x.__array_namespace__()
    counts = [xp.arange(_LARGE).sum(), xp.arange(_LARGE).max(), xp.tri(900, dtype=x.dtype).sum().astype(np.int64)]
    return np.stack(counts)


def _large(x: Any) -> Any:
    return np.resize(x.ravel(), _LARGE)


def _falls(x: Any) -> Any:
    """How often a running total of weights falls, which is never."""
    return np.count_nonzero(np.diff(np.maximum(_large(x), 0).cumsum()) < 0)


def _alternating_product(x: Any) -> Any:
    return np.where(np.arange(5001) % 2, x.dtype.type(2), np.full_like(x, 0.5, shape=5001)).prod()


def _large_scatter(x: Any) -> Any:
    target, places = _large(x).copy(), x.__array_namespace__().arange(_LARGE // 2)
    target[places * 7 % 1_000_003] = target[places]
    return target


# Each with its tolerance, in units of the dtype's epsilon and of the largest result.
_PROGRAMS: dict[str, tuple[Callable[[Any], Any], int]] = {
    "arithmetic": (lambda x: np.sqrt(abs(x * x - x)) / (x + 5), 0),
    "integers": (lambda x: (x * 1e6).astype(np.int64) ** 2 // -7 % 1001 + (x * 30).astype(np.int8), 0),
    "float16": (lambda x: x.astype(np.float16) * np.float16(0.3), 0),
    "rounding": (lambda x: np.rint(np.floor(x * 8) / 2) + np.trunc(x * 1e9) % 7, 0),
    "functions": (lambda x: np.exp(np.sin(x * 1000)) + np.log(abs(x) + 1) + np.tanh(x), 8),
    "views and writes": (_stencil, 0),
    "selection": (lambda x: np.take(x, -2, axis=1).transpose(2, 0, 1)[::-2], 0),
    "sums": (lambda x: abs(x).sum(axis=(0, 3)), 16),
    "extremes": (lambda x: x.argmax(axis=-1) + np.any(x > 3.99, axis=-1), 0),
    "scan": (lambda x: (x > 0).cumsum(), 0),
    "masks": (lambda x: x[x > 1], 0),
    "scatter": (_scatter, 0),
    "sort": (lambda x: np.sort(x, axis=None), 0),
    "matmul": (lambda x: x @ x.mT, 16),
    "solve": (lambda x: np.linalg.solve(x[0, 0] @ x[0, 0].T, x[1, 1]), 1000),
    "fft": (lambda x: np.fft.rfft(x[..., :120]), 16),
    "generated arrays": (_generated, 0),
    "large maps": (lambda x: _large(x)[::-1] * 3 - _large(x), 0),
    "large reductions": (lambda x: np.floor(_large(x)[3:]).reshape(-1, 4).sum(axis=0) + np.floor(_large(x)).sum(), 0),
    "large scan": (lambda x: (_large(x) > 0).cumsum(), 0),
    "running totals": (_falls, 0),
    "long product": (_alternating_product, 0),
    "large sort": (lambda x: np.sort(_large(x)[: 1 << 19]), 0),
    "large scatter": (_large_scatter, 0),
}


def _outcome(program: Callable[[Any], Any], tolerance: int, host: Any, storage: str) -> str:
    expected = np.asarray(program(host))
    try:
        got = np.asarray(program(asarray(host, storage=storage)))
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    allowed = tolerance * np.finfo(host.dtype).eps * abs(expected).max() if tolerance else 0
    if got.shape != expected.shape:
        return f"shape {got.shape}, not {expected.shape}"
    wrong = np.count_nonzero(~(abs(got - expected) <= allowed))
    return f"{wrong} of {expected.size} elements differ" if wrong else ""


def report() -> int:
    """Print the outcome, and return an exit status."""
    adapter = device_of().adapter
    print(f"\n{adapter.limits}\n{adapter.target}\ncooperative matrices: {adapter.matrix_unit}")
    print("settings:", *(f"{k}={v}" for k, v in os.environ.items() if k.startswith(("VKARRAY_", "VK_"))), "\n")
    numbers = np.random.default_rng(0).uniform(-4, 4, _SHAPE)
    inputs = {"texture": numbers.astype("f4"), "buffer": numbers.astype("f8")}
    failures = 0
    for name, (program, tolerance) in _PROGRAMS.items():
        outcomes = {storage: _outcome(program, tolerance, host, storage) for storage, host in inputs.items()}
        faults = [f"FAILED for {inputs[kind].dtype} in a {kind}: {fault}" for kind, fault in outcomes.items() if fault]
        print(f"{name:18}{'; '.join(faults) or 'ok'}", flush=True)
        failures += bool(faults)
    print(f"\n{failures} checks failed; put all of this in a bug report" if failures else "\nall checks passed")
    return int(failures > 0)
