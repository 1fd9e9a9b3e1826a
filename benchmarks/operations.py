"""Time single operations beside CuPy.

    python -m benchmarks.operations --large --on vkarray cupy [--only PREFIX ...]

Times are medians after a warm-up, with inputs and results on the device, and `calls` calls for each wait.
Without --large, sizes suit any Vulkan driver.
"""

import argparse
import json
import math
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .compare import Backend


class Benchmark(NamedTuple):
    prepare: Callable  # From a `Maker` to the call that is timed.
    calls: int = 4
    moved: float = 0  # Bytes read and written, over the bytes of the inputs.
    flops: Callable | None = None  # From the first input.


class Maker:
    """Random inputs on one library's device, scaled down unless `large`."""

    def __init__(self, backend, large):
        self.backend, self.xp, self.large, self.made = backend, backend.xp, large, []

    def side(self, n):
        return n if self.large else max(n // 16, min(n, 8))

    def __call__(self, shape, dtype="f4", low=0.5, high=2.0, storage="buffer"):
        shape = (shape if self.large else shape >> 8,) if isinstance(shape, int) else tuple(map(self.side, shape))
        size, xp = math.prod(shape), self.xp
        # A block from the host, repeated at shifting scales: drawing it all there would take longer than the timing.
        block = xp.asarray(np.random.default_rng(len(self.made)).random(min(size, 1_000_003)))
        rows = -(-size // block.size)
        uniform = ((block + xp.arange(rows)[:, None] * 0.618034) % 1).reshape(-1)[:size].reshape(shape)
        array = uniform < 0.5 if dtype == "?" else (low + (high - low) * uniform).astype(dtype)
        return self.keep(xp.asarray(array, storage=storage) if self.backend.name == "vkarray" else array)

    def keep(self, array):
        self.backend.finish(array)
        self.made.append(array)
        return array


def of(function, *inputs, **options):
    """A benchmark of `function` on arrays that `Maker` makes from these arguments."""

    def prepare(make):
        arrays = [make(*arguments) for arguments in inputs]
        return lambda: function(*arrays)

    return Benchmark(prepare, **options)


def _sparse_mask(make, storage, seed=0):
    host = np.random.default_rng(seed).random((1, 6, 677, 677)) < 0.001
    return make.keep(make.xp.asarray(host, **({"storage": storage} if make.backend.name == "vkarray" else {})))


def _any_of_sixteen(storage):
    """Sixteen different masks and one wait, as a program would have them: the library chooses when to launch."""

    def prepare(make):
        masks = [_sparse_mask(make, storage, seed) for seed in range(16)]
        return lambda: [np.any(mask, axis=-1, keepdims=True) for mask in masks]

    return Benchmark(prepare, calls=1)


def _any_each_launched(then):
    def prepare(make):
        mask = _sparse_mask(make, "texture")
        return lambda: then(np.any(mask, axis=-1, keepdims=True))

    return Benchmark(prepare, calls=16)


def _ten_operations(make):
    x = make.xp.asarray(np.linspace(1, 2, 256))

    def run():
        y = x
        for _ in range(200):
            y = np.sqrt(abs((y * 1.5 + x) * y - 0.25) / (x + 2.0)) * 0.5 + 0.125
        return y

    return run


def _small_sum(make):
    x = make.xp.asarray(np.linspace(1, 2, 256))
    return lambda: float(x.sum())


def _upload(make):
    host = np.ones(1 << (28 if make.large else 22), np.uint8)
    make.made.append(host)
    return lambda: make.xp.asarray(host)


def _download(make):
    x = make(1 << 28, "u1")
    return lambda: make.backend.host(x)


def _normal(make):
    rng, count = make.xp.random.default_rng(0), 1 << (27 if make.large else 19)
    return lambda: rng.standard_normal(count)


def _on_symmetric(function, shape):
    def prepare(make):
        a = make(shape, "f8", -1, 1)
        n = a.shape[-1]
        a = make.keep(a + a.swapaxes(-1, -2) + make.xp.eye(n) * 4 * math.sqrt(n))
        b = make.keep(a[..., :1] * 1)
        return lambda: function(a, b) if function is np.linalg.solve else function(a)

    return Benchmark(prepare, calls=1)


BENCHMARKS = {
    "exp 2^28 f4": of(np.exp, (1 << 28,), moved=2),
    "exp image buffer": of(np.exp, ((16, 16, 1024, 1024),), moved=2),
    "exp image texture": of(np.exp, ((16, 16, 1024, 1024), "f4", 0.5, 2, "texture"), moved=2),
    "any 16 masks texture": _any_of_sixteen("texture"),
    "any 16 masks buffer": _any_of_sixteen("buffer"),
    "any each launched": _any_each_launched(lambda found: found),
    "any each launched, scaled": _any_each_launched(lambda found: found * 0.5),
}
for _dtype in ("f4", "f8"):
    for _ufunc in (np.exp, np.log, np.sin, np.tanh):
        BENCHMARKS[f"{_ufunc.__name__} 2^27 {_dtype}"] = of(_ufunc, (1 << 27, _dtype, 0.01, 6), moved=2)
    BENCHMARKS[f"power 2^27 {_dtype}"] = of(np.power, (1 << 27, _dtype), (1 << 27, _dtype), moved=1.5)
for _dtype in ("u1", "f4", "f8"):
    _matrix = ((16384, 65536 // np.dtype(_dtype).itemsize), _dtype, 0, 100)
    BENCHMARKS[f"stream copy {_dtype}"] = of(np.copy, _matrix, moved=2)
    BENCHMARKS[f"stream map {_dtype}"] = of(lambda x: x + 1, _matrix, moved=2)
    for _axis in (0, 1):
        BENCHMARKS[f"stream sum {_axis} {_dtype}"] = of(lambda x, axis=_axis: x.sum(axis), _matrix, moved=1)
        BENCHMARKS[f"stream max {_axis} {_dtype}"] = of(lambda x, axis=_axis: x.max(axis), _matrix, moved=1)
    BENCHMARKS[f"stream transpose {_dtype}"] = of(lambda x: x.T.copy(), _matrix, moved=2)
BENCHMARKS |= {
    "cumsum 2^26 f4": of(np.cumsum, (1 << 26,), moved=2),
    # A new mask each time, since vkarray remembers the count of one that it has seen.
    "select 2^26 f4": of(lambda x, mask: x[~mask], (1 << 26,), (1 << 26, "?")),
    "sort 2^26 f4": of(np.sort, (1 << 26, "f4", -1, 1), calls=1),
    "matvec 16384 f4": of(lambda a: a @ a[0], ((16384, 16384),), moved=1),
    "normal 2^27 f8": Benchmark(_normal),
    "host 200 x ten operations": Benchmark(_ten_operations, calls=1),
    "host float(sum)": Benchmark(_small_sum, calls=100),
    "link upload 256 MiB": Benchmark(_upload, calls=1, moved=1),
    "link download 256 MiB": Benchmark(_download, calls=1, moved=1),
}
for _dtype in ("f2", "f4", "f8"):
    _square = ((4096, 4096), _dtype, -1, 1)
    BENCHMARKS[f"matmul 4096 {_dtype}"] = of(np.matmul, _square, _square, flops=lambda a: 2 * len(a) ** 3)
for _dtype in ("c8", "c16"):
    BENCHMARKS[f"fft 16384 x 4096 rows {_dtype}"] = of(np.fft.fft, ((16384, 4096), _dtype), moved=2)
    BENCHMARKS[f"fft 4096 x 4096 {_dtype}"] = of(np.fft.fft2, ((4096, 4096), _dtype), moved=2)
for _name in ("solve", "eigh", "svd"):
    BENCHMARKS[f"stack {_name} 100000 x 8 x 8"] = _on_symmetric(getattr(np.linalg, _name), (100_000, 8, 8))
for _name, _n in (("solve", 4096), ("cholesky", 4096), ("qr", 1024), ("eigh", 1024), ("svd", 1024)):
    BENCHMARKS[f"single {_name} {_n}"] = _on_symmetric(getattr(np.linalg, _name), (_n, _n))


def measure(benchmark, backend, large):
    """Seconds for each call, and a rate to print beside them."""
    make = Maker(backend, large)
    run, lazy = benchmark.prepare(make), backend.name == "vkarray"

    def timed():
        start = time.perf_counter()
        for _ in range(benchmark.calls):
            results = run()
            if lazy and type(results) is backend.array_type:
                backend.xp.evaluate(results)
            elif lazy and isinstance(results, tuple | list):
                backend.xp.evaluate(*results)
        backend.finish(())
        return (time.perf_counter() - start) / benchmark.calls

    first = timed()
    seconds = statistics.median(timed() for _ in range(3 if first > 0.5 and backend.name == "numpy" else 7))
    if benchmark.flops:
        return seconds, f"{benchmark.flops(make.made[0]) / seconds / 1e12:.1f} TFLOP/s"
    moved = benchmark.moved * sum(x.nbytes for x in make.made)
    return seconds, f"{moved / seconds / 1e9:,.1f} GB/s" if moved else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--on", nargs="+", default=["vkarray"], choices=["vkarray", "cupy", "numpy"])
    parser.add_argument("--only", nargs="+", metavar="PREFIX", default=[""])
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--json", metavar="FILE", help="also write the figures there")
    args = parser.parse_args()
    backends, figures = [Backend(name) for name in args.on], {}
    for name, benchmark in BENCHMARKS.items():
        if name.startswith(tuple(args.only)):
            row = figures[name] = {}
            try:
                for backend in backends:
                    row[backend.name] = measure(benchmark, backend, args.large)
            except Exception as error:
                print(f"{name:28} {backend.name} FAILED: {error!r}"[:200])
                continue
            cells = [f"{library} {seconds * 1e3:8.3f} ms {rate:>13}" for library, (seconds, rate) in row.items()]
            ratios = [f"{row[peer][0] / row[args.on[0]][0]:.2f}x" for peer in args.on[1:]]
            print(f"{name:28}", " | ".join(cells + ratios), flush=True)
    if args.json:
        with open(args.json, "w") as file:
            json.dump(figures, file)


if __name__ == "__main__":
    main()
