"""A call that is replayed from a cache, or uses what an earlier call found out, still gives NumPy's answer."""

import numpy as np
import pytest
from support import agree, sample

import vkarray as vk
from vkarray.routines.math import diff_gradient_trapezoid

NUMBERS = np.arange(6.0) - 2


def test_a_like_call_is_replayed_on_its_own_arguments(monkeypatch):
    first, second = sample("f8", (2, 3, 5))
    np.diff(vk.asarray(first))
    monkeypatch.setattr(diff_gradient_trapezoid, "as_array", lambda *_: pytest.fail("the routine ran again"))
    agree(np.diff, second)


@pytest.mark.parametrize(
    ("program", "dtype", "arguments"),
    [
        (lambda a, x: a + x, "i1", [1, 127, 128, True, 1.5, np.int16(300), -3]),
        (lambda a, x: a < x, "i1", [1, 300, -(2**70), 0]),
        (lambda a, x: a * x, "f4", [1.5, -0.0, 1e300, 2, 2**200, np.float64(0.1)]),
        (lambda a, x: a**x, "i8", [2, 3, -1, 0]),
        (lambda a, x: np.where(a > 0, x, a), "f8", [0.0, -0.0, np.nan, 1, True]),
        (lambda a, x: np.full_like(a, x), "u1", [1, 255, 1.0]),
        (lambda a, x: a.reshape(2, 3).max(x), "f8", [0, 1, (0, 1), None, 2, 0]),
        (lambda a, x: np.concatenate([a, x(a)]), "f8", [lambda a: a, np.copy, np.flip, np.negative]),
    ],
)
def test_calls_that_differ_a_little_are_told_apart(program, dtype, arguments, storage):
    for x in arguments * 2:
        agree(lambda a, x=x: program(a, x), NUMBERS.astype(dtype), storage=storage)


def test_replayed_views_alias_and_replayed_copies_do_not(storage):
    def program(a):
        view, copy = a.reshape(2, 3), a.reshape(2, 3).T.ravel()
        view[0] = 7
        copy += 1
        return view, copy

    for _ in range(2):
        agree(program, NUMBERS, storage=storage)


def test_a_replayed_view_is_as_writeable_as_its_array():
    a = vk.asarray(NUMBERS)
    for allowed in (True, False, True, False):
        a.flags.writeable = allowed
        assert a.reshape(2, 3).flags.writeable is allowed


def test_a_call_with_an_output_writes_every_time(storage):
    agree(lambda a: [np.add(a, 1, out=a) is a for _ in range(3)], NUMBERS, storage=storage)


@pytest.mark.parametrize(
    "write",
    [lambda a: a.fill(9), lambda a: a.put([2], 9), lambda a: a[2:3].fill(9), lambda a: np.add.at(a, [2, 2], 1)],
)
def test_reads_of_single_elements_see_later_writes(write, storage):
    agree(lambda a: ([float(x) for x in a], write(a), [float(x) for x in a]), NUMBERS, storage=storage)


@pytest.mark.parametrize("indices", [np.argsort, np.flatnonzero, lambda a: (a + 2).astype(int)])
def test_indices_are_checked_again_after_a_write_or_on_a_shorter_axis(indices, storage):
    def written(a):
        i = indices(a)
        a[i]
        i[0] = 6
        return a[i]

    agree(written, NUMBERS, storage=storage)
    agree(lambda a: (a[i := indices(a)], a[:5][i]), NUMBERS, storage=storage)


@pytest.mark.parametrize(
    "use",
    [
        np.take,
        lambda a, i: a[i],
        lambda a, i: np.take_along_axis(a, i, 0),
        lambda a, i: np.searchsorted(a, 1, sorter=i),
    ],
)
def test_indices_that_one_function_has_checked_are_not_waited_for_by_another(use):
    a, indices = vk.asarray(NUMBERS), vk.asarray(np.arange(6))
    a.take(indices)
    with vk.profile() as profile:
        use(a, indices)
    assert profile.downloaded == 0


def test_a_mask_is_counted_again_after_a_write(storage):
    agree(lambda a, m: (a[m], a[m[::-1]], m[:2].fill(True), a[m]), NUMBERS, NUMBERS > 0, storage=storage)


def test_a_pending_copy_of_a_constant_is_safe_from_a_write_in_place():
    a = vk.zeros(10)
    kept = a.copy()
    a[3] = 1
    assert (sum(a.tolist()), sum(kept.tolist())) == (1, 0)
