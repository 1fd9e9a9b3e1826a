"""Products, sorts, scans, FFTs, scatters and factorisations are nodes, planned and launched as all others are."""

from unittest import mock

import numpy as np
import pytest
from support import agree, assert_same, sample
from tuning import tuned

import vkarray as vk
from vkarray.graph.backlog import backlog
from vkarray.kernels.common.launch import Launcher

CALLS = {
    "product": lambda a, i: a @ a.T,
    "sort": lambda a, i: np.argsort(a, 0),
    "scan": lambda a, i: np.cumsum(a, 1),
    "transform": lambda a, i: np.fft.irfft2(np.fft.rfft2(a)),
    "search": lambda a, i: np.searchsorted(np.sort(a[0]), a),
    "counts": lambda a, i: np.bincount(i % 7, a[0], 7),
    "determinant": lambda a, i: np.linalg.det(a[:, :40]),
    "scatter": lambda a, i: (b := a.copy(), b.__setitem__((0, i % 9), a[1]))[0],
    "add.at": lambda a, i: (b := a.copy(), np.add.at(b, (0, i % 9), a[1]))[0],
    "sparse add.at": lambda a, i: (b := a.ravel().copy(), np.add.at(b, i % 900, a[1]))[0],
}


def inputs():
    return sample("f8", (40, 60)), sample("i8", 60)


@pytest.mark.parametrize("name", CALLS)
def test_a_call_waits_for_nothing_and_is_planned_once(name, storage):
    given = [vk.asarray(x, storage=storage) for x in inputs()]
    with vk.profile() as counts:
        result = CALLS[name](*given)
    assert counts.downloaded == 0 and (counts.dispatches == 0 or "scatter" in name or "add.at" in name)
    vk.evaluate(result)
    with mock.patch.object(Launcher, "launch", side_effect=AssertionError("it was planned again")):
        again = np.asarray(CALLS[name](*given))
    np.testing.assert_array_equal(again, np.asarray(result))
    np.testing.assert_allclose(again, CALLS[name](*inputs()), 1e-9, 1e-9)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: np.roll(a, (1, 2), (0, 1)),
        lambda a: np.pad(a, 2, "reflect"),
        lambda a: np.diff(a, 2),
        lambda a: np.stack([a] * 20),
        lambda a: np.interp(a, a[0], a[1]),
        lambda a: a.var(1),
    ],
)
def test_a_routine_adds_one_node(call):
    a = vk.asarray(np.sort(sample("f8", (6, 50))))
    before = len(backlog.alive())
    result = call(a)
    assert len(backlog.alive()) == before + 1
    np.testing.assert_allclose(np.asarray(result), call(np.asarray(a)), 1e-13)


def dispatches(work):
    with vk.profile() as counts:
        result = work()
        vk.evaluate(result)
    return counts.dispatches, np.asarray(result)


@pytest.mark.parametrize("columns", [64, 37])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_bias_and_activation_are_computed_in_the_product(dtype, columns):
    x, w, bias = (vk.asarray(sample(dtype, shape)) for shape in ((70, 24), (24, columns), (columns,)))
    with tuned(shrunk=["WORTH_INLINING", "SMALL_PRODUCT"]):
        vk.evaluate(stored := x @ w)
        count, fused = dispatches(lambda: np.maximum(x @ w + bias, 0))
        assert count == 1
        assert_same(np.maximum(stored + bias, 0), fused)
        for consumer in (
            lambda y: y[::-1] > 1,
            lambda y: y.T * 2,
            lambda y: (y + y[0]).astype("f2"),
            lambda y: y[1:] + 1,
        ):
            assert_same(consumer(stored), dispatches(lambda: consumer(x @ w))[1])  # noqa: B023


def test_a_product_that_takes_an_epilogue_sees_its_operands_as_they_were():
    def program(x, w):
        product = x @ w
        x[0] = 7
        result = product + x[:, :1]
        del product
        return result, x

    with tuned(shrunk=["WORTH_INLINING"]):
        agree(program, sample("i4", (50, 20)), sample("i4", (20, 30)))


def test_a_multiplier_between_transforms_takes_no_kernel():
    x, k = (vk.asarray(sample("c16", (300, 512), seed)) for seed in range(2))
    with tuned(shrunk=["WORTH_INLINING"]):
        count, fused = dispatches(lambda: np.fft.ifft(k * np.fft.fft(x)))
        vk.evaluate(stored := k * np.fft.fft(x))
        assert count == 2
        assert_same(np.fft.ifft(stored), fused)


def test_a_texture_is_converted_once_for_all_its_products():
    a, w = (
        vk.asarray(sample("f4", (4, 20, 30)), storage="texture"),
        vk.asarray(sample("f4", (3, 30, 16)), storage="buffer"),
    )
    with vk.profile() as counts:
        vk.evaluate(*[(a @ each).max((1, 2)) for each in w])
    with vk.profile() as from_buffer:
        b = vk.asarray(a, storage="buffer")
        vk.evaluate(b)
        vk.evaluate(*[(b @ each).max((1, 2)) for each in w])
    assert counts.dispatches <= from_buffer.dispatches


def test_large_results_do_not_pile_up():
    x, pool = vk.asarray(sample("f4", 1 << 16)), vk.asarray(0).device.pool
    with tuned(gpu=False, shrunk=["LARGE_RESULT"]):
        before = pool.peak = vk.memory().used
        vk.evaluate(*[np.cumsum(x * i).max() for i in range(40)])
    assert vk.memory().peak - before < 9 * x.nbytes


def test_a_factorisation_leaves_its_argument_alone(storage):
    host = sample("f8", (40, 40)) + 200 * np.eye(40)
    a = vk.asarray(host, storage=storage)
    for factor in np.linalg.inv, np.linalg.qr, np.linalg.slogdet, np.linalg.cholesky, np.linalg.eigh, np.linalg.det:
        np.asarray(factor(a)[0] if factor is not np.linalg.det else factor(a))
        assert_same(a, host)


def test_a_replayed_subscript_checks_its_indices_each_time():
    a = vk.asarray(np.arange(10.0))
    for last in 3, 9, 10, -10, -11:
        for use in lambda i: a[i], lambda i: a.__setitem__(i, a[:2]), lambda i: np.add.at(a, i, a[:2]), a.take:
            indices = vk.asarray(np.array([0, last]))
            if -10 <= last < 10:
                use(indices)
            else:
                with pytest.raises(IndexError, match=f"index {last} is out of bounds"):
                    use(indices)
