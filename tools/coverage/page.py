"""docs/coverage.md."""

import textwrap
from pathlib import Path

import numpy as np

from .check import REASONS, TOLERANCE, overridable

PAGE = Path(__file__).resolve().parents[2] / "docs" / "coverage.md"

_TEMPLATE = """\
# NumPy coverage

NumPy {version} lets an array take over {total} public names of `numpy`, `numpy.linalg` and `numpy.fft`, aliases
included (`numpy.testing.overrides`). **{working} of them run on the device.**

`python -m tools.coverage` writes this page. It makes one typical call of each name on VkArrays, with fallbacks
forbidden. A name counts if its arrays come back on the device, and they and its arguments have NumPy's shapes, dtypes
and values (to {tolerance:g}). Functions that read or write files and text use NumPy for the format, and count as
transfers. This page does not survey other keywords and dtypes; a call that has no kernel falls back.

| Group | Names | On the device |
| --- | --- | --- |
{counts}

## Names that do not

| Name | Reason |
| --- | --- |
{left}

## Names that do
{listed}"""


def _group(name: str, function: object) -> str:
    if "." in name:
        return f"`numpy.{name.partition('.')[0]}`"
    return "Ufuncs" if isinstance(function, np.ufunc) else "Other functions of `numpy`"


def render(failures: dict[str, str | None]) -> str:
    groups: dict[str, list[str]] = {}
    for name, function in overridable().items():
        groups.setdefault(_group(name, function), []).append(name)
    working = {title: [name for name in names if not failures[name]] for title, names in groups.items()}
    lists = {title: ", ".join(f"`{name.rpartition('.')[2]}`" for name in names) for title, names in working.items()}
    return _TEMPLATE.format(
        version=".".join(np.__version__.split(".")[:2]),
        total=len(failures),
        working=sum(map(len, working.values())),
        tolerance=TOLERANCE,
        counts="\n".join(f"| {title} | {len(names)} | {len(working[title])} |" for title, names in groups.items()),
        left="\n".join(f"| `{name}` | {REASONS.get(name, why)} |" for name, why in failures.items() if why),
        listed="".join(f"\n### {title}\n\n{textwrap.fill(text, 120)}\n" for title, text in lists.items()),
    )
