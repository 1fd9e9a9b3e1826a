"""Run the tests that ship inside the installed NumPy, with `np` bound to vkarray.

python -m compat.numpy_suite [MODULE ...] [-- PYTEST ARGUMENTS]

A module is named like lib/histograms, or lib/histograms::TestHistogram::test_simple for a part of it.
The command fails if a test does, unless expected.toml lists it with that error.
"""

import os
import sys

from .plugin import NUMPY

MODULES = """
    _core/einsum _core/function_base _core/indexerrors _core/indexing _core/item_selection _core/numeric
    _core/shape_base fft/helper fft/pocketfft lib/arraypad lib/arraysetops lib/function_base lib/histograms
    lib/index_tricks lib/nanfunctions lib/packbits lib/polynomial lib/shape_base lib/stride_tricks lib/twodim_base
    lib/type_check lib/ufunclike linalg/linalg linalg/regression
""".split()  # noqa: SIM905


def main(arguments):
    os.environ.setdefault("NPY_AVAILABLE_MEM", "2GB")  # One test would otherwise fill a list with 16 GiB of pointers.
    return NUMPY.run(arguments, MODULES, ["-p", f"{__package__}.plugin", "--noconftest"], __doc__)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
