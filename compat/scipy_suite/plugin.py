"""The pytest plugin that puts vkarray's functions in SciPy's modules, and counts the tests that reach one."""

import functools
import importlib
import threading
import tomllib
import zlib
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pytest
import scipy
from scipy._lib import _array_api

import vkarray as vk
from vkarray.arrays.trees import map_leaves

from ..shipped import ShippedTests, table

SCIPY = ShippedTests("SciPy", scipy)
EXPECTED = Path(__file__).with_name("expected.toml")
COLUMNS = ("on device", "fell back", "expected", "failed")

_state = threading.local()
_calls = []


def _on_host(x):
    if not isinstance(x, vk.VkArray):
        return x
    return np.asarray(x)[()] if x._scalar else np.array(x, order="K")


def _replacement(ours, theirs):
    @functools.wraps(theirs)
    def call(*args, **kwargs):
        if getattr(_state, "is_inside", False):  # The fallback door wants SciPy's own.
            return theirs(*args, **kwargs)
        _calls.append(ours)
        _state.is_inside = True
        try:
            return map_leaves(_on_host, ours(*args, **kwargs))
        finally:
            _state.is_inside = False

    capabilities = getattr(_array_api, "xp_capabilities_table", {})  # The tests look each function up in it.
    if theirs in capabilities:
        capabilities[call] = capabilities[theirs]
    return call


def _without_wording(check):
    """The types of exceptions and warnings are SciPy's, but their messages are vkarray's own."""
    return lambda *args, match=None, **kwargs: check(*args, **kwargs)


class Judge:
    def __init__(self, every):
        self.every, self.outcomes, self.by_cause = every, defaultdict(Counter), Counter()
        self.causes = {cause: tests.split() for cause, tests in tomllib.loads(EXPECTED.read_text("utf-8")).items()}

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if not zlib.crc32(item.nodeid.encode()) % self.every]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        test = f"{SCIPY.short_name(item.path)}::{item.nodeid.partition('::')[2].partition('[')[0]}"
        cause = next((x for x, tests in self.causes.items() if any(fnmatchcase(test, one) for one in tests)), None)
        _calls.clear()
        try:
            with vk.profile() as profile:
                yield
        except (Exception, pytest.fail.Exception):
            if cause is None:
                raise
            item.user_properties.append(("expected", cause))
            pytest.xfail(cause)
        if _calls:
            item.user_properties.append(("fell back" if profile.fallbacks else "on device", None))

    def pytest_runtest_logreport(self, report):
        """With several workers, this is the one hook that runs in the process that prints the counts."""
        if report.failed or (report.when == "call" and report.user_properties):
            outcome, cause = ("failed", None) if report.failed else report.user_properties[-1]
            self.outcomes[SCIPY.short_name(report.fspath)][outcome] += 1
            self.by_cause.update(filter(None, [cause]))

    def pytest_terminal_summary(self, terminalreporter):
        say = terminalreporter.write_line
        terminalreporter.section(f"SciPy {scipy.__version__}'s tests that call vkarray")
        for line in table(self.outcomes, COLUMNS):
            say(line)
        for cause, count in self.by_cause.most_common():
            say(f"expected {count:6}  {cause}")


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, help="run about one test in so many")


def pytest_configure(config):
    config.pluginmanager.register(Judge(config.getoption("--every")))
    pytest.raises, pytest.warns = map(_without_wording, (pytest.raises, pytest.warns))
    for package in {SCIPY.short_name(test.partition("::")[0]).rpartition("/")[0] for test in config.args}:
        ours, theirs = (
            importlib.import_module(f"{root}.{package.replace('/', '.')}") for root in ("vkarray.scipy", "scipy")
        )
        for name in ours.__all__:
            if callable(member := getattr(ours, name)) and not isinstance(member, type) and hasattr(theirs, name):
                setattr(theirs, name, _replacement(member, getattr(theirs, name)))
