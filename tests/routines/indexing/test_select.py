"""Selecting along an axis, adding an axis, and `any`: on textures directly, and on buffers."""

import numpy as np
import pytest
from support import DTYPES, agree, assert_same, sample

import vkarray as vk


def every_selection(x):
    return [np.take(x, i, axis) for axis, n in enumerate(x.shape) for i in sorted({0, n // 2, -1, -n})]


@pytest.mark.parametrize("channels", range(1, 10))
def test_take_along_each_axis_of_an_image_batch(channels, storage):
    agree(every_selection, sample("f4", (2, channels, 3, 5)), storage=storage)


@pytest.mark.parametrize("shape", [(7,), (3, 5), (6, 3, 5), (2, 0, 3)])
def test_take_along_each_axis_of_lower_ranks(shape, storage):
    agree(every_selection, sample("f4", shape), storage=storage)


@pytest.mark.parametrize("dtype", DTYPES)
def test_take_of_every_dtype(dtype, storage):
    agree(lambda x: np.take(x[::-1], -2, 1), sample(dtype, (2, 6, 3, 5), special=True), storage=storage)


def test_take_is_one_kernel_from_texture_to_texture():
    x = vk.asarray(sample("f4", (2, 7, 3, 5)), storage="texture")
    for axis in range(4):
        with vk.profile() as counts:
            picked = np.take(x, 1, axis)
            vk.evaluate(picked)
        assert (picked.storage, counts.dispatches, counts.downloaded) == ("texture", 1, 0)


def test_take_copies_and_a_subscript_is_a_view(storage):
    def program(x):
        copy, view = np.take(x, 1, axis=1), x[:, 1]
        x += 1
        view[0] = -7
        copy[1] = 9
        return copy, view

    agree(program, sample("i4", (2, 3, 4, 5)), storage=storage)


@pytest.mark.parametrize("index", [3, -4, [0, 3]])
def test_take_out_of_range_is_an_index_error(index, storage):
    with pytest.raises(IndexError, match="out of bounds for axis 1"):
        np.take(vk.zeros((2, 3, 4), storage=storage), index, axis=1)


@pytest.mark.parametrize("shape", [(), (5,), (3, 5), (6, 3, 5), (2, 6, 3, 5), (0,), (2, 0, 3), (2, 3, 0, 5)])
def test_expand_dims_at_every_axis(shape, storage):
    axes = range(-len(shape) - 1, len(shape) + 1)
    agree(lambda x: [np.expand_dims(x, axis) for axis in axes], sample("f4", shape), storage=storage)
    agree(lambda x: [np.expand_dims(x, axis) * 2 for axis in axes], sample("f4", shape), storage=storage)
    for axis in (axes[0] - 1, axes[-1] + 1):
        with pytest.raises(np.exceptions.AxisError):
            np.expand_dims(vk.zeros(shape, storage=storage), axis)


@pytest.mark.parametrize("shape", [(), (0, 3), (41,), (2, 6, 13, 37), (1, 3, 2, 1)])
def test_any_along_every_axis(shape, storage):
    axes = [None, *range(-len(shape), 0), *([(1, 3), (0, 2, 3)] if len(shape) == 4 else [])]
    mask = np.asarray(np.random.default_rng(0).random(shape) < 0.03)
    agree(lambda m: [np.any(m, axis, keepdims=keep) for axis in axes for keep in (False, True)], mask, storage=storage)


def test_reducing_a_large_mask_again_and_again_downloads_nothing(storage):
    host = np.random.default_rng(0).random((1, 6, 677, 677)) < 0.001
    mask = vk.asarray(host, storage=storage)
    with vk.profile() as counts:
        results = []
        for step in range(16):
            results.append(np.any(mask, axis=-1, keepdims=True) * float(step))
            vk.evaluate(results[-1])
    assert (counts.dispatches, counts.downloaded, counts.uploaded) == (16, 0, 0)
    assert_same(results, [host.any(-1, keepdims=True) * float(step) for step in range(16)])
