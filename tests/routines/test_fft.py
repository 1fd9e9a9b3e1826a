"""Fourier transforms: the accuracy of each way to compute one, and NumPy's rules for the arguments."""

import dataclasses

import numpy as np
import pytest
from support import LINE, MATRIX, agree, assert_same, sample, upload

import vkarray as vk
from vkarray import caches, thresholds
from vkarray.kernels.fft import plan, tables


@pytest.fixture
def fresh_plans():
    caches.clear()
    yield
    caches.clear()


def assert_accurate(name, dtype, shape, storage="buffer", **options):
    """Against extended precision."""
    x = sample(dtype, shape)
    transform = getattr(np.fft, name)
    exact = transform(x.astype(np.result_type(x, np.longdouble)), **options)
    ours, numpys = (np.asarray(transform(a, **options)) for a in (upload(x, storage), x))
    assert (ours.shape, ours.dtype) == (numpys.shape, numpys.dtype)
    for measure in (np.mean, np.max):
        assert measure(abs(ours - exact)) <= 4 * measure(abs(numpys - exact))


CASES = {
    "plain sums": ("fft", "c8", (3, 255), {}),
    "plain sums of a small prime": ("ifft", "c16", (600, 61), {}),
    "plain sums to real": ("irfft", "c16", (50, 3), {"n": 98, "axis": 0}),
    "short rows": ("fft", "c16", (20_001, 8), {}),
    "two stages": ("ifft", "c8", (21, 256), {}),
    "rows of 4096": ("fft", "c8", (3, 4096), {}),
    "rows of 4096 in double precision": ("fft", "c16", (3, 4096), {}),
    "radices 7, 11 and 13": ("fft", "c8", (3, 1001), {}),
    "radices 2, 3 and 5": ("ifft", "c16", (5, 360), {}),
    "columns": ("fft", "c8", (3, 64, 101), {"axis": 1}),
    "columns in two passes": ("ifft", "c8", (4096, 3), {"axis": 0}),
    "a long row": ("fft", "c16", (1 << 18,), {}),
    "a prime": ("fft", "c8", (3, 509), {}),
    "a long prime": ("ifft", "c16", (131_071,), {}),
    "real rows": ("rfft", "f8", (5, 512), {}),
    "real rows back": ("irfft", "c8", (5, 301), {}),
    "a long real row": ("rfft", "f8", (1 << 19,), {}),
    "a long real row back": ("irfft", "c16", ((1 << 18) + 1,), {}),
    "real columns": ("rfft", "f4", (3, 128, 101), {"axis": 1}),
    "real columns back": ("irfft", "c8", (3, 65, 101), {"axis": 1}),
    "odd real rows": ("rfft", "f4", (3, 1001), {}),
    "odd real rows back": ("irfft", "c8", (3, 255), {"n": 509}),
    "prime real columns": ("rfft", "f8", (2, 1031, 5), {"axis": 1}),
    "prime real columns back": ("irfft", "c16", (2, 516, 5), {"n": 1031, "axis": 1}),
    "twice a prime, real": ("rfft", "f4", (3, 1018), {}),
}


@pytest.mark.parametrize(("name", "dtype", "shape", "options"), CASES.values(), ids=CASES)
def test_error_is_within_four_times_numpys(name, dtype, shape, options):
    assert_accurate(name, dtype, shape, norm="ortho", **options)


@pytest.mark.parametrize(("name", "dtype", "shape", "options"), CASES.values(), ids=CASES)
def test_unscaled_single_precision_is_as_accurate_as_numpys_in_double(name, dtype, shape, options):
    single, unscaled = {"f": "f4", "c": "c8"}[dtype[0]], "forward" if name.startswith("i") else None
    assert_accurate(name, single, shape, norm=unscaled, **options)


@pytest.mark.parametrize("norm", [None, "ortho"])
def test_a_stack_of_images_is_transformed_in_either_storage(storage, norm):
    assert_accurate("fft2", "c8", (2, 3, 64, 256), storage, norm=norm)


@pytest.mark.parametrize("norm", [None, "ortho"])
def test_wide_indices_give_the_same_transform(norm, monkeypatch, fresh_plans):
    monkeypatch.setattr(thresholds, "NARROW_INDICES", 0)
    assert_accurate("rfft2", "f4", (8, 5000, 16), axes=(0, 2), norm=norm)


@pytest.mark.parametrize("registers", [96, 256])
@pytest.mark.parametrize(("itemsize", "emulated"), [(8, False), (16, False), (16, True)])
def test_every_pass_fits_the_smallest_device(itemsize, emulated, registers):
    limits = dataclasses.replace(vk.empty(0).device.limits, group_size=128, shared_bytes=16384, registers=registers)
    budget = plan.thread_budget(limits, itemsize, emulated=emulated)
    for n in [*filter(plan.is_smooth, range(3, 9000)), 1 << 30, 13**7]:
        for rows in (False, True):
            lengths = plan.pass_lengths(limits, n, budget, rows=rows)
            assert np.prod(lengths) == n
            for length in lengths:
                across = not rows or len(lengths) > 1
                tile = plan.choose_tile(limits, length, budget, reads_across=across, writes_across=across)
                assert tile.lines * tile.threads_per_line <= 128
                assert tile.lines * length * tile.piece_bytes <= 16384


def test_a_nan_stays_in_its_own_line():
    x = sample("c8", (21, 256))
    x[-1, 7] = x[3, 0] = np.nan
    agree(lambda x: np.isnan(np.fft.ifft(x)), x)


def test_a_repeated_transform_uploads_nothing_and_survives_the_loss_of_its_tables():
    x = vk.asarray(sample("c8", (3, 509)))
    first = np.asarray(np.fft.fft(x))
    with vk.profile() as profile:
        assert_same(np.fft.fft(x), first)
    assert (profile.uploaded, profile.compiles) == (0, 0)
    tables._kept.clear()
    assert_same(np.fft.fft(x), first)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_lengths_axes_and_norms_follow_numpy(name, storage):
    def program(a):
        f = getattr(np.fft, name)
        return f(a), f(a, 4, 0, "ortho"), f(a[::-1, 1:], 9, -2, "forward"), f(a.T, 1), f(a[:0])

    a = sample("f4" if name in ("rfft", "ihfft") else "c8", (3, 5, 6))
    agree(program, a, storage=storage, close=2, normwise=[LINE, 0, -2, LINE, LINE])


@pytest.mark.parametrize("name", ["fft2", "ifft2", "rfft2", "irfft2", "fftn", "ifftn", "rfftn", "irfftn"])
def test_several_axes_follow_numpy(name, storage):
    def program(a):
        f = getattr(np.fft, name)
        return f(a), f(a, (4, 7), (2, 0), "ortho"), f(a.T, (-1, 3), (1, 0)), f(a, axes=(1,), norm="forward")

    a, default = sample("f4" if name.startswith("r") else "c8", (3, 5, 6)), MATRIX if name[-1] == "2" else (0, 1, 2)
    agree(program, a, storage=storage, close=2, normwise=[default, (2, 0), (1, 0), 1])


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f8"])
def test_dtypes_follow_numpy(dtype):
    # NumPy rounds the factor of a float16 transform to float16, which only powers of two survive.
    agree(lambda a: (np.fft.fft(a), np.fft.rfft(a), np.fft.irfft(a, 8)), sample(dtype, (2, 8)), close=2, normwise=LINE)


@pytest.mark.parametrize(
    ("program", "axes"),
    [
        (lambda a: np.fft.fft(a, out=a), LINE),
        (lambda a: np.fft.ifftn(a * 2, out=a[::-1]), MATRIX),
        (lambda a: np.fft.irfft(a, 6, out=a.real), LINE),
        (lambda a: np.fft.fftn(a, axes=(0, 0)), 0),
    ],
)
def test_out_and_repeated_axes_follow_numpy(program, axes):
    agree(program, sample("c8", (5, 6)), close=2, normwise=axes)


@pytest.mark.parametrize(
    "program",
    [
        lambda a: np.fft.fft(a, out=a[:, 1:]),
        lambda a: np.fft.fft(a[:, :0], 3),
        lambda a: np.fft.fft(a.T).strides,
        lambda a: np.fft.fftn(a, axes=()),
        lambda a: np.fft.fft(a, 0),
        lambda a: np.fft.fft(a, 6.0),
        lambda a: np.fft.fft(a, axis=2),
        lambda a: np.fft.fft(a, norm="none"),
        lambda a: np.fft.fft(a[:, :0]),
        lambda a: np.fft.fft(a[0, 0, ...]),
        lambda a: np.fft.irfft(a[:, :1]),
        lambda a: np.fft.rfft(a),
        lambda a: np.fft.fft2(a[0]),
        lambda a: np.fft.fftn(a, (2, 3), (0,)),
        lambda a: (np.fft.fftshift(a), np.fft.ifftshift(a), np.fft.fftshift(a, 0), np.fft.ifftshift(a.T, (1,))),
    ],
)
def test_errors_and_shifts_follow_numpy(program):
    agree(program, sample("c8", (5, 6)))


def test_a_real_out_cannot_take_a_spectrum():
    with pytest.raises(TypeError, match="same_kind"):
        np.fft.fft(vk.ones(6), out=vk.ones(6))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies_are_numpys(name):
    ours, numpys = getattr(vk.fft, name), getattr(np.fft, name)
    assert_same([ours(n, 0.3) for n in (1, 8, 9)], [numpys(n, 0.3) for n in (1, 8, 9)])
    assert_same(ours(9, dtype=np.float32), numpys(9).astype("f4"))
    with pytest.raises(ValueError, match="integer"):
        ours(8.0)
