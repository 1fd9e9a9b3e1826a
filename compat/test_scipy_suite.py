"""A sample of SciPy's own tests. `make scipy-tests` runs them all."""

import re
import subprocess
import sys
import tomllib

from support import ROOT


def test_a_sample_passes_on_the_device():
    command = [sys.executable, "-m", "compat.scipy_suite", "--", "--every=100"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"^total +(\d+)", done.stdout, re.M)[1]) > 40


def test_each_cause_is_a_row_of_the_table_of_differences():
    causes = tomllib.loads((ROOT / "compat" / "scipy_suite" / "expected.toml").read_text("utf-8"))
    table = (ROOT / "docs" / "scipy.md").read_text("utf-8").partition("## Differences")[2]
    assert set(causes) <= set(re.findall(r"^\| (.*?) \|", table, re.M))
