"""Run an unmodified checkout of the official array API test suite, and count the results by chapter.

python -m compat.conformance SUITE [--storage buffer|texture] [--examples N] [-- PYTEST ARGUMENTS]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

EXCEPTIONS = {
    "test_dunder_dlpack": "it rejects the BufferError that the standard requires for copy=False to the host",
}
OUTCOMES = ("passed", "failed", "skipped", "excepted")


def run(suite, arguments, **variables):
    """Each test's outcome, by its id."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", "--disable-warnings"]
        command += ["--disable-deadline", "--json-report", f"--json-report-file={report}", *arguments]
        variables |= {"ARRAY_API_TESTS_MODULE": "vkarray", "HYPOTHESIS_STORAGE_DIRECTORY": scratch}
        variables["MESA_SHADER_CACHE_DISABLE"] = "true"  # Its thread can crash as pytest changes the environment.
        status = subprocess.run(command, cwd=suite, env=os.environ | variables).returncode
        if status not in (0, 1):
            sys.exit(f"the suite did not run to its end: pytest's exit status was {status}")
        return {test["nodeid"]: test["outcome"] for test in json.loads(report.read_text())["tests"]}


def name_of(test):
    return test.partition("::")[2]


def print_counts(outcomes):
    chapters = defaultdict(Counter)
    for test, outcome in sorted(outcomes.items()):
        chapters[Path(test.partition("::")[0]).stem.removeprefix("test_")][outcome] += 1
    chapters["total"] = sum(chapters.values(), Counter())
    print(f"\n{'':36}", *(f"{outcome:>9}" for outcome in OUTCOMES))
    for chapter, counts in chapters.items():
        print(f"{chapter:36}", *(f"{counts[outcome]:9}" for outcome in OUTCOMES))
    for test, outcome in outcomes.items():
        if outcome != "passed":
            print(f"{outcome} {name_of(test)}" + (f": {EXCEPTIONS[name_of(test)]}" if outcome == "excepted" else ""))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--storage", default="auto", choices=["auto", "buffer", "texture"])
    parser.add_argument("--examples", default=100, type=int)
    parser.add_argument("--workers", default="auto")
    args, extra = parser.parse_known_args()
    if not (args.suite / "array-api" / "src").is_dir():
        parser.error(f"{args.suite} is not array-api-tests with its submodule; docs/conformance.md says how to get it")

    arguments = [f"--max-examples={args.examples}", f"-n{args.workers}", "--dist=worksteal"]
    arguments += [*(x for x in extra if x != "--"), "array_api_tests"]
    outcomes = run(args.suite, arguments, VKARRAY_STORAGE=args.storage, VKARRAY_FALLBACK="error")
    for test, outcome in outcomes.items():
        if outcome not in ("passed", "skipped"):
            outcomes[test] = "excepted" if name_of(test) in EXCEPTIONS else "failed"
    print_counts(outcomes)
    return "failed" in outcomes.values()


if __name__ == "__main__":
    sys.exit(main())
