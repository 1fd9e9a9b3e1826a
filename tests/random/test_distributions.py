"""Each distribution of vkarray.random against scipy.stats. Seeds are fixed, so a pass repeats."""

import itertools
from collections import Counter

import mpmath
import numpy as np
import pytest
from scipy import stats
from shaders import run

import vkarray as vk
from vkarray.kernels.ops.random import _log_poisson

COUNT = 200_003
LEVEL = 1e-4


@pytest.fixture
def rng(request):
    return vk.random.default_rng(list(request.node.name.encode()))


def assert_frequencies(observed, chances):
    assert stats.chisquare(observed, np.sum(observed) * np.asarray(chances)).pvalue > LEVEL


def assert_follows(draws, law):
    """In cells of about equal chance, and finer ones in the tails."""
    tails = np.array([1e-4, 1e-3])
    edges = np.unique(law.ppf(np.concatenate([tails, np.linspace(0.01, 0.99, 99), 1 - tails])))
    edges = edges[(law.cdf(edges) > 0) & (law.cdf(edges) < 1)]
    draws, (least, most) = np.asarray(draws), law.support()
    assert ((draws >= least) & (draws <= most)).all()
    cells = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    assert_frequencies(cells, np.diff(law.cdf(edges), prepend=0, append=1))


LAWS = [
    ("random", (), stats.uniform()),
    ("uniform", (-2, 5), stats.uniform(-2, 7)),
    ("standard_normal", (), stats.norm()),
    ("normal", (3, 0.1), stats.norm(3, 0.1)),
    ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
    ("standard_exponential", (), stats.expon()),
    ("exponential", (3,), stats.expon(scale=3)),
    ("integers", (-3, 4), stats.randint(-3, 4)),
    ("gamma", (2.5, 3), stats.gamma(2.5, scale=3)),
    *(("standard_gamma", (a,), stats.gamma(a)) for a in (0.2, 0.999, 1, 7, 1e6)),
    *(("chisquare", (df,), stats.chi2(df)) for df in (0.1, 5)),
    *(("beta", ab, stats.beta(*ab)) for ab in [(0.5, 0.5), (0.05, 3), (2, 5), (1e4, 1e6)]),
    *(("poisson", (mean,), stats.poisson(mean)) for mean in (0.01, 1, 9.99, 10, 47.3, 1e6)),
    *(
        ("binomial", n_p, stats.binom(*n_p))
        for n_p in [(1, 0.3), (19, 0.5), (20, 0.5), (50, 0.9), (1000, 0.7), (10**12, 3e-12), (10**12, 2e-11)]
    ),
]


@pytest.mark.parametrize(("name", "parameters", "law"), LAWS, ids=[f"{name}{args}" for name, args, _ in LAWS])
def test_draws_follow_their_law(rng, name, parameters, law):
    assert_follows(getattr(rng, name)(*parameters, size=COUNT), law)
    if name.startswith(("standard", "random")):
        assert_follows(getattr(rng, name)(*parameters, size=COUNT, dtype=np.float32), law)


def test_huge_counts_are_normal(rng):
    assert_follows(rng.poisson(1e18, COUNT) - 10**18, stats.norm(0, 1e9))
    assert_follows(rng.binomial(4 * 10**18, 0.5, COUNT) - 2 * 10**18, stats.norm(0, 1e9))


def test_the_poisson_mass_is_accurate_for_small_and_huge_means():
    cases = [(count, 10.5) for count in range(60)] + [(1e12 + step * 1e6, 1e12) for step in range(-5, 6)]
    with mpmath.workdps(40):
        exact = [float(count * mpmath.log(mean) - mean - mpmath.loggamma(count + 1)) for count, mean in cases]
    got = run(_log_poisson, *np.array(cases).T)
    np.testing.assert_allclose(got[:60], exact[:60], rtol=1e-13)
    np.testing.assert_allclose(got[60:], exact[60:], rtol=1e-9)


def test_integers_are_unbiased_in_a_range_that_does_not_divide_the_bits(rng):
    draws = np.asarray(rng.integers(3 * 2**62, size=COUNT, dtype=np.uint64))
    for thirds in (draws >> 62, draws % 3):
        assert_frequencies(np.bincount(thirds.astype(int)), [1 / 3] * 3)
    assert_follows(rng.integers(-128, 127, COUNT, np.int8, endpoint=True), stats.randint(-128, 128))


def test_neighbours_and_successive_draws_are_independent(rng):
    x, y = np.asarray(rng.random(COUNT)), np.asarray(rng.random(COUNT))
    for pair in [(x, y), (x[1:], y[:-1]), (x[:-1:2], x[1::2])]:
        assert_frequencies(np.histogram2d(*pair, 10, [(0, 1)] * 2)[0].ravel(), [0.01] * 100)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_normal_variates_of_a_pair_are_independent(rng, dtype):
    x, y = np.asarray(rng.standard_normal((1 << 20, 2), dtype), "f8").T
    assert_follows(np.arctan2(y, x), stats.uniform(-np.pi, 2 * np.pi))
    assert_follows(np.hypot(x, y), stats.rayleigh())
    assert_frequencies(np.histogram2d(*stats.norm.cdf([x, y]), 16, [(0, 1)] * 2)[0].ravel(), [1 / 256] * 256)


def test_each_element_has_its_own_parameters(rng):
    means = [0.5, 300, 9, 12]
    for draws, mean in zip(np.asarray(rng.poisson(vk.asarray(means), (COUNT // 4, 4))).T, means):
        assert_follows(draws, stats.poisson(mean))


def test_degenerate_parameters_give_numpys_values(rng):
    for name, *parameters in [
        ("gamma", [0, np.inf, np.nan]),
        ("normal", [2, np.inf, 1], [0, 1, np.nan]),
        ("poisson", [0, -0.0]),
        ("binomial", [0, 7, 7, 2**62 + 1], [0.5, 0, 1, 1]),
        ("beta", [np.nan, 1], [1, np.nan]),
    ]:
        expected = getattr(np.random.default_rng(0), name)(*parameters)
        np.testing.assert_array_equal(np.asarray(getattr(rng, name)(*parameters)), expected)
    assert_frequencies(np.unique_counts(np.asarray(rng.beta(1e-300, 3e-300, COUNT))).counts, [0.75, 0.25])


def test_choice_follows_its_probabilities(rng):
    values, counts = np.unique_counts(np.asarray(rng.choice([5, 6, 7, 8, 9], COUNT, p=[0, 0.2, 0, 0.8, 0])))
    assert values.tolist() == [6, 8]
    assert_frequencies(counts, [0.2, 0.8])
    assert_follows(rng.choice(7, COUNT), stats.randint(0, 7))


def test_weighted_choice_without_replacement_draws_one_at_a_time(rng):
    p = [0.6, 0.3, 0.1, 0]
    seen = Counter(tuple(rng.choice(4, 2, False, p).tolist()) for _ in range(300))
    pairs = list(itertools.permutations(range(3), 2))
    assert set(seen) <= set(pairs)
    assert_frequencies([seen[pair] for pair in pairs], [p[i] * p[j] / (1 - p[i]) for i, j in pairs])


@pytest.mark.parametrize("population", [3000, 60_000, 10**9])
def test_choice_without_replacement_is_distinct_uniform_and_unordered(rng, population):
    draws = np.asarray(rng.choice(population, 2999, replace=False))
    assert np.unique(draws).size == 2999
    assert stats.kstest(draws / population, "uniform").pvalue > LEVEL
    assert stats.spearmanr(draws, np.arange(2999)).pvalue > LEVEL


def test_every_order_is_equally_likely(rng):
    rows = np.asarray(rng.permuted(vk.broadcast_to(vk.arange(4), (12_000, 4)), axis=1))
    assert_frequencies(np.unique(rows, axis=0, return_counts=True)[1], [1 / 24] * 24)
    order = np.asarray(rng.permutation(70_001))
    np.testing.assert_array_equal(np.sort(order), np.arange(70_001))
    assert stats.spearmanr(order, np.arange(70_001)).pvalue > LEVEL


def test_shuffle_moves_whole_slices_in_place(storage):
    order = vk.random.default_rng(0).permutation(9).tolist()
    host, items = np.arange(2 * 4 * 18, dtype="f4").reshape(2, 4, 18), list(range(9))
    x, expected = vk.asarray(host, storage=storage), host.copy()
    expected[..., ::2] = host[..., ::2][..., order]
    for target in (x, host):
        vk.random.default_rng(0).shuffle(target[..., ::2], axis=-1)
        np.testing.assert_array_equal(np.asarray(target), expected)
    vk.random.default_rng(0).shuffle(items)
    assert items == order != sorted(order)
