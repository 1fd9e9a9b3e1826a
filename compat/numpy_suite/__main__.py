"""Run the tests that ship inside the installed NumPy, with `np` bound to vkarray.

python -m compat.numpy_suite [MODULE ...] [-- PYTEST ARGUMENTS]

A module is named like lib/histograms, or lib/histograms::TestHistogram::test_simple for a part of it.
The command fails if a test does, unless expected.toml lists it with that error.
"""

import os
import sys
from itertools import takewhile

import pytest

from .plugin import NUMPY, path_of

MODULES = """
    _core/einsum _core/function_base _core/indexerrors _core/indexing _core/item_selection _core/numeric
    _core/shape_base fft/helper fft/pocketfft lib/arraypad lib/arraysetops lib/function_base lib/histograms
    lib/index_tricks lib/nanfunctions lib/packbits lib/polynomial lib/shape_base lib/stride_tricks lib/twodim_base
    lib/type_check lib/ufunclike linalg/linalg linalg/regression
""".split()  # noqa: SIM905


def main(arguments):
    chosen = list(takewhile(lambda word: word != "--", arguments))
    parts = [name.partition("::") for name in chosen or MODULES]
    if unknown := [module for module, _, _ in parts if not path_of(module).exists()]:
        return f"this NumPy has no test module {unknown[0]!r}\n\n{__doc__}"
    os.environ["VKARRAY_FALLBACK"] = "allow"  # The tests also use functions and keywords that have no kernel.
    os.environ.setdefault("NPY_AVAILABLE_MEM", "2GB")  # One test would otherwise fill a list with 16 GiB of pointers.
    # Mesa's cache has a thread that can crash as pytest changes the environment.
    os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")
    options = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider", "-p", f"{__package__}.plugin"]
    # Neither NumPy's settings for pytest nor this project's apply.
    options += ["--noconftest", "-c", os.devnull, f"--rootdir={NUMPY}"]
    tests = [f"{path_of(module)}{separator}{test}" for module, separator, test in parts]
    return pytest.main([*options, *arguments[len(chosen) + 1 :], *tests])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
