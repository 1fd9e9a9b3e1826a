"""Running one script under `python` and under `vkarray run`, each in a fresh process."""

import json
import os
import re
import subprocess
import sys
import textwrap

from support import ROOT

NUMBER = re.compile(r"-?\d+(?:\.(\d*))?(?:e([-+]\d+))?")


def write(folder, **files):
    """`a__b="..."` becomes a/b.py."""
    for name, source in files.items():
        path = folder / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(source), encoding="utf-8")


def python(folder, *arguments, path=(), **environment):
    search = os.pathsep.join(map(str, [ROOT, *path, *filter(None, [os.environ.get("PYTHONPATH")])]))
    environment = {**os.environ, "PYTHONPATH": search, "MPLBACKEND": "agg", "PYTHONUTF8": "1", **environment}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=600)


def run(folder, *arguments, **settings):
    return python(folder, "-m", "vkarray", "run", "--no-head-start", *arguments, **settings)


def output(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_as_python(folder, *arguments, **settings):
    """The exit status and both streams are the same."""
    expected, got = python(folder, *arguments, **settings), run(folder, *arguments, **settings)
    assert (got.stderr, got.stdout, got.returncode) == (expected.stderr, expected.stdout, expected.returncode)
    return got


def assert_same_text(got, expected):
    """Sums are taken in another order, so the last printed digit of a fraction may differ by one."""
    assert NUMBER.sub("#", got).split() == NUMBER.sub("#", expected).split()
    for ours, theirs in zip(NUMBER.finditer(got), NUMBER.finditer(expected)):
        unit = 10.0 ** (int(theirs[2] or 0) - len(theirs[1])) if theirs[1] else 0
        assert abs(float(ours[0]) - float(theirs[0])) <= 1.01 * unit, f"{ours[0]}, not {theirs[0]}"


def events(trace, kind):
    return [x for x in json.loads(trace.read_text(encoding="utf-8"))["traceEvents"] if x.get("cat") == kind]
