"""docs/benchmarks.md and its charts, from the figures in docs/figures/."""

import json
import statistics
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
FIGURES = DOCS / "figures"
_LIBRARIES = {"numpy": "NumPy", "cupy": "CuPy", "jax": "jax.jit", "vkarray": "vkarray"}
_COLOURS = {"numpy": "#b8b8b8", "cupy": "#76b900", "jax": "#5e97f6", "vkarray": "#a41e22"}

_INTRODUCTION = """\
# Benchmarks

`make bench` measures the machine it runs on and writes this page. Times are in milliseconds: medians after a
warm-up, with inputs and results on the device. Each table's libraries ran on one machine in one run, and a ratio is
the other library's time over vkarray's, so above 1 vkarray is faster. [Performance](performance.md) explains the
figures.
"""


def _table(header, rows):
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _ms(seconds):
    return "" if seconds is None else f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def _mib(nbytes):
    return f"{nbytes / 2**20:,.{0 if nbytes >= 10 << 20 else 2}f}"


def _chart(rows, libraries, title, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 6), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(libraries)
    for i, library in enumerate(libraries):
        bars = {n + i * height: row[library] * 1e3 for n, row in enumerate(rows.values()) if library in row}
        axes.barh(list(bars), list(bars.values()), height, label=_LIBRARIES[library], color=_COLOURS[library])
    axes.set(xscale="log", xlabel="milliseconds (shorter is better)", ylim=(len(rows) - 0.1, -0.3))
    axes.set_title(title, parse_math=False)
    axes.set_yticks([n + 0.4 - height / 2 for n in range(len(rows))], list(rows))
    figure.legend(loc="outside lower center", ncols=len(libraries))
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "vkarray"}):
        figure.savefig(path, metadata={"Date": None})


def _workloads(figures, peer, chart):
    traced = {name: {"jax": seconds} for name, seconds in figures.get("jax", {}).items()}
    rows = {name: row | traced.get(name, {}) for name, row in figures["workloads"].items()}
    libraries = [library for library in _LIBRARIES if any(library in row for row in rows.values())]
    ratios = {name: row[peer] / row["vkarray"] for name, row in rows.items()}
    _chart(rows, libraries, figures["device"] + ("" if figures["large"] else ": a CPU"), chart)
    yield f"### Whole programs\n\n![Times of the workloads]({chart.relative_to(DOCS).as_posix()})\n"
    sizes = "large sizes; NumPy's times are of one run each, several at once" if figures["large"] else "small sizes"
    mean = statistics.geometric_mean(ratios.values())
    yield f"The programs of `benchmarks/workloads.py` at their {sizes}."
    yield f"Geometric mean: **{mean:.2f}x {_LIBRARIES[peer]}**.\n"
    cells = [[name, *(_ms(row.get(x)) for x in libraries), f"{ratios[name]:.2f}x"] for name, row in rows.items()]
    yield _table(["", *map(_LIBRARIES.get, libraries), f"against {_LIBRARIES[peer]}"], cells)


def _first_runs(figures, peer, chart):
    rows = dict(figures["first_runs"])
    yield "### First runs and peak memory\n"
    yield "Each workload once in a fresh process: with empty caches, and again with what that run left on disk."
    yield "One such process runs at a time for every three cores."
    yield "A peak is all that the library's pool took from the driver, for the inputs too."
    yield f"Importing vkarray adds {_ms(rows.pop('import'))} ms to importing NumPy.\n"
    peers = [peer] if peer != "numpy" else []
    header = ["", "empty caches", "warm", "kernels made", "made when warm", "peak, MiB"]
    cells = []
    for name, row in rows.items():
        cold, warm = row["vkarray"]
        cells.append([name, _ms(cold["seconds"]), _ms(warm["seconds"]), str(cold["compiles"]), str(warm["compiles"])])
        cells[-1].append(_mib(cold["peak"]))
        cells[-1] += [x for p in peers for x in (_ms(row[p][0]["seconds"]), _mib(row[p][0]["peak"]))]
    yield _table(header + [f"{_LIBRARIES[p]}{what}" for p in peers for what in (", empty caches", "'s peak")], cells)


def _operations(figures, peer, chart):
    yield "### Single operations\n"
    smaller = "" if figures["large"] else ", at about 1/256 of the sizes in their names"
    yield f"The calls of `benchmarks/operations.py`{smaller}. Rates count each byte read or written once.\n"
    cells = []
    for name, row in figures["operations"].items():
        (seconds, rate), theirs = row["vkarray"], row[peer][0]
        numpy = f" ({row['numpy'][0] / seconds:.1f}x NumPy)" if peer != "numpy" and "numpy" in row else ""
        cells.append([name, _ms(seconds), rate, _ms(theirs), f"{theirs / seconds:.2f}x{numpy}"])
    yield _table(["", "vkarray", "rate", _LIBRARIES[peer], "ratio"], cells)


def _growth(figures, peer, chart):
    yield "### Ten times the work\n"
    yield "The programs of `benchmarks/growth.py`, at a size and at ten times that size.\n"
    cells = []
    for name, sizes in figures["growth"].items():
        times, peaks = ([size["vkarray"][what] for size in sizes] for what in ("seconds", "peak"))
        cells.append(
            [name, *map(_ms, times), f"{times[1] / times[0]:.1f}", _mib(peaks[1]), f"{peaks[1] / peaks[0]:.2f}"]
        )
        theirs = sizes[1][peer]
        cells[-1] += [f"{theirs['seconds'] / times[1]:.2f}x", _mib(theirs["peak"]) if theirs["peak"] else ""]
    header = ["", "time", "at 10x", "growth", "peak at 10x, MiB", "growth", f"against {_LIBRARIES[peer]}", "its peak"]
    yield _table(header, cells)


def _threshold(figures, peer, chart):
    rows = figures["threshold"]
    means = {size: statistics.geometric_mean(row.values()) for size, row in rows.items()}
    wins = next(
        (f"from about {int(size):,} elements" for size, mean in means.items() if mean > 1), "at none of these sizes"
    )
    yield "### Where the device starts to win\n"
    yield f"Ratios against NumPy for the float64 statements of `benchmarks/threshold.py`. On average it wins {wins}.\n"
    cells = [[f"{int(size):,}", *(f"{x:.2f}" for x in (*row.values(), means[size]))] for size, row in rows.items()]
    yield _table(["elements", *next(iter(rows.values())), "geometric mean"], cells)


def _losses(figures, peer):
    ratios = {name: row[peer] / row["vkarray"] for name, row in figures.get("workloads", {}).items()}
    ratios |= {name: row[peer][0] / row["vkarray"][0] for name, row in figures.get("operations", {}).items()}
    losses = [f"{name} ({ratio:.2f}x)" for name, ratio in sorted(ratios.items(), key=lambda x: x[1]) if ratio < 0.995]
    yield f"### Where vkarray loses to {_LIBRARIES[peer]}\n\n{'; '.join(losses) or 'Nowhere above'}.\n"


def write():
    parts = [_INTRODUCTION]
    devices = {path: json.loads(path.read_text()) for path in sorted(FIGURES.glob("*.json"))}
    for path, figures in sorted(devices.items(), key=lambda item: not item[1]["large"]):
        peer = "cupy" if "CuPy" in figures["versions"] else "numpy"
        versions = ", ".join(f"{name} {version}" for name, version in figures["versions"].items())
        parts.append(f"## {figures['device']}{'' if figures['large'] else ': a CPU, not a GPU'}\n")
        parts.append(f"Driver {figures['driver']}; {figures['cores']} processor cores; {versions}.\n")
        for section in (_workloads, _first_runs, _operations, _growth, _threshold):
            if figures.get(section.__name__[1:]):
                parts += section(figures, peer, path.with_suffix(".svg"))
        if figures["large"]:
            parts += _losses(figures, peer)
    (DOCS / "benchmarks.md").write_text("\n".join(parts))
