"""Tests run on a real Vulkan driver, with the host forbidden and a kernel cache of their own."""

import os

import pytest

os.environ["VKARRAY_FALLBACK"] = "error"
os.environ.pop("VKARRAY_STORAGE", None)

VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}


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


@pytest.fixture(params=["buffer", "texture"])
def storage(request):
    return request.param
