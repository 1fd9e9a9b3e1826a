"""Medians, quantiles and partitions."""

import numpy as np
import pytest
from support import agree, assert_same, sample

import vkarray as vk

METHODS = [
    "inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf", "hazen", "weibull",
    "linear", "median_unbiased", "normal_unbiased", "lower", "higher", "midpoint", "nearest",
]  # fmt: skip
TWENTIETHS = np.linspace(0, 1, 21)  # Among ten elements, these fall on ranks, and halfway between them.


def with_gaps(dtype="f8"):
    """Rows with no NaN, an odd number, an even number, and nothing else."""
    a = sample(dtype, (4, 10))
    a[1, 3] = a[2, 4:6] = a[3] = np.nan
    return a


@pytest.mark.parametrize("method", METHODS)
def test_every_method(method):
    agree(lambda a: np.quantile(a, TWENTIETHS, 1, method=method), with_gaps())
    agree(lambda a: np.nanquantile(a, TWENTIETHS, 1, method=method), with_gaps())
    agree(lambda a: np.percentile(a, 35, method=method), sample("i2", 10))


@pytest.mark.parametrize("dtype", ["f4", "u1"])
def test_axes_and_result_dtypes(dtype, storage):
    def program(a):
        return [
            np.median(a),
            np.median(a[:, ::-2], (2, 0), keepdims=True),
            np.percentile(a, [[1, 2], [50, 100]], (2, 0), keepdims=True),
            np.quantile(a, 0.3, 1),
            np.quantile(a, 1),
        ]

    agree(program, sample(dtype, (3, 4, 5)), storage=storage)


@pytest.mark.parametrize("dtype", ["f2", "f8", "c8"])
def test_medians_with_nan(dtype):
    agree(lambda a: (np.median(a, 1), np.nanmedian(a, 1)), with_gaps(dtype))


def test_median_of_an_odd_count_does_not_overflow():
    agree(np.median, np.full(3, np.finfo("f8").max))


def test_q_on_the_device_and_out():
    agree(lambda a, q, out: np.nanpercentile(a, q, 1, out) is out, with_gaps(), [10.0, 85.0], np.zeros((2, 4)))


@pytest.mark.parametrize("function", [np.quantile, np.nanquantile])
def test_weights(function):
    def program(a, weights):
        return function(a, TWENTIETHS, 1, method="inverted_cdf", weights=weights)

    weights = np.arange(30).reshape(3, 10) % 4
    for given in (weights, -weights, 0 * weights, weights[0, 1:]):
        agree(program, with_gaps()[:3], given)


def test_weights_along_an_axis():
    agree(lambda a: np.percentile(a, 40, 0, method="inverted_cdf", weights=[0, 1, 5]), sample("f8", (3, 10)))


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (1,)])
def test_few_elements(shape):
    for program in (np.median, lambda a: np.nanmedian(a, -1), lambda a: np.quantile(a, [0.2, 0.5], -1)):
        agree(program, sample("f8", shape))


@pytest.mark.parametrize("keywords", [{"q": 1.1}, {"q": np.nan}, {"method": "best"}, {"axis": 1}, {"weights": [1] * 3}])
def test_bad_arguments(keywords):
    agree(lambda a: np.quantile(a, **{"q": 0.5} | keywords), np.arange(3.0))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i8", "u4"])
def test_selecting_from_a_long_row(dtype, storage):
    def program(a):
        return np.nanquantile(a, np.linspace(0, 1, 14), method="lower"), np.nanmedian(a[:, ::2]), np.median(a)

    agree(program, sample(dtype, (3, 2001), special=True) + np.dtype(dtype).type(1), storage=storage)


def test_selection_tells_neighbouring_numbers_and_zeros_apart():
    for a in (
        1 + np.random.default_rng(0).permutation(3001) * 2.0**-52,
        np.full(3001, -0.0),
        np.arange(3001) * -5e-324,
    ):
        agree(lambda a: np.quantile(a[None], [[0, 0.3], [0.301, 1]], 1, method="nearest"), a)


def test_long_input_needs_neither_a_sort_nor_a_download():
    host = sample("f8", 30_001)
    a = vk.asarray(host)
    with vk.profile() as profile:
        results = np.percentile(a, [5, 50, 99]), np.median(a)
        vk.evaluate(*results)
    assert profile.downloaded == 0
    assert profile.dispatches <= 24
    assert_same(results, (np.percentile(host, [5, 50, 99]), np.median(host)))


@pytest.mark.parametrize("kth", [3, [1, -2], 10, -11, 1.5])
def test_partition(kth):
    def program(a):
        return np.partition(a, kth)[:, kth], np.take_along_axis(a, np.argpartition(a, kth), 1)[:, kth]

    agree(program, with_gaps())


def test_sort_complex():
    agree(lambda a, b: (np.sort_complex(a), np.sort_complex(b)), sample("i2", 10), sample("c8", (4, 10)))
