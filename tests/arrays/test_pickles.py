"""What a release pickled still opens: arrays, results, generators and functions, each named by its module then."""

import pickle

import numpy as np
import pytest
from support import ROOT, run_python

import vkarray as vk

# Written by 7884121: a dict of pickles, for every public function and class that it could pickle, and some objects.
STORED = ROOT / "tests" / "fixtures" / "names_7884121.pickle"
PICKLES = pickle.loads(STORED.read_bytes())
MATRIX = np.eye(3) + 1


def opened(name):
    return pickle.loads(PICKLES[name])


def test_every_stored_pickle_opens_before_vkarray_has_been_imported():
    code = f"""
    import pathlib, pickle
    stored = pickle.loads(pathlib.Path({str(STORED)!r}).read_bytes())
    print(len([pickle.loads(stored[name]) for name in sorted(stored, key=lambda name: name != "svd")]))
    """
    assert int(run_python(code).stdout.split()[-1]) == len(PICKLES) > 300


@pytest.mark.parametrize("name", ["svd", "eigh", "qr", "slogdet", "unique_all", "unique_counts", "unique_inverse"])
def test_a_stored_result_has_its_type_and_values(name):
    stored, fresh = opened(name), getattr(vk if "unique" in name else vk.linalg, name)(vk.asarray(MATRIX))
    assert type(stored) is type(fresh)
    field = {"svd": "S", "eigh": "eigenvalues", "qr": "R", "slogdet": "logabsdet"}.get(name, "values")
    np.testing.assert_allclose(np.asarray(getattr(stored, field)), np.asarray(getattr(fresh, field)), atol=1e-14)


@pytest.mark.parametrize(
    "name", ["linalg.inv", "linalg.norm", "linalg.pinv", "linalg.trace", "linalg.svdvals", "fft.fft"]
)
def test_a_stored_function_does_what_it_did(name):
    module, _, function = name.partition(".")
    result = opened(f"vkarray.{name}")(vk.asarray(MATRIX))
    np.testing.assert_allclose(np.asarray(result), getattr(getattr(np, module), function)(MATRIX), atol=1e-14)


def test_a_stored_generator_goes_on_with_its_stream():
    assert opened("generator").random(5).tolist() == vk.random.default_rng(1).random(5).tolist()
