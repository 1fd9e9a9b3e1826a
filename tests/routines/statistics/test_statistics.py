"""Averages, covariance, and reductions that leave NaN out."""

from functools import partial

import numpy as np
import pytest
from support import agree, covariance_terms, sample

SKIPPING = [np.nansum, np.nanprod, np.nanmax, np.nanmin, np.nanmean, np.nanvar, np.nanstd, np.nanargmax, np.nanargmin]


def with_gaps(dtype):
    a = sample(dtype, (3, 4, 5))
    a[0, 1, 2] = a[2, 0, 1:] = a[1, 2] = np.nan
    return a


def bound(function):
    return {"close": 0.25, "terms": True} if function in (np.nansum, np.nanmean, np.average) else {"close": 4}


@pytest.mark.parametrize("function", SKIPPING)
def test_nan_is_left_out(function, storage):
    for keywords in ({}, {"axis": -1, "keepdims": True}):
        agree(partial(function, **keywords), with_gaps("f4"), storage=storage, **bound(function))


@pytest.mark.parametrize("a", [sample("i2", 7), with_gaps("c16")[2, :, 1], np.array(2.0), np.zeros(0)])
def test_other_inputs(a):
    for function in [*SKIPPING, np.ptp, np.average]:
        agree(function, a, **bound(function))


def test_keywords_of_nan_reductions():
    def program(a, mask, out):
        return [
            np.nansum(a, 2, "f8", initial=3, where=mask),
            np.nanmax(a, 2, initial=0, where=mask),
            np.nanmean(a, 2, where=mask),
            np.nanvar(a, 2, ddof=2, where=mask),
            np.nanvar(a, 2, correction=1, mean=np.nanmean(a, 2, keepdims=True)),
            np.nanstd(a, 2, out=out) is out,
        ]

    agree(program, with_gaps("f8"), sample("?", (4, 5)), np.zeros((3, 4)), close=1, terms=True)
    agree(lambda a: np.nanmean(a, dtype=int), with_gaps("f8"))


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_average_and_ptp(dtype, storage):
    def program(a, weights):
        return [
            np.average(a, 1, returned=True),
            np.average(a, weights=weights),
            np.average(a, (2, 0), weights[:, 0].T, True, keepdims=True),
            np.ptp(a, (0, 2)),
        ]

    agree(program, sample(dtype, (3, 4, 5)), sample("u1", (3, 4, 5)), storage=storage, close=0.2, terms=True)


@pytest.mark.parametrize("keywords", [{}, {"axis": 1}, {"axis": 0}])
def test_weights_that_do_not_fit_or_cancel(keywords):
    agree(lambda a: np.average(a, weights=[1, -1], **keywords), sample("f8", (2, 3)))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_covariance(dtype):
    def program(a, weights):
        return [
            np.cov(a),
            np.cov(a[0]),
            np.cov(a.T, rowvar=False, bias=True),
            np.cov(a, a[0], ddof=2, fweights=weights, aweights=weights / 3),
            np.corrcoef(a[0], a[1]),
        ]

    given = sample(dtype, (3, 21)), sample("u1", 21)
    agree(program, *given, close=1, terms=lambda *_: [covariance_terms(c) for c in program(*given)])


@pytest.mark.parametrize(
    "keywords",
    [{"ddof": 0.5}, {"fweights": [0.5, 1, 1]}, {"aweights": [1, 1]}, {"aweights": [1, -1, 1]}, {"dtype": "f4"}],
)
def test_keywords_of_cov(keywords):
    program, a = partial(np.cov, **keywords), sample("f8", (2, 3))
    agree(program, a, close=1, terms=lambda _: covariance_terms(program(a)))


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_operations_on_sets(dtype, storage):
    def program(a, b):
        return [
            np.union1d(a, b),
            np.intersect1d(a, b),
            np.intersect1d(a, b, return_indices=True),
            np.setdiff1d(a, b),
            np.setxor1d(a, b),
        ]

    a, b = (sample(dtype, shape, special=True).round() for shape in ((5, 7), 19))
    agree(program, a + 0, b * 2 + 0, storage=storage)  # Adding zero leaves one kind of zero.
    agree(program, a + 0, b[:0], storage=storage)


@pytest.mark.parametrize("function", [np.intersect1d, np.setdiff1d, np.setxor1d])
def test_sets_that_are_known_to_be_unique(function):
    agree(lambda a, b: function(a, b, assume_unique=True), np.int16([5, 1, 9, 3]), np.int16([3, 4, 1]))
