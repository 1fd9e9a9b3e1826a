"""Run the tests that ship inside the installed SciPy on `vkarray.scipy`.

python -m compat.scipy_suite [MODULE ...] [-- PYTEST ARGUMENTS]

A module is named like ndimage/filters, or ndimage/filters::TestNdimageFilters for a part of it.
After the two dashes, --every N runs a fixed sample of about one test in N.
The command fails if a test does, unless expected.toml lists it.
"""

import sys

from .plugin import SCIPY

MODULES = """
    ndimage/datatypes ndimage/filters ndimage/interpolation ndimage/measurements ndimage/morphology ndimage/splines
    signal/result_type signal/savitzky_golay signal/signaltools signal/spectral
""".split()  # noqa: SIM905


def main(arguments):
    options = ["-p", f"{__package__}.plugin", f"--confcutdir={SCIPY.root}", "-m", "not slow and not xslow"]
    return SCIPY.run(arguments, MODULES, options, __doc__)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
