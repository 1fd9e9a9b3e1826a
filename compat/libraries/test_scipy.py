"""SciPy on VkArrays, with and without SCIPY_ARRAY_API=1."""

import numpy as np
import pytest
from downstream import cases, check
from scipy import differentiate, fft, integrate, ndimage, signal, sparse, special, stats
from scipy.cluster import hierarchy, vq
from scipy.spatial.transform import Rotation
from support import LINE

import vkarray as vk

rng = np.random.default_rng(0)
DATA = {
    "x": rng.normal(size=256),
    "y": rng.normal(size=256),
    "p": rng.uniform(0.1, 0.9, 256),
    "counts": rng.integers(1, 9, 256),
    "rows": rng.normal(size=(8, 64)),
    "single": rng.normal(size=(8, 64)).astype("f4"),
    "points": rng.normal(size=(100, 3)),
    "gaps": np.where(np.eye(3, 64, 62), np.nan, rng.normal(size=(3, 64))),  # The last row is whole.
}

ON_DEVICE = {
    "fft": lambda x: (fft.fft(x), fft.irfft(fft.rfft(x), norm="ortho")),
    "fft of float32 in 2-D": lambda single: fft.fftshift(fft.rfft2(single)),
    "fftfreq": lambda xp: fft.fftfreq(9, 0.1, xp=xp),
    "special ufuncs": lambda x, p: (special.erf(x), special.expit(x), special.ndtri(p), special.xlogy(2, p)),
    "special reductions": lambda rows: (special.logsumexp(rows, axis=1), special.softmax(rows, axis=0)),
    "rel_entr": lambda p: special.rel_entr(p, 1 - p),
    "entr and i1": lambda x, p: (special.entr(p), special.i1(x)),
    "describe": lambda rows: stats.describe(rows, axis=1)[1:],
    "zscore and sem": lambda rows: (stats.zscore(rows, axis=1), stats.sem(rows, axis=1)),
    "means": lambda p: (stats.gmean(p), stats.hmean(p), stats.tmean(p, (0.2, 0.7))),
    "ranks": lambda counts: (stats.rankdata(counts), tuple(stats.mode(counts))),
    "quantile": lambda rows: stats.quantile(rows, 0.3, axis=1),
    "ttest_ind": lambda x, y: tuple(stats.ttest_ind(x, y, equal_var=False)),
    "pearsonr": lambda x, y: tuple(stats.pearsonr(x, y)),
    "NaN left out of rows": lambda gaps: stats.skew(gaps, axis=1, nan_policy="omit"),
    "NaN left out of samples": lambda gaps, rows: tuple(stats.ttest_ind(gaps, rows[:3], axis=1, nan_policy="omit")),
    "NaN that spreads": lambda gaps: stats.tvar(gaps, axis=1),
    "whiten": lambda points: vq.whiten(points),
    "fftconvolve": lambda x, y: signal.fftconvolve(x, y[:9], mode="same"),
    "correlate": lambda x, y: signal.correlate(x, y, method="fft"),
    "hilbert and resample": lambda x: (signal.hilbert(x), signal.resample(x, 64)),
    "windows": lambda xp: (signal.windows.hann(32, xp=xp), signal.windows.kaiser(32, 4, xp=xp)),
    "cumulative_trapezoid": lambda x: integrate.cumulative_trapezoid(x, dx=0.5),
    "derivative": lambda xp, x: differentiate.derivative(xp.square, x, maxiter=2).df,
    "Rotation": lambda points: Rotation.from_rotvec(points).as_matrix(),
}
# SciPy has compiled code for these. It downloads the arguments and uploads the results.
THROUGH_HOST = {
    "dct": lambda x: fft.dct(x),
    "k0": lambda p: special.k0(p),
    "kmeans": lambda points: vq.kmeans(points, points[:4]),
    "linkage": lambda points: hierarchy.fcluster(hierarchy.linkage(points, "ward"), 3, "maxclust"),
    "lfilter": lambda xp, x: signal.lfilter(x[:5], xp.asarray([1.0, 0.3]), x),
    "gaussian_filter": lambda rows: ndimage.gaussian_filter(rows, 1.5),
}
# A transform's error is relative to its whole line.
BY_TRANSFORM = {"fft", "fftconvolve", "correlate", "hilbert and resample"}


def compare(name):
    normwise = LINE if name in BY_TRANSFORM else None
    terms = True if name == "cumulative_trapezoid" else None
    check((ON_DEVICE | THROUGH_HOST)[name], DATA, stays=name in ON_DEVICE, close=100, terms=terms, normwise=normwise)


@cases(ON_DEVICE)
def test_computes_on_the_device(with_array_api, name):
    with_array_api(compare, name)


@cases(THROUGH_HOST)
def test_compiled_code_hands_back_device_arrays(with_array_api, name):
    with_array_api(compare, name)


@pytest.mark.parametrize("function", [fft.rfft, stats.zscore, signal.detrend, special.softmax])
def test_by_default_scipy_downloads(function):
    got = function(vk.asarray(DATA["x"]))
    assert type(got) is np.ndarray
    np.testing.assert_array_equal(got, function(DATA["x"]))


def refuse_nan():
    with pytest.raises(ValueError, match="contains nan"):
        stats.kurtosis(vk.asarray(DATA["gaps"]), nan_policy="raise")


def test_nan_policy_raises_for_a_table(with_array_api):
    with_array_api(refuse_nan)


@pytest.mark.parametrize(
    "write",
    [
        lambda a: ndimage.gaussian_filter(DATA["rows"], 1, output=a),
        lambda a: ndimage.uniform_filter(a, output=a),
        lambda a: sparse.csr_array(DATA["rows"]).toarray(out=a),
    ],
)
def test_an_output_that_scipy_cannot_reach_is_refused(write):
    with pytest.raises(TypeError, match="would be lost"):
        write(vk.zeros((8, 64)))
