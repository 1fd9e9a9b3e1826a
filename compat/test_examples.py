"""Each example runs at a small size, prints a sensible figure and draws a picture."""

import re

import numpy as np
from matplotlib.image import imread
from running import python
from support import ROOT

import vkarray as vk

EXAMPLES = ROOT / "examples"


def run_example(script, size, folder, **environment):
    """The numbers that it prints, and its picture."""
    done = python(folder, script, size, "--out", "picture.png", **environment)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr.replace("UserWarning: vkarray found no GPU", ""), done.stderr
    picture = imread(folder / "picture.png")
    assert len(np.unique(picture.reshape(-1, 4), axis=0)) > 50
    return [float(x) for x in re.findall(r"\d+(?:\.\d+)?", done.stdout)], picture


def test_fluid_draws_what_numpy_does(tmp_path):
    on_host = tmp_path / "on_host.py"
    on_host.write_text((EXAMPLES / "fluid.py").read_text().replace("import vkarray as np", "import numpy as np"))
    (got, picture), (expected, wanted) = (run_example(x, 32, tmp_path) for x in (EXAMPLES / "fluid.py", on_host))
    assert got == expected
    np.testing.assert_allclose(picture, wanted, atol=0.02)  # Rounding can move a cell to the next colour.


def test_image_pipeline_comes_closer_to_the_original(tmp_path):
    (before, after), _ = run_example(EXAMPLES / "image_pipeline.py", 96, tmp_path)
    assert after < before / 2


def test_sklearn_digits_are_recognised(tmp_path):
    (accuracy, _), _ = run_example(EXAMPLES / "sklearn_digits.py", 1500, tmp_path)
    assert accuracy > 0.85


def test_dask_mandelbrot_has_the_known_area(tmp_path):
    (area, _), picture = run_example(EXAMPLES / "dask_mandelbrot.py", 160, tmp_path)
    assert picture.shape == (160, 160, 4)
    assert abs(area - 1.507) < 0.1


def test_as_much_water_leaves_the_rock_as_enters_it(tmp_path):
    (_, inflow, outflow), _ = run_example(EXAMPLES / "porous_flow.py", 48, tmp_path)
    assert inflow == outflow > 0.1


def test_the_demo_explains_its_times_only_without_a_gpu(tmp_path):
    done = python(tmp_path, EXAMPLES / "quickstart.py")
    assert "results: match NumPy's" in done.stdout, done.stderr
    assert ("not a GPU" in done.stdout) == vk.asarray(0).device.software
