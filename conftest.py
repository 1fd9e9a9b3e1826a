"""Tests run on a real Vulkan driver, with the host forbidden and a kernel cache of their own."""

import os
import warnings

import pytest
from support import VALIDATION
from tuning import SHRUNK, tuned

from vkarray.arrays.registry import load_routines
from vkarray.device import default_device

load_routines()  # Some tests make their arrays below the public functions, which would do this.
os.environ["VKARRAY_FALLBACK"] = "error"
os.environ.pop("VKARRAY_STORAGE", None)
# Mesa's cache has a thread that reads the environment, and it can crash when a test sets a variable just then.
os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"


def pytest_addoption(parser):
    parser.addoption("--validate", action="store_true", help="fail any test that the validation layers object to")


def pytest_configure(config):
    if config.getoption("--validate"):
        os.environ.update(VALIDATION)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.passed and "Validation " in report.capstdout:
        report.outcome, report.longrepr = "failed", report.capstdout
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["VKARRAY_CACHE_DIR"] = str(tmp_path_factory.mktemp("kernels"))


@pytest.fixture(scope="session", autouse=True)
def _named_device():
    """The processes that tests start use it too, and so do not warn if it is software."""
    with warnings.catch_warnings(action="ignore"):  # The first test may be one that makes warnings errors.
        os.environ["VKARRAY_DEVICE"] = str(default_device().adapter.index)


@pytest.fixture(params=["buffer", "texture"])
def storage(request):
    return request.param


@pytest.fixture(params=["usual", "shrunk"])
def tuning(request):
    """The usual thresholds, and then a GPU's tilings with the paths of large arrays at small sizes."""
    shrunk = request.param == "shrunk"
    with tuned(gpu=shrunk, shrunk=SHRUNK.keys() - {"NARROW_INDICES"} if shrunk else ()):
        yield
