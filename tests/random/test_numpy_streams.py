"""A script's large draws are made on the device, and continue NumPy's own streams."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import vkarray as vk
from vkarray import caches
from vkarray.device import default_device
from vkarray.kernels.streams import mersenne
from vkarray.random.numpy_streams import drawing, layers, variates
from vkarray.run import array, draws, namespace, placement  # noqa: F401  `array` and `namespace` serve the results.

LEGACY, MODERN = np.random.RandomState, np.random.Generator
WEIGHTS = np.array([0.5, 0, 0.125, 0.375])
COMMON = {
    "random": lambda g, n: g.random(n),
    "uniform": lambda g, n: g.uniform(-2, 3.5, size=n),
    "binomial": lambda g, n: g.binomial(1, 0.3 if n % 2 else 0.8, n),
    "choice": lambda g, n: g.choice([2.5, -1, 7], n),
    "choice by weight": lambda g, n: g.choice(4, n, p=WEIGHTS),
    "~standard_normal": lambda g, n: g.standard_normal(n),
    "~lognormal": lambda g, n: g.lognormal(0.5, 0.25, n),
    "~exponential": lambda g, n: g.exponential(3, n),
}  # Those with a tilde take logarithms, and so may round differently.
CALLS = {
    LEGACY: {
        **COMMON,
        "rand": lambda g, n: g.rand(n, 2),
        "randint": lambda g, n: g.randint(-3, 4000 + n, n),
        "randint of bits": lambda g, n: g.randint(2 if n % 2 else 2**32, size=n),
    },
    MODERN: {
        **COMMON,
        "random float32": lambda g, n: g.random(n, np.float32),
        "integers": lambda g, n: g.integers(-3, 3 * 2**30 if n % 2 else 9, n, endpoint=True),
        "integers of bits": lambda g, n: g.integers(2 if n % 2 else 2**32, size=n, dtype="u4"),
    },
}


@pytest.fixture(autouse=True)
def _as_a_script(monkeypatch):
    monkeypatch.setattr(placement, "threshold", 32)
    monkeypatch.setattr(drawing, "_agrees", {})
    monkeypatch.setattr(draws.wrappers, "own_files", {__file__})


def pair(kind, seed, bits=None):
    bits = bits or (np.random.MT19937 if kind is LEGACY else np.random.PCG64)
    return draws.GENERATORS[kind](bits(seed)), kind(bits(seed))


def state(g):
    return g.get_state(legacy=False) if isinstance(g, LEGACY) else g.bit_generator.state


def check(call, ours, numpys, *, exact=True, on_device=True):
    with vk.profile() as counts:
        got = call(ours)
    expected = call(numpys)
    assert bool(counts.dispatches) == on_device and counts.downloaded < 10_000
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(got.tolist(), expected, 0 if exact else 2e-15, 0 if exact else 1e-15)
    np.testing.assert_equal(state(ours), state(numpys))
    return expected


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in CALLS for name in CALLS[kind]])
def test_numbers_and_states_are_numpys_between_draws_on_the_host(kind, name):
    for seed in range(3):
        ours, numpys = pair(kind, seed)
        for step, n in enumerate([4992, 5001, 5001, 7002]):
            check(lambda g, n=n: CALLS[kind][name](g, n), ours, numpys, exact=name[0] != "~")
            for g in ours, numpys:  # These leave odd positions, spare halves and kept normals.
                g.choice(5, seed * step), g.standard_normal(seed)
        assert pickle.loads(pickle.dumps(ours)).random() == numpys.random()


@pytest.mark.parametrize("position", [0, 1, 623, 624])
def test_any_position_in_a_round_and_any_number_of_launches(monkeypatch, position):
    monkeypatch.setattr(mersenne, "_MOST_ROUNDS", 3)
    ours, numpys = pair(LEGACY, position)
    for g in ours, numpys:
        g.set_state(("MT19937", g.get_state()[1], position))
    check(lambda g: g.randint(2**32, size=624 * 11 - position), ours, numpys)


@pytest.mark.parametrize("group_size", [128, 256])
def test_workgroups_of_either_size(monkeypatch, group_size):
    device = default_device()
    monkeypatch.setattr(device, "limits", replace(device.limits, group_size=group_size))
    caches.clear()
    for kind in CALLS:
        check(lambda g: g.random(20_000), *pair(kind, 1))
    caches.clear()


@pytest.mark.parametrize("kind", CALLS)
def test_a_long_draw_goes_in_pieces(monkeypatch, kind):
    monkeypatch.setattr(drawing, "_PIECE", 5000)
    ours, numpys = pair(kind, 2)
    for _ in range(2):
        check(lambda g: g.standard_normal((73, 137)), ours, numpys, exact=False)


def test_the_tails_of_the_ziggurats():
    assert (abs(check(lambda g: g.standard_normal(400_000), *pair(MODERN, 3), exact=False)) > 3.66).sum() > 50
    assert (check(lambda g: g.standard_exponential(400_000), *pair(MODERN, 3), exact=False) > 7.7).sum() > 50


@pytest.mark.parametrize("is_normal", [True, False])
def test_the_layers_end_where_numpys_do(is_normal):
    bits = np.random.PCG64()

    def takes_one_word(layer, mantissa):
        word = mantissa << 9 | layer if is_normal else mantissa << 11 | layer << 3
        layers.aim(bits, word)
        MODERN(bits).standard_normal() if is_normal else MODERN(bits).standard_exponential()
        return bits.state["state"]["state"] == word

    for layer, bound in enumerate(map(int, layers.layer_table(is_normal)[256:512])):
        assert not takes_one_word(layer, bound + 4) and (not bound or takes_one_word(layer, bound - 4))


@pytest.mark.parametrize("kind", CALLS)
def test_parameters_broadcast(kind):
    ours, numpys = pair(kind, 4)
    check(lambda g: g.uniform([0, 1, 2], np.float32(5), (2000, 3)), ours, numpys)
    means = ours.random(5000), numpys.random(5000)
    check(lambda g: g.normal(means[g is numpys], means[g is numpys]), ours, numpys, exact=False)
    check(lambda g: g.choice(means[g is numpys], 5000), ours, numpys)


@pytest.mark.parametrize("kind", CALLS)
def test_little_is_moved_and_a_new_size_compiles_nothing(kind):
    ours, _ = pair(kind, 5)
    # As for any array, there are kernels for whole vectors and for a ragged end. A kept normal moves the rest by one.
    for sizes in (300_000, 300_001, 300_002, 300_003, 300_003, 300_001), (310_000, 333_333, 412_347, 290_002):
        with vk.profile() as counts:
            for n in sizes:
                ours.random(n), ours.standard_normal(n), ours.choice(n, n)
    assert counts.compiles == 0 and counts.uploaded + counts.downloaded < 12 * 6000


@pytest.mark.parametrize("kind", CALLS)
def test_what_the_device_cannot_draw_is_left_to_numpy(kind):
    check(lambda g: g.random(5000), *pair(kind, 6, np.random.SFC64), on_device=False)
    ours, numpys = pair(kind, 6)
    for call in (
        lambda g: g.random(63), lambda g: g.choice(2**40, 100), lambda g: g.choice(1, 100),
        lambda g: g.choice(200, 100, replace=False), lambda g: g.binomial(2, 0.5, 100),
    ):  # fmt: skip
        check(call, ours, numpys, on_device=False)
    for call in (
        lambda g: g.normal(0, -1, 100), lambda g: g.normal([0, 1], 1, 100), lambda g: g.random(100.0),
        lambda g: g.random((-10, -10)), lambda g: g.uniform(0, np.inf, 100), lambda g: g.random(100, colour=1),
        lambda g: g.choice(2, 100, p=[0.5, 0.6]), lambda g: g.choice([], 100), lambda g: g.exponential(-0.0, 100),
    ):  # fmt: skip
        with pytest.raises(Exception) as expected:
            call(numpys)
        with pytest.raises(expected.type) as got:
            call(ours)
        assert str(got.value) == str(expected.value)
        np.testing.assert_equal(state(ours), state(numpys))


def test_too_few_attempts_leave_the_draw_to_numpy(monkeypatch):
    monkeypatch.setattr(variates, "_attempts", lambda count, chance: 3072)
    ours, numpys = pair(LEGACY, 7)
    ours.randn(), numpys.randn()
    check(lambda g: g.randn(6000), ours, numpys)


def test_a_sampler_that_numpy_no_longer_has_is_given_up(monkeypatch):
    monkeypatch.setattr(variates, "scaled_integers", variates.masked_integers)
    ours, numpys = pair(MODERN, 8)
    check(lambda g: g.integers(1000, size=5000), ours, numpys)
    check(lambda g: g.integers(1000, size=5000), ours, numpys, on_device=False)
