"""The filters of `ndimage`, grey morphology, and the filters of images in `signal`."""

from functools import partial

import numpy as np
import pytest
import scipy
from scipy_support import agree_with_scipy
from support import INTEGERS, assert_same, sample
from tuning import tuned

import vkarray as vk
from vkarray.scipy import ndimage, signal

MODES = ["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"]
IMAGE, BYTES = sample("f8", (37, 45)), sample("u1", (37, 45), 1)
WEIGHTS, FOOTPRINT = sample("f8", (3, 4), 2), np.array([[0, 1, 1, 0], [1, 1, 0, 1], [0, 1, 0, 1]], bool)
MORPHOLOGY = [
    "grey_erosion", "grey_dilation", "grey_opening", "grey_closing", "morphological_gradient", "morphological_laplace",
    "white_tophat", "black_tophat",
]  # fmt: skip


def each_fold(scipy, x, **options):
    nd = scipy.ndimage
    return [
        nd.correlate(x, WEIGHTS, origin=(1, -2), **options),
        nd.convolve(x, WEIGHTS, origin=(-1, 1), **options),
        nd.correlate1d(x, WEIGHTS[0], 0, origin=1, **options),
        nd.convolve1d(x, WEIGHTS[0], origin=-1, **options),
        nd.gaussian_filter(x, (1.5, 3), order=(1, 2), **options),
        nd.minimum_filter(x, (4, 7), origin=(1, -3), **options),
        nd.maximum_filter(x, footprint=FOOTPRINT, **options),
        nd.median_filter(x, 3, origin=(0, 1), **options),
    ]


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_gives_scipys_bits(mode):
    agree_with_scipy(partial(each_fold, mode=mode, cval=1.5), IMAGE)


@pytest.mark.parametrize("shape", [(0, 5), (1, 1), (1, 9), (2, 3)])
@pytest.mark.parametrize("mode", MODES[:5])
def test_windows_may_exceed_the_array(shape, mode):
    agree_with_scipy(partial(each_fold, mode=mode), sample("f8", shape))


@pytest.mark.parametrize("storage", ["buffer", "texture"])
def test_strided_input(storage):
    agree_with_scipy(lambda scipy, x: each_fold(scipy, x[::-2, 3:].T), IMAGE, storage=storage)


@pytest.mark.parametrize("dtype", ["?", *INTEGERS, "f2", "f4", "c8", "c16"])
def test_each_pass_rounds_to_the_dtype(dtype):
    agree_with_scipy(lambda scipy, x: scipy.ndimage.gaussian_filter(x, 1.2), sample(dtype, (9, 11)))


def test_integers_truncate_and_wrap_as_in_scipy():
    def program(scipy, x, flat, weights):
        nd = scipy.ndimage
        smooth = [nd.gaussian_filter(flat, sigma) for sigma in (0.5, 1, 2, 3)]
        return *smooth, nd.correlate1d(flat, weights), nd.sobel(x), nd.laplace(x), nd.uniform_filter(x, (3, 6))

    agree_with_scipy(
        program, BYTES, np.repeat(np.arange(256, dtype="u1"), 30)[None], np.array([0.1, 0.2, 0.4, 0.2, 0.1])
    )


def test_derivatives():
    def program(scipy, x):
        nd = scipy.ndimage
        return [
            nd.sobel(x, 0, mode=["wrap", "mirror"]), nd.prewitt(x), nd.laplace(x), nd.gaussian_laplace(x, 2, axes=1),
            nd.gaussian_gradient_magnitude(x, 1, truncate=3), nd.gaussian_filter1d(x, 2, order=1, radius=3),
            nd.generic_laplace(x, nd.sobel), nd.generic_gradient_magnitude(x, nd.prewitt, axes=[0]),
        ]  # fmt: skip

    agree_with_scipy(program, IMAGE)


def test_high_derivatives_and_means_differ_only_by_rounding():
    def program(scipy, x):
        return scipy.ndimage.gaussian_filter(x, 2, order=(3, 4)), scipy.ndimage.uniform_filter1d(x, 6, origin=2)

    agree_with_scipy(program, IMAGE, close=1, normwise=(0, 1))


def test_complex_elements_and_weights():
    def program(scipy, z, w):
        nd = scipy.ndimage
        return nd.correlate(z, w, mode="constant", cval=1 - 2j), nd.convolve(z.real, w), nd.convolve(z, w.real)

    agree_with_scipy(program, sample("c16", (9, 11)), sample("c16", (3, 2)))


def test_a_zero_weight_hides_nan_and_infinity():
    agree_with_scipy(lambda scipy, x: scipy.ndimage.correlate(x, FOOTPRINT), sample("f8", (20, 20), special=True))


def test_axes_of_a_volume():
    def program(scipy, x):
        nd = scipy.ndimage
        return [
            nd.gaussian_filter(x, (1, 2), axes=(3, 1), mode=("wrap", "nearest")), nd.correlate(x, WEIGHTS, axes=(0, 1)),
            nd.correlate(x[0], sample("f8", (2, 3, 2))), nd.maximum_filter1d(x, 3, 0), nd.gaussian_filter(x, 0),
            nd.correlate(x[0, 0, 0], [1, 2]),
        ]  # fmt: skip

    agree_with_scipy(program, sample("f8", (5, 6, 7, 8)))


@pytest.mark.parametrize("x", [IMAGE, BYTES - np.int16(20)], ids=["floats", "integers"])
def test_ranks_in_sorted_and_bisected_windows(x):
    def program(scipy, x):
        nd = scipy.ndimage
        large = [nd.rank_filter(x, rank, (11, 13)) for rank in (1, 70, -2)]
        return *large, nd.percentile_filter(x, 30, footprint=FOOTPRINT), nd.median_filter(x[0], 151, mode="wrap")

    agree_with_scipy(program, x)


def test_nan_ranks_last():
    x = np.array([1, -np.nan, -np.inf, 2, np.inf, np.nan, np.nan, -3])
    expected = np.sort(np.lib.stride_tricks.sliding_window_view(np.pad(x, 1, "edge"), 3))[:, 1]
    assert_same(ndimage.median_filter(x, 3), expected)


@pytest.mark.parametrize("cval", [-1, 300])
def test_a_constant_that_the_dtype_cannot_hold_wraps_only_where_it_does_in_scipy(cval):
    def program(scipy, x):
        nd, options = scipy.ndimage, {"size": 3, "mode": "constant", "cval": cval}
        return nd.maximum_filter(x, **options), nd.median_filter(x, **options), nd.median_filter(x[0], **options)

    agree_with_scipy(program, BYTES)


def test_settings_may_be_scalars_of_any_kind():
    def program(scipy, x, numbers):
        smooth = scipy.ndimage.gaussian_filter(x, numbers[1], order=numbers[0, ...], axes=numbers[0])
        return smooth, scipy.ndimage.grey_dilation(x, size=np.uint8(4))

    agree_with_scipy(program, IMAGE, np.array([1, 2]))


def test_masked_arrays_are_left_to_scipy(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    masked = np.ma.masked_less(IMAGE, 0)
    assert_same(ndimage.sobel(masked), scipy.ndimage.sobel(masked))


@pytest.mark.parametrize("name", MORPHOLOGY)
def test_grey_morphology(name):
    def program(scipy, x, footprint):
        function = getattr(scipy.ndimage, name)
        return function(x, (2, 5)), function(x, footprint=footprint, origin=(1, 0)), function(x, structure=3 * WEIGHTS)

    agree_with_scipy(program, BYTES, FOOTPRINT)


def test_output_may_be_the_input_or_a_view():
    def program(scipy, x, y):
        assert scipy.ndimage.gaussian_filter(x, 1, output=x) is x
        scipy.ndimage.minimum_filter(x[:10], 3, output=y[::-1][:10])
        return scipy.ndimage.sobel(x, output=np.int16)

    agree_with_scipy(program, IMAGE, IMAGE)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("boundary", ["fill", "wrap", "symm"])
def test_convolutions_of_images(mode, boundary):
    def program(scipy, x, w):
        functions = scipy.signal.convolve2d, scipy.signal.correlate2d
        return [function(*pair, mode, boundary, 2) for function in functions for pair in ((x, w), (w, x))]

    agree_with_scipy(program, sample("i1", (9, 12)), sample("i1", (4, 3)))
    agree_with_scipy(program, sample("c16", (9, 12)), sample("f8", (4, 3)), close=1, normwise=(0, 1))


def test_medians_of_signal():
    agree_with_scipy(lambda scipy, x: (scipy.signal.medfilt(x[0]), scipy.signal.medfilt2d(x)), IMAGE)


def test_a_large_image_in_the_tiles_of_a_gpu():
    def program(scipy, x):
        nd = scipy.ndimage
        return nd.gaussian_filter(x, 10), nd.minimum_filter(x, 41), nd.median_filter(x, 3)

    with tuned():
        agree_with_scipy(program, sample("f8", (401, 523)))


def test_a_halo_too_large_for_shared_memory_with_wide_indices():
    with tuned(gpu=False, shrunk=["NARROW_INDICES"]):
        agree_with_scipy(lambda scipy, x: scipy.ndimage.correlate(x, sample("f8", (81, 80)), mode="wrap"), IMAGE)
        agree_with_scipy(lambda scipy, x: scipy.ndimage.correlate(x[::-1], WEIGHTS), IMAGE)


@pytest.mark.parametrize(
    "call",
    [
        "ndimage.correlate(x, [1, 2])", "ndimage.correlate(x, [[1]], mode=['wrap'] * 2)", "ndimage.correlate1d(x, [])",
        "ndimage.convolve1d(x, [1, 2], origin=1)", "ndimage.sobel(x, 2)", "ndimage.sobel(x, mode='edge')",
        "ndimage.sobel(x, output=x[1:])", "ndimage.gaussian_filter(x, 1, -1)", "ndimage.gaussian_filter(x, [1] * 3)",
        "ndimage.gaussian_filter(x, 1, radius=1.5)", "ndimage.uniform_filter1d(x, 0)", "ndimage.minimum_filter(x)",
        "ndimage.minimum_filter(x, footprint=[[0]])", "ndimage.median_filter(x * 1j, 3)", "ndimage.grey_erosion(x)",
        "ndimage.rank_filter(x, 9, 3)", "ndimage.percentile_filter(x, 101, 3)", "signal.medfilt(x, 2)",
        "signal.convolve2d(x, x[0])", "signal.convolve2d(x, x.T, 'valid')", "signal.convolve2d(x, x, fillvalue=[])",
    ],
)  # fmt: skip
def test_mistakes_raise_scipys_exceptions(call):
    def program(scipy, x):
        return eval(call, {"ndimage": scipy.ndimage, "signal": scipy.signal, "x": x})

    with pytest.raises((ValueError, RuntimeError, TypeError)):
        program(scipy, IMAGE)
    agree_with_scipy(program, IMAGE)


def test_a_repeated_call_takes_a_dispatch_for_each_pass_and_moves_nothing():
    x, weights = vk.asarray(IMAGE, storage="buffer"), vk.asarray(WEIGHTS, storage="buffer")

    def run():
        smooth = ndimage.gaussian_filter(ndimage.minimum_filter(x, 41), 10)
        vk.evaluate(signal.convolve2d(signal.medfilt2d(ndimage.correlate(smooth, weights)), WEIGHTS))

    run()
    with vk.profile() as profile:
        run()
    assert (profile.dispatches, profile.uploaded, profile.downloaded) == (7, 0, 0)
