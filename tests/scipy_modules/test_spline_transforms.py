"""Splines and the geometric transforms of `ndimage`. The mode is no part of a kernel, so most cases share a few."""

import numpy as np
import pytest
from scipy_support import agree_with_scipy
from support import sample

import vkarray as vk
from vkarray.scipy import ndimage

MODES = "constant", "nearest", "mirror", "reflect", "grid-mirror", "wrap", "grid-wrap", "grid-constant"
# SciPy before 1.18 is inexact in the prefilter of short lines that are reflected.
IMAGE, LINE = sample("f8", (37, 26)), sample("f8", 45)
SMOOTH = {"close": 2, "normwise": (-2, -1)}


@pytest.mark.parametrize("order", range(6))
def test_every_order_and_mode_near_and_far_from_the_samples(order):
    def program(scipy, x, places):
        return [
            scipy.ndimage.map_coordinates(x, places, order=order, mode=mode, cval=2.5, prefilter=prefilter)
            for mode in MODES
            for prefilter in (True, False)
        ]

    places = np.concatenate([np.arange(-100, 150, 0.5), 40 * sample("f8", 300)])
    agree_with_scipy(program, LINE, places[None], close=2, normwise=-1)


def test_rotations_and_affine_maps(storage):
    def program(scipy, x):
        matrix = [[0.9, 0.3, -4], [-0.2, 1.4, 2], [0, 0, 1]]
        return [
            *(scipy.ndimage.rotate(x, 33.0, mode=mode) for mode in MODES[:-1]),
            *(scipy.ndimage.rotate(x[::-1].T, angle, reshape=False) for angle in (90, -135, 180, 400.5)),
            scipy.ndimage.affine_transform(x, matrix, output_shape=(9, 50)),
        ]

    agree_with_scipy(program, IMAGE, storage=storage, **SMOOTH)


def test_zooms_and_shifts():
    def program(scipy, x):
        return [
            *(scipy.ndimage.zoom(x, (1.7, 0.6), mode="reflect", grid_mode=grid) for grid in (False, True)),
            scipy.ndimage.zoom(x, 1),
            scipy.ndimage.shift(x, (2.25, -30), mode="grid-wrap"),
            scipy.ndimage.affine_transform(x, [0.5, 2], offset=1),
            scipy.ndimage.shift(x + 1j * x[::-1], 3.5, cval=1 - 2j),
        ]

    agree_with_scipy(program, IMAGE, **SMOOTH)


def test_a_rotation_leaves_other_axes_alone_and_many_taps_take_a_loop():
    def program(scipy, x):
        return scipy.ndimage.rotate(x, 20, (-1, 0), order=1), scipy.ndimage.shift(x, 0.7, order=4, mode="grid-constant")

    agree_with_scipy(program, sample("f8", (5, 3, 6)), close=2, normwise=(0, 1, 2))


@pytest.mark.parametrize(("dtype", "output"), [("u1", None), ("i2", "i1"), ("i8", None), ("f4", None), ("?", None)])
def test_linear_results_round_and_saturate_exactly_as_in_scipy(dtype, output):
    def program(scipy, x):
        return [scipy.ndimage.shift(x, step, output, order=1, cval=-300) for step in (0.5, -1.3)]

    agree_with_scipy(program, sample(dtype, 45) * np.array(5, dtype))


def test_coefficients_of_long_and_short_lines():
    def program(scipy, x):
        lines = [x, x[:1], x[:2], x[:17], x[:0]]
        return [scipy.ndimage.spline_filter1d(line, 5, mode=mode) for line in lines for mode in ("wrap", "grid-wrap")]

    agree_with_scipy(program, sample("f8", 300_001), close=2, normwise=-1)
    agree_with_scipy(lambda scipy, x: scipy.ndimage.spline_filter(x, 2, np.int16), 100 * IMAGE)


def test_the_spline_of_a_short_reflected_line_passes_through_it():
    assert np.allclose(np.asarray(ndimage.shift(LINE[:3], 0, mode="reflect")), LINE[:3], rtol=1e-14, atol=0)


def test_nan_spoils_its_whole_line_and_no_other():
    x = sample("f8", (3, 400))
    x[1, 7] = np.nan
    agree_with_scipy(lambda scipy, x: scipy.ndimage.spline_filter1d(x), x, close=2, normwise=-1)


def test_wild_coordinates_read_nothing_outside():
    places = vk.asarray([[np.nan, np.inf, -np.inf, 1e300, -1e300, 2.0**31, -(2.0**63)]])
    for mode in MODES:
        found = np.asarray(ndimage.map_coordinates(LINE, places, order=0, mode=mode, cval=9))
        assert np.isin(found, [*LINE, 9]).all()


def test_empty_arrays_and_outputs():
    def program(scipy, x, out):
        scipy.ndimage.shift(x, 0.5, out[::-1], order=1)
        return scipy.ndimage.shift(x[:0], 1), scipy.ndimage.map_coordinates(x[:0], [[0.0, 1.0]], cval=3)

    agree_with_scipy(program, LINE, np.zeros(45))


@pytest.mark.parametrize(
    "call",
    [
        lambda module, x: module.shift(x, 1, order=6),
        lambda module, x: module.shift(x, 1, mode="edge"),
        lambda module, x: module.shift(x, (1, 2, 3)),
        lambda module, x: module.shift(x, 1, output=np.float16),
        lambda module, x: module.zoom(x, -1),
        lambda module, x: module.zoom(x[0, 0], 2),
        lambda module, x: module.zoom(x, 2, output=x),
        lambda module, x: module.rotate(x[0], 1),
        lambda module, x: module.rotate(x, 1, (0, 2)),
        lambda module, x: module.affine_transform(x, np.ones((3, 3))),
        lambda module, x: module.affine_transform(x, np.ones((2, 1))),
        lambda module, x: module.map_coordinates(x, x),
        lambda module, x: module.map_coordinates(x, [[1j], [1]]),
        lambda module, x: module.spline_filter(x, 1),
        lambda module, x: module.spline_filter1d(x, axis=2),
    ],
)
def test_mistakes_raise_what_scipy_raises(call):
    agree_with_scipy(lambda scipy, x: call(scipy.ndimage, x), IMAGE)


def test_a_new_angle_takes_one_dispatch_and_no_upload_or_kernel():
    image = vk.asarray(IMAGE, storage="buffer")
    vk.evaluate(ndimage.rotate(image, 1.0, reshape=False, order=1))
    with vk.profile() as profile:
        for angle in range(2, 12):
            vk.evaluate(ndimage.rotate(image, angle, reshape=False, order=1))
    assert (profile.dispatches, profile.uploaded, profile.downloaded, profile.compiles) == (10, 0, 0, 0)
