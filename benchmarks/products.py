"""Time products, transforms and random draws in the shapes that programs use. Options are those of `operations`.

python -m benchmarks.products --large --on vkarray cupy [--only PREFIX ...]
"""

import numpy as np

from . import operations
from .operations import Benchmark, of


def _product(left, right, dtype, function=np.matmul):
    return of(function, (left, dtype, -1, 1), (right, dtype, -1, 1))


def _draw(method, *parameters, **options):
    def prepare(make):
        draw, size = getattr(make.xp.random.default_rng(0), method), 1 << (26 if make.large else 18)
        return lambda: draw(*parameters, size=size, **options)

    return Benchmark(prepare)


def _on_small(function, shape):
    """The device has next to nothing to do, so this times the host."""

    def prepare(make):
        x = make.keep(make.xp.asarray(np.random.default_rng(0).random(shape)))
        return lambda: function(x)

    return Benchmark(prepare, calls=50)


BENCHMARKS = {
    "matmul 1024 f4": _product((1024, 1024), (1024, 1024), "f4"),
    "matmul 1024 f2": _product((1024, 1024), (1024, 1024), "f2"),
    "matmul 4095 f4": _product((4095, 4095), (4095, 4095), "f4"),
    "matmul 4095 f2": _product((4095, 4095), (4095, 4095), "f2"),
    "matmul 4096 a @ b.T f4": _product((4096, 4096), (4096, 4096), "f4", lambda a, b: a @ b.T),
    "matmul 4096 a @ b.T f2": _product((4096, 4096), (4096, 4096), "f2", lambda a, b: a @ b.T),
    "matmul 2048 c8": of(np.matmul, ((2048, 2048), "c8"), ((2048, 2048), "c8")),
    "matmul 2048 c16": of(np.matmul, ((2048, 2048), "c16"), ((2048, 2048), "c16")),
    "matmul projection f4": _product((8192, 512), (512, 1536), "f4"),
    "matmul scores f4": _product((64, 1024, 64), (64, 1024, 64), "f4", lambda q, k: q @ k.swapaxes(1, 2)),
    "matmul context f4": _product((64, 1024, 1024), (64, 1024, 64), "f4"),
    "matmul tall f8": _product((2_000_000, 8), (24, 8), "f8", lambda a, b: a @ b.T),
    "matmul gram f8": of(lambda a: a.T @ a, ((1_000_000, 32), "f8")),
    "matmul stack 4 x 4 f4": _product((1_000_000, 4, 4), (1_000_000, 4, 4), "f4"),
    "matmul stack 16 x 16 f4": _product((100_000, 16, 16), (100_000, 16, 16), "f4"),
    "vecmat 16384 f4": of(lambda a: a[0] @ a, ((16384, 16384),), moved=1),
    "vdot 3200 x 3200 f8": _product((3200, 3200), (3200, 3200), "f8", np.vdot),
    "rfft 2560 x 4096 f8": of(np.fft.rfft, ((2560, 4096), "f8"), moved=2),
    "irfft 2560 x 4096 f8": of(np.fft.irfft, ((2560, 2049), "c16"), moved=2),
    "fft 2^24 c8": of(np.fft.fft, (1 << 24, "c8"), moved=2),
    "fft 16384 x 1000 rows c8": of(np.fft.fft, ((16384, 1000), "c8"), moved=2),
    "fft 16384 x 1009 rows c8": of(np.fft.fft, ((16384, 1009), "c8"), moved=2),
    "fft 256 x 256 x 256 c8": of(np.fft.fftn, ((256, 256, 256), "c8"), moved=2),
    "uniform 2^26 f4": _draw("random", dtype="f4"),
    "normal 2^26 f4": _draw("standard_normal", dtype="f4"),
    "gamma 2^26 f8": _draw("standard_gamma", 2.5),
    "host matmul": _on_small(lambda x: x @ x, (64, 64)),
    "host dot": _on_small(lambda x: np.dot(x, x), (256,)),
    "host rfft": _on_small(np.fft.rfft, (32, 256)),
}

if __name__ == "__main__":
    operations.BENCHMARKS = BENCHMARKS
    operations.main()
