"""Compile a spread of kernels with other makers' compilers, and translate those for Apple's GPU to Metal's language."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import platformdirs

from .compilers import COMPILERS, Compiler, Packages
from .programs import PROGRAMS
from .verdict import Measure

_ROOT = Path(__file__).parents[2]
_SOFT = "-soft"


class _Report(NamedTuple):
    measures: list[Measure]
    faults: list[str]


def _targets() -> dict[str, Compiler]:
    return COMPILERS | {name + _SOFT: compiler for name, compiler in COMPILERS.items() if compiler.float64}


def _cases(target: str, only: str, skip: str | None) -> list[str]:
    cases = [(name, dtype) for name, program in PROGRAMS.items() for dtype in program.dtypes]
    return [
        f"{name}:{dtype}"
        for name, dtype in cases
        if dtype in ("f8", "c16") or not target.endswith(_SOFT)
        if re.search(only, label := f"{target} {name} {dtype}") and not (skip and re.search(skip, label))
    ]


def _compile(packages: Packages, target: str, cases: list[str]) -> _Report:
    compiler, folder = _targets()[target], _ROOT / "build/portability" / target
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    settings = {"VKARRAY_CACHE_DIR": str(folder / "cache"), "VKARRAY_DISABLE": "float64" * target.endswith(_SOFT)}
    command = [*packages.python(compiler), "-m", f"{__package__}.worker", str(folder), compiler.spills, *cases]
    done = subprocess.run(
        command, env=packages.environment(compiler) | settings, cwd=_ROOT, capture_output=True, text=True
    )
    measures = [Measure(*json.loads(line)) for line in done.stdout.splitlines() if line.startswith("[")]
    faults = [fault for measure in measures for fault in measure.faults()]
    if done.returncode or not measures:
        faults.append(f"stopped with status {done.returncode} after {len(measures)} kernels:\n{done.stderr}")
    if target == "apple":
        faults += [fault for measure in measures for fault in _translate(packages, measure)]
    return _Report(measures, faults)


def _translate(packages: Packages, measure: Measure) -> list[str]:
    """As MoltenVK does. Metal's own compiler runs only on macOS, so the result is kept but not compiled."""
    options = ["--msl", "--msl-version", "30000", "--output", str(Path(measure.path).with_suffix(".metal"))]
    done = subprocess.run([*packages.program("spirv-cross"), measure.path, *options], capture_output=True, text=True)
    return [f"{measure.label}: SPIRV-Cross failed: {done.stderr.strip()}"] if done.returncode else []


def _row(target: str, measures: list[Measure]) -> str:
    cells = [target, str(len(measures))]
    for emulated in (False, True):
        kind = [measure for measure in measures if measure.emulated == emulated]
        if times := [1000 * measure.seconds for measure in kind]:
            cells += [f"{statistics.median(times):.0f}, {max(times):.0f}", str(max(x.spills for x in kind))]
        else:
            cells += ["", ""]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.portability", description=__doc__)
    parser.add_argument("--only", default="", help='a pattern for the cases to run, named like "amd-soft matmul f8"')
    parser.add_argument("--skip", help="a pattern for the cases to leave out")
    cache = platformdirs.user_cache_path("vkarray-portability")
    parser.add_argument("--packages", type=Path, default=cache, help="where to unpack the compilers")
    options = parser.parse_args()
    work = {target: cases for target in _targets() if (cases := _cases(target, options.only, options.skip))}
    if not work:
        parser.error("the patterns leave no case to run")
    packages = Packages(options.packages.resolve())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        reports = dict(zip(work, pool.map(lambda target: _compile(packages, target, work[target]), work)))

    print("| Target | Kernels | Native: median and worst ms | Most spills | Software float64: ms | Most spills |")
    print("|---|--:|--:|--:|--:|--:|")
    for target, report in reports.items():
        print(_row(target, report.measures))
    timed = [(x.seconds, f"{target}: {x.label}") for target, report in reports.items() for x in report.measures]
    print("\nSlowest:", *(f"{seconds:5.2f} s  {label}" for seconds, label in sorted(timed)[:-9:-1]), sep="\n")
    faults = [f"{target}: {fault}" for target, report in reports.items() for fault in report.faults]
    print("", *faults, f"{len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
