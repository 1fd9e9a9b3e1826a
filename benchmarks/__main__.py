"""Measure this machine's device beside NumPy, and beside CuPy and JAX if installed; then write docs/benchmarks.md.

    python -m benchmarks [SECTION ...]

All figures are kept in docs/benchmarks.json, by device. Sections that are not named keep their figures. A device's
list "earlier" names those that are of an earlier version of vkarray.
"""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

import vkarray as vk

from . import first_run, growth, operations, page, threshold, traced
from .compare import Backend, programs_of, run_workload
from .programs import SETS, workloads

WORKLOADS = list(programs_of(workloads))
_SIDE_BY_SIDE = max(1, os.cpu_count() // 3)  # Processes, for what takes seconds.


def _whole_programs(module, backends, large):
    programs = programs_of(module)
    on_numpy = {}
    if backends[-1].name == "numpy" or "--without-numpy" not in sys.argv:
        with ProcessPoolExecutor(_SIDE_BY_SIDE, get_context("spawn")) as pool:
            on_numpy = dict(zip(programs, pool.map(first_run.on_numpy, programs.values(), [large] * len(programs))))
    for name, program in programs.items():
        expected = backends[-1].download(backends[-1].prepare(program, large)())
        row = {b.name: run_workload(program, b, large, expected)[1] for b in backends if b.name != "numpy"}
        yield name, {"numpy": on_numpy[name]} | row if on_numpy else row


def _jax(backends, large):
    if large and importlib.util.find_spec("jax"):
        yield from ((name, traced.seconds(name, large)) for name in traced.TRACEABLE)


def _first_runs(backends, large):
    libraries = [backend.name for backend in backends if backend.name != "numpy"]
    with ThreadPoolExecutor(_SIDE_BY_SIDE) as pool:
        rows = [{x: pool.submit(first_run.measure, x, name, large) for x in libraries} for name in WORKLOADS]
        yield from ((name, {x: job.result() for x, job in row.items()}) for name, row in zip(WORKLOADS, rows))
    yield "import", first_run.import_seconds()


def _operations(backends, large):
    for name, benchmark in operations.BENCHMARKS.items():
        # CuPy's factorisations of one large matrix are shown, but NumPy's are the ones to beat.
        peers = [*backends, Backend("numpy")] if large and name.startswith("single") else backends
        yield name, {backend.name: operations.measure(benchmark, backend, large) for backend in peers}


def _growth(backends, large):
    size = 6_000_000 if large else 60_000
    for program in growth.PROGRAMS:
        yield program.__name__, [growth.measure(program, backends, n) for n in (size, 10 * size)]


def _threshold(backends, large):
    yield from threshold.ratios()


SECTIONS = {name: partial(_whole_programs, module) for name, module in SETS.items()}
SECTIONS |= {f.__name__[1:]: f for f in (_jax, _operations, _threshold, _first_runs, _growth)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; or `page` alone")
    parser.add_argument("--without-numpy", action="store_true", help="beside CuPy, skip NumPy, which takes minutes")
    sections = parser.parse_args().sections or list(SECTIONS)
    if sections == ["page"]:
        return page.write()
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}")
    os.environ |= {"VKARRAY_FALLBACK": "error", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    np.seterr(all="ignore")
    device = vk.zeros(1).device
    large = not device.software
    backends = [Backend("vkarray"), Backend("cupy" if large and importlib.util.find_spec("cupy") else "numpy")]

    devices = page.load()
    figures = devices.setdefault(device.name, {})
    versions = {"Python": platform.python_version(), "NumPy": np.__version__}
    versions |= {"CuPy": backends[1].xp.__version__} if backends[1].name == "cupy" else {}
    versions |= {"JAX": importlib.metadata.version("jax")} if large and importlib.util.find_spec("jax") else {}
    figures |= {"driver": device.adapter.driver, "large": large, "versions": versions}
    figures["cores"] = os.cpu_count()
    for section in sections:
        figures[section] = {}
        for name, row in SECTIONS[section](backends, large):
            figures[section][name] = row = json.loads(json.dumps(row), parse_float=lambda x: float(f"{float(x):.4g}"))
            print(f"{section:18}{name:30}{row}", flush=True)
        figures["earlier"] = [name for name in figures.get("earlier", []) if name != section]
        page.save(devices)
    page.write()


if __name__ == "__main__":
    main()
