"""SciPy's signatures, and the way of all other names to the fallback door."""

import importlib.util
import pickle

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
from support import assert_same, run_python

import vkarray as vk
from tools.coverage import scipy_page
from vkarray.scipy import interpolate, ndimage, signal


@pytest.mark.parametrize("module", scipy_page.MODULES)
def test_signatures_are_scipys_and_functions_pickle(module):
    for name, (ours, theirs) in scipy_page.served(module).items():
        assert not scipy_page.misplaced(ours, theirs), name
        assert pickle.loads(pickle.dumps(ours)) is ours


def test_the_table_of_coverage_is_up_to_date():
    page, fresh = scipy_page.PAGE.read_text(), scipy_page.render()
    if f"SciPy {scipy.__version__.rpartition('.')[0]} " in page:
        assert page == fresh, "run `python -m tools.coverage`"
    assert page.count("| `") == fresh.count("| `")


def test_other_names_and_dtypes_go_through_the_door(monkeypatch):
    x = np.arange(6.0)
    calls = {
        "scipy.ndimage.fourier_gaussian": lambda s, x: s.ndimage.fourier_gaussian(x, 1),
        "scipy.integrate.cumulative_simpson": lambda s, x: s.integrate.cumulative_simpson(x),
    }
    for name, call in calls.items():
        with pytest.raises(vk.FallbackError, match=name):
            call(vk.scipy, vk.asarray(x))
    with pytest.raises(vk.FallbackError, match="object"):
        signal.lfilter([1], [1], x.astype(object))
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    with vk.profile() as profile:
        for call in calls.values():
            assert_same(call(vk.scipy, vk.asarray(x)), call(scipy, x))
    assert profile.fallbacks == [*calls]
    assert isinstance(interpolate.CubicSpline(x, vk.asarray(x)), interpolate.CubicSpline)
    assert not hasattr(ndimage, "no_such_filter")


def test_modules_without_kernels_are_imported_as_scipys_are(monkeypatch):
    from vkarray.scipy.optimize import nnls
    from vkarray.scipy.signal.windows import hann

    from vkarray.scipy import constants, sparse

    assert hann is signal.windows.hann is scipy.signal.windows.hann and constants.c == 299_792_458
    assert not importlib.util.find_spec("vkarray.scipy.no_such_module")
    with pytest.raises(vk.FallbackError, match="nnls"):
        nnls(vk.eye(2), vk.ones(2))
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    assert sparse.csgraph.connected_components(sparse.eye(3))[0] == 3


def test_sparse_factors_take_and_give_arrays_of_the_device(monkeypatch):
    from vkarray.scipy.sparse import eye, linalg

    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    A = 2 * eye(3, format="csc")
    factors = linalg.splu(A)
    for solve in factors.solve, linalg.factorized(A), linalg.LinearOperator(A.shape, linalg.spilu(A).solve):
        assert_same(solve(vk.ones(3)), np.full(3, 0.5))
    assert_same((factors.L @ factors.U).toarray(), 2 * np.eye(3))


def test_filter_design_is_scipys_own():
    assert signal.butter is scipy.signal.butter and signal.get_window is scipy.signal.get_window


def test_scipy_is_needed_only_for_what_is_left_to_it():
    said = run_python("""
        import sys
        sys.modules["scipy"] = None
        import importlib, vkarray as vk
        for name in [*vk.scipy.__all__, "sparse.linalg"]:
            importlib.import_module(f"vkarray.scipy.{name}")
        print(vk.scipy.ndimage.laplace(vk.arange(3.0)))
        try:
            vk.scipy.signal.butter(2, 0.1)
        except ImportError as error:
            print(error)
    """).stdout
    assert said == "[ 1.  0. -1.]\nvkarray leaves signal.butter to SciPy here, which is not installed\n"
