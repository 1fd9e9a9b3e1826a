"""Keywords, operands of every kind, and NumPy's rules for promotion and integers."""

import operator

import numpy as np
import pytest
from support import DTYPES, agree, sample

import vkarray as vk

HOST = np.arange(7, dtype="f4")


@pytest.mark.parametrize(
    "program",
    [
        lambda a, i: np.add(a, i, out=a),
        lambda a, i: np.add(a, i, out=i),
        lambda a, i: np.add(a, i, out=i, casting="unsafe"),
        lambda a, i: np.add(a[0], 1, out=a),
        lambda a, i: np.add(a, 1, out=a[0]),
        lambda a, i: np.multiply(a[::-1], a, out=a, where=i > 0),
        lambda a, i: np.multiply(a, a, out=a, where=i),
        lambda a, i: np.add(i, i, dtype="f8"),
        lambda a, i: np.add(a, a, dtype="i4"),
        lambda a, i: np.add(a, i, casting="no"),
        lambda a, i: np.add(i, i, signature="ll->l"),
        lambda a, i: np.divmod(i, 7),
        lambda a, i: np.divmod(a, 1.5, out=(a, None)),
        lambda a, i: np.modf(a, a, a[::-1].copy()),
        lambda a, i: np.frexp(a),
        lambda a, i: np.subtract.outer(a[0], i),
        lambda a, i: (a + HOST, HOST - a, [1, 2, 3, 4, 5, 6, 7] * a, np.float64(2) * a, 2.0 * a, a * 2j, i + True),
        lambda a, i: (np.add(a, 1, order="F").strides, (a.T * 2).strides),
        lambda a, i: a + a[:, :3],
        lambda a, i: i + 40_000,
        lambda a, i: (i < 40_000, i == -(2**70)),
        lambda a, i: (i // 0, i % 0, i // -7, i % -7, i << 16, i >> 70, i**9, i * i * i * i),
        lambda a, i: i**-1,
        lambda a, i: (i.astype("i8") < i.astype("u8"), i.astype("i8") + i.astype("u8")),
        lambda a, i: operator.itruediv(i, 2),
        lambda a, i: ~a,
        lambda a, i: -(a > 0),
    ],
)
def test_a_call_does_what_numpys_does(program, storage):
    agree(program, sample("f4", (3, 7)), sample("i2", (3, 7)), storage=storage)


def test_promotion_is_numpys():
    for first in DTYPES:
        for second in [*(np.ones(2, dtype) for dtype in DTYPES), True, 1, 1.0, 1j, np.float32(1)]:
            assert (vk.ones(2, first) * second).dtype == (np.ones(2, first) * second).dtype


def test_an_ndarray_can_be_the_output():
    host = np.ones(7, "f4")
    host += vk.asarray(HOST)
    assert type(host) is np.ndarray
    np.testing.assert_array_equal(host, HOST + 1)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_real_and_imag_are_writable_views(dtype, storage):
    def program(z):
        real, earlier = z.real, z * 2
        z.imag[::2] = real[::-2]
        real += 1
        z[1] = 3 - 4j
        return real, z.imag, earlier

    agree(program, sample(dtype, (5, 3)), storage=storage)


def test_a_full_reduction_acts_like_a_numpy_scalar():
    x = vk.arange(4)
    total = alias = x.sum()
    total += 1
    assert {alias: "six"}[6] == "six"
    assert (int(total), [10, 20][x[1]], f"{x.mean():.2f}") == (7, 20, "1.50")
