"""Cumulative sums and products, and `ufunc.accumulate`."""

import numpy as np
import pytest
from support import DTYPES, agree, sample

import vkarray as vk


@pytest.mark.parametrize("dtype", DTYPES)
def test_cumsum_promotes_and_adds_as_numpy_does(dtype):
    agree(lambda a: np.cumsum(a, 1), sample(dtype, (3, 37, 2), special=True))


@pytest.mark.parametrize("axis", [None, 0, 1, -1, 3, (1,)])
def test_cumsum_runs_along_any_axis_of_any_view(storage, axis):
    agree(lambda a: (a.cumsum(axis), a.T[::-2, 1:].cumsum(axis)), sample("i4", (5, 7, 300)), storage=storage)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,)])
@pytest.mark.parametrize("axis", [None, 0, -1, 1])
def test_scans_of_scalars_and_empty_arrays(shape, axis):
    agree(lambda a: np.cumsum(a, axis), sample("i4", shape))
    agree(lambda a: np.add.accumulate(a, axis), sample("i4", shape))
    agree(lambda a: np.cumulative_sum(a, axis=axis, include_initial=True), sample("i4", shape))


def test_a_scan_keeps_the_order_of_axes_in_memory():
    agree(lambda a: np.cumsum(a.transpose(1, 2, 0), 1).strides, sample("i4", (2, 3, 4)))


def test_a_long_float32_sum_stays_accurate_and_repeats():
    host = np.random.default_rng(0).random(1_000_003, "f4")
    first, again = (np.asarray(np.cumsum(vk.asarray(host))) for _ in range(2))
    np.testing.assert_allclose(first, np.cumsum(host, dtype="f8"), 2e-6)
    assert first.tobytes() == again.tobytes()


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("multiply", "i1"), ("maximum", "f4"), ("minimum", "u8"), ("fmax", "f2"), ("fmin", "f8"), ("logical_and", "f4"),
        ("logical_xor", "?"), ("bitwise_or", "i2"), ("subtract", "f4"), ("less", "?"), ("less", "i4"), ("ldexp", "i4"),
    ],
)  # fmt: skip
def test_accumulate_gives_numpys_result_or_error(name, dtype):
    agree(getattr(np, name).accumulate, sample(dtype, (301, 3), special=True))


def test_accumulate_rounds_like_numpy():
    agree(np.logaddexp.accumulate, sample("f4", 1001), close=4)
    agree(np.divide.accumulate, np.arange(1, 99))


@pytest.mark.parametrize("values", [[-2, 3, 2], [2, -1]])
def test_accumulate_refuses_negative_integer_powers(values):
    agree(np.power.accumulate, np.array(values))


def test_dtype_and_out_choose_the_loop(storage):
    a, out = sample("f4", (3, 9)), np.zeros((3, 10), "i4")
    agree(lambda a: np.cumsum(a, 0, "i1"), a * 30, storage=storage)
    agree(lambda a, out: np.cumsum(a, 1, out=out[:, 1:]), a, out, storage=storage)
    agree(lambda a, out: np.cumulative_sum(a, axis=1, out=out, include_initial=True), a, out, storage=storage)
    agree(lambda a, out: np.cumsum(a, 1, out=out), a, out, storage=storage)
    agree(lambda a: np.add.accumulate(a, out=a), a, storage=storage)


def test_products_start_from_one_and_may_skip_nan(storage):
    a = sample("f4", (4, 9), special=True)
    agree(lambda a: (a.cumprod(1), np.cumulative_prod(a, axis=0, include_initial=True)), a, storage=storage)
    agree(lambda a: (np.nancumsum(a), np.nancumprod(a, 1)), a, storage=storage)
