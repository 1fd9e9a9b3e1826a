"""`ufunc.at`, `ufunc.reduceat` and `bincount`."""

import numpy as np
import pytest
from support import DTYPES, agree, assert_same, sample

import vkarray as vk
from vkarray import thresholds


def labels(bins, count, dtype="i8"):
    return np.random.default_rng(bins).integers(0, bins, count).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_add_at_counts_every_repeat(dtype):
    agree(np.add.at, sample(dtype, 9), labels(7, 40) - 3, sample(dtype, 40, 1))


@pytest.mark.parametrize(
    ("ufunc", "dtype"),
    [(np.add, "i4"), (np.subtract, "i4"), (np.maximum, "f4"), (np.greater, "?"), (np.copysign, "f4")],
)
def test_at_keeps_order_when_many_indices_hit_few_places(ufunc, dtype):
    agree(ufunc.at, sample(dtype, 3), labels(2, 150_001), sample(dtype, 150_001, 1))


@pytest.mark.parametrize(
    "program",
    [
        lambda a, i: np.add.at(a, i, a[0]),
        lambda a, i: np.multiply.at(a.T, (i, i[::-1]), 1.5),
        lambda a, i: np.floor_divide.at(a, np.s_[::-2, i], i + 9),
        lambda a, i: np.negative.at(a, i),
        lambda a, i: np.add.at(a, a > 0, 1),
        lambda a, i: np.add.at(a, (a[:, 0] > 0, i[:, None]), 1),
        lambda a, i: (np.add.at(a, np.s_[1:], a[:-1]), np.add.at(a, (1, 2), 5), np.add.at(a, [], 5)),
        lambda a, i: np.less.at(a, i, 1),
        lambda a, i: np.add.at(a.view("u4"), i, 1),
        lambda a, i: np.add.at(a, i + 4, 1),
        lambda a, i: np.add.at(a, i, a[None]),
    ],
)
def test_at_takes_any_key_and_casts_at_each_step(program, storage):
    agree(program, sample("i4", (4, 5)), np.array([0, 3, -1, 0, 0, 2]), storage=storage)


def test_a_negative_integer_power_is_refused_with_nothing_written():
    a = vk.asarray([2, 3])
    with pytest.raises(ValueError, match="negative integer powers"):
        np.power.at(a, [0, 1], [2, -1])
    assert a.tolist() == [2, 3]


def test_float16_is_rounded_at_each_step_of_at():
    agree(np.add.at, np.zeros(2, "f2"), np.zeros(3000, int), np.ones(3000, "f2"))


@pytest.mark.parametrize(("ufunc", "dtype"), [(np.add, "f4"), (np.subtract, "i4"), (np.greater, "?")])
def test_reduceat_covers_long_ranges_that_overlap(ufunc, dtype):
    indices = np.array([0, 140_000, 5, 5, 21, 4096, 8192, 8191, 139_999, 17])
    x = sample(dtype, (140_001, 2))
    agree(ufunc.reduceat, np.floor(x * 16) / 16 if dtype == "f4" else x, indices)  # Sixteenths add up exactly.


@pytest.mark.parametrize(
    "program",
    [
        lambda a, i: [np.add.reduceat(a, i, axis) for axis in (0, 1, -1)],
        lambda a, i: np.minimum.reduceat(a.T[::-1], [0, 2]),
        lambda a, i: np.divide.reduceat(a, i, 1),
        lambda a, i: np.logical_and.reduceat(a, i),
        lambda a, i: np.add.reduceat(a, i, dtype="f2"),
        lambda a, i: np.add.reduceat(a, i, out=a),
        lambda a, i: (np.add.reduceat(a, []), np.add.reduceat(a[:, :0], i), np.add.reduceat(a, [3, 2, 3])),
        lambda a, i: np.power.reduceat(a, i),
        lambda a, i: np.add.reduceat(a, i - 1),
        lambda a, i: np.add.reduceat(a, [4]),
        lambda a, i: np.add.reduceat(a, i * 1.0),
        lambda a, i: np.add.reduceat(a, i[None]),
        lambda a, i: np.add.reduceat(a, i, None),
        lambda a, i: np.add.reduceat(a[0, 0, 0], i),
    ],
)
def test_reduceat_has_numpys_keywords_and_errors(program, storage):
    agree(program, sample("i2", (4, 6, 5)), np.array([0, 3, 1, 2], "i4"), storage=storage)


@pytest.mark.parametrize("bins", [1, 24, 100, 1024, 4097, 70_001])
def test_bincount_scales_to_any_number_of_bins(bins):
    def program(x, weights):
        return np.bincount(x), np.bincount(x, weights[:, 1], minlength=bins + (bins == 24))

    # With 33 bits each, the weights add up exactly in any order, but only in double precision.
    agree(program, labels(bins, 100_003), np.floor(sample("f8", (100_003, 3)) * 2**30) / 2**30)


def test_weighted_bincount_repeats_bit_for_bit():
    x, weights = vk.asarray(labels(24, 100_003)), vk.asarray(sample("f8", 100_003))
    assert_same(np.bincount(x, weights), np.asarray(np.bincount(x, weights)))


@pytest.mark.parametrize(
    "program",
    [
        lambda x, w: (np.bincount(x[::-3], minlength=20), np.bincount(x > 2), np.bincount(x.astype("u8"))),
        lambda x, w: (np.bincount(x, w), np.bincount(x, x), np.bincount([1, 1, 4], w[:3])),
        lambda x, w: (np.bincount(x[:0]), np.bincount(x[:0], w[:0], 3)),
        lambda x, w: np.bincount(x.astype("i4") - 1),
        lambda x, w: np.bincount(w),
        lambda x, w: np.bincount(x[None]),
        lambda x, w: np.bincount(x, w[1:]),
        lambda x, w: np.bincount(x, w * 1j),
        lambda x, w: np.bincount(x, minlength=-1),
    ],
)
def test_bincount_has_numpys_dtypes_and_errors(program, storage):
    agree(program, labels(13, 41, "u1"), sample("f4", 41, special=True), storage=storage, close=1)


def test_wide_indices_give_the_same_results(monkeypatch):
    monkeypatch.setattr(thresholds, "NARROW_INDICES", 0)

    def program(x):
        return np.bincount(x[::-1]), np.bincount(x, x[::-1]), np.add.reduceat(x[::-1], [3, 900])

    agree(program, labels(13, 1001))
