"""A result has the same bits whenever it is computed, and whatever it is fused with; and kernels stay short."""

import numpy as np
import pytest
from support import agree, assert_same, sample, upload

import vkarray as vk
from vkarray import thresholds
from vkarray.device import disk_cache

# Each makes an operand that a reduction can fuse, with loads that lie otherwise than its own elements would.
OPERANDS = {
    "rolled": lambda a: np.roll(a, 1, -1) + a,
    "broadcast": lambda a: a[..., :1] * a[:1],
    "reversed and shifted": lambda a: a[::-1, ..., 1:] - a[..., :-1],
    "narrow loads": lambda a: a.real.astype("f2").astype(a.dtype) * (a.real > 0),
    "generated": lambda a: np.sin(vk.arange(a.size, dtype=a.dtype)).reshape(a.shape),
}


def bits(*arrays):
    vk.evaluate(*arrays)
    return [np.asarray(x).tobytes() for x in arrays]


@pytest.mark.parametrize("operand", OPERANDS)
@pytest.mark.parametrize(("dtype", "shape"), [("f8", (300, 404)), ("f8", (3, 70_001)), ("f4", (9, 6, 41, 23))])
def test_a_sum_has_the_same_bits_fused_and_stored(operand, dtype, shape, tuning):
    a = upload(sample(dtype, shape), "texture" if len(shape) > 2 else "buffer")
    stored = OPERANDS[operand](a)
    vk.evaluate(stored)
    for axis in (None, 0, -1):
        assert bits(OPERANDS[operand](a).sum(axis)) == bits(stored.sum(axis)), axis


@pytest.mark.parametrize("shape", [(50, 2000), (4, 8, 30, 40)])
def test_neither_siblings_nor_consumers_nor_held_operands_change_a_sum(shape, storage, tuning):
    a = upload(sample("f8", shape), storage)
    alone = bits((a * 3).sum(1))
    held = a * 3
    assert bits(held.sum(1), held.max(1), held.astype("f4").sum(1), np.exp(held).sum(1))[:1] == alone
    consumer = upload(np.zeros(held.sum(1).shape), "texture")
    assert bits((a * 3).sum(1) + consumer) == alone


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_the_sign_of_an_extreme_zero_never_depends_on_the_order(dtype):
    zeros = vk.asarray(np.where(sample("?", (7, 5000)), 0.0, -0.0).astype(dtype))
    for x in zeros, zeros[:, ::-1], np.roll(zeros, 3, 1):
        assert_same([x.max(1), np.fmin.reduce(x, 1)], [np.zeros(7, dtype), -np.zeros(7, dtype)])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_zero_that_a_real_number_gains_as_a_complex_one_counts_like_any_other(dtype, tuning):
    def results(stored):
        z = (vk.asarray(np.eye(7, 9, dtype=dtype)) / -7).astype(np.result_type(dtype, 1j))
        if stored:
            vk.evaluate(z)
        return [np.asarray(x).tobytes() for x in (np.fft.fft(z, axis=0, norm="ortho"), z.imag * -2, z * complex(-2, 0))]

    assert results(stored=False) == results(stored=True)


def test_loops_within_a_long_sum_all_run():
    """Each remainder takes tens of iterations, and some drivers end a thread's loops early."""
    agree(lambda a: sum(a % (3 + i) for i in range(8)).sum(1), np.abs(sample("f8", (2, 40_000))) * 1e300, close=4)


@pytest.mark.parametrize(("shape", "repeats"), [((50,), 160), ((4, 5, 5), 40)])
def test_a_long_chain_is_cut_into_a_few_short_kernels(shape, repeats, storage, monkeypatch):
    def chain(x):
        for _ in range(repeats):
            x = np.cos(x)
        return x

    modules, store = [], disk_cache.store
    monkeypatch.setattr(disk_cache, "store", lambda key, code: (modules.append(len(code)), store(key, code)))
    agree(chain, sample("f8", shape), storage=storage, close=1)
    assert len(modules) <= 6
    assert max(modules, default=0) < 30 * thresholds.KERNEL_LENGTH  # An instruction takes about 22 bytes.
