"""docs/scipy_coverage.md: which of SciPy's names `vkarray.scipy` has routines for, and with what parameters."""

import importlib
import inspect
from pathlib import Path

import scipy

PAGE = Path(__file__).resolve().parents[2] / "docs" / "scipy_coverage.md"
MODULES = (
    "ndimage",
    "signal",
    "sparse",
    "sparse.linalg",
    "fft",
    "linalg",
    "interpolate",
    "spatial.distance",
    "special",
)

_TEMPLATE = """\
# SciPy coverage

These are the {total} names of SciPy {version} that [`vkarray.scipy`](scipy.md) has its own code for.
`python -m tools.coverage` writes this page from the modules' lists, and compares each signature with SciPy's.

| Module | Of SciPy's | Names |
| --- | --: | --- |
{rows}

Parameters of SciPy's that a routine lacks, and that fall back: {lacking}.
"""


def served(module):
    """By name, ours and SciPy's."""
    ours, theirs = (importlib.import_module(f"{root}.{module}") for root in ("vkarray.scipy", "scipy"))
    names = [name for name in sorted(ours.__all__, key=str.lower) if callable(getattr(theirs, name, None))]
    return {name: (getattr(ours, name), getattr(theirs, name)) for name in names}


def _parameters(function):
    return list(inspect.signature(function).parameters.values()) if inspect.isfunction(inspect.unwrap(function)) else []


def misplaced(ours, theirs):
    """The parameters that mean something else by position here, or have another plain default."""
    mine, scipys = _parameters(ours), {x.name: x for x in _parameters(theirs)}
    pairs = zip(*([x.name for x in side if x.kind <= x.POSITIONAL_OR_KEYWORD] for side in (mine, scipys.values())))
    defaults = {name: x.default for name, x in scipys.items() if type(x.default) in (bool, int, float, str)}
    changed = [x.name for x in mine if not _is_same(defaults.get(x.name, x.default), x.default)]
    return [a for a, b in pairs if a != b] + changed


def _is_same(a, b):
    """A default may be NaN."""
    return a == b or (a != a and b != b)


def _lacking(ours, theirs):
    mine = {x.name: x.kind for x in _parameters(ours)}
    if not mine or inspect.Parameter.VAR_KEYWORD in mine.values():
        return []
    return [
        x.name
        for x in _parameters(theirs)
        if x.name not in mine and x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)
    ]


def render():
    rows, lacking, total = [], [], 0
    for module in MODULES:
        found, theirs = served(module), importlib.import_module(f"scipy.{module}")
        count = sum(callable(getattr(theirs, name)) for name in {*theirs.__all__})
        rows.append(f"| `{module}` | {len(found)} of {count} | {', '.join(f'`{name}`' for name in found)} |")
        lacking += [f"`{name}({x}=)`" for name, pair in found.items() for x in _lacking(*pair)]
        total += len(found)
    version = ".".join(scipy.__version__.split(".")[:2])
    return _TEMPLATE.format(total=total, version=version, rows="\n".join(rows), lacking=", ".join(lacking) or "none")
