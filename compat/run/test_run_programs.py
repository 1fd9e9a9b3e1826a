"""Whole programs print under `vkarray run` what they print under `python`, with the host forbidden."""

import ast
import inspect
from pathlib import Path

import numpy as np
import pytest
from running import assert_same_text, events, output, python, run, write

from benchmarks.compare import WORKLOAD_TOLERANCE
from benchmarks.programs import workloads

SCRIPTS = sorted((Path(__file__).parent / "scripts").glob("*.py"))
WORKLOADS = [name for name, x in vars(workloads).items() if inspect.isfunction(x) and name[0] != "_"]
# Just large enough for the device. The others are so at their small size.
SIZES = {
    "black_scholes": 70_000, "heat_2d": 264, "mandelbrot": 264, "layer_norm_gelu": (4, 96, 192),
    "kmeans": (70_000, 3, 6), "conjugate_gradient": 264, "spectral_burgers": (520, 256), "event_statistics": 200_000,
}  # fmt: skip
ENDING = f"""
import sys
np.set_printoptions(formatter=dict(float="{{:.3f}}".format))
for name in {WORKLOADS}:
    results = globals()[name]()()
    results = results if isinstance(results, tuple) else [results]
    print(*(repr(x) if np.ndim(x) else f"{{type(x)}} {{x:.3f}}" for x in results), end="\\f")
    np.savez(sys.argv[1] + name, *results)
"""


class Plain(ast.NodeTransformer):
    """Takes `dev` and `large` out of the workloads."""

    def __init__(self, size):
        self.size = size

    def visit_arguments(self, node):
        node.args = [x for x in node.args if x.arg not in ("dev", "large")]
        return node

    def visit_IfExp(self, node):
        return ast.Constant(self.size) if self.size else node.orelse

    def visit_Call(self, node):
        self.generic_visit(node)
        return node.args[0] if getattr(node.func, "id", None) == "dev" else node


def printed(folder, script, *arguments):
    """What it prints under `vkarray run`, and under `python`."""
    got = run(folder, "--trace", "trace.json", script, *arguments, "got")
    assert events(folder / "trace.json", "kernel") and not events(folder / "trace.json", "fallback")
    assert "Warning" not in got.stderr
    return output(got), output(python(folder, script, *arguments, "expected"))


@pytest.fixture(scope="module")
def plain_workloads(tmp_path_factory):
    """One script has them all, since starting Python and the driver takes as long as a workload does."""
    folder, tree = tmp_path_factory.mktemp("workloads"), ast.parse(inspect.getsource(workloads))
    tree.body = [Plain(SIZES.get(getattr(node, "name", None))).visit(node) for node in tree.body]
    write(folder, script=ast.unparse(tree) + ENDING)
    return folder, dict(zip(WORKLOADS, zip(*(text.split("\f") for text in printed(folder, "script.py")))))


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload_as_a_plain_script(plain_workloads, name):
    folder, texts = plain_workloads
    assert_same_text(*texts[name])
    with np.load(folder / f"got{name}.npz") as got, np.load(folder / f"expected{name}.npz") as expected:
        for key, want in expected.items():
            tolerance = WORKLOAD_TOLERANCE[want.itemsize] * np.abs(want).max() if want.dtype.kind == "f" else 0
            np.testing.assert_allclose(got[key], want, 0, tolerance, strict=True)
    tree = ast.parse((folder / "script.py").read_text())
    ends = [0, *(node.end_lineno for node in tree.body if getattr(node, "name", None) in WORKLOADS)]
    start, end = ends[WORKLOADS.index(name) :][:2]  # A workload's helpers come just before it.
    lines = {kernel["args"]["line"] for kernel in events(folder / "trace.json", "kernel")}
    assert lines.intersection(range(start + 1, end + 1)), "none of it ran on the device"


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_an_everyday_script(tmp_path, script):
    if script.stem == "climate":
        hours, noise = np.arange(70_000), np.random.default_rng(0).normal(size=(2, 70_000))
        warmth = 10 + 8 * np.sin(hours / 1395) + 4 * np.sin(hours / 3.82) + noise[0]
        rows = [
            f"{h},{'' if h % 997 == 5 else f'{t:.2f}'},{70 - t + n:.1f}" for h, t, n in zip(hours, warmth, noise[1])
        ]
        (tmp_path / "weather.csv").write_text("\n".join(["hour,temperature,humidity", *rows]))
    assert_same_text(*printed(tmp_path, script, "weather.csv"))
