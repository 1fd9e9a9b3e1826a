"""The runner of NumPy's own tests, on a few of them. `make numpy-tests` runs them all."""

import re
import subprocess
import sys
import tomllib

from numpy_suite.checks import BUILTINS, compile_module, gathering
from support import ROOT

SAMPLE = ["lib/type_check::TestNanToNum::test_integer", "lib/type_check::TestIsreal", "fft/helper::TestFFTFreq"]


def run(*options):
    command = [sys.executable, "-m", "compat.numpy_suite", *SAMPLE, "--", *options]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)


def totals(done):
    """Passed, expected, failed and skipped."""
    return [int(count) for count in re.search(r"^total(.*)", done.stdout, re.M)[1].split()]


def test_a_sample_passes_or_fails_as_listed():
    done = run()
    assert done.returncode == 0 and "unexpected pass" not in done.stdout, done.stdout + done.stderr
    assert totals(done) == [3, 1, 0, 0]  # The expected failure shows that the tests get VkArrays.


def test_a_failure_with_another_error_is_unexpected_and_so_is_a_listed_pass(tmp_path):
    (listed := tmp_path / "expected.toml").write_text(
        "[cause]\nerror = 'ZeroDivisionError'\ntests.'lib/type_check' = 'TestNanToNum.* TestIsreal.test_pass'"
    )
    done = run(f"--expected={listed}")
    assert done.returncode == 1 and totals(done) == [3, 0, 1, 0], done.stdout + done.stderr
    assert re.findall(r"unexpected pass: .*::(\w+)", done.stdout) == ["test_pass"]


def test_a_failed_check_does_not_hide_later_ones(tmp_path):
    source = """
import pytest
for n in range(2):
    assert n, "first"
with pytest.raises(AssertionError):
    assert False, "wanted"
with pytest.raises(KeyError):
    pass
1 / 0
assert False, "never reached"
"""
    (path := tmp_path / "module.py").write_text(source)
    with gathering() as failures:
        exec(compile_module(path), dict(BUILTINS))
    assert [text.split()[0] for text in failures] == ["AssertionError:", "Failed:", "ZeroDivisionError:"]


def test_each_cause_is_a_row_of_the_table_of_differences():
    causes = tomllib.loads((ROOT / "compat" / "numpy_suite" / "expected.toml").read_text("utf-8"))
    table = (ROOT / "docs" / "numpy.md").read_text("utf-8").partition("## Differences")[2]
    assert causes and set(causes) <= set(re.findall(r"^\| (.*?) \|", table, re.M))
