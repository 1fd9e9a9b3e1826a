"""Time `numpy.linalg` on stacks and on single large matrices. Options are those of `operations`.

python -m benchmarks.linear_algebra --large --on vkarray cupy numpy [--only PREFIX ...]
"""

import math

import numpy as np

from . import operations
from .operations import Benchmark


def _general(function, shape):
    def prepare(make):
        a = make.keep(make.xp.asarray(_draw(make, shape)))
        return lambda: function(a)

    return Benchmark(prepare, calls=1)


def _definite(function, shape):
    def prepare(make):
        host = _draw(make, shape)
        n = host.shape[-1]
        a = make.keep(make.xp.asarray(host + host.mT + 4 * math.sqrt(n) * np.eye(n)))
        return lambda: function(a)

    return Benchmark(prepare, calls=1)


def _draw(make, shape):
    """Independent entries: those from `Maker` repeat, which makes large matrices artificial."""
    return np.random.default_rng(0).uniform(-1, 1, tuple(map(make.side, shape)))


def _solve(a):
    return np.linalg.solve(a, a[..., :1])


def _fit(a):
    return np.linalg.lstsq(a[:, 1:], a[:, 0], rcond=None)[0]


BENCHMARKS = {}
for _shape in ((100_000, 8, 8), (1_000_000, 3, 3), (2000, 32, 32)):
    _size = " x ".join(map(str, _shape))
    BENCHMARKS |= {
        f"stack solve {_size}": _general(_solve, _shape),
        f"stack eigh {_size}": _definite(np.linalg.eigh, _shape),
        f"stack svd {_size}": _general(np.linalg.svd, _shape),
    }
BENCHMARKS |= {
    "stack det 100000 x 8 x 8": _general(np.linalg.det, (100_000, 8, 8)),
    "stack cholesky 100000 x 8 x 8": _definite(np.linalg.cholesky, (100_000, 8, 8)),
    "stack qr 100000 x 8 x 8": _general(np.linalg.qr, (100_000, 8, 8)),
    "single solve 4096": _general(_solve, (4096, 4096)),
    "single cholesky 4096": _definite(np.linalg.cholesky, (4096, 4096)),
    "single qr 1024": _general(np.linalg.qr, (1024, 1024)),
    "single eigh 1024": _definite(np.linalg.eigh, (1024, 1024)),
    "single svd 1024": _general(np.linalg.svd, (1024, 1024)),
    "single svdvals 1024": _general(lambda a: np.linalg.svd(a, compute_uv=False), (1024, 1024)),
    "single inv 2048": _general(np.linalg.inv, (2048, 2048)),
    "single lstsq 1000000 x 16": _general(_fit, (1_000_000, 17)),
}

if __name__ == "__main__":
    operations.BENCHMARKS = BENCHMARKS
    operations.main()
