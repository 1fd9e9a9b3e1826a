"""Tests run on a real Vulkan driver, with the host forbidden and a kernel cache of their own."""

import os

import pytest

os.environ["VKARRAY_FALLBACK"] = "error"
os.environ.pop("VKARRAY_STORAGE", None)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["VKARRAY_CACHE_DIR"] = str(tmp_path_factory.mktemp("kernels"))


@pytest.fixture(params=["buffer", "texture"])
def storage(request):
    return request.param
