"""Convolutions, recursive filters, spectra and resampling. Cases share shapes and dtypes, and so share kernels."""

import sys

import numpy as np
import pytest
import scipy.signal
from scipy_support import agree_with_scipy
from support import sample

import vkarray as vk
from vkarray import caches, thresholds
from vkarray.scipy import signal
from vkarray.scipy.signal.extensions import MODES

SOS = scipy.signal.butter(4, 0.2, output="sos")
B, A = scipy.signal.butter(4, 0.2)
LINES = sample("f8", (3, 700))
SHORT = LINES[:, :64]


def check(call, *inputs, close=10, **options):
    """Errors are relative to the largest element of each result."""

    def program(library, *arrays):
        return call(library.signal, *arrays)

    whole = tuple(range(-np.ndim(inputs[0]), 0))
    agree_with_scipy(program, *inputs, close=close, **{"normwise": whole, **options})


def check_spectrum(call, *inputs, **options):
    check(call, *inputs, normwise=-1, close=100, **options)


@pytest.fixture
def lower(monkeypatch):
    def lower(**values):
        for name, value in values.items():
            monkeypatch.setattr(thresholds, name, value)
        caches.clear()

    yield lower
    caches.clear()


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolutions_in_each_mode(mode):
    a, b = sample("f8", (7, 9)), sample("f8", (4, 3), 1)
    check(lambda s, a, b: [s.convolve(a, b, mode), s.correlate(a, b, mode, "fft"), s.fftconvolve(b, a, mode)], a, b)
    check(lambda s, a, b: s.oaconvolve(a, b[:1], mode, axes=1), a, b)


def test_correlation_conjugates_its_second_operand():
    check(lambda s, a, b: s.correlate(a, b, "same"), sample("c8", 4), sample("c8", 9, 1))


def test_integers_are_convolved_exactly_whatever_the_method():
    small, large = sample("i8", 9), sample("i8", 9) << 40
    for a in small, large + 1:
        np.testing.assert_array_equal(
            signal.convolve(a, a[:4] >> 25 | 1, method="fft"), np.convolve(a, a[:4] >> 25 | 1)
        )


def test_a_long_signal_is_convolved_in_blocks(lower):
    lower(SHORTEST_BLOCK=16)
    check(lambda s, a, b: s.oaconvolve(a, b, "same", axes=-1), LINES, sample("f8", (1, 4)))


@pytest.mark.parametrize("n", [1, 63, 700, 40_001])
def test_recursive_filters_with_and_without_a_state(n):
    x, zi = sample("f8", (3, n)), sample("f8", (2, 3, 2), 1)
    check(lambda s, x: [s.sosfilt(SOS, x), s.sosfilt(SOS, x.T[::-1], axis=0)], x)
    check(lambda s, x, zi: s.sosfilt(SOS, x, zi=zi), x, zi)
    check(lambda s, x, zi: s.lfilter(3 * B, 3 * A, x, zi=zi), x, sample("f8", (1, 4), 1), close=100)


def test_recursive_filters_on_other_dtypes_and_storages():
    check(lambda s, x: s.lfilter([1, 0.5], [1, -0.9j], x), sample("i2", (3, 700)))
    check(lambda s, x: s.sosfilt(SOS[:1].astype("f4"), x), LINES.astype("f4"), storage="texture")


def test_long_cascades_and_numerators_are_split(monkeypatch):
    monkeypatch.setattr("vkarray.scipy.signal.recursive._DELAYS_PER_PASS", 4)
    check(lambda s, x, zi: s.sosfilt(np.tile(SOS, (2, 1)), x, zi=zi), LINES, sample("f8", (4, 3, 2)))
    for a in A, [2.0]:
        check(lambda s, x, zi, a=a: s.lfilter(np.arange(9.0), a, x, zi=zi), LINES, sample("f8", (3, 8)), close=100)


@pytest.mark.parametrize(
    "sos",
    [
        scipy.signal.butter(4, 1e-4, output="sos"),
        scipy.signal.butter(4, 1e-4, "high", output="sos"),
        scipy.signal.cheby1(4, 1, 0.999, output="sos"),
        np.array([[1, 0, 0, 1, -2 * np.cos(1e-3), 1], [1, 0, 0, 1, -1, 0]]),
    ],
)
def test_poles_near_and_on_the_unit_circle_lose_no_more_in_parallel(sos):
    x = sample("f8", (3, 40_001))
    exact = scipy.signal.sosfilt(sos.astype(np.longdouble), x)
    with vk.profile() as profile:
        y = np.asarray(signal.sosfilt(sos, x))
    assert profile.dispatches == 9
    if np.finfo(np.longdouble).eps < np.finfo(float).eps:
        assert abs(y - exact).max() <= 3 * abs(scipy.signal.sosfilt(sos, x) - exact).max()


@pytest.mark.parametrize(("name", "form"), [("sosfilt", "sos"), ("lfilter", "ba")])
def test_tones_in_the_stop_band_lose_no_more_in_parallel(name, form):
    """They fade in, so that the serial filter has no transient, as a chunk that starts at rest does."""
    time = np.arange(40_001)
    x = np.sin(np.outer([0.5, 1.7, 2.9], time)) * np.sin(time * 4e-5) ** 8
    design = scipy.signal.butter(4, 0.01, output=form)
    arguments, reference = [design] if form == "sos" else design, getattr(scipy.signal, name)
    exact, y = reference(*arguments, x.astype(np.longdouble)), np.asarray(getattr(signal, name)(*arguments, x))
    if np.finfo(np.longdouble).eps < np.finfo(float).eps:
        assert (abs(y - exact).max(-1) <= 3 * abs(reference(*arguments, x) - exact).max(-1)).all()


@pytest.mark.parametrize("ba", [scipy.signal.butter(4, 1e-4), (B, np.poly([1.05, 0.5, 0.2, -0.3]))])
def test_ill_conditioned_and_unstable_filters_run_serially(ba):
    """The lines are longer than a loop may be. Their silent start must stay silent, though powers would overflow."""
    x = sample("f8", (3, 70_000))
    x[:, :60_000] = 0
    expected = np.zeros_like(x)
    b, a, delays = *ba, np.zeros((5, 3))
    for time in range(60_000, 70_000):  # SciPy's own loop may have been compiled with fused multiply-adds.
        expected[:, time] = y = delays[0] + b[0] * x[:, time]
        delays[:4] = delays[1:] + b[1:, None] * x[:, time] - a[1:, None] * y
    np.testing.assert_array_equal(signal.lfilter(b, a, x), expected)


def test_nan_and_infinity_spoil_all_that_follows_and_nothing_before():
    x = sample("f8", (3, 40_001))
    x[0, 20_011], x[1, 20_031] = np.nan, np.inf
    check(lambda s, x: [s.sosfilt(SOS, x), s.lfilter([1, 1], [1, -0.99], x)], x)


@pytest.mark.parametrize("padtype", ["odd", "even", "constant", None])
def test_filters_in_both_directions(padtype):
    check(lambda s, x: [s.sosfiltfilt(SOS, x, -1, padtype), s.filtfilt(B, A, x, -1, padtype)], LINES, close=100)


def test_a_signal_is_extended_in_its_own_dtype():
    check(lambda s, x: s.sosfiltfilt(SOS, x), np.arange(2100).reshape(3, 700).astype("u1"))


@pytest.mark.parametrize("mode", MODES)
def test_upfirdn_in_each_mode(mode):
    check(lambda s, x: s.upfirdn(np.arange(8.0), x, 3, 2, mode=mode, cval=2), SHORT)


def test_changes_of_rate():
    check(lambda s, x: s.resample_poly(x, 3, 2, -1, ("general_cosine", [0.6, 0.4])), SHORT)
    check(lambda s, x: [s.resample_poly(x, 6, 4, -1, padtype=padtype) for padtype in ("constant", "mean")], SHORT)
    check(lambda s, x: [s.decimate(x, 3, 4, ftype, -1, both) for ftype in ("iir", "fir") for both in (0, 1)], LINES)
    check(lambda s, x: s.upfirdn(np.float32([1, 2, 3]), x, 1, 2, 0), sample("c8", (9, 2)))


def test_long_finite_filters(lower):
    lower(LONGEST_INNER_PART=4)
    check(lambda s, x: s.lfilter(np.arange(9.0), 1, x), LINES)
    lower(SLIDING_TAPS=4, TILED_TERMS=2000)
    check(lambda s, x: s.lfilter(np.arange(9.0), 1, x), LINES)


@pytest.mark.parametrize("mode", ["interp", "mirror", "constant", "nearest", "wrap"])
def test_savgol_filter_in_each_mode(mode):
    check(lambda s, x: [s.savgol_filter(x, n, 2, n % 2, 0.5, mode=mode, cval=1) for n in (7, 8)], SHORT, close=100)


def test_savgol_filter_finds_a_derivative_beside_an_offset_in_single_precision():
    x = (101_325 + 50 * np.sin(np.arange(700) / 500)).astype("f4")
    check(lambda s, x: s.savgol_filter(x, 101, 2, deriv=2, mode="nearest"), x)


def test_decimate_continues_integers_in_their_own_dtype():
    check(lambda s, x: s.decimate(x, 4), (30_000 * np.cos(np.arange(64))).astype("i2"), close=1000)


def test_results_are_in_c_order_where_scipys_are():
    for library, x in (scipy, SHORT.T), (vk.scipy, vk.asarray(SHORT).T):
        s, kernel = library.signal, SHORT[:2, :3]
        results = [f(x, kernel, "same") for f in (s.fftconvolve, s.oaconvolve, s.convolve, s.correlate)]
        results += [s.lfilter(B, A, x), s.sosfilt(SOS, x), s.hilbert(x), s.savgol_filter(x, 3, 1), s.detrend(x, 0)]
        results += [s.resample(x, 4, axis=1), s.upfirdn(B, x), library.fft.fft(x), library.fft.dctn(x)]
        assert all(y.flags.c_contiguous for y in results)


def test_detrend():
    check(lambda s, x: [s.detrend(x, bp=[32]), s.detrend(x, type="constant")], SHORT)
    check(lambda s, x: [s.detrend(x, overwrite_data=True), x], SHORT)


@pytest.mark.parametrize(("n", "num"), [(8, 5), (8, 6), (8, 11), (7, 10)])
def test_resample(n, num):
    check(lambda s, x: s.resample(x, num, window="hamming"), sample("f8", n))
    check(lambda s, x: s.resample(x, num, domain="freq"), sample("c16", n))


def test_hilbert():
    check(lambda s, x: [s.hilbert(x), s.hilbert(x, 33)], SHORT)


def test_averaged_spectra():
    check_spectrum(lambda s, x: s.welch(x, 2.0, nperseg=16), SHORT)
    check_spectrum(lambda s, x: s.welch(x, nperseg=16, scaling="spectrum", average="median"), SHORT)
    check_spectrum(lambda s, x, y: [s.csd(x, y, nperseg=16), s.coherence(x, y, nperseg=16)], SHORT, LINES[:, -64:])
    check_spectrum(lambda s, x: s.periodogram(x, window="hamming", nfft=15, detrend="linear"), sample("c8", 20))


def test_spectra_over_time():
    for mode in "psd", "complex":
        check_spectrum(lambda s, x, mode=mode: s.spectrogram(x, 2.0, nperseg=16, mode=mode), SHORT)
    for boundary in "zeros", "odd", None:
        check_spectrum(lambda s, x, boundary=boundary: s.stft(x, nperseg=16, noverlap=5, boundary=boundary), SHORT)


@pytest.mark.parametrize(
    "call",
    [
        lambda s, x: s.convolve(x, x[0]),
        lambda s, x: s.convolve(x[:2], x[:, :5], "valid"),
        lambda s, x: s.correlate(x, x, "middle"),
        lambda s, x: s.fftconvolve(x, x[:2], axes=1),
        lambda s, x: s.fftconvolve(x[:0], x),
        lambda s, x: s.lfilter(B, A, x[:0]),
        lambda s, x: s.lfilter(B, A, x, zi=x),
        lambda s, x: s.lfilter(B, 0 * A, x),
        lambda s, x: s.lfilter([1], [1, 2], x.astype(int)),
        lambda s, x: s.sosfilt(2 * SOS, x),
        lambda s, x: s.sosfilt(SOS, x, zi=x),
        lambda s, x: s.sosfiltfilt(SOS, x[:, :15]),
        lambda s, x: s.welch(x, nperseg=8, noverlap=8),
        lambda s, x: s.stft(x, nperseg=8, nfft=4),
        lambda s, x: s.hilbert(x, 0),
        lambda s, x: s.upfirdn([], x),
        lambda s, x: s.resample_poly(x, 1.5, 2),
        lambda s, x: s.savgol_filter(x, 65, 2),
        lambda s, x: s.detrend(x, bp=[65]),
    ],
)
def test_bad_and_empty_arguments(call):
    check(call, SHORT)


def test_a_repeated_call_moves_nothing_across_the_link():
    x = vk.asarray(LINES)

    def run():
        vk.evaluate(*signal.welch(signal.sosfilt(SOS, x)[:, :64], nperseg=16))

    run()
    with vk.profile() as profile:
        run()
    assert (profile.uploaded, profile.downloaded) == (0, 0)


def test_design_is_scipys_and_default_windows_need_none(monkeypatch):
    assert signal.butter is scipy.signal.butter
    monkeypatch.setitem(sys.modules, "scipy.signal", None)
    assert signal.welch(SHORT, nperseg=16)[1].shape == (3, 9)
    assert signal.spectrogram(SHORT, nperseg=16)[2].shape == (3, 9, 4)
