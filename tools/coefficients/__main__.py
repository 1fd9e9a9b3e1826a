"""Derive the constants of the elementary functions and write them to spirv/math/tables/."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from mpmath import mp

from spirv import F32, F64
from spirv.math.bits import FORMATS

from . import bessel, complex_plane, error_function, exponential, gamma, logarithm, probability, trigonometric
from .fitting import WORKING_BITS, Constant

FAMILIES = (bessel, complex_plane, error_function, exponential, gamma, logarithm, probability, trigonometric)
TABLES = Path(__file__).resolve().parents[2] / "spirv" / "math" / "tables"


def _definition(single: Constant, double: Constant) -> Iterator[str]:
    yield f"# {single.meaning}."
    if single.error is not None:
        yield f"# Error: {single.error:.2g} * 2**-24 and {double.error:.2g} * 2**-53."
    if not isinstance(single.value, tuple):
        yield f"{single.name} = {{F32: {single.value!r}, F64: {double.value!r}}}"
        return
    yield f"{single.name}: dict[Type, tuple[float, ...]] = {{"
    for type_name, constant in (("F32", single), ("F64", double)):
        yield f"    {type_name}: ("
        yield from (f"        {number!r}," for number in constant.value)
        yield "    ),"
    yield "}"


def render(family: ModuleType) -> str:
    lines = [
        f'"""{family.__doc__} Written by `python -m tools.coefficients`."""',
        "",
        "from ...types import F32, F64, Type",
    ]
    with mp.workprec(WORKING_BITS):
        for single, double in zip(family.constants(FORMATS[F32]), family.constants(FORMATS[F64]), strict=True):
            lines += ["", *_definition(single, double)]
    return "\n".join(lines).replace("e+", "e") + "\n"  # Exponents as the formatter writes them.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.coefficients", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if a table is out of date")
    check = parser.parse_args().check
    for family in FAMILIES:
        path, text = TABLES / Path(family.__file__).name, render(family)
        if not check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            sys.exit(f"{path} is out of date; run `{parser.prog}`")


if __name__ == "__main__":
    main()
