"""A pool that is sent a VkArray answers, whether or not the process that opens the pickle can use a device."""

import os
import pickle

import pytest
from support import run_python

import vkarray as vk


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("action", ["default", "error"])
def test_forked_workers_get_ndarrays(action):
    code = f"""
    import multiprocessing, warnings, numpy as np, vkarray as vk
    from concurrent.futures import ProcessPoolExecutor

    warnings.simplefilter({action!r}, vk.FallbackWarning)
    table = vk.arange(6.0).reshape(3, 2)
    vk.evaluate(table)

    def norm(row):
        return type(row).__name__, float(np.sqrt((row * row).sum()))

    def inherited(_):
        return table

    fork, expected = multiprocessing.get_context("fork"), [("ndarray", x**0.5) for x in (1, 13, 41)]
    with fork.Pool(1) as pool:
        assert pool.map_async(norm, table).get(60) == expected
        assert pool.apply_async(type, [table.sum()]).get(60) is np.float64
        for needs_device in (vk.sum, inherited):
            try:
                pool.apply_async(needs_device, [table]).get(60)
            except Exception as error:
                print("'spawn'" in str(error))
    with ProcessPoolExecutor(1, fork) as pool:
        assert list(pool.map(norm, table, timeout=60)) == expected
    assert table.sum() == 15
    """
    done = run_python(code, VKARRAY_FALLBACK="warn")
    assert done.stdout.split() == ["True", "True"]
    assert ("opened as an ndarray" in done.stderr) == (action == "default")


def test_a_result_that_does_not_fit_comes_back_as_an_ndarray():
    code = """
    import multiprocessing, os, numpy as np, vkarray as vk

    with multiprocessing.get_context("spawn").Pool(1) as pool:
        os.environ["VKARRAY_MEMORY_LIMIT"] = str(16 << 20)  # The worker has started without it.
        small, large = (pool.apply_async(vk.ones, [n]).get(120) for n in (5, 4_000_000))
    assert type(small) is vk.VkArray and type(large) is np.ndarray and large.sum() == 4_000_000
    """
    assert "opened as an ndarray" in run_python(code).stderr


def test_a_pickle_opens_without_a_device():
    code = f"import pickle; print(repr(pickle.loads({pickle.dumps(vk.arange(3))!r})))"
    done = run_python(code, VKARRAY_DEVICE="no such device")
    assert done.stdout.strip() == "array([0, 1, 2])" and "no Vulkan device matches" in done.stderr
