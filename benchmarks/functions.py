"""Time every function that `tools/coverage` calls, at three classes of shape, beside CuPy, and list the slowest.

python -m benchmarks.functions [--only NAME ...] [--classes CLASS ...] [--scale DIVISOR] [--warm WORKERS] [--all]
"""

import argparse
import importlib.util
import operator
import os
import signal
import statistics
import subprocess
import sys
import time
import warnings
from types import SimpleNamespace

import numpy as np

import vkarray as vk
from tools.coverage.check import call_of, overridable

# The shape of a matrix, and the side of a square one. Vectors are as long as the matrix is large.
CLASSES = {"small": ((211, 199), 64), "square": ((2003, 1999), 500), "thin": ((1_000_003, 3), 3)}
PATIENCE = 4  # Seconds for one function. CuPy takes the matrices of some stacks one by one.
# These move no elements on the device, or take text, files or dates.
UNTIMED = """
array array2string array_repr array_str asanyarray asarray ascontiguousarray asfortranarray busday_count busday_offset
can_cast common_type datetime_as_string einsum_path frombuffer fromfile fromiter fromstring genfromtxt is_busday
iscomplexobj isnat isrealobj loadtxt may_share_memory min_scalar_type ndim require result_type save savetxt savez
savez_compressed shape shares_memory size
""".split()  # noqa: SIM905
# In the place of calls that fit only the shapes of the coverage table, or that would square a long vector.
_BY_NAMES = {
    "arange empty ones zeros": lambda f, x: f(x.v.size),
    "eye identity tri": lambda f, x: f(len(x.side)),
    "full": lambda f, x: f(x.m.shape, 1.5),
    "fromfunction": lambda f, x: f(x.xp.subtract, x.m.shape),
    "diagflat vander": lambda f, x: f(x.side),
    "kron linalg.outer meshgrid outer": lambda f, x: f(x.m[:, 0], x.m[0]),
    "convolve correlate polymul polydiv": lambda f, x: f(x.v[: 2000 if f.__name__ == "polydiv" else None], x.w[:31]),
    "polyval": lambda f, x: f(x.v[:6], x.w),
    "poly roots": lambda f, x: f(x.v[:12]),
    "polyfit": lambda f, x: f(x.w, x.v, 2),
    "broadcast_to resize": lambda f, x: f(x.m[0], x.m.shape),
    "reshape": lambda f, x: f(x.v, x.m.shape),
    "choose": lambda f, x: f(x.i % 4, [x.v, x.w, x.v, x.w]),
    "ravel_multi_index": lambda f, x: f((x.i, x.j), (x.v.size, 8000)),
    "unravel_index": lambda f, x: f(x.i, x.m.shape),
    "ldexp": lambda f, x: f(x.v, x.j % 9),
    "left_shift right_shift bitwise_left_shift bitwise_right_shift": lambda f, x: f(x.i, x.j % 9),
    "unstack": lambda f, x: f(x.m[:3]),
    "apply_along_axis": lambda f, x: f(x.xp.flip, 0, x.m[:, :3]),
    "corrcoef cov": lambda f, x: f(x.m.T),
    "histogramdd": lambda f, x: f(x.v[: x.v.size // 3 * 3].reshape(-1, 3)),
    "histogram histogram_bin_edges": lambda f, x: f(x.v, 100),
    "interp": lambda f, x: f(x.v, x.rising, x.rising**2),
    "argpartition partition": lambda f, x: f(x.v, 2)[:3],
    "dot linalg.matmul matmul": lambda f, x: f(x.m, x.right),
    "cross linalg.cross": lambda f, x: f(x.m[:, :3], x.m[0, :3]),
    "matvec": lambda f, x: f(x.m, x.m[0]),
    "vecmat": lambda f, x: f(x.v[: len(x.m)], x.m),
    "linalg.tensordot tensordot": lambda f, x: f(x.m, x.right, axes=1),
    "einsum": lambda f, x: f("ij,jk->ki", x.m, x.right),
    "linalg.multi_dot": lambda f, x: f([x.m, x.right, x.right]),
    "linalg.lstsq": lambda f, x: f(x.m[:, :30], x.v[: len(x.m)], rcond=None),
    "linalg.solve": lambda f, x: f(x.square, x.square[..., :1]),
    "linalg.tensorsolve": lambda f, x: f(x.right, x.right[0]),
    "linalg.tensorinv": lambda f, x: f(x.right, 1),
    "diag_indices_from": lambda f, x: f(x.right),
}
CALLS = {name: call for names, call in _BY_NAMES.items() for name in names.split()}


def inputs(shape, side, scale):
    """Under the names of `tools/coverage`. The thinnest class has a long stack for a square matrix."""
    rng, shape = np.random.default_rng(0), (shape[0] // scale, max(3, shape[1] // scale))
    size, side = shape[0] * shape[1], max(3, side // scale)
    m, root = rng.uniform(-2, 2, shape), rng.uniform(-1, 1, (shape[0] // 100, 3, 3) if side == 3 else (side, side))
    return {
        "v": rng.uniform(-2, 2, size), "w": rng.uniform(0.1, 0.9, size), "m": m, "z": m + 1j * m[::-1],
        "cube": rng.uniform(-2, 2, (shape[0] // 4 * 2, 2, shape[1] + shape[1] % 2)), "side": m[: shape[1] + 300, 0],
        "square": root @ root.mT / side + np.eye(side), "right": rng.uniform(-1, 1, (shape[1], shape[1])),
        "gaps": np.where(m > 1.9, np.nan, m), "odd": np.where(m > 1.9, np.inf, m), "rising": np.linspace(-2, 2, 1000),
        "i": rng.integers(0, size, size), "j": rng.integers(1, 8000, size), "mask": rng.random(size) < 0.5,
        "bytes": rng.integers(0, 256, size, np.uint8),
    }  # fmt: skip


def seconds(call, function, x, repeats):
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        result = call(function, x)
        if x.xp is vk:
            found = result if isinstance(result, list | tuple) else [x.v, x.m] if result is None else [result]
            vk.evaluate(*(item for item in found if isinstance(item, vk.VkArray)))
            vk.synchronize()
        else:
            x.xp.cuda.Device().synchronize()
        times.append(time.perf_counter() - start)
        if times[-1] > (0.1 if len(times) > 1 else 1.5):
            break
    return statistics.median(times[1:] or times)


def measure(name, real, spaces, repeats):
    """Our seconds, and CuPy's if it has the function and takes these arguments."""
    call, found = CALLS.get(name) or call_of(name, real), []
    for x in spaces:
        try:
            signal.alarm(PATIENCE)
            function = operator.attrgetter(name)(x.xp)
            found.append(seconds(call, real if x.xp is vk and isinstance(real, np.ufunc) else function, x, repeats))
        except Exception as error:
            if x.xp is vk:
                print(f"{name} fails: {error!r:.100}")
                break
        finally:
            signal.alarm(0)
    return found


def expire(*_):
    raise TimeoutError


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--classes", nargs="+", choices=CLASSES, default=list(CLASSES))
    parser.add_argument("--scale", type=int, default=1, help="divide the extents by this")
    parser.add_argument("--warm", type=int, default=0, help="first fill the kernel caches in so many processes")
    parser.add_argument("--share", help=argparse.SUPPRESS)
    parser.add_argument("--all", action="store_true", help="print our milliseconds and CuPy's for each, as they come")
    args = parser.parse_args()
    os.environ["VKARRAY_FALLBACK"] = "error"
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, expire)
    names = [(name, real) for name, real in overridable().items() if name in (args.only or [name])]
    names = [(name, real) for name, real in names if name not in UNTIMED]
    if args.share:
        names = names[int(args.share) :: args.warm]
    else:
        command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--share"]
        for worker in [subprocess.Popen([*command, str(i)], stdout=subprocess.DEVNULL) for i in range(args.warm)]:
            worker.wait()
    libraries = [vk, *([importlib.import_module("cupy")] if importlib.util.find_spec("cupy") else [])]
    rows = []
    for kind in args.classes:
        host = inputs(*CLASSES[kind], args.scale)
        spaces = [SimpleNamespace(xp=xp, **{key: xp.asarray(x) for key, x in host.items()}) for xp in libraries]
        for name, real in names:
            rows.append((name, kind, *measure(name, real, spaces, 0 if args.share else 4)))
            if args.all:
                print(name, kind, *(f"{1e3 * x:.3f}" for x in rows[-1][2:]), flush=True)
    report(rows)


def report(rows):
    pairs = [x for x in rows if len(x) == 4]
    compared = sorted((theirs / ours, name, kind, ours) for name, kind, ours, theirs in pairs)
    for ratio, name, kind, ours in compared:
        if ratio < 0.5:
            print(f"{ratio:6.2f}x CuPy {1e3 * ours:9.3f} ms  {name} ({kind})")
    for name, kind, ours in sorted((x for x in rows if len(x) == 3), key=lambda x: -x[2])[:10]:
        print(f"{'no CuPy':12} {1e3 * ours:9.3f} ms  {name} ({kind})")
    for kind in dict.fromkeys(x[2] for x in compared):
        ratios = [x[0] for x in compared if x[2] == kind]
        slow = sum(ratio < 0.35 for ratio in ratios)
        print(f"{kind}: {statistics.geometric_mean(ratios):.2f}x CuPy over {len(ratios)} functions; {slow} under 0.35x")


if __name__ == "__main__":
    main()
