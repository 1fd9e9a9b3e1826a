"""Call every name that NumPy lets an array override, with fallbacks forbidden, and write the pages of coverage."""

import argparse
import sys

from . import scipy_page
from .check import REASONS, survey
from .page import PAGE, render


def main() -> None:
    argparse.ArgumentParser(prog="python -m tools.coverage", description=__doc__).parse_args()
    failures = survey()
    PAGE.write_text(render(failures))
    scipy_page.PAGE.write_text(scipy_page.render())
    print(f"{list(failures.values()).count(None)} of {len(failures)} names run on the device; see {PAGE}")
    if unexplained := [f"{name}: {why}" for name, why in failures.items() if why and name not in REASONS]:
        sys.exit("\n".join(unexplained))


if __name__ == "__main__":
    main()
