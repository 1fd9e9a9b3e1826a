"""Histograms in one and more dimensions."""

import numpy as np
import pytest
from support import agree, sample

import vkarray as vk


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1"])
def test_equal_bins(dtype, storage):
    def program(a):
        return np.histogram(a), np.histogram(a[:, ::2], 200, (0.0, 2.5)), np.histogram(a, 3, (1, 1))

    agree(program, sample(dtype, (3, 7, 9)), storage=storage)


def test_elements_on_and_beside_the_edges():
    edges = np.linspace(0.1, 0.7, 5001)
    elements = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, 1)])
    agree(lambda a, bins: (np.histogram(a, 5000, (0.1, 0.7)), np.histogram(a, bins)), elements, edges)


@pytest.mark.parametrize("keywords", [{}, {"range": (-3, 3)}, {"bins": [-np.inf, 0, 0, np.inf]}, {"bins": [1]}])
def test_nan_and_infinities(keywords):
    agree(lambda a: np.histogram(a, **keywords), sample("f8", 301, special=True))


@pytest.mark.parametrize("dtype", ["f4", "i8", "c16"])
def test_weights(dtype):
    def program(a, weights):
        return np.histogram(a, 9, weights=weights), np.histogram(a, [-1, 0, 3], weights=weights)

    a = sample("f8", 301)
    agree(program, a, sample(dtype, 301, 1), close=0.5, terms=lambda _, weights: program(a, weights))


def test_density():
    def program(a, weights):
        return np.histogram(a, density=True), np.histogram(a, [-1, 0, 3], density=True, weights=weights)

    agree(program, sample("f8", 301), abs(sample("f8", 301, 1)), close=4)


def test_integer_weights_stay_exact():
    agree(lambda a, weights: np.histogram(a, [0, 1, 2], weights=weights), [0.5, 0.5, 1.5, 9], [2**60, 1, -3, 5])


@pytest.mark.parametrize("rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"])
def test_estimators(rule):
    for a in (sample("f8", 301) ** 3, np.ones(301), np.ones(0)):
        agree(lambda a: (np.histogram_bin_edges(a, rule), np.histogram_bin_edges(a, rule, (-1, 20))), a)


@pytest.mark.parametrize(
    "keywords",
    [
        {"bins": 0},
        {"bins": 2.5},
        {"bins": "best"},
        {"bins": [2, 1]},
        {"bins": [[1, 2]]},
        {"range": (2, 1)},
        {"range": (0, np.inf)},
        {"range": (1, 1 + 1e-15)},
        {"weights": [1]},
        {"bins": "auto", "weights": [1, 1, 1]},
    ],
)
def test_bad_arguments(keywords):
    agree(lambda a: np.histogram(a, **keywords), np.arange(3.0))


@pytest.mark.parametrize("shape", [(), (0,)])
def test_few_elements(shape):
    agree(lambda a: (np.histogram(a), np.histogram(a, weights=a)), sample("f8", shape))


def test_a_given_range_needs_no_download():
    a = vk.asarray(sample("f8", 301))
    with vk.profile() as profile:
        vk.evaluate(*np.histogram(a, 200, (0, 3)))
    assert profile.downloaded == 0


def test_several_dimensions(storage):
    def program(a):
        return [
            np.histogram2d(a[0], a[1]),
            np.histogram2d(a[0], a[1], [3, [0, 1, 2]], density=True),
            np.histogram2d(a[0], a[1], [0, 1, 2], weights=a[2]),
            np.histogramdd(a.T, (2, 3, 4), [(0, 1), None, (-2, 2)]),
            np.histogramdd([a[0], a[1]], 3),
        ]

    a = sample("f8", (3, 301))
    agree(program, a, storage=storage, close=0.5, terms=lambda sizes: program(np.vstack([a[:2], sizes[2]])))
    agree(lambda a: np.histogramdd(a, (2, 3)), sample("f8", (5, 3)))
