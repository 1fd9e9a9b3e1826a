"""Measure every function's largest error, and write this driver's column of the table in docs/accuracy.md."""

import argparse
import re
import sys
from pathlib import Path

from vkarray.device import default_device

from . import FUNCTIONS
from .measure import measure

PAGE = Path(__file__).resolve().parents[2] / "docs" / "accuracy.md"
_TABLE = re.compile(r"^\| Function \|.*\n(?:\|.*\n)*", re.MULTILINE)


def with_column(page: str, driver: str, cells: dict[str, str]) -> str:
    """The page with these cells in the driver's column. All other measurements are kept."""
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in _TABLE.search(page)[0].splitlines()
    )
    columns = {title: {row[0].strip("`"): row[i] for row in rows} for i, title in enumerate(header) if i >= 2}
    columns.setdefault(driver, {}).update(cells)
    table = [["Function", "Bound", *columns], ["---"] * (2 + len(columns))]
    for function in FUNCTIONS:
        measured = [column.get(function.name, "") for column in columns.values()]
        table.append([f"`{function.name}`", f"{function.bound:g}", *measured])
    return _TABLE.sub(lambda _: "".join(f"| {' | '.join(row)} |\n" for row in table), page)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.accuracy", description=__doc__)
    parser.add_argument("names", nargs="*", help="the functions to measure (default: all)")
    parser.add_argument("--count", type=int, default=100_000, help="arguments in each part of a function's domain")
    parser.add_argument("--checked", type=int, default=500, help="how many of the worst results mpmath judges")
    options = parser.parse_args()
    if unknown := set(options.names) - {function.name for function in FUNCTIONS}:
        parser.error(f"no such function: {', '.join(sorted(unknown))}")
    cells, failed = {}, []
    for function in FUNCTIONS:
        if options.names and function.name not in options.names:
            continue
        results = [measure(function, dtype, options.count, options.checked) for dtype in function.dtypes]
        cells[function.name] = " / ".join(f"{worst.error:.2f}" for worst in results)
        print(f"{function.name:20}{cells[function.name]}", flush=True)
        failed += [
            f"{function.name} exceeds its bound: {worst}" for worst in results if not worst.error < function.bound
        ]
    driver = re.sub(r" \(.*", "", default_device().adapter.driver)
    PAGE.write_text(with_column(PAGE.read_text(), driver, cells))
    if failed:
        sys.exit("\n".join(failed))


if __name__ == "__main__":
    main()
