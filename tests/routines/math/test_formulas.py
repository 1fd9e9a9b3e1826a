"""Comparisons, choices, progressions, bit packing and the small mathematical functions."""

import numpy as np
import pytest
from support import agree, assert_same, sample

import vkarray as vk


@pytest.mark.parametrize("dtype", ["f4", "c16", "u1"])
def test_comparisons(dtype, storage):
    def program(a, b):
        return [
            np.isclose(a, b, 0.5, 1),
            np.isclose(a, a, equal_nan=True),
            np.isclose(2, a, abs(b)),
            np.isreal(a),
            np.iscomplex(a),
            np.isposinf(a.real),
            np.isneginf(a.real),
            [np.allclose(a, a), np.allclose(b, b + 1e-9), np.array_equal(a, a), np.array_equal(a, a, equal_nan=True)],
            [np.array_equal(b[:1], b[0]), np.array_equiv(b[:1], b[0]), np.array_equiv(b, b.T), np.array_equal(a, None)],
        ]

    agree(program, sample(dtype, (5, 7), special=True), sample(dtype, (5, 7), 1), storage=storage)


@pytest.mark.parametrize("dtype", ["f4", "c16", "i2"])
def test_nan_to_num(dtype, storage):
    def program(a):
        return np.nan_to_num(a), np.nan_to_num(a.T, nan=1, posinf=2, neginf=np.arange(5)), np.nan_to_num(a, False) is a

    agree(program, sample(dtype, (5, 7), special=True), storage=storage)


@pytest.mark.parametrize("imaginary", [1e-20, 1e-3])
def test_real_if_close(imaginary):
    agree(np.real_if_close, np.arange(3) + imaginary * 1j)


@pytest.mark.parametrize("dtype", ["f2", "f8", "i2", "c8"])
@pytest.mark.filterwarnings("ignore:numpy.fix is deprecated")
def test_small_functions(dtype):
    for function in (np.angle, lambda a: np.angle(a, deg=True), np.sinc, np.i0, np.fix):
        agree(function, np.append(sample(dtype, 6), np.zeros(1, dtype)), close=2)


@pytest.mark.parametrize("name", ["sqrt", "log", "log2", "log10", "arcsin", "arccos", "arctanh"])
def test_emath_is_complex_only_where_it_must_be(name):
    for host in (np.float32([0.25, 0.5]), np.float32([-2, 0.5, 3])):
        assert_same(getattr(vk.emath, name)(host), getattr(np.emath, name)(host), close=1)


def test_emath_of_two_arguments():
    agree(lambda a: (np.emath.logn(2, a), np.emath.power(a, 0.5), np.emath.power(abs(a), -1)), [-2, 1, 3], close=1)


def test_choices(storage):
    def program(a, index):
        return [
            np.select([a > 1, a[0] > 0], [a, 2], -1),
            np.choose(index, a),
            np.choose(index - 2, a, mode="wrap"),
            np.choose(index - 2, [a, a[0], 3], mode="clip"),
            np.choose(index * 2, [a[0], *range(9), a]),
            np.piecewise(a, [a < 0, a > 2], [lambda x, k: k * x, 1, lambda x, k: x - x.max()], 3),
            np.piecewise(a[0], a[0] > 0, [1]),
        ]

    agree(program, sample("f4", (5, 7)), np.arange(7) % 5, storage=storage)


@pytest.mark.parametrize("dtype", [None, "f4"])
def test_progressions_of_numbers(dtype):
    for name, ends in (("logspace", (0, 3)), ("geomspace", (1, 1000)), ("geomspace", (-2, -50))):
        assert_same(getattr(vk, name)(*ends, 7, dtype=dtype), getattr(np, name)(*ends, 7, dtype=dtype), close=1)


def test_progressions_of_arrays():
    def program(a):
        return np.logspace(0, 1, 3, False, a, axis=-1), np.geomspace(a, 100, 4, axis=1), np.geomspace(a * 1j, -9, 3)

    agree(program, [2.0, 3.5], close=2)
    agree(lambda a: np.geomspace(a, 123.456, 5)[[0, -1]], [2.0, 3.5])


def test_packing_bits(storage):
    def program(a):
        return [
            np.packbits(a % 3),
            np.packbits(a > 9, 0, bitorder="little"),
            np.unpackbits(a),
            np.unpackbits(a, 0, -3),
            np.unpackbits(a[:, ::2], 1, 70, "little"),
        ]

    agree(program, sample("u1", (5, 11), special=True), storage=storage)


def test_einsum_path():
    agree(lambda a: np.einsum_path("ij,jk,k", a.T, a, a[0]), sample("f4", (9, 2)))


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_few_elements(shape):
    def program(a):
        return [
            np.isclose(a, 1),
            np.allclose(a, 1),
            np.nan_to_num(a),
            np.isreal(a),
            np.select([a > 0], [a]),
            np.choose(a > 0, [a, 1]),
            np.piecewise(a, [a > 0], [np.negative, 3]),
            np.packbits(a > 0),
        ]

    agree(program, sample("f8", shape))


@pytest.mark.parametrize(
    "program",
    [
        lambda a: np.select([a], [a]),
        lambda a: np.select([a > 0], [a, a]),
        lambda a: np.choose(a, [1, 2]),
        lambda a: np.choose(-a, [1, 2, 3]),
        lambda a: np.choose(a / 2, [1, 2, 3]),
        lambda a: np.piecewise(a, [a > 0], [1, 2, 3]),
        lambda a: np.geomspace(a, 2),
        lambda a: np.isposinf(a * 1j),
        lambda a: np.packbits(a / 2),
        lambda a: np.packbits(a, bitorder="middle"),
        lambda a: np.unpackbits(a),
        lambda a: np.unpackbits(a.astype("u1"), count=-25),
    ],
)
def test_bad_arguments(program):
    agree(program, np.arange(3))
