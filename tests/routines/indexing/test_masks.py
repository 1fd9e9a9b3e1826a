"""Results whose size depends on the data: nonzero, compress and repeat."""

import numpy as np
import pytest
from support import agree, sample

import vkarray as vk


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (1,), (70_001,), (3, 5, 7)])
def test_nonzero_finds_every_element_in_c_order(storage, shape):
    a = sample("?", shape)
    agree(lambda a: (np.flatnonzero(a.T), np.argwhere(a), np.argwhere(a & False)), a, storage=storage)
    agree(lambda a: a.nonzero(), a, storage=storage)


def test_nan_and_subnormals_are_nonzero_but_negative_zero_is_not():
    agree(np.flatnonzero, np.array([0, -0.0, np.nan, 1e-44, complex(-0.0, 0), 1j], "c8"))


@pytest.mark.parametrize("dtype", ["?", "f4", "c16"])
def test_extract_moves_elements_of_any_width(dtype):
    agree(np.extract, sample("?", (3, 3001)), sample(dtype, (3001, 3), special=True))


@pytest.mark.parametrize("condition", [[], [0, 2], [1, 0, 1], [1, 0, 0, 0], [1, 0, 0, 1], [[1]]])
@pytest.mark.parametrize("axis", [None, 1, 3])
def test_compress_takes_conditions_of_any_length(storage, condition, axis):
    agree(lambda a: a.compress(condition, axis), sample("f4", (2, 3, 5)), storage=storage)


def test_selection_reads_back_only_its_count():
    a = vk.asarray(sample("f4", 100_000))
    with vk.profile() as profile:
        vk.evaluate(np.extract(a > 0, a))
    assert profile.downloaded == 4


def test_a_mask_is_counted_once_until_it_changes(storage):
    def program(a, mask):
        results = [a[mask], a[mask[::-1]], a[mask]]
        mask[:99] = True
        results.append(a[mask])
        mask[np.flatnonzero(mask)[::2]] = False
        return results, a[mask]

    agree(program, sample("f4", 301), sample("?", 301), storage=storage)
    a, mask = vk.asarray(sample("f4", 301)), vk.asarray(sample("?", 301))
    with vk.profile() as profile:
        _ = a[mask], (a + 1)[mask], np.flatnonzero(mask)
    assert profile.downloaded == 4


@pytest.mark.parametrize("repeats", [0, 3, -1, [2], [2, 0, 3], [0, 0, 0], [1, 2], [1, -1, 1], [[1]], np.ones(3)])
def test_repeat_takes_one_count_or_many(storage, repeats):
    agree(lambda a: a[::-1].repeat(repeats, 1), sample("f4", (2, 3, 5)), storage=storage)


@pytest.mark.parametrize("shape", [(), (0,), (70_001,)])
def test_repeat_takes_counts_from_the_device(shape):
    agree(np.repeat, sample("f4", shape), sample("u1", shape) % 4)


def test_repeat_takes_huge_counts_of_empty_rows():
    assert np.repeat(vk.zeros((2, 0)), vk.asarray([2**31 + 5, 7]), 0).shape == (2**31 + 12, 0)


def test_repeat_refuses_counts_whose_sum_wraps():
    with pytest.raises(ValueError, match="add up"):
        np.repeat(vk.arange(3), vk.asarray([2**63 - 1, 2**63 - 1, 5]))
