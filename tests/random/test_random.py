"""The stream of vkarray.random, and NumPy's rules for its arguments and results."""

import inspect
import pickle
import subprocess

import numpy as np
import pytest
from shaders import run
from support import run_python

import vkarray as vk
from spirv import F32, F64, I64, U64, Kernel, Target
from vkarray.graph import layouts
from vkarray.kernels.ops import random as variates
from vkarray.kernels.ops.philox import Block, Source, up_to

# From tests/kat_vectors in Random123, by D. E. Shaw Research: counter, key and output.
KNOWN_ANSWERS = [
    "00000000 00000000 00000000 00000000  00000000 00000000  6627e8d5 e169c58d bc57ac4c 9b00dbd8",
    "ffffffff ffffffff ffffffff ffffffff  ffffffff ffffffff  408f276d 41c83b0e a20bc7c6 6d5451fd",
    "243f6a88 85a308d3 13198a2e 03707344  a4093822 299f31d0  d16cfe09 94fdcceb 5001e420 24126ea1",
]


def test_philox_gives_the_published_answers():
    words = np.array([[int(word, 16) for word in line.split()] for line in KNOWN_ANSWERS], "<u4")
    position, offset, key, *expected = words.view("<u8").T
    for half in (0, 1):
        got = run(lambda *x: Source(*x).block()[half], position, key, offset)  # noqa: B023
        np.testing.assert_array_equal(got, expected[half])


def philox(position, key, offset):
    """The paper's definition, on Python integers."""
    (b, a), (d, c), (key1, key0) = (divmod(x, 2**32) for x in (position, offset, key))
    for _ in range(10):
        (high0, low0), (high1, low1) = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
        a, b, c, d = high1 ^ b ^ key0, low1, high0 ^ d ^ key1, low0
        key0, key1 = (key0 + 0x9E3779B9) % 2**32, (key1 + 0xBB67AE85) % 2**32
    return a | b << 32 | c << 64 | d << 96


def test_uniform_variates_are_the_documented_bits():
    key, rng = int(np.random.SeedSequence(7).generate_state(1, np.uint64)[0]), vk.random.default_rng(7)
    blocks = [[philox(i, key, draw << 16) for i in range(99)] for draw in range(4)]
    assert rng.random(99).tolist() == [(x % 2**64 >> 11) / 2**53 for x in blocks[0]]
    assert rng.random(99, np.float32).tolist() == [(x % 2**64 >> 40) / 2**24 for x in blocks[1]]
    assert rng.uniform(0.1, 7, 99).tolist() == [0.1 + (7 - 0.1) * ((x % 2**64 >> 11) / 2**53) for x in blocks[2]]
    assert rng.integers(-5, 2**63, 99).tolist() == [(x * (2**63 + 5) >> 128) - 5 for x in blocks[3]]


def test_a_bounded_integer_uses_all_128_bits():
    edges = np.array([0, 1, 2**32 - 1, 2**32, 2**63, 2**64 - 1, 0x5555555555555555, 0x5555555555555556, 2], np.uint64)
    low, high, last = (grid.ravel() for grid in np.meshgrid(edges, edges, edges))
    got = run(lambda low, high, last: up_to(Block(low, high), last), low, high, last)
    assert (
        got.tolist() == ((high.astype(object) << 64 | low.astype(object)) * (last.astype(object) + 1) >> 128).tolist()
    )


def test_code_is_valid_and_float32_needs_no_float64():
    k = Kernel(Target(), 1, 2)
    source = [k.parameter(type, 0) for type in (I64, U64, U64)]
    calls = [(variates.uniform, 2), (variates.normal, 2), (variates.exponential, 1), (variates.gamma, 2)]
    for op, count in calls:
        op.by_kind["i"](*source, *[k.parameter(F32, 0)] * count)
    variates.integers.by_kind["i"](*source, *[source[1]] * 3)
    assert F64 not in k.module.types
    for op, count in [*calls, (variates.beta, 2), (variates.poisson, 1)]:
        op.by_kind["i"](*source, *[k.parameter(F64, 0)] * count)
    variates.binomial.by_kind["i"](*source, source[0], k.parameter(F64, 0))
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=k.encode(), check=True)


def test_draws_fuse_into_their_readers_and_upload_nothing():
    code = """
        import vkarray as vk
        rng, count = vk.random.default_rng(0), 1 << 22
        with vk.profile() as profile:
            inside = float(vk.mean(rng.random(count) ** 2 + rng.standard_normal(count) ** 2 < 1))
        assert abs(inside - 0.5572) < 0.001, inside  # The integral of erf(sqrt((1 - u**2) / 2)) over [0, 1].
        assert profile.dispatches <= 2 and profile.uploaded == 0, profile
        assert vk.memory().peak < count, vk.memory()
    """
    run_python(code)  # The peak is that of the whole process.


def test_values_depend_on_neither_order_nor_views_nor_storage(monkeypatch):
    def draws():
        rng = vk.random.default_rng(3)
        return rng.normal(size=(2, 7, 5, 9)), rng.integers(99, size=(2, 7, 5, 9), dtype="i2")

    monkeypatch.setenv("VKARRAY_STORAGE", "buffer")
    expected = [np.asarray(x) for x in draws()]
    for storage in ("buffer", "texture"):
        monkeypatch.setenv("VKARRAY_STORAGE", storage)
        for x, whole in zip(reversed(draws()), reversed(expected)):
            assert x.storage == storage
            np.testing.assert_array_equal(np.asarray(x), whole)
    part = draws()[0].T[::-2, 1] + 1
    np.testing.assert_array_equal(np.asarray(part), expected[0].T[::-2, 1] + 1)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_large_normal_draw_begins_as_a_small_one_does(dtype):
    large, small = (vk.random.default_rng(3).standard_normal(shape, dtype) for shape in ((1025, 1025), 2051))
    assert (large.shape, large.flags.c_contiguous, large.flags.writeable) == ((1025, 1025), True, True)
    np.testing.assert_array_equal(np.asarray(large).ravel()[:2051], np.asarray(small))


def test_positions_beyond_32_bits_are_distinct(monkeypatch):
    monkeypatch.setattr(layouts, "_require_possible", lambda *_: None)  # Only two of the elements are ever stored.
    key = int(np.random.SeedSequence(1).generate_state(1, np.uint64)[0])
    far = vk.random.default_rng(1).random(2**33)[5 :: 2**32].copy()
    assert far.tolist() == [(philox(i, key, 0) % 2**64 >> 11) / 2**53 for i in (5, 2**32 + 5)]


def test_narrow_integers_need_only_their_own_room():
    rng = vk.random.default_rng(1)
    first = rng.integers(-100, 100, vk.empty(0).device.limits.heap_bytes // 4, np.int8)[:99].copy()
    assert first.tolist() == vk.random.default_rng(1).integers(-100, 100, 99).tolist()


def test_seeds_and_states_repeat_a_stream():
    def first(rng):
        return tuple(rng.random(99).tolist())

    rng = vk.random.default_rng(5)
    assert vk.random.default_rng(rng) is rng
    expected = first(rng)
    assert first(vk.random.default_rng(np.random.SeedSequence(5))) == first(vk.random.RandomState(5)) == expected
    vk.random.seed(5)
    state, copy = vk.random.get_state(), pickle.loads(pickle.dumps(rng))
    assert first(vk.random) == expected
    assert first(vk.random) == first(copy) == first(rng) != expected
    vk.random.set_state(state)
    assert first(vk.random) == expected
    seeded_by_numpy = [vk.random.Generator(vk.random.PCG64(1)) for _ in range(2)]
    others = [*rng.spawn(2), vk.random.default_rng(), vk.random.default_rng(), vk.random.default_rng([5, 1])]
    assert len({expected, *map(first, others + seeded_by_numpy)}) == 7


GENERATOR_CALLS = """
    random() random(()) random(0) random((2,0,3)) random(3,'f4') random(dtype='f2') random(-1) random(2.0)
    random(out=dev([0.,0.])) random(3,out=dev([0.,0.])) random(dtype='f4',out=dev([0.,0.])) random(out=dev([0.]*4)[::2])
    uniform(1,0) uniform(0,inf) uniform(dev([0,1]),[[2],[3]]) uniform(dev([0,3]),2) uniform(dev([0,nan]),2)
    normal(0,-0.) normal(0,nan) normal(1j) normal([0,1],1,3) normal([[0],[1]],1,2) normal(dev([0,1]),1,(3,2))
    normal(0,dev([1,-1])) lognormal() lognormal(0,-1) exponential(-1) standard_exponential(2,method='inv')
    standard_normal(2,'f4') standard_gamma(-1) gamma(1,-1) chisquare(0) beta(1,0) poisson(nan) poisson(1e19) poisson()
    binomial(-1,.5) binomial(1,1.5) binomial(1,nan) binomial(2.5,.5)
    integers(5) integers(0) integers(0,0,0) integers(3,3) integers(3,3,endpoint=True) integers(1.5,4.5)
    integers(5,size=()) integers(2**63+1)
    integers(256,dtype='u1') integers(257,dtype='u1') integers(256,dtype='u1',endpoint=True) integers(-1,5,dtype='u1')
    integers(2,size=3,dtype=bool) integers(3,dtype=bool) integers(3,dtype=float) integers(0,[2**64],dtype='u8')
    integers(dev([1,2]),[[5],[6]]) integers(dev([1,5]),5) integers(dev([1,2]),2**63) integers([1,2],5,3)
    choice(5) choice(5,()) choice(0) choice(0,0) choice([],0) choice([]) choice(2.5) choice(3,4,False) choice([1.5,2])
    choice(dev([[1,2],[3,4],[5,6]]),(4,5),axis=1) choice([[1,2],[3,4]]) choice(3,0,p=[0,0,1]) choice(3,p=[0,0,1])
    choice(3,p=[1,1,1]) choice(3,p=[1,1,-1]) choice(3,p=[1,0,nan]) choice(3,p=[1,0]) choice(3,2,False,[1,0,0])
    permutation(0) permutation(-1) permutation(2.5) permutation([[1,2,3]],1) permutation([1],1)
    shuffle(dev(1)) shuffle([1,2],1) shuffle(dev([])) shuffle((1,2)) nonsense()
"""
LEGACY_CALLS = """
    rand() rand(2,3) randn() randn(0,2) randint(4,size=2) randint(1,3,2,'i1') random_sample(2) ranf() sample(2)
    uniform(1,0) normal(size=2) choice(4,2,False) choice([[1,2]]) permutation(3) seed(-1) nonsense()
"""


@pytest.mark.parametrize(
    "call",
    [f"random.default_rng(0).{call}" for call in GENERATOR_CALLS.split()]
    + [f"random.{call}" for call in LEGACY_CALLS.split()],
)
def test_shapes_dtypes_and_errors_are_numpys(call):
    def result(xp):
        return eval(call, {"random": xp.random, "dev": xp.asarray, "inf": np.inf, "nan": np.nan})

    try:
        expected = result(np)
    except Exception as error:
        with pytest.raises(type(error)):
            result(vk)
        return
    got = result(vk)
    if expected is None:
        assert got is None
    else:
        assert isinstance(got, vk.VkArray)
        assert (got.shape, got.dtype) == (np.shape(expected), np.asarray(expected).dtype)
        assert got._scalar == np.isscalar(expected)


def test_methods_have_numpys_parameters():
    for name, method in inspect.getmembers(vk.random.Generator, inspect.isfunction):
        if not name.startswith("_"):
            ours, theirs = (inspect.signature(f).parameters for f in (method, getattr(np.random.Generator, name)))
            assert [(p.name, p.default) for p in ours.values()] == [(p.name, p.default) for p in theirs.values()]


def test_out_receives_the_draw():
    out = vk.zeros((3, 33), order="F")
    assert vk.random.default_rng(0).random(out=out) is out
    assert out.tolist() == vk.random.default_rng(0).random((3, 33)).tolist()


def test_the_rest_goes_through_the_fallback_door_seeded_from_the_stream(monkeypatch):
    assert set(vk.random.__all__) == set(np.random.__all__)
    with pytest.raises(vk.FallbackError, match=r"random\.zipf"):
        vk.random.zipf(2)
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    rng, twin = vk.random.default_rng(0), vk.random.default_rng(0)
    with vk.profile() as profile:
        first, second = rng.laplace(vk.zeros(3)), rng.laplace(size=3)
        assert rng.choice(["a", "b"]) in "ab"
    assert profile.fallbacks == ["random.laplace", "random.laplace", "random.choice"]
    assert isinstance(first, vk.VkArray)
    assert twin.laplace(size=3).tolist() == first.tolist() != second.tolist()
