"""`%load_ext vkarray`, in a real IPython kernel."""

import os
import re
import textwrap

import pytest
from jupyter_client.manager import KernelManager
from running import write
from support import ROOT


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """A function that runs a cell, and returns all that it shows."""

    def run(source):
        shown = []

        def collect(message):
            content = message["content"]
            shown.append(content.get("text") or content.get("data", {}).get("text/plain") or content.get("evalue", ""))

        client.execute_interactive(textwrap.dedent(source), output_hook=collect, timeout=300)
        return "".join(shown).strip()

    folder = tmp_path_factory.mktemp("notebook")
    write(folder, beside="import numpy as np\ndef field(): return np.ones((300, 300))")
    search = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
    kernel = KernelManager(connection_file=str(folder / "kernel.json"))
    kernel.start_kernel(cwd=folder, env={**os.environ, "PYTHONPATH": search, "IPYTHONDIR": str(folder / "ipython")})
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        assert run("import numpy as np, vkarray as vk\nearly = np.ones(70_000)") == run("%load_ext vkarray") == ""
        yield run
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_large_arrays_of_later_cells_are_on_the_device(cell):
    assert cell("x = np.arange(70_000.0); small = np.ones(3)") == ""
    assert cell("from numpy import zeros\nimport beside") == ""
    kinds = cell("[isinstance(a, vk.VkArray) for a in (x, small, early, zeros(70_000), beside.field())]")
    assert kinds == "[True, False, False, True, True]"
    assert cell("(x * 2 + early).sum(), type(x) is np.ndarray") == "(np.float64(4900000000.0), True)"
    assert cell("x").startswith("array([0.0000e+00, 1.0000e+00")


def test_libraries_get_ndarrays_whichever_cell_named_them(cell):
    cell("import scipy.ndimage, scipy.optimize\nu = np.ones((300, 300))")
    assert cell("def smooth(a, output): output[:] = 0\ndef step(a): smooth(a, output=a)\nstep(u + 1)") == ""
    cell("smooth = scipy.ndimage.laplace")
    assert (
        cell("u[5, 5] = 2; out = u * 0\nscipy.ndimage.laplace(u, output=out)\nprint(out[5, 5], (out != 0).sum())")
        == "-4.0 5"
    )
    assert cell("v = u * 0 + 3; step(v); print(type(v).__name__, v[0, 0] != 3)") == "ndarray True"


def test_errors_timers_and_a_reset_work_as_ever(cell):
    assert "out of bounds" in cell("np.ones(70_000)[70_000]")
    assert cell("%time isinstance(np.ones(70_000), vk.VkArray)").endswith("True")
    assert "per loop" in cell("%timeit -n 2 -r 1 np.ones(70_000).sum()")
    cell("%reset_selective -f vkarray_")
    assert cell("type(np.ones(70_000)).__name__") == "'ndarray'"


def test_a_cell_can_be_profiled(cell):
    shown = cell("%%vkarray_profile\ny = np.ones(70_000)\nz = np.exp(y)\nprint('done')")
    assert shown.startswith("done")
    assert re.search(r":2 +[\d.,]+ +1 .* z = np.exp\(y\)", shown), shown
    assert "takes no arguments" in cell("%%vkarray_profile -x\npass")
