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
        lambda a, i: ((a > 0) ** 2, (a > 0).any() ** 2),
        lambda a, i: np.add(a, 1, out=a, where=[1, 0, 2, 0, 0, 1, 1]),
        lambda a, i: i.sum(where=[1, 0, 2, 0, 0, 1, 1]),
        lambda a, i: np.copyto(a, 1, where=[1, 0, 2, 0, 0, 1, 1]),
        lambda a, i: np.copyto(a, 1, where=a[None] > 0),
        lambda a, i: np.copyto([0], a),
        lambda a, i: np.power(i, i % 5 - 2, out=i, where=i % 5 >= 2),
        lambda a, i: np.power(i, i % 5 - 2, out=i.copy(), where=i % 5 >= 1),
        lambda a, i: np.divmod(a, 2, out=(a, a[0].copy())),
        lambda a, i: np.divmod(a, 2, out=(a, np.broadcast_to(a[0], a.shape))),
        lambda a, i: np.add(a, 1, out=[0] * 7),
        lambda a, i: np.add(a, 1, order="f").strides,
        lambda a, i: np.add(a, 1, order="X"),
        lambda a, i: np.add(i, 1, dtype=np.dtypes.Float32DType),
        lambda a, i: a.astype(None),
        lambda a, i: operator.imatmul(a[0], a[1]),
        lambda a, i: (np.concatenate([a, 1.5], None), np.append(a, 1.5)),
        lambda a, i: (-abs(a) * 0).sum(0),
        lambda a, i: a[:0].sum(initial=None),
        lambda a, i: a.sum(0, initial=[1] * 7),
        lambda a, i: np.broadcast_to(a[0], (2, 7)).ravel("K"),
        lambda a, i: operator.setitem(a, (0, 0), a[1, :1]),
        lambda a, i: operator.setitem(a, (0, 0, ...), a[1, :1]),
        lambda a, i: operator.setitem(i, 0, np.int64(40_000)),
        lambda a, i: operator.setitem(i, (0, 0), np.float64("nan")),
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
    assert {total.T, total.squeeze(), total.reshape(()), total.imag} == {7, 0}


def test_an_integer_result_repeats_a_sequence():
    count = (vk.arange(4) > 1).sum()
    assert ([0] * count, count * (1,), "-" * count) == ([0, 0], (1, 1), "--")
    assert ([1, 2] * vk.asarray(2)).tolist() == [2, 4]


@pytest.mark.parametrize(
    "program",
    [
        lambda z, a: np.add(z, 1, out=a, where=a > 0, casting="unsafe"),
        lambda z, a: np.add(z, 1, dtype=float, casting="unsafe"),
        lambda z, a: np.copyto(a, z, "unsafe", a > 0),
    ],
)
def test_losing_imaginary_parts_warns_every_time(program):
    for _ in range(2):
        with pytest.warns(np.exceptions.ComplexWarning):
            program(vk.ones(3, complex), vk.ones(3))


def test_a_cast_that_must_keep_values_is_checked_on_the_host(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    for numbers in ([1.0, 2.0], [1.0, 2.5]):
        agree(lambda a: a.astype(int, casting="same_value"), np.array(numbers))
