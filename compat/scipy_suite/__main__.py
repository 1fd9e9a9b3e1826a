"""Run the tests that ship inside the installed SciPy on `vkarray.scipy`.

python -m compat.scipy_suite [MODULE ...] [-- PYTEST ARGUMENTS]

A module is named like ndimage/filters, or ndimage/filters::TestNdimageFilters for a part of it.
After the two dashes, --every N runs a fixed sample of about one test in N.
The command fails if a test does, unless expected.toml lists it.
"""

import os
import sys
from itertools import takewhile

import pytest

from .plugin import SCIPY, path_of

MODULES = """
    ndimage/datatypes ndimage/filters ndimage/interpolation ndimage/measurements ndimage/morphology ndimage/splines
    signal/result_type signal/savitzky_golay signal/signaltools signal/spectral
""".split()  # noqa: SIM905


def main(arguments):
    chosen = list(takewhile(lambda word: word != "--", arguments))
    parts = [name.partition("::") for name in chosen or MODULES]
    if unknown := [module for module, _, _ in parts if not path_of(module).exists()]:
        return f"this SciPy has no test module {unknown[0]!r}\n\n{__doc__}"
    os.environ["VKARRAY_FALLBACK"] = "allow"  # The tests also use arguments that have no kernel.
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"  # Its thread can crash as pytest changes the environment.
    options = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider", "-p", f"{__package__}.plugin"]
    options += ["-c", os.devnull, f"--rootdir={SCIPY}", f"--confcutdir={SCIPY}", "-m", "not slow and not xslow"]
    tests = [f"{path_of(module)}{separator}{test}" for module, separator, test in parts]
    return pytest.main([*options, *arguments[len(chosen) + 1 :], *tests])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
