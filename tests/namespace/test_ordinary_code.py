"""The less travelled parts of NumPy that ordinary programs still use. Each program runs with both modules."""

import operator
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest
from support import agree, assert_same, leaves, sample

import vkarray as vk

TABLE = sample("f8", (3, 4))


def both(program, close=0):
    assert_same(program(vk), program(np), close=close)


class Holder:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


class Wrapping(Holder):
    def __array_wrap__(self, array, context=None, return_scalar=False):
        return [context[0].__name__, context[2], return_scalar, array]


HOLDERS = {
    "converted": lambda xp, h: [xp.array(h), xp.asarray(h, "f4"), xp.array([h, h]), xp.zeros_like(h)],
    "operands": lambda xp, h: [xp.negative(h), xp.ones(4) + h, xp.where(True, h, 0), xp.maximum.reduce(h)],
    "functions": lambda xp, h: [xp.sort(h), xp.concatenate([h, h]), xp.block([h, h]), xp.fft.fft2(h), xp.std(h)],
    "questions": lambda xp, h: [*xp.shape(h), xp.size(h), xp.iscomplexobj(h), xp.testing.assert_allclose(h, TABLE)],
    "indices": lambda xp, h: [xp.arange(5)[i := Holder(xp.array([3, 1]))], xp.take(h, i), xp.bincount(i)],
    "written": lambda xp, h: [xp.asarray(h).fill(2), h.array],
}  # fmt: skip


@pytest.mark.parametrize("name", HOLDERS)
def test_an_objects_array_may_be_on_the_device(name):
    both(lambda xp: HOLDERS[name](xp, Holder(xp.array(TABLE))), close=10)


def test_an_objects_array_is_not_transferred():
    holder = Holder(vk.asarray(TABLE))
    with vk.profile() as profile:
        vk.evaluate(vk.exp(holder) + vk.sum(holder, 0))
    assert profile.uploaded == profile.downloaded == 0


def test_ufuncs_hand_their_results_to_an_operands_array_wrap():
    def program(xp):
        w, out = Wrapping(xp.array(TABLE)), xp.zeros((3, 4))
        return [
            xp.abs(w), xp.ones(4) * w, xp.divmod(7, w), xp.abs(Wrapping(xp.array(-1))), xp.abs(w, subok=False),
            xp.abs(w, out), xp.abs(w, out=out),
        ]  # fmt: skip

    both(program, close=10)


def test_array_wrap_gives_an_array_of_its_own_kind():
    def program(xp):
        wrap = xp.ones(2).__array_wrap__
        results = [wrap(TABLE), wrap(xp.arange(3)), wrap(np.array(2), None, True), wrap(np.array(2), None, False)]
        return results, [xp.isscalar(x) for x in results], wrap(np.array(["a"])).tolist()

    both(program)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_stays_one():
    m = np.matrix([[2.0, 0], [1, 1]])
    assert {type(x) for x in (vk.add(1, m), vk.linalg.inv(m), vk.linalg.matrix_power(m, 2))} == {np.matrix}


def test_functions_become_methods_only_if_numpys_do():
    def binds(function):
        return type("K", (), {"f": function})().f is not function

    for theirs, ours in ((np, vk), (np.linalg, vk.linalg), (np.fft, vk.fft), (np.emath, vk.emath)):
        names = [name for name in theirs.__all__ if callable(getattr(theirs, name))]
        assert [name for name in names if binds(getattr(ours, name)) != binds(getattr(theirs, name))] == []

    class K:
        make = vk.array

    assert_same(K().make([1, 2]), np.array([1, 2]))
    for function in (K.make, vk.nditer, vk.frombuffer, vk.linalg.inv, vk.fft.fft):
        assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("dtype", [str, "S4", object, "m8[s]", np.longdouble, "i4,f4"])
def test_conversions_to_other_data_give_ndarrays(dtype):
    def program(xp):
        a = xp.arange(6).reshape(2, 3).T
        return [
            a.astype(dtype), xp.astype(a, dtype), a.sum().astype(dtype), a[:0].astype(dtype), xp.asarray(a, dtype),
            xp.array([a, a], dtype=dtype), xp.ascontiguousarray(a, dtype), xp.zeros_like(a, dtype),
            xp.ones_like(a, dtype=dtype), xp.full_like(a, 7, dtype), xp.full(2, a.max(), dtype),
        ]  # fmt: skip

    def described(xp):
        return [(repr(x), np.asarray(x).strides) for x in leaves(program(xp))]

    assert described(vk) == described(np)
    with pytest.raises(TypeError, match="holds numbers"):
        vk.asarray(vk.ones(2), dtype, storage="buffer")


def test_flags_compare_and_have_numpys_keys():
    def program(xp):
        a = xp.zeros((2, 3))
        flags = [x.flags for x in (a, a + 1, a.T, a[:, ::2], xp.broadcast_to(a, (2, 2, 3)))]
        keys = "C F O W A X B CA FNC FORC CONTIGUOUS FORTRAN BEHAVED CARRAY WRITEBACKIFCOPY"
        return [
            [(x == y, x != y) for x in flags for y in (*flags, np.zeros((2, 3)).flags, None)],
            [(x.num, [x[key] for key in keys.split()]) for x in flags],
        ]

    assert program(vk) == program(np)


@pytest.mark.parametrize("function", [np.percentile, np.nanpercentile, np.nanquantile])
def test_quantiles_broadcast_to_out(function, storage):
    agree(lambda a, out: function(a, 0.5, out=out), TABLE, np.zeros(1), storage=storage, close=1)
    agree(lambda a, out: function(a, 0.5, 0, out=out), TABLE, np.zeros((2, 4)), storage=storage, close=1)
    agree(lambda a, out: function(a, 0.5, 0, out=out), TABLE, np.zeros(3), storage=storage, close=1)


def test_a_fraction_as_quantile_falls_back(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    assert np.quantile(vk.arange(8), Fraction(1, 2)) == Fraction(7, 2)


@pytest.mark.parametrize("order", "KACF")
@pytest.mark.parametrize("shape", [(5,), (2, 5), (2, 3, 4)])
def test_an_array_like_another_has_numpys_order_at_any_rank(order, shape):
    def program(a):
        return [np.zeros_like(x, shape=shape, order=order).strides for x in (a, a.T, a[:1], a.T[::2])]

    agree(program, TABLE)


@pytest.mark.parametrize("number", [-1, 300, 2**63])
def test_python_integers_that_do_not_fit_go_as_in_numpy(number):
    u = np.arange(4, dtype="u1")
    agree(lambda u: np.select([u > 1], [u], number), u)
    agree(lambda u: np.choose(u % 2, [u, number]), u)
    agree(lambda u: np.choose(u, [u, *[number] * 9]), u)
    agree(lambda u: np.where(u > 1, u, number), u)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_fill_value_is_cast():
    assert vk.full_like(vk.arange(3), np.nan).dtype == vk.full(2, np.inf, int).dtype == int


@pytest.mark.parametrize("optimize", [False, True, "greedy"])
def test_optimised_einsum_sums_over_an_ellipsis(optimize):
    cube = sample("f8", (2, 3, 4))
    agree(lambda a: np.einsum("i...->i", a, optimize=optimize), cube, close=10)
    agree(lambda a, b: np.einsum("...i,...i->", a, b, optimize=optimize), cube, TABLE, close=10)


@pytest.mark.parametrize("function", [operator.concat, operator.iconcat])
def test_arrays_are_not_concatenated_by_adding(function):
    agree(function, TABLE, TABLE)
    agree(lambda a: function(a, [1]), TABLE)


FLAT_KEYS = [
    True, False, np.True_, None, ..., (), (3,), (1, 2), np.int8(-2), 1.5, "a", [1.0, 2.0], [], [True, 1], [[1], [5]],
    [True] * 12, np.arange(12) > 8, np.arange(11) > 8, TABLE > 0, np.array(4), np.array([1.0]), np.s_[::-5], 12,
]  # fmt: skip


@pytest.mark.parametrize("key", FLAT_KEYS, ids=lambda key: " ".join(repr(key).split())[:24])
def test_flat_takes_numpys_keys(key):
    def same_key(a):
        return vk.asarray(key) if isinstance(key, np.ndarray) and isinstance(a, vk.VkArray) else key

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        agree(lambda a: a.T.flat[same_key(a)], TABLE)
        for values in (9, [8, 9]):
            agree(lambda a, values=values: a.T.flat.__setitem__(same_key(a), values), TABLE)


def test_more_than_64_axes_are_refused():
    agree(lambda a: a[(None,) * 63], TABLE)
    agree(lambda a: a[np.zeros((1,) * 64, int)], TABLE)
    agree(lambda a: np.zeros((1,) * 65, like=a), TABLE)


def test_empty_records_like_a_device_array_are_refused():
    with pytest.raises(TypeError, match="not records"):
        np.empty_like(vk.ones(2), "i4,f4")


@pytest.mark.parametrize("rank", [33, 64])
def test_arrays_of_up_to_64_axes_compute(rank):
    def program(a):
        b = a * a + 1
        b[b > 20] = 0
        return b, np.where(a > 2, a, b), b.sum(3), b.cumsum(-1), a @ b.mT, np.concatenate([a, b], 5)

    agree(program, np.arange(6).reshape(1, 1, 1, 2, *[1] * (rank - 5), 3))
