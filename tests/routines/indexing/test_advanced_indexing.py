"""Subscripts with arrays of integers and masks, and the functions that write through them."""

import operator

import numpy as np
import pytest
from support import DTYPES, agree, assert_same, sample

import vkarray as vk
from vkarray import thresholds

SHAPE = (3, 4, 5)
S = np.s_
# `i` is integers of shape (2, 3) that suit any axis, and `m` a mask of the array's shape.
KEYS = [
    lambda i, m: i,
    lambda i, m: S[:, i],
    lambda i, m: S[..., i[0]],
    lambda i, m: S[i, i[0], ::-2],
    lambda i, m: S[i, :, i],
    lambda i, m: S[1, :, i],
    lambda i, m: S[:, -1, i],
    lambda i, m: S[:, i, ..., i],
    lambda i, m: S[None, i, None, [0, 3, 3]],
    lambda i, m: S[i[0, 0, ...], 1, 2],
    lambda i, m: S[np.array(1), :],
    lambda i, m: S[[[0], [2]], (1, -1), np.array([4, 4], "u1")],
    lambda i, m: [],
    lambda i, m: S[[], [99]],
    lambda i, m: S[:0, i],
    lambda i, m: m,
    lambda i, m: m & False,
    lambda i, m: m[:, 0, 0],
    lambda i, m: S[:, m[0]],
    lambda i, m: S[m[..., 0], 1:3],
    lambda i, m: S[1, :, m[0, 0]],
    lambda i, m: S[[True, False, True], :, i[:, :1]],
    lambda i, m: True,
    lambda i, m: S[:, False],
    lambda i, m: S[m[0, 0, 0], i],
]
BAD_KEYS = [
    lambda i, m: i + 3,
    lambda i, m: S[0, i, i - 9],
    lambda i, m: S[[0, 3]],
    lambda i, m: S[:0, [4]],
    lambda i, m: S[i, 4],
    lambda i, m: S[i, i.T],
    lambda i, m: S[i, i, i, i],
    lambda i, m: S[..., i, ...],
    lambda i, m: i * 1.0,
    lambda i, m: m[0],
    lambda i, m: S[m, 0],
    lambda i, m: 1.5,
    lambda i, m: "name",
]


def inputs(dtype="i4"):
    return sample(dtype, SHAPE, special=True), np.array([[2, -1, 0], [1, -3, 2]]), sample("?", SHAPE)


@pytest.mark.parametrize("key", KEYS + BAD_KEYS)
def test_reading_matches_numpy(key, storage):
    agree(lambda a, i, m: a[key(i, m)], *inputs(), storage=storage)


@pytest.mark.parametrize("key", KEYS + BAD_KEYS)
def test_writing_matches_numpy_and_a_bad_key_writes_nothing(key, storage):
    def program(a, i, m):
        a[key(i, m)] = 7
        before = a.copy()
        shape = a[key(i, m)].shape
        a[key(i, m)] = sample("i4", shape, 1)
        return before

    agree(program, *inputs(), storage=storage)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_scattered_bit_for_bit(dtype):
    agree(lambda a, i, m: a.__setitem__(i[0], a[::-1]), *inputs(dtype))


@pytest.mark.parametrize(
    "program",
    [
        lambda a, i, m: a.T[::-1].__setitem__(S[i, 1:, i], a[0, 0, :3]),
        lambda a, i, m: (a.T[m.T], a[:, ::-1][m[..., 0]], a[..., ::2][:, m[0, :, :3]]),
        lambda a, i, m: a.T.__setitem__(m.T, a[m] * 2),
        lambda a, i, m: a.__setitem__(m[..., 0], a[0, 0]),
        lambda a, i, m: a.__setitem__(S[:, m[0]], a[:, :1, 0]),
        lambda a, i, m: a.__setitem__(m, [[1]]),
        lambda a, i, m: a.__setitem__(m, [1, 2]),
        lambda a, i, m: a.__setitem__(i, a[None, None, None, 0] * 1.5),
        lambda a, i, m: a.__setitem__(i, a[:2, :2]),
        lambda a, i, m: a.__setitem__(i, 2**40),
        lambda a, i, m: i[0].__setitem__(i[0], i[1]),
        lambda a, i, m: a.view("u2").__setitem__(S[..., i], i),
        lambda a, i, m: a.view("u4").__setitem__(m, 3),
        lambda a, i, m: np.broadcast_to(a, SHAPE).__setitem__(i, 0),
        lambda a, i, m: (a[0, 0, 0, ...][True], a[0, 0, 0, ...].__setitem__(m[0, 0, 0], 5)),
        lambda a, i, m: (a + 1, a.__setitem__(i, 0), a[i]),
        lambda a, i, m: np.put(a, i * 7, [1, 2, 3, 4]),
        lambda a, i, m: a.T.put(i * 50, i, mode="wrap"),
        lambda a, i, m: np.put(a, i * 50, 9, mode="clip"),
        lambda a, i, m: np.put(a, i * 50, 9),
        lambda a, i, m: np.put(a, 3, []),
        lambda a, i, m: np.put_along_axis(a, i.T[:, None], a[..., :2], 2),
        lambda a, i, m: np.put_along_axis(a, i.T[:, None] * 9, 0, 2),
        lambda a, i, m: np.putmask(a, m, a[0, 0, :4]),
        lambda a, i, m: np.putmask(a, m, a * 0.5),
        lambda a, i, m: np.putmask(a, m[0], 1),
        lambda a, i, m: (np.place(a, m, [1, 2, 3]), np.place(a.T, m, 5)),
        lambda a, i, m: np.place(a, m, []),
    ],
)
def test_views_values_and_put_functions_match_numpy(program, storage):
    a, i, m = inputs()
    agree(program, a // 4, i, m, storage=storage)


@pytest.mark.parametrize("dtype", ["i1", "i4"])
def test_narrow_negative_indices_count_from_the_end(dtype):
    agree(lambda a, i: (a[i], operator.setitem(a, i, i)), sample("i4", 300), np.array([-2, 5, -128], dtype))


@pytest.mark.parametrize("places", [37, 100_003])
def test_the_last_of_repeated_indices_wins(places):
    indices = np.random.default_rng(0).integers(-places, places, 300_001)
    agree(operator.setitem, np.zeros((places, 2), "i4"), indices, sample("i4", (indices.size, 2)))


def test_wide_indices_and_several_rounds_keep_the_last_too(monkeypatch):
    monkeypatch.setattr(thresholds, "NARROW_INDICES", 0)
    monkeypatch.setattr(thresholds, "RANKED_ROWS", 300)
    agree(lambda a, i: a[::-1].__setitem__(i, np.arange(1000)), np.zeros(200, "i4"), sample("i8", 1000))


def test_a_masked_fill_reads_nothing_back():
    a = vk.asarray(sample("f4", (30, 7)))
    with vk.profile() as counts:
        a[a > 0] = 0
        a[a[:, 0] < -1] = a[0]
        vk.evaluate(a)
    assert counts.downloaded == 0


def test_indices_are_checked_together_and_again_only_once_changed():
    a, i, j = vk.asarray(sample("f4", (5, 5))), vk.asarray([0, 4, 2]), vk.asarray([1, 1, -5])
    with vk.profile() as counts:
        first, second = a[i, j], a[j, i]
    assert counts.downloaded == 4 * 8
    assert_same(first, np.asarray(a)[[0, 4, 2], [1, 1, -5]])
    assert_same(second, np.asarray(a)[[1, 1, -5], [0, 4, 2]])
    i[1] = j[[0]] = 5
    for changed in (i, j):
        with pytest.raises(IndexError):
            a[changed]


@pytest.mark.parametrize("key", [np.s_[0.0:, 0.0], np.s_[0.0:, 0], np.s_[::0, 0.0], np.s_[::0, 0], np.s_[0, 1.5:]])
def test_a_key_with_a_bad_slice_raises_what_numpy_does(key):
    agree(lambda a: a[key], np.ones((3, 4)))


@pytest.mark.parametrize("key", [lambda i: (i, 1), lambda i: (i, i), lambda i: i])
def test_single_elements_are_laid_out_as_their_indices(key):
    indices = (np.arange(60).reshape(SHAPE) % 3).transpose(2, 0, 1)
    agree(lambda a, i: (a[key(i)], str(a[key(i)].strides)), sample("f8", (3, 3)), indices)


def test_a_write_through_a_boolean_view_leaves_the_other_bytes():
    def program(a):
        a.view(bool)[:, 3] = a[:, 1] > 0
        return a.view("u1")

    agree(program, sample("f8", (5, 2)))
