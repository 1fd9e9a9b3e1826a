"""The factorisations are as accurate as LAPACK's, on hard matrices too. `tools.residuals` goes on to larger ones."""

import numpy as np
import pytest
from tuning import tuned

from tools.residuals import BOUND, DTYPES, FUNCTIONS, kinds_for, ratios


def assert_within_bound(name, kinds, dtype, *shape):
    for kind in kinds:
        found = ratios(name, kind, dtype, *shape)
        assert all(ratio <= BOUND for ratio in found.values()), (kind, found)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_matrices_that_take_one_dispatch(name, dtype):
    for n in (2, 7, 16):
        assert_within_bound(name, kinds_for(name), dtype, n)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_matrices_of_several_panels(name, dtype):
    assert_within_bound(name, kinds_for(name), dtype, 75)


@pytest.mark.parametrize("name", ["solve", "cholesky", "qr"])
@pytest.mark.parametrize("shrunk", [[], ["LARGEST_UNBLOCKED", "RESIDENT_PANEL"]])
def test_matrices_of_several_blocks(name, shrunk):
    with tuned(shrunk=shrunk):
        assert_within_bound(name, ["ill-conditioned"], np.float64, 301)


@pytest.mark.parametrize("name", ["qr", "svd"])
@pytest.mark.parametrize("shape", [(75, 7), (20, 75)])
def test_rectangles(name, shape):
    assert_within_bound(name, kinds_for(name), "complex64", *shape)
