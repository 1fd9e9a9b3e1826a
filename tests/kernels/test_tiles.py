"""The scan, compaction and sort kernels, as GPUs large and small would run them."""

import copy
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import vkarray as vk
from spirv import Kernel
from vkarray import thresholds
from vkarray.arrays.convert import from_host
from vkarray.device import default_device
from vkarray.device.adapters import enumerate_adapters
from vkarray.device.pipelines import Pipelines


def pretend_gpu(model=None, **limits):
    device = copy.copy(model or default_device())
    device.software, device.limits = False, replace(device.limits, **limits)
    return device


@pytest.fixture
def gpu():
    return pretend_gpu()


@pytest.fixture(scope="module")
def without_subgroups():
    device = copy.copy(default_device())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VKARRAY_DISABLE", "subgroups")
        device.adapter = replace(device.adapter, target=enumerate_adapters()[device.adapter.index].target)
    assert not device.adapter.target.subgroup
    device.pipelines = Pipelines(device.pipelines._device, device.adapter, device.stream)
    return device


@pytest.fixture
def small_gpu(monkeypatch, without_subgroups):
    """No subgroups, the least shared memory that Vulkan allows, and huge arrays' 64-bit indices and long parts."""
    declare, taken = Kernel.shared, Counter()

    def declare_within_limit(k, type, length):
        taken[k] += type.nbytes * length
        assert taken[k] <= 16384
        return declare(k, type, length)

    monkeypatch.setattr(Kernel, "shared", declare_within_limit)
    monkeypatch.setattr(thresholds, "NARROW_INDICES", 0)
    monkeypatch.setattr(thresholds, "RADIX_PARTS", 11)
    return pretend_gpu(without_subgroups, shared_bytes=16384)


@pytest.fixture
def narrow_gpu(small_gpu):
    """The smallest workgroups too."""
    return pretend_gpu(small_gpu, group_size=128)


def on(device, array):
    return from_host(array, device, "buffer")


def assert_same_bits(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(np.asarray(got).ravel().view(np.uint8), expected.ravel().view(np.uint8))


def check_scan(device, op, a, dtype=None):
    got, expected = (getattr(np, op).accumulate(x, axis=1, dtype=dtype or a.dtype) for x in (on(device, a), a))
    assert_same_bits(got, expected)


def any_bits(shape, dtype):
    """Half are random bits, with NaN payloads and subnormals; the rest are ties, some of them special values."""
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    part = np.finfo(dtype).dtype if dtype.kind in "fc" else dtype
    a = np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), part).copy()
    ties = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1, -1] if part.kind == "f" else [0, 1, -1]).astype(
        part
    )
    tied = rng.random(a.size) < 0.5
    a[tied] = rng.choice(ties, tied.sum())
    return a.view(dtype).reshape(shape)


ROWS = [
    (1, 129),
    (700, 1),
    (999, 2),
    (9999, 3),
    (300, 252),
    (7, 4096),
    (3, 16381),
    (3, 16382),
    (3, 70001),
    (1, 1 << 17),
]


@pytest.mark.parametrize(("source", "dtype"), [("f4", "f4"), ("?", "i8")])
def test_rows_of_any_length_and_alignment_are_scanned_apart(gpu, source, dtype):
    for shape in ROWS:
        check_scan(gpu, "add", np.random.default_rng(1).integers(0, 4, (*shape, 1)).astype(source), dtype)


def test_plenty_of_long_rows_are_scanned_in_one_pass(small_gpu):
    check_scan(small_gpu, "add", np.random.default_rng(2).integers(0, 4, (513, 1027, 1)).astype("c16"))


def test_nan_and_large_values_stay_in_their_rows(narrow_gpu):
    for shape in [(500, 13, 1), (5, 9001, 1), (2, 70_001, 1)]:
        rng = np.random.default_rng(3)
        a = (rng.normal(size=shape).cumsum(axis=1) - 1000).astype("f4")
        a[::2, -3] = np.nan
        check_scan(narrow_gpu, "maximum", a)


@pytest.mark.parametrize("shape", [(1, 400_003, 3), (3, 130, 70), (2, 5, 40_000), (0, 5, 2), (2, 0, 2)])
def test_columns_are_scanned_apart(small_gpu, shape):
    check_scan(small_gpu, "add", any_bits(shape, "i2"))


def test_an_operation_that_is_not_associative_keeps_its_order(gpu):
    check_scan(gpu, "subtract", np.random.default_rng(4).normal(size=(2, 300_001, 1)).astype("f4"))


@pytest.mark.parametrize("device", ["gpu", "narrow_gpu"])
def test_selection_keeps_order_and_bits(request, device):
    device = request.getfixturevalue(device)
    for size, density in [(0, 1), (1, 1), (4096, 1), (4097, 0), (70_001, 0.001), (600_003, 0.5)]:
        # True flags beyond the end must not count.
        mask = np.append(np.random.default_rng(5).random(size) < density, [True] * 16)
        a, given = any_bits(size, "f4"), on(device, mask)[:size]
        assert_same_bits(np.flatnonzero(given), np.flatnonzero(mask[:size]))
        assert_same_bits(on(device, a)[given], a[mask[:size]])


@pytest.mark.parametrize("device", ["gpu", "small_gpu"])
def test_indices_of_true_elements_are_found_at_any_density(request, device):
    for shape, density in [((3, 41, 101), 1), ((3, 41, 101), 0.6), ((9001, 1, 2), 0.001)]:
        mask = np.random.default_rng(9).random(shape) < density
        np.testing.assert_array_equal(
            np.asarray(np.argwhere(on(request.getfixturevalue(device), mask))), np.argwhere(mask)
        )


def test_terms_are_dealt_to_bundles_that_are_full_or_empty(monkeypatch, narrow_gpu):
    monkeypatch.setattr(thresholds, "BUCKETED_TERMS", 500)
    device, rng = narrow_gpu, np.random.default_rng(10)
    terms = rng.integers(-9, 9, (9001, 3)).astype("f8")
    for lowest in (-30_011, 29_500, 30_010):  # Everywhere, in one bundle, and in one crowded bucket.
        expected, rows = np.ones((3, 30_011)), rng.integers(lowest, 30_011, len(terms))
        got = on(device, expected)
        np.add.at(got.T, on(device, rows), on(device, terms))
        np.add.at(expected.T, rows, terms)
        assert_same_bits(got, expected)


def check_sort(device, a, *, indices):
    order = np.argsort(a, kind="stable")
    result = (np.argsort if indices else np.sort)(on(device, a))
    assert_same_bits(result, order if indices else np.take_along_axis(a, order, 1))


@pytest.mark.parametrize(("device", "dtype"), [("gpu", "f4"), ("narrow_gpu", "f2")])
def test_sort_keeps_every_bit_at_any_length(request, device, dtype):
    for shape in [(0, 9000), (3, 0), (700, 1), (999, 7), (9, 257), (2, 2048), (3, 2049), (2, 7680), (1, 140_001)]:
        check_sort(request.getfixturevalue(device), any_bits(shape, dtype), indices=False)


@pytest.mark.parametrize("dtype", ["i2", "c16"])
def test_argsort_is_stable_at_any_length(small_gpu, dtype):
    for shape in [(99, 5), (5, 300), (3, 2500)]:
        check_sort(small_gpu, any_bits(shape, dtype), indices=True)


@pytest.mark.parametrize(("device", "dtype", "indices"), [("gpu", "f4", False), ("small_gpu", "c16", True)])
@pytest.mark.parametrize("varying", [[], [0], [1], [0, 2], [1, 2, -1]])
def test_bytes_that_never_vary_are_skipped(request, device, dtype, indices, varying):
    a = np.full((2, 4500, np.dtype(dtype).itemsize), 0x21, np.uint8)
    a[1, 4000:, varying] = np.random.default_rng(6).integers(0, 64, (len(varying), 500))
    check_sort(request.getfixturevalue(device), a.view(dtype)[..., 0], indices=indices)


@pytest.mark.parametrize(("device", "indices"), [("gpu", False), ("small_gpu", True)])
@pytest.mark.parametrize("kind", ["spread", "narrow", "whole", "repeats", "runs", "a long run", "any bits"])
def test_float64_is_sorted_by_its_top_bytes_where_they_are_enough(request, monkeypatch, device, indices, kind):
    monkeypatch.setattr(thresholds, "WORTH_A_TRIAL", 64)
    rng = np.random.default_rng(8)
    a = rng.standard_normal((2, 5003))
    a = {"narrow": 1e3 + a, "whole": (a * 1e3).round(), "repeats": a.round(1)}.get(kind, a)
    a = any_bits(a.shape, "f8") if kind == "any bits" else a
    # Near ties at both ends of a row and within it, up to the longest run that can be settled, or one more.
    for start, value in enumerate([-9.0, 7.0, 9.0] if "run" in kind else []):
        ties = a[1, start::70][: 65 if (kind, start) == ("a long run", 1) else 64]
        ties[:] = value + np.sign(value) * rng.integers(0, 40, len(ties)) * 1e-14
    check_sort(request.getfixturevalue(device), a, indices=indices)


def test_a_descending_radix_sort_is_stable_with_nan_last(small_gpu):
    a = any_bits((2, 3001), "c16")
    assert_same_bits(vk.argsort(on(small_gpu, a), descending=True), np.argsort(-a, kind="stable"))


@pytest.mark.parametrize("side", ["left", "right"])
def test_search_goes_through_a_sorter(small_gpu, side):
    a = any_bits(70_001, "c8")
    sorter, needles = np.argsort(a), a[:999]
    found = np.searchsorted(on(small_gpu, a), needles, side, sorter)
    assert_same_bits(found, np.searchsorted(a, needles, side, sorter))
