"""vkarray.scipy.special, against SciPy. Error bounds are tested with the accuracy table."""

import numpy as np
import pytest
import scipy.special
from scipy_support import agree_with_scipy
from support import assert_same, sample

import vkarray as vk

EDGES = np.array([-np.inf, -12.25, -3, -2.5, -1, -0.0, 0, 0.5, 1, 2, 3, 9.5, 20, np.inf, np.nan])


def test_it_has_all_of_vkarray_special():
    assert all(getattr(vk.scipy.special, name) is getattr(vk.special, name) for name in vk.special.__all__)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", ["entr", "erfcx", "digamma", "j0", "j1", "i1", "rel_entr", "xlog1py", "betaln"])
def test_ours_and_scipys_ufuncs_both_run_on_the_device(name, dtype):
    ufunc, x = getattr(scipy.special, name), np.concatenate([EDGES, sample("f8", 18) * 3]).astype(dtype)
    operands = [x] if ufunc.nin == 1 else [x[:, None], x]
    with np.errstate(all="ignore"):
        expected = ufunc(*(x.astype("f8") for x in operands)).astype(dtype)
    # These have zeros at which terms of about this size cancel.
    terms = {"digamma": 1, "j0": 0.2, "j1": 0.2, "betaln": 20}.get(name)
    for function in (ufunc, getattr(vk.scipy.special, name)):
        assert_same(function(*map(vk.asarray, operands)), expected, close=1, terms=terms)


def test_xlog1py_takes_complex_numbers(storage):
    x, y = np.array([0, -2, 0.5j])[:, None], np.array([0.25, 3j, -2, 1e-9])
    agree_with_scipy(lambda scipy, x, y: scipy.special.xlog1py(x, y), x, y, storage=storage, close=1)
