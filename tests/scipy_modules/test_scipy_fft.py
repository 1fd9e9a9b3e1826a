"""vkarray.scipy.fft, against SciPy."""

import itertools

import numpy as np
import pytest
import scipy.fft
from scipy_support import agree_with_scipy
from support import DTYPES, assert_same, sample

import vkarray as vk

NORMS = [None, "ortho", "forward"]


def agree(program, x, **options):
    agree_with_scipy(lambda scipy, x: program(scipy.fft, x), x, close=1, normwise=tuple(range(x.ndim)), **options)


@pytest.mark.parametrize("type", [1, 2, 3, 4])
@pytest.mark.parametrize(("shape", "axis"), [((3, 1), 1), ((3, 7), -1), ((2, 6, 3), 1), ((0, 4), 1)])
def test_cosines_and_sines_of_every_type_and_norm(type, shape, axis):
    def program(fft, x):
        cases = itertools.product([fft.dct, fft.idct, fft.dst, fft.idst], zip(NORMS, [None, None, True]))
        return [f(x, type, axis=axis, norm=norm, orthogonalize=orthogonalize) for f, (norm, orthogonalize) in cases]

    agree(program, sample("f8", shape))


@pytest.mark.parametrize("name", ["idctn", "dstn"])
def test_several_axes_of_a_view_are_cut_and_padded(name):
    x = sample("f4", (6, 5, 4))
    agree(lambda fft, x: getattr(fft, name)(x[::-1].T, s=(8, 3), axes=(0, -1), norm="ortho"), x, storage="texture")
    agree(lambda fft, x: getattr(fft, name)(x, s=(-1, 3)), sample("c8", (4, 5)))


@pytest.mark.parametrize("name", ["dctn", "idstn"])
def test_a_large_picture_takes_the_passes_of_a_real_transform(name):
    x = sample("f8", (96, 400))
    agree(lambda fft, x: getattr(fft, name)(x, norm="ortho"), x)
    on_device = vk.asarray(x, storage="buffer")
    for axis in (0, 1):
        with vk.profile() as cosine:
            vk.evaluate(getattr(vk.scipy.fft, name)(on_device, axes=axis))
        assert (cosine.dispatches, cosine.uploaded, cosine.downloaded) == (1 if axis else 3, 0, 0)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_fourier_transforms(name):
    def program(fft, x):
        one, two, many = (getattr(fft, name + suffix) for suffix in ("", "2", "n"))
        return [(one(x, 6, 1, norm, workers=-1), two(x, norm=norm), many(x, (3, 7))) for norm in NORMS]

    agree(program, sample("f4" if name in ("rfft", "ihfft") else "c8", (3, 4, 5)))


def test_dtypes_are_scipys():
    for dtype, name in itertools.product(DTYPES, ["fft", "irfft", "hfftn", "dct"]):
        x = np.ones(4, dtype)
        assert getattr(vk.scipy.fft, name)(x).dtype == getattr(scipy.fft, name)(x).dtype, (name, dtype)


@pytest.mark.parametrize(
    "program",
    [
        lambda fft, x: fft.dct(x, 5),
        lambda fft, x: fft.dct(x, n=0),
        lambda fft, x: fft.dst(x, axis=2),
        lambda fft, x: fft.dct(x, norm="unit"),
        lambda fft, x: fft.dctn(x, axes=(0, -2)),
        lambda fft, x: fft.fftn(x, s=(2, 2, 2)),
        lambda fft, x: fft.fftn(x, s=(2,), axes=(0, 1)),
        lambda fft, x: fft.fftn(x, axes=0.5),
        lambda fft, x: fft.rfftn(x, axes=()),
        lambda fft, x: fft.rfft(x + 1j),
        lambda fft, x: fft.irfft(x[:, :1]),
        lambda fft, x: fft.irfftn(x[:1, :1]),  # No mistake, unlike the one before.
        lambda fft, x: fft.fft(x, workers=0),
        lambda fft, x: fft.fft(x, plan=1),
        lambda fft, x: fft.next_fast_len(-1),
    ],
)
def test_mistakes_raise_what_scipy_raises(program):
    agree(program, np.ones((2, 3)))


def test_helpers():
    for name, target, real in itertools.product(["next_fast_len", "prev_fast_len"], [*range(300), 10**9 + 1], [0, 1]):
        assert getattr(vk.scipy.fft, name)(target, real) == getattr(scipy.fft, name)(target, real)
    agree(lambda fft, x: (fft.fftshift(x), fft.ifftshift(x), fft.fftfreq(5, 0.1), fft.rfftfreq(6)), sample("f8", 5))


def test_as_a_backend_it_answers_where_the_input_is():
    x = sample("f8", (3, 7))
    expected = scipy.fft.dct(x)
    with scipy.fft.set_backend(vk.scipy.fft):
        assert_same(scipy.fft.dct(vk.asarray(x)), expected, close=1, normwise=-1)
        with vk.profile() as profile:
            on_host = scipy.fft.dct(x=x)
        assert type(on_host) is np.ndarray
        assert profile.dispatches
        assert_same(vk.asarray(on_host), expected, close=1, normwise=-1)
        assert scipy.fft.dct(x.astype(np.longdouble)).dtype == np.longdouble
        assert scipy.fft.fht(x, 0.1, 0).shape == x.shape
