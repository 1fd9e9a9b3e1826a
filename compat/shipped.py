"""The test modules that ship inside an installed library, for the suites that run them on vkarray."""

import os
import re
from collections import Counter
from itertools import takewhile
from pathlib import Path

import pytest


class ShippedTests:
    def __init__(self, name, library):
        self.name, self.root = name, Path(library.__file__).parent

    def short_name(self, path):
        """`lib/histograms` for lib/tests/test_histograms.py. The path may be relative to the library."""
        return re.sub(r"tests/test_|\.py$", "", (self.root / path).relative_to(self.root).as_posix())

    def path_of(self, module):
        package, _, name = module.rpartition("/")
        return self.root / package / "tests" / f"test_{name}.py"

    def run(self, arguments, modules, options, usage):
        """The exit status. `arguments` name some modules, or none for all, and after `--` have options for pytest."""
        chosen = list(takewhile(lambda word: word != "--", arguments))
        parts = [name.partition("::") for name in chosen or modules]
        if unknown := [module for module, _, _ in parts if not self.path_of(module).exists()]:
            return f"this {self.name} has no test module {unknown[0]!r}\n\n{usage}"
        os.environ["VKARRAY_FALLBACK"] = "allow"  # The tests also use functions and arguments that have no kernel.
        # Mesa's cache has a thread that can crash as pytest changes the environment.
        os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")
        common = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"]
        # Neither the library's settings for pytest nor this project's apply.
        common += ["-c", os.devnull, f"--rootdir={self.root}"]
        tests = [f"{self.path_of(module)}{separator}{test}" for module, separator, test in parts]
        return pytest.main([*common, *options, *arguments[len(chosen) + 1 :], *tests])


def table(outcomes, columns):
    """The lines that count each module's outcomes, with a total."""
    yield f"{'':28}" + "".join(f"{column:>10}" for column in columns)
    for module, counts in (*sorted(outcomes.items()), ("total", sum(outcomes.values(), Counter()))):
        yield f"{module:28}" + "".join(f"{counts[column]:10}" for column in columns)
