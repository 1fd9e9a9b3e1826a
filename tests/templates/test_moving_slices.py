"""Loops whose offsets, extents and scalars change at every step."""

import gc
import sys
from unittest import mock

import numpy as np
import pytest
from oracles import templates_checked
from support import agree, assert_same, sample
from tuning import tuned

import vkarray as vk
from vkarray import caches
from vkarray.arrays import ufuncs
from vkarray.arrays.repeats import replay
from vkarray.graph.plans import lookup
from vkarray.kernels.common.launch import Launcher

N = 1100


def row_by_row(a, v, i):
    a[i] = (a[i] - v[i + 1 :] @ a[i + 1 :]) // 1000


def shrinking_block(a, v, i):
    a[i + 1 :, 1:] -= np.outer(v[i + 1 :], a[i, 1:]) % 3


def lagged(a, v, i):
    a[i, 0] = np.mean((v[i + 1 :] - v[: -i - 1]) ** 2)


def rolled(a, v, i):
    v[:] = np.roll(v, i) + np.clip(v, -i / 2, i / 3)


STEPS = [row_by_row, shrinking_block, lagged, rolled]


def inputs():
    return np.arange(N * 6).reshape(N, 6) % 7, np.arange(N) % 5


@pytest.mark.parametrize("step", STEPS)
def test_a_thousand_steps_make_few_plans(step):
    host, device = inputs(), [vk.asarray(x) for x in inputs()]
    with tuned(gpu=False), mock.patch.object(lookup, "plan", side_effect=lookup.plan) as planned:
        for i in range(1000):
            step(*host, i)
            step(*device, i)
            vk.evaluate(*device)
    assert planned.call_count < 60
    assert_same(device, list(host))


def test_moving_slices_leave_nothing_behind_but_in_the_bounded_caches():
    a, out = vk.asarray(np.arange(20_000.0)), vk.zeros(20_000)

    def blocks_after(steps):
        for i in steps:
            out[i : i + 64] = a[i + 1 : i + 65] - a[i : i + 64].max()
        vk.synchronize()
        caches.clear()
        gc.collect()
        return sys.getallocatedblocks(), vk.memory().used

    before, after = blocks_after(range(1000)), blocks_after(range(1000, 2000))
    assert after[1] == before[1]
    assert after[0] - before[0] < 500  # Less than one object a step.


def test_a_repeated_routine_is_not_run_again_for_new_sizes():
    a = vk.asarray(np.ones((400, 30)))

    def runs(sizes):
        with mock.patch.object(replay, "_rehearse", side_effect=replay._rehearse) as rehearsed:
            for n in sizes:
                a[:n].mean(0), a[:n].T @ a[:n, 0], np.diff(a[:n], axis=0), a[:n].var(), np.stack([a[:n], a[-n:]])
        return rehearsed.call_count

    with tuned():
        assert runs(range(100, 130)) > 0
        assert runs(range(130, 400)) == 0


@pytest.mark.parametrize("dtype", ["i1", "i4", "f8"])
def test_an_algorithm_is_not_listed_again_for_a_slice_that_moves(dtype):
    host = sample("i1", 3000).astype(dtype) % 5

    def steps(a, starts):
        parts = [a[i : i + 600].reshape(20, 30) for i in starts]
        return [[np.asarray(x[::-1] @ x.T), np.asarray(np.searchsorted(a[:1], x[:, ::-1]))] for x in parts]

    a = vk.asarray(host)
    with tuned(), templates_checked():
        steps(a, range(250))
        with mock.patch.object(Launcher, "launch", side_effect=AssertionError("it was listed again")):
            results = steps(a, range(250, 300))
    np.testing.assert_equal(results, steps(host, range(250, 300)))


@pytest.mark.parametrize("shift", [-1, 1])
def test_slices_that_come_to_overlap_are_not_written_in_place(storage, shift):
    def program(a):
        for i in range(60):
            target, source = (slice(i, i + 20), slice(60 - i, 80 - i))[::shift]
            a[..., target] = a[..., source] * 2 + 1

    with tuned(shrunk=["PLANS_PER_TEMPLATE", "CALLS_PER_TEMPLATE"]), templates_checked() as uses:
        agree(program, sample("i4", (5, 3, 400)), storage=storage)
    assert len(uses) > 100


def test_a_template_raises_what_the_call_would():
    a = vk.asarray(np.ones(100))
    with tuned(shrunk=["CALLS_PER_TEMPLATE"]):
        for n in range(50, 0, -1):
            assert (a[:n] + a[-n:]).shape == (n,) and a[:n].max().shape == ()
        with pytest.raises(ValueError, match="broadcast"):
            a[:20] + a[:21]
        with pytest.raises(ValueError, match="zero-size"):
            a[:0].max()


def test_sums_have_the_same_bits_from_a_template_as_from_a_plan():
    a = vk.asarray(sample("f4", (300, 700)))

    def sums():
        return np.array([float((a[i:, : 400 + i] * 0.3).sum()) for i in range(0, 200, 8)])

    with tuned(shrunk=["PLANS_PER_TEMPLATE", "CALLS_PER_TEMPLATE"]), templates_checked() as uses:
        from_templates = sums()
    with tuned(), mock.patch("vkarray.templates.lookup._template", return_value=None):
        assert_same(vk.asarray(from_templates), sums())
    assert uses


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
def test_new_numbers_take_the_short_cut_of_clip_and_where(dtype):
    host = sample(dtype, 50)
    a, numbers = vk.asarray(host), [1.5, 0.25, -0.0, np.inf, -np.inf, np.nan, 1e30]
    np.clip(a, 0.5, 1.0), np.where(a > 1, a, 2.0)
    with mock.patch.object(ufuncs, "elementwise", side_effect=AssertionError):
        results = [(np.clip(a, 0.125, x), np.where(a > 1, a, x)) for x in numbers]
    assert_same(results, [(np.clip(host, 0.125, x), np.where(host > 1, host, x)) for x in numbers])


def test_a_bound_at_the_end_of_a_dtype_is_dropped_after_other_calls_too():
    agree(lambda a: [np.clip(a, 200.5, high) for high in (100, 127, 100, 127)], sample("i1", 50))


def test_integers_that_do_not_fit_leave_the_short_cut():
    agree(lambda a: [np.clip(a, low, high) for low, high in [(1, 5), (2, 6), (-7, 300), (0, 255)]], sample("u1", 50))
