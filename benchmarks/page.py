"""docs/benchmarks.md and its chart, from the figures in docs/benchmarks.json."""

import json
import textwrap
from pathlib import Path
from statistics import geometric_mean, median

DOCS = Path(__file__).parents[1] / "docs"
FIGURES = DOCS / "benchmarks.json"
_LIBRARIES = {"numpy": "NumPy", "cupy": "CuPy", "jax": "jax.jit", "vkarray": "vkarray"}
_COLOURS = {"numpy": "#b8b8b8", "cupy": "#76b900", "jax": "#5e97f6", "vkarray": "#a41e22"}
_PROGRAMS = {
    "workloads": "Programs that vkarray was tuned on",
    "more_workloads": "Programs that guided its design",
    "loops": "Loops whose slices move",
    "other_sciences": "Programs from other sciences, on which it was profiled",
    "further_sciences": "More programs on which it was profiled",
    "unseen": "Programs that it was not tuned on",
    "scipy_workloads": "SciPy programs, against `cupyx.scipy`",
}
_FAR = 2  # A single operation is named on the page if it is this many times as slow as CuPy's.

_METHOD = """\
Times are in milliseconds: medians after a warm-up, with inputs and results on the device. A table's libraries ran on
one machine in one run. A ratio is the other library's time over vkarray's, so above 1 vkarray is faster.
[Performance](performance.md#reading-the-benchmarks) explains the figures.

`make bench` measures the machine it runs on, adds it to [benchmarks.json](benchmarks.json), and writes this page. That
file has every table in full, a row to a line, in seconds and bytes.
"""


def load():
    return json.loads(FIGURES.read_text())


def _row_per_line(tree, depth=0):
    """Devices hold sections, and sections hold rows."""
    if depth == 3 or not isinstance(tree, dict) or not tree:
        return json.dumps(tree)
    lines = [f"{'  ' * (depth + 1)}{json.dumps(key)}: {_row_per_line(x, depth + 1)}" for key, x in tree.items()]
    return "{\n" + ",\n".join(lines) + f"\n{'  ' * depth}}}"


def save(devices):
    FIGURES.write_text(_row_per_line(devices) + "\n")


def _paragraph(text):
    return textwrap.fill(text, 120, break_on_hyphens=False) + "\n"


def _table(header, rows):
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _ms(seconds):
    return "" if seconds is None else f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def _peer(figures):
    return "cupy" if "CuPy" in figures["versions"] else "numpy"


def _machine(name, figures):
    versions = ", ".join(f"{library} {version}" for library, version in figures["versions"].items())
    return f"{name}, with driver {figures['driver']}, {figures['cores']} processor cores, {versions}"


def _speedup(rows, library):
    return geometric_mean(row[library] / row["vkarray"] for row in rows.values() if library in row)


def _chart(rows, title, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    libraries = [library for library in _LIBRARIES if any(library in row for row in rows.values())]
    figure = Figure(figsize=(8, 1 + 0.3 * len(rows)), layout="constrained")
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


def _programs(rows, peer, title, source):
    libraries = [library for library in _LIBRARIES if any(library in row for row in rows.values())]
    others = [x for x in {peer: 0, "numpy": 0} if x in libraries]
    means = ", ".join(f"**{_speedup(rows, x):,.{0 if x != peer else 2}f}x {_LIBRARIES[x]}**" for x in others)
    text = f"Those of `{source}`. As a geometric mean: {means}."
    if traced := [row for row in rows.values() if "jax" in row]:
        wins = sum(row["jax"] < row["vkarray"] for row in traced)
        text += (
            f" `jax.jit` sees a whole program ahead, and can trace {len(traced)} of these. It is faster on {wins}, and"
            f" vkarray runs at {_speedup(rows, 'jax'):.2f}x its speed."
        )
    cells = [
        [name, *(_ms(row.get(x)) for x in libraries), f"{row[peer] / row['vkarray']:.2f}x"]
        for name, row in rows.items()
    ]
    yield from (f"## {title}\n", _paragraph(text))
    yield _table(["", *map(_LIBRARIES.get, libraries), f"against {_LIBRARIES[peer]}"], cells)


def _operations(rows, peer):
    ratios = {name: row[peer][0] / row["vkarray"][0] for name, row in rows.items()}
    slow = "; ".join(
        f"{name} ({ratios[name]:.2f}x)" for name in sorted(ratios, key=ratios.get) if ratios[name] < 1 / _FAR
    )
    yield "## Single operations\n"
    yield _paragraph(
        f"vkarray is faster than {_LIBRARIES[peer]} on {sum(x > 1 for x in ratios.values())} of the {len(ratios)} calls"
        f" of `benchmarks/operations.py`, and the median ratio is {median(ratios.values()):.2f}x. It takes over"
        f" {_FAR} times as long on: {slow or 'none'}."
    )


def _threshold(rows, peer):
    means = {int(size): geometric_mean(row.values()) for size, row in rows.items()}
    yield "## Where the device starts to win\n"
    yield "Geometric means over the six float64 statements of `benchmarks/threshold.py`.\n"
    yield _table(
        ["elements", *(f"{size:,}" for size in means)], [["against NumPy", *(f"{x:.2f}x" for x in means.values())]]
    )


def _first_runs(rows, peer):
    runs = [row for name, row in rows.items() if name != "import"]
    cold, warm = (median(row["vkarray"][i]["seconds"] for row in runs) for i in range(2))
    text = (
        f"Importing vkarray adds {_ms(rows['import'])} ms to importing NumPy. In a fresh process, the median tuned"
        f" program takes {_ms(cold)} ms with empty caches, and {_ms(warm)} ms with the kernels that this left on disk."
    )
    if peer != "numpy":
        peak = geometric_mean(row["vkarray"][0]["peak"] / row[peer][0]["peak"] for row in runs)
        text += (
            f" With empty caches, {_LIBRARIES[peer]} takes {_ms(median(row[peer][0]['seconds'] for row in runs))} ms."
            f" vkarray's pool takes {peak:.2f} of the memory from the driver that {_LIBRARIES[peer]}'s does, inputs"
            " included (geometric mean). One such process runs at a time for every three cores."
        )
    yield from ("## First runs and memory\n", _paragraph(text))


def _growth(rows, peer):
    time, peak = (max(b["vkarray"][x] / a["vkarray"][x] for a, b in rows.values()) for x in ("seconds", "peak"))
    yield _paragraph(
        f"At ten times their size, the programs of `benchmarks/growth.py` take at most {time:.1f} times as long and"
        f" {peak:.1f} times the memory."
    )


def _other_devices(devices):
    yield "## Other devices\n"
    for name, figures in devices.items():
        peer, measured = _peer(figures), [section for section in _PROGRAMS if figures.get(section)]
        means = [f"{_speedup(figures[x], peer):.2f}x {_LIBRARIES[peer]} on `{x}.py`" for x in measured]
        sizes = "" if figures["large"] else ", at small sizes. It runs on the CPU"
        if traced := figures.get("jax"):
            ratio = geometric_mean(seconds / figures["workloads"][x]["vkarray"] for x, seconds in traced.items())
            means.append(f"and {ratio:.2f}x `jax.jit` on the {len(traced)} of those that it can trace")
        age = " Some of this is of an earlier version of vkarray." if figures["earlier"] else ""
        yield _paragraph(f"{_machine(name, figures)}: {', '.join(means) or 'no whole programs'}{sizes}.{age}")


def write():
    """The page is about the GPU with the most programs."""
    devices = load()
    name = max(devices, key=lambda name: (devices[name]["large"], len(devices[name].keys() & _PROGRAMS)))
    figures = devices.pop(name)
    for program, seconds in figures.get("jax", {}).items():
        figures["workloads"][program]["jax"] = seconds
    parts = ["# Benchmarks\n", _paragraph(f"Measured on an {_machine(name, figures)}."), _METHOD]
    programs, peer = {k: row for x in _PROGRAMS for k, row in figures.get(x, {}).items()}, _peer(figures)
    _chart(programs, name, DOCS / "benchmarks.svg")
    mean = f"**{_speedup(programs, peer):.2f}x {_LIBRARIES[peer]}**"
    parts.append(f"The geometric mean over all {len(programs)} programs below is {mean}.\n")
    for section, title in _PROGRAMS.items():
        if figures.get(section):
            parts += _programs(figures[section], peer, title, f"benchmarks/programs/{section}.py")
    parts.append("![Times of all these programs](benchmarks.svg)\n")
    for part in (_operations, _threshold, _first_runs, _growth):
        section = part.__name__[1:]
        if figures.get(section):
            parts += part(figures[section], peer)
            parts += ["That was with an earlier version of vkarray.\n"] * (section in figures["earlier"])
    parts += _other_devices(devices) if devices else ()
    (DOCS / "benchmarks.md").write_text("\n".join(parts))
