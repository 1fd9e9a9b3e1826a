"""vkarray.special, against SciPy. Error bounds and special values are tested with the accuracy table."""

import math
import pickle
import subprocess

import numpy as np
import pytest
import scipy.special
from support import DTYPES, agree, assert_same, run_python, sample

import vkarray as vk
from spirv import F32, F64, Kernel, Target
from vkarray.kernels.ops import OPS

UNARY = ["erf", "erfc", "erfinv", "ndtr", "ndtri", "gamma", "gammaln", "expit", "logit", "i0"]
SUMS = ["logsumexp", "softmax", "log_softmax"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def special(x):
    return vk.special if isinstance(x, vk.VkArray) else scipy.special


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", UNARY)
def test_ours_and_scipys_ufuncs_both_run_on_the_device(name, dtype):
    x = sample(dtype, (7, 37), special=True) / 3
    ufunc = getattr(scipy.special, name)
    for function in (ufunc, getattr(vk.special, name)):
        # Near its zeros, SciPy's gammaln is the logarithm of a rounded number near one.
        assert_same(function(vk.asarray(x)), ufunc(x), close=1, terms=1 if name == "gammaln" else None)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_xlogy_broadcasts_and_lets_zero_win(dtype, storage):
    x, y = np.array([0, -2, 0.5], dtype)[:, None], np.array([0.25, 3, -1, np.nan], dtype)
    agree(lambda x, y: (special(x).xlogy(x, y), scipy.special.xlogy(x, y)), x, y, storage=storage, close=1)
    agree(lambda x: special(x).xlogy(x, x), np.zeros(3, dtype))


def test_result_dtypes_are_scipys():
    """For mixed operands and those narrower than float32, SciPy's own choice differs between its releases."""
    wide = [dtype for dtype in DTYPES if np.dtype(dtype).itemsize >= 4]
    assert {vk.special.erf(vk.ones(2, dtype)).dtype.name for dtype in DTYPES if dtype not in wide} == {"float64"}
    assert vk.special.xlogy(vk.ones(2, "u1"), 3).dtype == vk.special.xlog1py(vk.ones(2, "u1"), 3).dtype == np.float64
    for dtype in wide:
        host = np.ones(2, dtype)
        x = vk.asarray(host)
        for name in [*(UNARY if host.dtype.kind != "c" else []), *SUMS]:
            assert getattr(vk.special, name)(x).dtype == getattr(scipy.special, name)(host).dtype, (name, dtype)
        assert vk.special.xlogy(x, 2.0).dtype == (host * 2.0).dtype
        for other in (np.ones(2, t) for t in wide):
            assert vk.special.xlogy(x, other).dtype == np.result_type(host, other, "f4"), (dtype, other)
            assert vk.special.logsumexp(x, b=other).dtype == scipy.special.logsumexp(host, b=other).dtype


def test_ufunc_keywords(storage):
    def program(x, out):
        erf = special(x).erf
        assert erf(x[::-1], out) is out
        return erf(x, dtype="f4").astype("f8").round(3), erf(x[:0]), erf(x[0, 0]), erf(x, out=(x,))

    agree(program, sample("f8", (5, 3)), sample("f8", (5, 3), 1), storage=storage, close=1)


def test_where_and_casting(storage):
    x = sample("f8", (5, 3))
    out = vk.asarray(x, storage=storage)
    vk.special.erf(x, out=out, where=x > 0)
    assert_same(out, np.where(x > 0, scipy.special.erf(x), x), close=1)
    with pytest.raises(TypeError, match="no loop"):
        vk.special.erf(x, dtype="f4", casting="safe")


@pytest.mark.parametrize(
    "program",
    [
        lambda x: special(x).erf(),
        lambda x: special(x).erf(x, x, x),
        lambda x: special(x).erf(x, x, out=x),
        lambda x: special(x).erf(x, out=x.astype(int)),
        lambda x: special(x).erf(x, out=x[1:]),
        lambda x: special(x).erf(x, dtype=int),
        lambda x: special(x).gammaln(x * 1j),
        lambda x: special(x).logsumexp(x, axis=2),
        lambda x: special(x).softmax(x[:0]),
    ],
)
def test_mistakes_raise_what_scipy_raises(program):
    agree(program, np.ones(3))


def test_host_arguments_move_to_the_device():
    assert_same(vk.special.expit(0), np.float64(0.5))
    assert_same(vk.special.xlogy([1, 2], 1), np.zeros(2))
    assert_same(vk.special.logsumexp(3), np.float64(3))
    assert pickle.loads(pickle.dumps(vk.special.erf)) is vk.special.erf


@pytest.mark.parametrize(("dtype", "count"), [("f4", 14), ("f8", 23)])
def test_gamma_gives_every_factorial_that_the_type_holds_exactly(dtype, count):
    assert vk.special.gamma(np.arange(1, count + 1, dtype=dtype)).tolist() == [math.factorial(n) for n in range(count)]


def test_complex_erf_goes_through_the_fallback_door():
    with pytest.raises(vk.FallbackError, match="erf"):
        vk.special.erf(1j)


def test_scipy_is_not_needed():
    run_python("""
        import sys
        sys.modules["scipy"] = None
        import pytest, vkarray as vk
        assert vk.special.ndtr(0.0) == 0.5
        with pytest.raises(TypeError, match="install SciPy"):
            vk.special.ndtr(1j)
    """)


@pytest.mark.parametrize(("dtype", "axis"), [("f4", None), ("f8", -1), ("f4", (0, 2)), ("c16", 1), ("i4", 0)])
@pytest.mark.parametrize("name", SUMS)
def test_sums_of_exponentials_do_not_overflow(name, dtype, axis):
    terms = (lambda _: 1) if name == "log_softmax" else None  # The largest is the logarithm of a sum near one.
    agree(lambda x: getattr(special(x), name)(x, axis), sample(dtype, (3, 5, 21)) + 1000, close=2, terms=terms)


@pytest.mark.parametrize("name", SUMS)
def test_sums_of_exponentials_with_infinities_and_nan(name, storage):
    rows = np.array(np.meshgrid(*[[0, 1, np.inf, -np.inf, np.nan]] * 2)).reshape(2, -1).T
    agree(lambda x: getattr(special(x), name)(x, axis=1), rows, storage=storage, close=1)


@pytest.mark.parametrize("name", SUMS)
def test_long_float16_sums_are_made_in_float32(name):
    x = np.zeros(70_001, "f2")
    expected = getattr(scipy.special, name)(x.astype("f8")).astype("f2")
    assert_same(getattr(vk.special, name)(x), expected, close=0 if name == "softmax" else 1)


@pytest.mark.parametrize("return_sign", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "c8"])
def test_logsumexp_takes_weights_of_any_sign(dtype, return_sign):
    a, b = sample(dtype, (9, 1, 6)), sample(dtype, (4, 6), 1)
    a[0, 0, 0], b[:, 0] = np.nan, 0
    # The relative error of the sum, which grows as its terms cancel, is an absolute one in its logarithm and its sign.
    weighted = b[:, 1:] * np.exp(a[..., 1:])
    growth = [abs(weighted).sum(-1, keepdims=True) / abs(weighted.sum(-1, keepdims=True))] * (1 + return_sign)
    agree(lambda a, b: special(a).logsumexp(a, -1, b, True, return_sign), a, b, close=0.5, terms=lambda *_: growth)


def test_logsumexp_of_nothing_and_of_one_number():
    agree(lambda x: special(x).logsumexp(x, 0, return_sign=True), np.zeros((0, 3)))
    agree(lambda x: special(x).logsumexp(x, b=0, return_sign=True), np.ones(3))
    agree(lambda x: special(x).logsumexp(x, keepdims=True), np.array(2.5))


def test_logsumexp_keeps_the_digits_of_a_result_near_zero():
    assert float(vk.special.logsumexp([0.0, -40.0])) == pytest.approx(math.exp(-40), rel=1e-15, abs=0)


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("type", [F32, F64], ids=str)
def test_code_is_valid_and_float32_needs_no_float64(type, fused):
    k = Kernel(Target(fused_fma=fused), 1, 2)
    for name in sorted({getattr(vk.special, name).__name__ for name in vk.special.__all__} - {*SUMS}):
        OPS[name].by_kind["f"](*[k.parameter(type, 0)] * getattr(vk.special, name).nin)
    assert (F64 in k.module.types) == (type is F64)
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=k.encode(), check=True)
