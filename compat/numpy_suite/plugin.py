"""The pytest plugin that binds the tests to vkarray, and judges their failures by the list of expected ones."""

import contextlib
import os
import re
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest

import vkarray as vk

from ..shipped import ShippedTests, table
from .binding import load
from .checks import gathering

NUMPY = ShippedTests("NumPy", np)
EXPECTED = Path(__file__).with_name("expected.toml")
_MOST_SHOWN = 50  # Of one test's failed checks.
COLUMNS = ("passed", "expected", "failed", "skipped")


class Cause:
    """An entry of expected.toml, whose opening comment describes the fields."""

    def __init__(self, name, entry):
        self.name, self.error = name, re.compile(entry["error"])
        self.tests = {
            module: re.compile("|".join(map(self._pattern, tests.split()))) for module, tests in entry["tests"].items()
        }

    @staticmethod
    def _pattern(test):
        return re.escape(test).replace(r"\*", ".*") + ("" if "[" in test else r"(\[.*\])?")

    def lists(self, module, test):
        return module in self.tests and bool(self.tests[module].fullmatch(test))


class BoundModule(pytest.Module):
    def _getobj(self):
        return load(self.path, "numpy_suite_" + NUMPY.short_name(self.path).replace("/", "_"))


class Judge:
    def __init__(self, expected):
        self.causes = [Cause(name, entry) for name, entry in tomllib.loads(expected.read_text("utf-8")).items()]
        self.outcomes, self.by_cause, self.fell_back = defaultdict(Counter), Counter(), 0
        self.listed, self.failing = {}, set()  # Tests without their parameters: it is enough that one case fails.
        self.process = os.getpid()

    def pytest_pycollect_makemodule(self, module_path, parent):
        return BoundModule.from_parent(parent, path=module_path)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        module, test = NUMPY.short_name(item.path), item.nodeid.partition("::")[2].replace("::", ".")
        listed = [cause for cause in self.causes if cause.lists(module, test)]
        vk.random.seed(0)  # Some tests draw without a seed.
        if any("raises" in mark.kwargs for mark in item.iter_markers("xfail")):  # NumPy expects its own exception.
            return (yield)
        with vk.profile() as profile, gathering() as failures:
            yield
        if os.getpid() != self.process:  # A test has forked, and its child must not go on to run the others.
            os._exit(0)
        causes = [next((cause for cause in listed if cause.error.search(text)), None) for text in failures]
        if unexpected := [text for text, cause in zip(failures, causes) if not cause]:
            pytest.fail("\n\n".join(unexpected[:_MOST_SHOWN]), pytrace=False)
        if causes:
            item.user_properties.append(("cause", causes[0].name))
            pytest.xfail(causes[0].name)
        item.user_properties.append(("fell back", bool(profile.fallbacks)))
        if listed:
            item.user_properties.append(("listed", listed[0].name))

    def pytest_runtest_logreport(self, report):
        """With several workers, this is the one hook that runs in the process that prints the counts."""
        if report.passed and report.when != "call":
            return
        notes = dict(report.user_properties)
        self.outcomes[NUMPY.short_name(report.fspath)]["expected" if "cause" in notes else report.outcome] += 1
        self.fell_back += report.passed and notes.get("fell back", False)
        test = report.nodeid.partition("[")[0]
        if "cause" in notes:
            self.by_cause[notes["cause"]] += 1
            self.failing.add(test)
        if "listed" in notes:
            self.listed[test] = notes["listed"]

    def pytest_terminal_summary(self, terminalreporter):
        say = terminalreporter.write_line
        terminalreporter.section(f"NumPy {np.__version__}'s tests on vkarray")
        for line in table(self.outcomes, COLUMNS):
            say(line)
        say(f"{self.fell_back} of those that passed used a fallback")
        for cause, count in self.by_cause.most_common():
            say(f"expected {count:6}  {cause}")
        for test in sorted(self.listed.keys() - self.failing):
            say(f"unexpected pass: {test} ({self.listed[test]})")


def pytest_addoption(parser):
    parser.addoption("--expected", type=Path, default=EXPECTED, help="the list of expected failures")


def pytest_configure(config):
    config.pluginmanager.register(Judge(config.getoption("--expected")))
    with contextlib.suppress(ImportError):  # Only a few of the modules use it.
        import hypothesis

        hypothesis.settings.register_profile(
            "repeatable", deadline=None, database=None, derandomize=True, suppress_health_check=hypothesis.HealthCheck
        )
        hypothesis.settings.load_profile("repeatable")
