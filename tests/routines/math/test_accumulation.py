"""Totals that atomics build: `ufunc.at`, weighted counts and assignment by index, when there are many rows."""

import math

import numpy as np
import pytest
from support import agree, assert_same, sample
from tuning import tuned

import vkarray as vk


def chosen(places, count, dtype="i8"):
    return np.random.default_rng(places).integers(-places, places, count).astype(dtype)


def sixteenths(dtype, shape, seed=0):
    """They add up exactly in any order."""
    return np.round(sample(dtype, shape, seed) * 16) / 16


@pytest.mark.parametrize("places", [2, 1000, 9000, 70_001])
def test_few_places_and_many_take_four_dispatches(places):
    host = sixteenths("f8", places), chosen(places, 80_003), sixteenths("f8", 80_003, 1)
    host[1][::3] = -1
    with tuned():
        a, i, terms = map(vk.asarray, host)
        vk.evaluate(a[i])  # So that the indices have been checked.
        with vk.profile() as counts:
            np.add.at(a, i, terms)
            vk.evaluate(a)
    np.add.at(*host)
    assert_same(a, host[0])
    assert (counts.dispatches, counts.downloaded) == (4, 0)


@pytest.mark.parametrize(
    ("ufunc", "dtype"),
    [
        (np.add, "i8"), (np.subtract, "u1"), (np.add, "?"), (np.logical_and, "?"), (np.maximum, "f8"),
        (np.minimum, "f4"), (np.fmin, "f8"), (np.minimum, "i8"), (np.maximum, "i2"), (np.bitwise_and, "i1"),
        (np.bitwise_xor, "u8"),
    ],
)  # fmt: skip
def test_exact_operations(ufunc, dtype):
    a, terms = sample(dtype, 301, special=True), sample(dtype, 1001, 1, special=True)
    if a.dtype.kind == "f":  # Which zero is the greater is unspecified.
        a, terms = a + 0, terms + 0
    agree(ufunc.at, a, chosen(301, 1001), terms)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_bin_is_rounded_once_whatever_its_size(dtype):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    exponents = np.linspace(info.minexp + info.nmant + 12, info.maxexp - 8, 500).astype(int)
    i = rng.integers(0, 500, 5000)
    terms = np.ldexp(
        rng.uniform(1, 2, 5000) * rng.choice([-1, 1], 5000), exponents[i] - i % 7 * rng.integers(2, size=5000)
    )
    terms, a = terms.astype(dtype), vk.zeros(500, dtype)
    np.add.at(a, i, terms)
    assert_same(a, np.array([math.fsum(terms[i == place]) for place in range(500)], dtype))


def test_tiny_terms_add_up_beside_a_large_one():
    terms = np.r_[np.full(50_000, 3e-18), 1, np.full(50_000, -1e-18)]
    assert_same(np.bincount(vk.zeros(len(terms), int), terms), np.array([math.fsum(terms)]), close=0.05)


def test_infinities_nan_zeros_and_subnormals():
    odd = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -1.5, 1e308, -1e308, 5e-324, -3e-310, 2.3e-308]
    terms = np.stack(np.meshgrid(odd, odd), -1).ravel()
    i = np.arange(len(terms)) // 2
    agree(lambda i, terms: np.bincount(i, terms, 150), i, terms)
    terms = np.where(
        abs(terms) < 1e-300, np.copysign(0, terms), terms
    )  # A device may flush these in the last addition.
    for start in (-0.0, np.inf):
        agree(np.add.at, np.full(150, start), i, np.where(abs(terms) == 1e308, 2, terms))


@pytest.mark.parametrize(
    "program",
    [
        lambda a, i, t: np.add.at(a, i, t),
        lambda a, i, t: np.subtract.at(a[::-1].T, (slice(None), i[::-1]), t.T.real),
        lambda a, i, t: np.add.at(a.real, (i, i % 3), 0.5),
        lambda a, i, t: a.__setitem__(i, t),
        lambda a, i, t: a[::-1, 1:].__setitem__(i[::2], t[::2, :2]),
    ],
)
def test_rows_of_three(program, storage):
    agree(program, sixteenths("c8", (37, 3)), chosen(37, 701, "i1"), sixteenths("c8", (701, 3), 1), storage=storage)


@pytest.mark.parametrize(
    "shrunk", [["MOST_WINDOWS", "RANKED_ROWS", "NARROW_INDICES"], ["FEW_PLACES", "PLACES_PER_ROW"]]
)
def test_parts_wide_indices_and_sparse_targets(shrunk):
    def program(a, b, i, terms):
        np.add.at(a, i, terms)
        b[i] = terms
        return np.bincount(abs(i))

    with tuned(shrunk=shrunk):
        agree(program, sixteenths("f8", 1100), np.zeros(1100), chosen(1100, 1001), sixteenths("f8", 1001, 1))


@pytest.mark.parametrize("crowd", [0, 30_000])
def test_buckets_give_the_bits_that_atomics_do_and_give_way_to_them_when_crowded(crowd):
    def program(i, terms):
        a, b = np.zeros_like(terms), np.zeros_like(terms)
        a[i], b[i] = terms, 1
        return a, b, np.bincount(i % len(i))

    i, terms = chosen(50_001, 50_001), sample("f8", 50_001) ** 9
    i[:crowd] = 77
    totals = np.asarray(np.bincount(vk.asarray(i % len(i)), terms))
    with tuned(shrunk=["MOST_WINDOWS", "BUCKETED_TERMS", "CACHED_BYTES"]):
        agree(program, i, terms)
        assert_same(np.bincount(vk.asarray(i % len(i)), terms), totals)


def test_an_array_may_index_itself():
    agree(lambda a: (np.add.at(a, a, a), a.__setitem__(a % 7, a)), chosen(500, 500))
    agree(lambda a: a.__setitem__(a, a[::-1]), chosen(500, 500))
