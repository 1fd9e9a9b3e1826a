"""A workload's first run in a fresh process, which includes compiling its kernels.

python -m benchmarks.first_run LIBRARY WORKLOAD [--large]
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile

import numpy as np

from .compare import Backend, timed
from .programs import workloads

# vkarray's, CuPy's, and those of the NVIDIA and Mesa drivers.
_CACHES = (
    "VKARRAY_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR",
)  # fmt: skip
_IMPORT = "import numpy, time; start = time.perf_counter(); import vkarray; print(time.perf_counter() - start)"


def _python(*arguments, **variables):
    return subprocess.check_output([sys.executable, *arguments], env=os.environ | variables, text=True)


def measure(library, name, large):
    """With empty caches and, for vkarray, again with the caches that this filled."""
    with tempfile.TemporaryDirectory() as cache:
        arguments, caches = ("-m", __name__, library, name, *["--large"] * large), dict.fromkeys(_CACHES, cache)
        return [json.loads(_python(*arguments, **caches)) for _ in range(2 if library == "vkarray" else 1)]


def on_numpy(workload, large):
    """NumPy has nothing to compile, so at large sizes its first run stands for all."""
    backend = Backend("numpy")
    run = backend.prepare(workload, large)
    return min(timed(run, backend)[0] for _ in range(1 if large else 3))


def import_seconds():
    """What importing vkarray adds to NumPy, once its bytecode is cached."""
    with tempfile.TemporaryDirectory() as cache:
        variables = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        return sorted(float(_python("-c", _IMPORT, **variables)) for _ in range(5))[2]


def main(library, name, *options):
    backend = Backend(library)
    run = getattr(workloads, name)(backend.dev, "--large" in options)
    backend.finish(backend.dev(np.zeros(1)))
    with backend.xp.profile() if library == "vkarray" else contextlib.nullcontext() as counts:
        seconds = timed(run, backend)[0]
    print(json.dumps({"seconds": seconds, "peak": backend.peak(), "compiles": counts and counts.compiles}))


if __name__ == "__main__":
    main(*sys.argv[1:])
