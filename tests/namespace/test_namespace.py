"""`import vkarray as np`. Each program takes the module, and runs once with each."""

import io
import pickle

import numpy as np
import pytest
from support import assert_same, leaves, run_python

import vkarray as vk

TABLE = "1,2.5\n3,4\n"


def test_every_public_name_resolves():
    names = {}
    exec("from vkarray import *", names)
    assert set(np.__all__) <= set(names) & set(dir(vk))
    for module in ("emath", "fft", "lib", "linalg", "random", "testing"):
        assert [name for name in getattr(np, module).__all__ if not hasattr(names[module], name)] == []


def reloaded(xp, save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return xp.load(io.BytesIO(file.getvalue()))


NUMERIC = {
    "mgrid": lambda xp: [xp.mgrid[:3, -1:1:4j], xp.mgrid[1:9:3], xp.mgrid[0:1:3j], xp.mgrid[0:1:0.3, 2:4]],
    "ogrid": lambda xp: xp.ogrid[1:4, :2, 0:1:1j],
    "r_": lambda xp: [xp.r_[xp.ones(2, "f4"), 0, 2.5], xp.r_[1:4, [7], 0:1:3j], xp.r_["0,2", [1, 2], [3, 4]], xp.r_[3]],
    "c_": lambda xp: [xp.c_[xp.eye(2), [5, 6], 1:3], xp.c_[1, 2], xp.r_["1,3,-2", [1, 2], [3, 4]]],
    "indices": lambda xp: [xp.indices((2, 3)), xp.indices((2, 3), "f4", sparse=True), xp.indices(())],
    "fromfunction": lambda xp: xp.fromfunction(lambda i, j, k: i * k + j, (2, 3), dtype=int, k=4),
    "triangles": lambda xp: [xp.triu_indices(3, 1), xp.tril_indices(2, m=4), xp.mask_indices(3, xp.triu)],
    "diagonal": lambda xp: xp.diag_indices(3),
    "like": lambda xp: [xp.zeros(2, like=xp.ones(1)), xp.eye(2, like=None)],
    "windows": lambda xp: [xp.hanning(6), xp.hamming(7), xp.blackman(5), xp.bartlett(4), xp.kaiser(5, 9)],
    "short windows": lambda xp: [xp.kaiser(0, 3), xp.hanning(1)],
    "text": lambda xp: [xp.loadtxt(io.StringIO(TABLE), delimiter=","), xp.genfromtxt(["1 x", "2 3"], unpack=True)],
    "buffers": lambda xp: [xp.frombuffer(b"abcd", "u2"), xp.fromiter(iter([1]), "i1"), xp.fromstring("1 2", sep=" ")],
    "npy": lambda xp: reloaded(xp, xp.save, xp.eye(2, 3)),
    "npz": lambda xp: [(z.files, z["arr_1"], z.f.arr_0) for z in [reloaded(xp, xp.savez_compressed, [1], xp.ones(2))]],
    "vectorize": lambda xp: xp.vectorize(lambda x, y: x if x > y else y)([1, 5], y=2),
    "stride_tricks": lambda xp: xp.lib.stride_tricks.sliding_window_view([1, 2, 3], 2),
    "emath": lambda xp: [xp.emath.sqrt([-4.0, 9]), xp.lib.scimath.sqrt([4.0])],
    "checked": lambda xp: xp.asarray_chkfinite([1.0, 2]),
    "constructed": lambda xp: xp.zeros_like(xp.ndarray((2, 3), "i2", order="F")),
    "polynomial": lambda xp: xp.polynomial.chebyshev.chebval(xp.linspace(0, 1, 3), [1, 2, 3]),
}  # fmt: skip


@pytest.mark.parametrize("name", NUMERIC)
def test_numbers_are_made_on_the_device(name):
    assert_same(NUMERIC[name](vk), NUMERIC[name](np), close=1)


def test_like_makes_numpys_own_functions_create_on_the_device():
    def program(like):
        return [
            np.array([1], like=like), np.full(2, 3, like=like), np.eye(2, like=like), np.require([1], like=like),
            np.fromfunction(np.add, (2, 2), like=like), np.loadtxt(["1 2"], like=like),
            np.frombuffer(b"a", "u1", like=like),
        ]  # fmt: skip

    assert_same(program(vk.zeros(1)), program(np.zeros(1)))


def day(text):
    return np.datetime64(text, "D")


NOT_NUMERIC = {
    "strings": lambda xp: [xp.array(["b", "a"]), xp.unique(["b", "a", "b"], return_counts=True), xp.full(2, "x")],
    "joined": lambda xp: [xp.concatenate([["a"], ["b"]]), xp.append(["a"], "c"), xp.r_[["a"], ["b"]], xp.tile("a", 2)],
    "compared": lambda xp: [xp.equal(["a"], "a"), xp.isin(["a"], ["b"]), xp.argsort(["b", "a"])],
    "chosen": lambda xp: xp.where([1, 0], "a", "b"),
    "picked": lambda xp: [xp.array(["a", "b", "c"])[key] for key in (xp.argsort([3, 1, 2]), xp.arange(3) > 0)],
    "objects": lambda xp: [xp.empty(2, object), xp.array([1, None]), xp.add.reduce([2**70, 1]), xp.sum([2**70, 1])],
    "days": lambda xp: xp.diff(xp.arange(day("2020-01"), day("2020-02"), np.timedelta64(7, "D"))),
    "years": lambda xp: xp.arange("2020", "2022", dtype="M8[Y]"),
    "records": lambda xp: [xp.zeros(2, "i4,f4"), xp.genfromtxt(["a b", "1 2", "3 4"], names=True)],
    "changed": lambda xp: [(xp.put(names, 0, "z"), names) for names in [xp.array(["a", "b"])]],
    "stored": lambda xp: reloaded(xp, xp.savez, ["a"])["arr_0"],
    "masked": lambda xp: [xp.mean(m := xp.ma.masked_greater(xp.arange(4.0), 2)), xp.sqrt(m), xp.ma.mean(xp.ones(2))],
    "matrix": lambda xp: xp.dot(xp.matrix("1 2; 3 4"), xp.r_["c", 1, 2]),
    "host memory": lambda xp: xp.ndarray(2, "u1", bytearray(b"abc"), 1),
}  # fmt: skip


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("name", NOT_NUMERIC)
def test_other_data_stays_in_numpy(name):
    assert list(map(repr, leaves(NOT_NUMERIC[name](vk)))) == list(map(repr, leaves(NOT_NUMERIC[name](np))))


def test_ndarray_and_isscalar_tell_kinds_apart_as_in_numpy():
    def program(xp):
        class Tagged(xp.ndarray):
            pass

        a = xp.zeros(2)
        things = [a, a.view(xp.ndarray), a.sum(), xp.array(1), xp.array(["a"]), Tagged(2), [1], 1.5]
        return [(isinstance(x, xp.ndarray), isinstance(x, Tagged), xp.isscalar(x)) for x in things]

    assert program(vk) == program(np)
    assert issubclass(vk.VkArray, vk.ndarray)


def test_vectorize_on_device_arrays_is_a_fallback(monkeypatch):
    larger, a = vk.vectorize(max), vk.arange(4)
    with pytest.raises(vk.FallbackError, match="vectorize"):
        larger(a, 2)
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    assert_same(larger(a, 2), np.array([2, 2, 2, 3]))


@pytest.mark.parametrize("name", ["assert_equal", "assert_allclose", "assert_array_equal", "assert_almost_equal"])
def test_assertions_take_device_arrays(name):
    assertion = getattr(vk.testing, name)
    assertion(vk.arange(3), [0, 1, 2])
    with pytest.raises(AssertionError):
        assertion(vk.arange(3), vk.ones(3))


def test_nditer_reads_but_refuses_to_lose_writes():
    a, host = vk.arange(3), np.zeros(3, int)
    for x, y in vk.nditer([a, host], op_flags=[["readonly"], ["writeonly"]]):
        y[...] = x
    assert host.tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match="cannot write"):
        vk.nditer(a, op_flags=["readwrite"])


def test_functions_pickle_by_name():
    for function in (vk.sum, vk.amax, vk.empty, vk.load, vk.lib.stride_tricks.as_strided):
        assert pickle.loads(pickle.dumps(function)) is function
    assert_same(pickle.loads(pickle.dumps(vk.add))(1, 2), np.add(1, 2))


def test_linear_algebra_and_transforms_are_imported_at_their_first_use():
    code = """
    import sys, numpy as np, vkarray as vk
    late = {"vkarray.kernels.fft", "vkarray.kernels.linalg.lu"}
    assert late.isdisjoint(sys.modules)
    assert np.fft.rfft(vk.ones(4)).tolist() == [4, 0, 0]
    assert np.linalg.det(vk.eye(2) * 3) == 9
    assert late.issubset(sys.modules)
    """
    run_python(code)
