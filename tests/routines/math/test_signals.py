"""Gradients, integrals, interpolation, convolution and polynomials."""

import numpy as np
import pytest
from support import agree, assert_same, sample
from tuning import tuned

import vkarray as vk


@pytest.mark.parametrize("dtype", ["f4", "u1"])
def test_gradient(dtype, storage):
    def program(a, x):
        return np.gradient(a), np.gradient(a, 2, x, edge_order=2), np.gradient(a[::-1], [0, 1, 3, 4, 8], axis=0)

    agree(program, sample(dtype, (5, 7)), np.arange(7) ** 2, storage=storage, close=2)


@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_differences_and_integrals(dtype, storage):
    def program(a, x):
        return [
            np.ediff1d(a, x[:2], x[0]),
            np.trapezoid(a, x),
            np.trapezoid(a, dx=2, axis=0),
            np.unwrap(3 * a),
            np.unwrap(a, period=4, axis=0),
            np.unwrap(a, 3, period=5),
        ]

    a, x = sample(dtype, (5, 7)), sample(dtype, 7)
    areas = np.trapezoid(abs(a), np.cumsum(abs(np.diff(x, prepend=0)))), np.trapezoid(abs(a), dx=2, axis=0)
    agree(program, a, x, storage=storage, close=1, terms=lambda *_: [None, *areas, None, None, None])


def test_interp(storage):
    def program(x, fp):
        return [
            np.interp(x, np.arange(9) - 4, fp),
            np.interp(x, [3, 1, 2], fp[:3], period=2.5),
            np.interp(x[0, 0], [0, 1], fp[:2] * 1j, -1, 7),
        ]

    agree(program, sample("f4", (5, 7)), sample("f8", 9), storage=storage, close=2)


def test_interp_beside_values_that_are_not_finite():
    xp, fp = [-2, -1, 0, 0, 1, 2, 3], [1, np.inf, np.inf, 2, np.nan, 3, -np.inf]
    agree(lambda x: (np.interp(x, xp, fp), np.interp(x, [0], [1])), np.r_[-3:4:0.5, np.nan, np.inf, -np.inf])


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("dtype", ["i2", "c8"])
def test_convolve_and_correlate(mode, dtype, storage):
    def program(a, v):
        return np.convolve(v, a, mode), np.correlate(a[::-2], v, mode), np.correlate(v, a, mode)

    agree(program, sample(dtype, 19), sample(dtype, 4, 1), storage=storage, close=1, terms=True)


@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_long_kernels_take_few_dispatches_and_little_memory(dtype):
    host = sample(dtype, 20_001), sample(dtype, 1001, 1)
    a, v = map(vk.asarray, host)
    held = vk.memory().peak
    with vk.profile() as profile:
        result = np.convolve(a, v)
        vk.evaluate(result)
    assert profile.dispatches < 20
    assert vk.memory().peak - held < a.nbytes * len(v) / 10
    assert_same(result, np.convolve(*host), close=0.5, terms=np.convolve(*map(abs, host)))


@pytest.mark.parametrize("dtype", ["f8", "c8", "i1"])
def test_tiles_of_a_convolution_in_every_mode_and_in_several_rounds(dtype):
    def program(a, v):
        return np.convolve(a, v), np.correlate(a[::-2], v[::3], "same"), np.correlate(v[:23], a)

    with tuned(shrunk=["TILED_TERMS", "LONGEST_INNER_PART"] if dtype == "f8" else ["TILED_TERMS"]):
        agree(program, sample(dtype, 3001), sample(dtype, 601, 1), close=1, terms=True)


@pytest.mark.parametrize("spoiled", [0, 1])
def test_an_infinity_reaches_only_the_results_that_it_is_part_of(spoiled):
    pair = [sample("f4", 20_001), sample("f4", 1001, 1)]
    pair[spoiled][500] = np.inf
    agree(np.convolve, *pair, close=0.5, terms=True)


@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_polynomial_arithmetic(dtype):
    def program(p, q):
        return [
            np.poly(q),
            np.polyval(q, p),
            np.polyval([1, 2.5], p),
            np.polyadd(p, q),
            np.polysub(q, p),
            np.polymul(p, [0, 1, 2]),
            np.polydiv(p, [2, 1, 1]),
            np.polydiv(q, p),
            np.polyder(p, 2),
            np.polyint(p, 2, [1, 2]),
            np.vander(p, 3),
            np.vander(q, increasing=True),
        ]

    agree(program, sample(dtype, 6), sample(dtype, 3, 1), close=4)


@pytest.mark.parametrize("zeros", [[1j, -1j, 2], [1j, 1j, 2]])
def test_poly_is_real_only_for_conjugate_zeros(zeros):
    agree(np.poly, zeros, close=1)


@pytest.mark.parametrize(
    ("keywords", "axes"),
    [
        ({}, 0),
        ({"full": True}, [0, None, None, 0, None]),
        ({"cov": True}, [0, (0, 1)]),
        ({"cov": "unscaled", "w": np.arange(31)}, [0, (0, 1)]),
    ],
)
def test_polyfit(keywords, axes):
    x, y = sample("f8", 31), sample("f8", (31, 2), 1)
    for values in (y, y[:, 0]):
        agree(lambda x, y: np.polyfit(x, y, 2, **keywords), x, values, close=20, normwise=axes)


def test_polyfit_warns_of_too_high_a_degree():
    with pytest.warns(np.exceptions.RankWarning):
        vk.polyfit([1, 1, 2, 2], [1, 2, 3, 4], 2)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (2, 2)])
def test_odd_shapes(shape):
    for function in (np.gradient, np.ediff1d, np.trapezoid, np.unwrap, np.vander):
        agree(function, sample("f8", shape), close=1)
    for function in (np.convolve, np.correlate, lambda xp, fp: np.interp(1, xp, fp)):
        agree(function, sample("f8", shape), sample("f8", shape, 1))


@pytest.mark.parametrize(
    "program",
    [
        lambda a: np.gradient(a, 1, 2),
        lambda a: np.gradient(a, [1, 2]),
        lambda a: np.gradient(a, edge_order=3),
        lambda a: np.ediff1d(a, 1.5),
        lambda a: np.interp(a, a, a, period=0),
        lambda a: np.interp(a * 1j, a, a),
        lambda a: np.convolve(a, a, "wide"),
        lambda a: np.polyder(a, -1),
        lambda a: np.polyint(a, 3, [1, 2]),
        lambda a: np.polyfit(a, a[1:], 1),
    ],
)
def test_bad_arguments(program):
    agree(program, np.arange(3))
