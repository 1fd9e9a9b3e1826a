"""Sorting, searching, and the set functions that rest on them."""

import numpy as np
import pytest
from support import DTYPES, agree, assert_same, sample

import vkarray as vk

SUBNORMALS = np.array([3e-45, 0, -1e-45, 1e-45, -0.0, 3e-45], "f4")


@pytest.mark.parametrize("dtype", DTYPES)
def test_argsort_is_stable_with_nan_last_in_both_directions(dtype):
    a = sample(dtype, (3, 201), special=True)
    agree(lambda a: a.argsort(stable=True), a)
    reversed_order = np.argsort(-a if a.dtype.kind in "fc" else ~a, stable=True)
    assert_same(vk.argsort(vk.asarray(a), descending=True), reversed_order)


@pytest.mark.parametrize("axis", [None, 0, 1, -1, 3])
def test_sort_runs_along_any_axis_of_any_view(storage, axis):
    a = sample("f4", (3, 5, 13), special=True)
    agree(lambda a: (np.sort(a, axis, "stable"), np.argsort(a.T[::-2], axis, "stable")), a, storage=storage)


def test_sorted_copies_lie_in_memory_as_numpys_do():
    agree(lambda a: (np.sort(a.T).strides, np.argsort(a.T).strides), sample("f4", (2, 3, 4)))


def test_sort_covers_a_very_long_axis():
    agree(lambda a: np.sort(a, 0), sample("i2", (70_001, 2), special=True))


def test_a_long_argsort_takes_two_dispatches_a_byte():
    host = sample("i2", 70_001, special=True)
    a = vk.asarray(host)
    with vk.profile() as profile:
        vk.evaluate(order := np.argsort(a))
    assert profile.dispatches == 5
    assert_same(order, np.argsort(host, stable=True))


def test_indices_that_were_computed_are_used_without_a_check():
    a = vk.asarray(sample("f4", (3, 201)))
    order, places = np.argsort(a[0]), np.searchsorted(a[0, :200], a[1])
    with vk.profile() as profile:
        _ = a[1, order[::2]], np.take(a[1], places), np.bincount(np.argmin(a, 0), minlength=3)
    assert profile.downloaded == 0


@pytest.mark.parametrize(
    "program",
    [
        lambda a, order: a[:100][order],
        lambda a, order: a[np.add(order, 1, out=order)],
        lambda a, order: np.bincount(order.view("i1"), minlength=201),
        lambda a, order: a[np.searchsorted(a, np.nan, "right")],
        lambda a, order: np.bincount(order, minlength=200),
    ],
)
def test_computed_indices_are_checked_where_they_may_not_fit(program):
    agree(lambda a: program(a, np.argsort(a, stable=True)), sample("f4", 201))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,)])
def test_sorting_scalars_and_empty_arrays(shape):
    for function in (np.sort, np.argsort, lambda a: np.lexsort((a, a)), np.unique_all, lambda a: np.isin(a, a)):
        agree(function, sample("f4", shape))


def test_sorting_in_place_writes_through_a_view(storage):
    agree(lambda a: a[1:, ::2].sort(0), sample("f4", (9, 5)), storage=storage)


@pytest.mark.parametrize("keywords", [{"kind": "x"}, {"order": "x"}, {"kind": "stable", "stable": True}])
def test_sort_refuses_what_numpy_refuses(keywords):
    agree(lambda a: np.sort(a, **keywords), np.arange(3))


def test_lexsort_gives_the_last_key_the_first_say(storage):
    a = sample("i4", (3, 20, 4)) % 3
    agree(lambda a: (np.lexsort(a, 0), np.lexsort((a[0], a[1].astype("f4")))), a, storage=storage)
    agree(lambda a: np.lexsort((a, a[0])), a, storage=storage)


@pytest.mark.parametrize(("table", "needles"), [("f4", "f4"), ("f2", "f2"), ("i1", "u8"), ("c16", "f4"), ("?", "?")])
def test_searchsorted_follows_the_sort_order(table, needles):
    a, v = np.sort(sample(table, 501, special=True)), sample(needles, (4, 50), special=True)
    agree(lambda a, v: (a.searchsorted(v), a.searchsorted(v, "right"), a[:0].searchsorted(v)), a, v)


def test_searchsorted_takes_textures_scalars_and_host_tables(storage):
    v = sample("f4", (3, 4, 5))
    agree(lambda v: (np.searchsorted([-1, 0, 2.5], v.T), np.searchsorted(np.sort(v, None), 0.1)), v, storage=storage)
    agree(lambda v: np.searchsorted(v, 0), v, storage=storage)


@pytest.mark.parametrize("sorter", [[1, 2, 0], [1, 2], [1, 3, 0], [1, -1, 0], [1.0, 2, 0], [[1, 2, 0]]])
def test_a_sorter_is_checked(sorter):
    agree(lambda a, sorter: np.searchsorted(a, a, sorter=sorter), np.array([5, 1, 3]), np.array(sorter))


@pytest.mark.parametrize(
    "bins", [[], [1], [1, 1], [-1, 0, 0, 2], [2, 2, 0], [0, 1, np.nan], [np.nan, 1, 0], [0, 2, 1], [2, 0, 1], [[1]]]
)
@pytest.mark.parametrize("right", [False, True])
def test_digitize_takes_bins_in_either_direction(bins, right):
    x, bins = sample("f4", (5, 9), special=True).round(), np.array(bins, "f4")
    agree(lambda x, there: (np.digitize(x, there, right), np.digitize(x, bins, right)), x, bins)


@pytest.mark.parametrize(("dtype", "storage"), [("?", "buffer"), ("f4", "buffer"), ("f4", "texture"), ("c8", "buffer")])
@pytest.mark.parametrize("equal_nan", [True, False])
def test_unique_gives_first_indices_inverse_and_counts(storage, dtype, equal_nan):
    a = sample(dtype, (3, 5, 13), special=True)
    a = a if dtype == "?" else a.round()
    agree(lambda a: np.unique(a, True, True, True, equal_nan=equal_nan), a, storage=storage)


def test_unique_results_have_the_standards_fields():
    def program(a):
        results = np.unique_all(a), np.unique_counts(a), np.unique_inverse(a)
        return results, [result._fields for result in results], np.sort(np.unique_values(a))

    agree(program, np.array([[2, np.nan, 1], [np.nan, 2, 2]], "f4"))


@pytest.mark.parametrize(
    ("shape", "axis"), [((40, 3), 0), ((2, 40, 2), 1), ((3, 0), 0), ((0, 3), 0), ((9,), 0), ((9,), 1)]
)
def test_unique_compares_whole_slices(shape, axis):
    a = np.random.default_rng(0).choice(np.array([0, 1, np.nan], "f4"), shape, p=[0.45, 0.45, 0.1])
    agree(lambda a: np.unique(a, True, True, True, axis), a)


def test_subnormals_are_distinct_on_every_device():
    agree(lambda a: (np.unique(a, True, True, True), np.isin(a, a[:1])), SUBNORMALS)


@pytest.mark.parametrize(
    ("element", "tests", "storage"), [("f4", "f4", "texture"), ("i1", "f4", "buffer"), ("i8", "u1", "buffer")]
)
def test_isin_compares_values_across_dtypes(storage, element, tests):
    a, b = sample(element, (3, 4, 9), special=True).round(), sample(tests, (2, 4), 1, special=True).round()
    agree(lambda a, b: (np.isin(a, b), np.isin(a.T, b[0, :1], invert=True), np.isin(3, b)), a, b, storage=storage)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8", "c8"])
@pytest.mark.parametrize("length", [40, 130, 5001, 70_001])
def test_sorted_needles_are_found_however_close_they_lie(dtype, length):
    def program(a, needles):
        return [np.searchsorted(a, v, side) for v in (a, a[::97], a[::-1], needles) for side in ("left", "right")]

    agree(program, *(np.sort(sample(dtype, n, seed=n, special=True)) for n in (length, 3001)))


def test_an_unsorted_table_gives_places_within_it():
    places = np.asarray(np.searchsorted(vk.asarray(sample("f4", 9001)), vk.linspace(-5, 5, 2000, dtype="f4")))
    assert 0 <= places.min() <= places.max() <= 9001


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("?", 0, 2),
        ("i1", -128, 128),
        ("i8", -66_000, 66_000),
        ("i8", -(2**63), 9 - 2**63),
        ("u8", 2**63 - 5, 2**63 + 5),
    ],
)
def test_integers_of_a_small_range_go_through_a_table(dtype, low, high):
    def program(a):
        signed, tests = a.astype("i8"), a[:2, :4]
        members = np.isin(a.T, tests), np.isin(signed + 2**32, tests, invert=True)
        return np.unique(a), np.unique(a.T, return_inverse=True, return_counts=True), members

    agree(program, np.random.default_rng(1).integers(low, high, (3, 23_001), dtype))


def test_a_table_needs_no_wait_where_the_range_is_proved(storage):
    host = sample("i4", (4, 50, 100))
    a = vk.asarray(host, storage=storage)
    with vk.profile() as profile:
        vk.evaluate(found := np.isin(a, a[0, 0] % 7))
    assert profile.downloaded == 0 and profile.dispatches <= 5
    assert_same(found, np.isin(host, host[0, 0] % 7))


def test_a_table_tells_negative_integers_from_large_unsigned_ones():
    assert not np.isin(vk.full(20_000, 2**64 - 1, "u8"), vk.asarray([-1, 3])).any()
