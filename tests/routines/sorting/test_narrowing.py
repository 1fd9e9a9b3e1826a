"""Sorts of which only a few places are read."""

import numpy as np
import pytest
from support import agree, assert_same, sample
from tuning import tuned

import vkarray as vk
from vkarray import caches
from vkarray.kernels.common.launch import Launcher


def kernels(action):
    """The names of the kernels that are listed for it."""
    names, launch = set(), Launcher.launch

    def noted(self, body, *arguments, **options):
        names.add(body.__name__)
        launch(self, body, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Launcher, "launch", noted)
        caches.clear()
        action()
    return names


def is_selected(action):
    names = kernels(action)
    return bool(names & {"_select_in_row", "_select_in_part"}) and not names & {"_merge", "_distribute"}


def tied(dtype, shape):
    """Half are zeros of either sign, or otherwise equal."""
    a = sample(dtype, shape, special=True)
    a[..., ::2] = a[..., ::2] != a[..., ::2]
    a[..., ::6] *= a.dtype.type(-1 if a.dtype.kind in "fc" else 1)
    return a


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("f8", (3, 1501)), ("i1", (2, 1024)), ("c8", (2, 1100)), ("f4", (2, 33_001)), ("f8", (270_001,))],
)
def test_selected_places_have_the_bits_of_a_stable_sort(dtype, shape):
    host, middle = tied(dtype, shape), shape[-1] // 2
    a, order = vk.asarray(host), np.argsort(host, stable=True)
    ordered = np.take_along_axis(host, order, -1)

    def check():
        for places in slice(5), slice(-10, None), slice(middle + 40, middle, -3), middle // 3:
            assert_same(np.argsort(a)[..., places], order[..., places])
            assert np.asarray(np.sort(a)[..., places]).tobytes() == ordered[..., places].tobytes()

    with tuned():
        assert is_selected(check)


def test_a_wide_span_is_selected_in_descending_order():
    host = sample("f4", (2, 33_001), special=True)
    expected = np.argsort(-host, stable=True)[:, 3:700]
    assert is_selected(lambda: assert_same(vk.argsort(vk.asarray(host), descending=True)[:, 3:700], expected))


@pytest.mark.parametrize(
    "program",
    [
        lambda a: np.sort(np.partition(a, 5, axis=1)[:, :5], 1),
        lambda a: np.take_along_axis(a, np.argsort(a)[:, 1:6], 1).max(1),
        lambda a: np.sort(a)[[2, 0], -3:],
        lambda a: np.sort(a.T.copy(), 0)[-2:].min(0),
        lambda a: np.median(a.T.copy(), axis=0),
    ],
)
def test_readers_of_a_few_places_need_no_sort(storage, program):
    names = kernels(lambda: agree(program, sample("f8", (3, 2501)), storage=storage))
    assert "_select_in_row" in names


def test_medians_of_columns_stay_on_the_device():
    a = vk.asarray(sample("f8", (1501, 3)))
    with vk.profile() as profile:
        vk.evaluate(np.median(a, axis=0))
    assert (profile.downloaded, profile.dispatches) == (0, 4)


def test_a_slice_that_is_held_is_not_sorted_by_evaluations_or_flushes():
    host = sample("f8", (3, 1501))

    def program():
        whole = np.argpartition(vk.asarray(host), 5, axis=1)
        vk.evaluate(few := whole[:, :5])
        with vk.profile() as profile:
            vk.evaluate(few)
        assert profile.dispatches == 0
        total = few
        for _ in range(40):
            total = total + few
        assert_same(total, 41 * np.argsort(host, stable=True)[:, :5])

    with tuned(gpu=False, shrunk=["PENDING_WEIGHT", "LARGE_RESULT"]):
        assert is_selected(program)


@pytest.mark.parametrize(
    "later",
    ["pass", "a[:] = 0", "s[:, 2] = 7", "few[:] = 7", "np.add.at(few, ([0], [1]), 1)", "first = s[:, 700].tolist()"],
)
def test_the_rest_is_right_when_it_is_read_later(later):
    def program(a):
        s = np.sort(a)
        names = {"np": np, "a": a, "s": s, "few": s[:, :5], "first": s[:, :5].tolist(), "doubled": s[:, 1:4] * 2}
        exec(later, names)
        return [names[name] for name in ("first", "doubled", "few", "s")]

    agree(program, sample("f8", (3, 1501)))


@pytest.mark.parametrize(
    "read", [lambda s: s.sum(1), lambda s: s[:, [3, 900]], lambda s: s.ravel()[1499:1503], lambda s: s[:, ::700]]
)
def test_readers_that_reach_further_get_it_all(read):
    agree(lambda a: read(np.argsort(a, stable=True)), sample("f8", (3, 1501)))
